"""The fast way through a large text table: Arrow parses stretches of it in parallel, if every row is regular."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
from pyarrow import csv

from jaxfault.signals.readers.arrow import as_numpy
from jaxfault.signals.readers.cells import Kind
from jaxfault.signals.readers.dialects import BLANKS, Dialect
from jaxfault.signals.readers.layout import Layout
from jaxfault.signals.readers.text import HEAD_BYTES, TAIL_BYTES, Text

_STRETCH_BYTES = 1 << 21
_FEWEST_FOR_CASTING = 8  # Stretches. With fewer, Arrow's casts take longer to import than they save.


def parse_regular(
    content: Text, start: int, dialect: Dialect, layout: Layout, *, skip: Collection[int] = ()
) -> tuple[dict[int, np.ndarray], Sequence[int] | np.ndarray] | None:
    """The columns from byte `start` on, but for `skip`, and their rows' numbers; None if a row needs a closer look."""
    first_line = content[start : start + HEAD_BYTES].partition(b"\n")[0].decode(errors="replace")
    names = [str(index) for index in range(len(next(dialect.rows([first_line]))))]
    if any(kind is not Kind.EMPTY for kind in layout.kinds[len(names) :]) or len(names) > len(layout.kinds):
        return None
    types = {
        name: pa.string() if kind is Kind.CLOCK else pa.float64()
        for name, kind in zip(names, layout.kinds, strict=False)
        if kind is not Kind.TEXT and int(name) not in skip
    }
    options = (
        csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * _STRETCH_BYTES),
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

    end = max(_end_of_data(content, dialect, layout), start + len(first_line))
    cuts = {content.find(b"\n", cut, end) + 1 or end for cut in range(start + _STRETCH_BYTES, end, _STRETCH_BYTES)}
    stretches = [np.frombuffer(content, np.uint8, b - a, a) for a, b in pairwise(sorted({start, *cuts, end}))]
    # With the lines counted first, each stretch goes straight to its place, and Arrow never holds the whole table.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        firsts = [0, *accumulate(pool.map(lambda text: int(np.count_nonzero(text[:-1] == ord("\n"))) + 1, stretches))]
    columns, blank = {int(name): np.empty(firsts[-1]) for name in types}, np.zeros(firsts[-1], bool)
    numeric = dialect.decimal == "." and all(layout.kinds[index] is Kind.NUMBER for index in columns)
    casting = numeric and len(stretches) >= _FEWEST_FOR_CASTING

    def parse(text: np.ndarray, first: int, last: int) -> None:
        if dialect.separator == BLANKS:
            text = _single_spaced(text)
        if casting and (bare := _bare_numbers(text, dialect.separator, last - first, len(names), columns)):
            for values, numbers in zip(columns.values(), bare, strict=True):
                values[first:last] = numbers
            return
        table = csv.read_csv(pa.py_buffer(text), *options)
        if len(table) != last - first:
            raise pa.ArrowInvalid("a row is not a line")
        for values, column in zip(columns.values(), table.columns, strict=True):
            values[first:last] = as_numpy(column)
        if all(column.null_count for column in table.columns):
            blank[first:last] = np.all([as_numpy(column.is_null().cast("int8")) for column in table.columns], axis=0)

    try:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(parse, stretches, firsts, firsts[1:]))
    except pa.ArrowInvalid:
        return None
    if not blank.any():
        return columns, range(layout.start + 1, layout.start + 1 + len(blank))
    if skip:  # Only the whole row tells a blank line from a gap.
        return parse_regular(content, start, dialect, layout)
    filled = np.flatnonzero(~blank)
    return {index: values[filled] for index, values in columns.items()}, layout.start + 1 + filled


def _bare_numbers(
    text: np.ndarray, separator: str, rows: int, width: int, columns: Iterable[int]
) -> list[np.ndarray] | None:
    """Columns of full rows without quotes or padding, converted in place. Arrow's reader would first copy each cell."""
    punctuation = (separator * (width - 1) + ("\r\n" if text[-2:].tobytes() == b"\r\n" else "\n")).encode()
    marks = np.flatnonzero((text < ord("+")) | (text == ord(separator)))  # Blanks and quotes sort below any numeral.
    if text[marks].tobytes() != punctuation * rows:
        return None
    # An Arrow array has no room between its strings, so what lies between a column's cells is a null.
    bounds, every_other = np.empty(2 * rows, np.int32), np.full(rows // 4 + 1, 0b01010101, np.uint8)
    numbers, starts = [], np.append(-1, marks) + 1
    for column in columns:
        bounds[::2], bounds[1::2] = starts[column : -1 : len(punctuation)], marks[column :: len(punctuation)]
        cells = pa.Array.from_buffers(pa.string(), 2 * rows - 1, [*map(pa.py_buffer, (every_other, bounds, text))])
        try:
            numbers.append(np.frombuffer(cells.cast(pa.float64()).buffers()[1], count=len(cells))[::2])
        except pa.ArrowInvalid:
            return None
    return numbers


def _end_of_data(content: Text, dialect: Dialect, layout: Layout) -> int:
    """Where the blank lines, totals and remarks below the data begin."""
    end = len(content)
    for line in reversed(content[-TAIL_BYTES:].split(b"\n")[1:]):
        row = next(dialect.rows([line.decode(errors="replace")]))
        if row == [""] or (any(map(str.strip, row)) and not layout.is_remark(row)):
            break
        end -= len(line) + 1
    return end


def _single_spaced(text: np.ndarray) -> np.ndarray:
    """Aligned columns with one space between them and none around, which is the only form that Arrow reads."""
    # Of a run of blanks, keep the first, unless it opens the line; then drop those that close one.
    printed = text > ord(" ")
    keep = printed | (text == ord("\n"))
    keep[1:] |= printed[:-1]
    spaced = text[keep]
    if b" \n" in spaced[:TAIL_BYTES].tobytes() or spaced[-1:].tobytes() == b" ":
        return np.frombuffer(spaced.tobytes().replace(b" \n", b"\n").removesuffix(b" "), np.uint8)
    return spaced
