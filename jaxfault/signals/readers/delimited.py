"""CSV, TSV and TXT. The layout comes from the two ends of the file, and Arrow parses a large, regular body."""

import io
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.cells import Kind, number
from jaxfault.signals.readers.channels import Channel
from jaxfault.signals.readers.dialects import BLANKS, Dialect, find_dialect
from jaxfault.signals.readers.grids import is_sideways, read_rows, read_sideways, table_channels
from jaxfault.signals.readers.layout import Layout, find_layout
from jaxfault.signals.readers.text import HEAD_BYTES, read_utf8

_SMALL_BYTES = 1 << 17  # Read in less time than Arrow takes to import.
_TAIL_BYTES = 1 << 13
_STRETCH_BYTES = 1 << 18


def read_delimited(path: Path) -> list[Channel]:
    content = read_utf8(path)
    cut = content.find(b"\n", HEAD_BYTES)
    head = (content if cut < 0 else content[:cut]).split(b"\n")
    lines = [line.decode(errors="replace").rstrip("\x1a") for line in head]
    dialect = find_dialect(lines, path)
    rows = list(dialect.rows(lines))
    if is_sideways(rows):
        return read_sideways(path, dialect.rows(_lines(content, 0)), dialect.decimal)
    if (layout := find_layout(rows, dialect.decimal)) is None:
        raise InputError(f"{path}: there are no rows of numbers; export the waveform, a column per channel")
    _refuse_cut_number(path, content, dialect)
    start = sum(len(line) + 1 for line in head[: layout.start])
    if len(content) > _SMALL_BYTES and (parsed := _parse_regular(content, start, dialect, layout)):
        return table_channels(path, *parsed, layout)
    return read_rows(path, dialect.rows(_lines(content, start)), layout)


def _lines(content: bytes, start: int) -> io.TextIOWrapper:
    stream = io.BytesIO(content)
    stream.seek(start)
    return io.TextIOWrapper(stream, encoding="utf-8", errors="replace")


def _refuse_cut_number(path: Path, content: bytes, dialect: Dialect) -> None:
    """A file that stops inside a number still parses: 1.84e-002 becomes 1.84. Its shorter form gives it away."""
    lines = content[-_TAIL_BYTES:].decode(errors="replace").split("\n")[1:]
    endings = [row[-1].strip() for row in dialect.rows(lines) if row]
    if len(endings) < 20 or not lines[-1].strip() or number(endings[-1], dialect.decimal) is None:
        return
    *usual, last = (len(ending.partition(dialect.decimal)[2]) for ending in endings[-50:])
    if len(set(usual)) == 1 and last < usual[0]:
        row = content.count(b"\n") + 1
        raise InputError(f"{path}: the file is truncated in row {row:,}, at {endings[-1]!r}; copy or export it again")


def _parse_regular(
    content: bytes, start: int, dialect: Dialect, layout: Layout
) -> tuple[dict[int, np.ndarray], np.ndarray] | None:
    """The columns and their rows' numbers, or None if any row needs a closer look."""
    import pyarrow as pa
    from pyarrow import csv

    from jaxfault.signals.readers.arrow import as_numpy

    body = memoryview(content)[start : _end_of_data(content, dialect, layout)]
    if dialect.separator == BLANKS:
        body = _single_spaced(content, start, start + len(body))
    first_line = bytes(body[:HEAD_BYTES]).partition(b"\n")[0].decode(errors="replace")
    names = [str(index) for index in range(len(next(dialect.rows([first_line]))))]
    if any(kind is not Kind.EMPTY for kind in layout.kinds[len(names) :]) or len(names) > len(layout.kinds):
        return None
    types = {
        name: pa.string() if kind is Kind.CLOCK else pa.float64()
        for name, kind in zip(names, layout.kinds, strict=False)
        if kind is not Kind.TEXT
    }
    try:
        table = csv.read_csv(
            pa.py_buffer(body),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point=dialect.decimal,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=len(names) > 1,
            ),
        )
        columns = {int(name): as_numpy(table[name]) for name in types}
    except pa.ArrowInvalid:
        return None
    row_numbers = np.arange(layout.start + 1, layout.start + 1 + len(table))
    if all(column.null_count for column in table.columns):
        filled = np.any([as_numpy(column.is_valid().cast("int8")) for column in table.columns], axis=0)
        return {index: values[filled] for index, values in columns.items()}, row_numbers[filled]
    return columns, row_numbers


def _end_of_data(content: bytes, dialect: Dialect, layout: Layout) -> int:
    """Where the blank lines, totals and remarks below the data begin."""
    end = len(content)
    for line in reversed(content[-_TAIL_BYTES:].split(b"\n")[1:]):
        row = next(dialect.rows([line.decode(errors="replace")]))
        if row == [""] or (any(map(str.strip, row)) and not layout.is_remark(row)):
            break
        end -= len(line) + 1
    return end


def _single_spaced(content: bytes, start: int, end: int) -> memoryview:
    """Aligned columns with one space between them and none around, which is the only form that Arrow reads."""
    spaced = bytearray()
    while start < end:
        stop = content.find(b"\n", start + _STRETCH_BYTES, end) + 1 or end
        text = np.frombuffer(content, np.uint8, stop - start, start)
        # Of a run of blanks, keep the first, unless it opens the line; then drop those that close one.
        keep = text > 32
        keep[1:] |= keep[:-1].copy()
        keep |= text == 10
        stretch = text[keep].tobytes()
        spaced += stretch.replace(b" \n", b"\n") if b" \n" in stretch[:_TAIL_BYTES] else stretch
        start = stop
    return memoryview(spaced)[: len(spaced) - spaced.endswith(b" ")]
