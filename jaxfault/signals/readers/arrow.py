"""Parquet files, and Arrow's columns as NumPy arrays."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from jaxfault.signals.readers.axes import Series
from jaxfault.signals.readers.cells import CLOCK, Kind, kind_of, unwrapped
from jaxfault.signals.readers.channels import Channel
from jaxfault.signals.readers.limits import check_size
from jaxfault.signals.readers.rates import SECONDS, field_rates
from jaxfault.signals.readers.series import channels_of


def read_parquet(path: Path) -> list[Channel]:
    from pyarrow import parquet

    with path.open("rb") as stream:
        file = parquet.ParquetFile(stream)
        check_size(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    rates = [
        ((), rate)
        for name, value in (table.schema.metadata or {}).items()
        for rate in field_rates(name.decode(errors="replace"), value.decode(errors="replace"))
    ]
    series = [_series(name, column) for name, column in zip(table.column_names, table.columns, strict=True)]
    return channels_of(path, [one for one in series if one is not None], rates)


def _series(name: str, column: pa.ChunkedArray) -> Series | None:
    def locate(index: int) -> str:
        return f"row {index + 1:,}"

    kind = column.type
    if pa.types.is_temporal(kind) and hasattr(kind, "unit"):
        ticks = as_numpy(column.cast(f"int{kind.bit_width}"))
        # Whole ticks stay exact, and tell the resolution of the clock.
        return Series(name, ticks, is_clock=True, tick=SECONDS[kind.unit], locate=locate)
    if kind in (pa.string(), pa.large_string()) and len(column):
        first = kind_of(column[0].as_py() or "", ".")
        if first is Kind.CLOCK:
            return Series(name, unwrapped(as_numpy(column)), is_clock=True, locate=locate)
        return Series(name, as_numpy(column.cast(pa.float64())), locate=locate) if first is Kind.NUMBER else None
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = as_numpy(column.cast(pa.float64()) if pa.types.is_decimal(kind) else column)
        return Series(name, values, locate=locate)
    return None


def as_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Numbers, with NaN for nulls; text is read as clock times, in seconds."""
    if column.type in (pa.string(), pa.large_string()):
        return _clock_seconds(column)
    if column.null_count:
        return column.to_numpy()
    # `to_numpy` imports pandas where it is installed, which takes longer than reading most files.
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks] or [np.empty(0)])


def _clock_seconds(column: pa.ChunkedArray) -> np.ndarray:
    from pyarrow import compute

    try:
        stamps = column.cast(pa.timestamp("ns")).cast(pa.int64())
        if not stamps.null_count:
            return as_numpy(stamps) % (43_200 * 10**9) / 1e9
    except pa.ArrowInvalid:  # Not ISO 8601, which is the quick case.
        pass
    parts = compute.extract_regex(column, rf"^\s*{CLOCK.pattern}\s*$")
    texts = (compute.replace_substring(compute.struct_field(parts, index), ",", ".") for index in range(3))
    hours, minutes, seconds = (as_numpy(compute.utf8_lpad(text, 1, "0").cast(pa.float64())) for text in texts)
    return hours % 12 * 3600 + minutes * 60 + seconds
