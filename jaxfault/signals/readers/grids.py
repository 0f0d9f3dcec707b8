"""From a table's rows of text to channels, cell by cell. Any table can be read this way, and a fault gets its row."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.axes import Series
from jaxfault.signals.readers.cells import Kind, clock_seconds, kind_of, number, unwrapped
from jaxfault.signals.readers.channels import MAX_CHANNELS, Channel
from jaxfault.signals.readers.layout import VALUES, Layout, Row, preamble_rates
from jaxfault.signals.readers.series import channels_of

# An empty column under any other name is a dead channel, whose neighbour must not silently take its place.
_REMARKS = re.compile(r"|comments?|notes?|remarks?|events?|markers?|kommentar|unnamed.*", re.IGNORECASE)


def read_rows(path: Path, rows: Iterable[Row], layout: Layout) -> list[Channel]:
    """The channels in `rows`, the first of which is the table's row `layout.start`."""
    columns = {index: array("d") for index, kind in enumerate(layout.kinds) if kind is not Kind.TEXT}
    needed = max(index for index, kind in enumerate(layout.kinds) if kind in VALUES) + 1
    numbers, remark = array("q"), 0
    for row_number, row in enumerate(rows, layout.start + 1):
        if not any(map(str.strip, row)) and list(row) != [""]:  # A lone "" is how a missing value is written.
            continue
        cells = {index: _value(row, index, layout) for index in columns}
        if any(cells[index] is None for index in range(needed) if layout.kinds[index] in VALUES):
            if row[0].lstrip().startswith(("# ", "% ", "//")):
                continue
            if layout.is_remark(row):
                remark = remark or row_number
                continue
        if remark:
            raise InputError(f"{path}: row {remark:,} has text amid the data; remove it, or split the file there")
        if len(row) < needed:
            raise InputError(
                f"{path}: row {row_number:,} has {len(row)} of {needed} cells, so the file is truncated or damaged; "
                "export it again"
            )
        if any(kind_of(cell, layout.decimal) is Kind.NUMBER for cell in row[len(layout.kinds) :]):
            raise InputError(f"{path}: row {row_number:,} has more cells than the other rows; export the file again")
        numbers.append(row_number)
        for index, value in cells.items():
            columns[index].append(math.nan if value is None else value)
    return table_channels(path, {index: np.asarray(values) for index, values in columns.items()}, numbers, layout)


def table_channels(
    path: Path, columns: dict[int, np.ndarray], row_numbers: Sequence[int] | np.ndarray, layout: Layout
) -> list[Channel]:
    """The channels among parsed columns, whose values came from the file's `row_numbers`."""

    def locate(index: int) -> str:
        return f"row {row_numbers[index]:,}"

    series = []
    for index, values in columns.items():
        kind = layout.kinds[index]
        if kind is Kind.EMPTY and _REMARKS.fullmatch(layout.names[index]) and np.isnan(values).all():
            continue
        values = unwrapped(values) if kind is Kind.CLOCK else values
        series.append(
            Series(
                layout.names[index],
                values,
                layout.units[index],
                is_clock=kind is Kind.CLOCK,
                locate=locate,
                column=index,
            )
        )
    return channels_of(path, series, [((), rate) for rate in layout.rates])


def is_sideways(rows: Sequence[Row]) -> bool:
    """Whether time runs along the rows, which is so if they are longer than any list of channels."""
    return any(any(row[MAX_CHANNELS:]) for row in rows)


def read_sideways(path: Path, rows: Iterable[Row], decimal: str) -> list[Channel]:
    """The channels of a table with a row for each, which may open with its name."""
    series: list[Series] = []
    preamble = []
    for row in rows:
        if not any(row[MAX_CHANNELS:]):
            preamble.append(row)
            continue
        if len(series) == MAX_CHANNELS:
            raise InputError(f"{path}: there are more than {MAX_CHANNELS} channels; save one recording per file")
        named = kind_of(row[0], decimal) in (Kind.TEXT, Kind.EMPTY)
        cells = row[named : len(row) - (not row[-1].strip())]
        values = np.array([number(cell, decimal) for cell in cells], dtype=float)
        if not np.isnan(values).all():
            series.append(Series(row[0].strip() if named else "", values))
    return channels_of(path, series, [((), rate) for rate in preamble_rates(preamble, decimal)])


def _value(row: Row, index: int, layout: Layout) -> float | None:
    if index >= len(row) or not row[index]:
        return None
    return clock_seconds(row[index]) if layout.kinds[index] is Kind.CLOCK else number(row[index], layout.decimal)
