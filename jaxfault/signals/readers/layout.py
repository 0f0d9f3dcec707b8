"""Where a table's data starts, below titles, settings and units, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from jaxfault.signals.readers.cells import Kind, kind_of
from jaxfault.signals.readers.rates import SECONDS, Rate, stated_rates

Row = Sequence[str]
VALUES = (Kind.NUMBER, Kind.CLOCK)
_SAMPLE_ROWS = 60
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|-*|[mμ]?g|gs|[mμ]?v|volts?|[mcμu]?m(/s(ec)?(\^?2|/s)?)?|in/s|ips|mils?|pa|k?n|nm|a|rpm|hz|°c|%"
    r"|counts?|lsb|eu|" + "|".join(SECONDS)
)


@dataclass(frozen=True)
class Layout:
    """The data starts at row `start`, from 0. `kinds`, `names` and `units` have an entry per column."""

    start: int
    kinds: list[Kind]
    names: list[str]
    units: list[str]
    rates: list[Rate]
    decimal: str

    def is_remark(self, row: Row) -> bool:
        """Whether a row is a comment or a total: it opens with text where the data has a value."""
        opening = next(((cell, kind) for cell, kind in zip(row, self.kinds, strict=False) if cell.strip()), None)
        return opening is not None and opening[1] in VALUES and kind_of(opening[0], self.decimal) is Kind.TEXT


def find_layout(rows: Sequence[Row], decimal: str) -> Layout | None:
    """The layout of a table from its first rows, or None if they hold no numbers."""
    kinds = _column_kinds(rows, decimal)
    if Kind.NUMBER not in kinds:
        return None
    start = _first_data_row(rows, kinds, decimal)
    names, units = _names_and_units(rows[:start], kinds, decimal)
    kinds += [Kind.EMPTY] * (len(names) - len(kinds))
    return Layout(start, kinds, names, units, preamble_rates(rows[:start], decimal), decimal)


def preamble_rates(rows: Sequence[Row], decimal: str) -> list[Rate]:
    lines = ["\t".join(cell.strip() for cell in row) for row in rows]
    # A comma between cells also splits "rate: 25,6 kHz".
    lines = [re.sub(r"([:=] *\d{1,3})\t(\d+)", r"\1,\2", line) for line in lines]
    for above, row in pairwise(rows):
        if len(row) > 1 and Kind.NUMBER not in _kinds(above, decimal):  # Settings as a little table of their own.
            lines += [f"{name}: {value}" for name, value in zip(above, row, strict=False)]
    return [rate for line in lines for rate in stated_rates(line, decimal=decimal)]


def _kinds(row: Row, decimal: str) -> list[Kind]:
    return [kind_of(cell, decimal) for cell in row]


def _column_kinds(rows: Sequence[Row], decimal: str) -> list[Kind]:
    """What each column mostly holds, in the last rows that have a number."""
    sample: list[list[Kind]] = []
    for row in reversed(rows):
        if Kind.NUMBER in (kinds := _kinds(row, decimal)):
            sample.append(kinds)
        if len(sample) == _SAMPLE_ROWS:
            break
    # The earlier half of a short table may be its settings.
    sample = sample if len(sample) == _SAMPLE_ROWS else sample[: len(sample) // 2 + 1]
    columns: list[Kind] = []
    for column in zip_longest(*sample, fillvalue=Kind.EMPTY):
        usual = Counter(Kind.NUMBER if kind is Kind.BROKEN else kind for kind in column).most_common(1)[0][0]
        columns.append(usual)
    return columns


def _first_data_row(rows: Sequence[Row], kinds: list[Kind], decimal: str) -> int:
    wanted = [column for column, kind in enumerate(kinds) if kind in VALUES]

    def found(index: int) -> list[Kind]:
        return [kind_of(rows[index][column], decimal) if column < len(rows[index]) else Kind.EMPTY for column in wanted]

    def is_data(index: int) -> bool:
        """A damaged row counts too, so that it is refused and not taken for the header."""
        cells = found(index)
        if len(rows[index]) <= wanted[-1] or rows[index][0].startswith("# "):
            return False
        if any(kinds[column] is Kind.CLOCK and kind is Kind.TEXT for column, kind in zip(wanted, cells, strict=True)):
            return False
        if Kind.TEXT in cells:
            return cells[0] in VALUES and rows[index][wanted[0]].strip() not in ("1", "0")
        return cells != [Kind.EMPTY] * len(cells)

    def is_header(index: int) -> bool:
        return set(found(index)) == {Kind.TEXT} and not rows[index][0].startswith("#")

    for start in range(len(rows)):
        # A stray row of numbers just above the header is a setting.
        following = range(start + 1, min(start + 4, len(rows) - 2))
        if is_data(start) and not (len(wanted) > 1 and any(map(is_header, following))):
            return start + _is_numbering(rows[start], rows[start + 1 : start + 9])
    return len(rows)


def _is_numbering(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is the header 0,1,2 or 1,2,3 over columns of fractions."""
    cells = [cell.strip() for cell in row if cell.strip()]
    counted = any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))
    # A lone 0 may be a sample, unless the rest have the many digits that a data frame writes.
    fraction = r"\d[.,]\d" if len(row) > 1 else r"\d[.,]\d{7}"
    return counted and any(re.search(fraction, cell) for other in below for cell in other)


def _names_and_units(preamble: Sequence[Row], kinds: list[Kind], decimal: str) -> tuple[list[str], list[str]]:
    wanted = [column for column, kind in enumerate(kinds) if kind in VALUES]
    names: list[str] = []
    units: list[str] = []
    for row in reversed(preamble[-12:]):
        cells = [cell.strip().lstrip("#%\ufeff").strip() for cell in row]
        filled = [cells[column] for column in wanted if column < len(cells) and cells[column]]
        if not any(re.search(r"\w", cell) for cell in filled) or preamble_rates([row], decimal):
            continue
        if not names and all(_is_unit(cell) for cell in filled):
            units = units or cells
        elif len(cells) > wanted[-1] and len(filled) >= len(wanted) - (not cells[0]):
            numeric = Kind.NUMBER in _kinds(filled, decimal)
            if not numeric or all(cell.isdecimal() for cell in filled[1:]):
                names = names or cells
            if not numeric:
                names = cells
                break
    names = names or units
    width = max(len(kinds), len(names))
    return [*names, *[""] * width][:width], [*units, *[""] * width][:width]


def _is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell.casefold().replace("²", "2")))
