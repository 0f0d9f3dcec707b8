"""A text table's separator and decimal mark, from a few of its lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxfault.errors import InputError

BLANKS = " "
_COMMA_NUMBER = r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"
# Among blanks, a name keeps its unit and a date its time: "Time (s)", "2024-03-01 12:00:00".
_WORD = re.compile(r'"[^"]*"|[\d./-]{8,10} \d\d?:\S+|\S+(?: [(\[][^)\]]*[)\]])?')


class Dialect(NamedTuple):
    separator: str
    decimal: str

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """A row per line: a stray quote in a title must not swallow the data."""
        for line in lines:
            line = line.rstrip("\r\n\x1a")
            if self.separator == BLANKS:
                yield _words(line)
            elif '"' in line:
                yield next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            else:
                yield line.split(self.separator) if line else []


def _words(line: str) -> list[str]:
    if not re.search(r'[:"(\[#%]', line):
        return line.split()
    words = [word.strip('"') for word in _WORD.findall(line)]
    return [f"{words[0]} {words[1]}", *words[2:]] if len(words) > 1 and words[0] in ("#", "%") else words


def find_dialect(lines: Sequence[str], path: Path) -> Dialect:
    """The dialect of the last of `lines`, which are data. Numbers that can be read in two ways are refused."""
    numeric = [line.strip("\r") for line in lines[-400:] if re.search(r"\d", line)]
    sample = [line[:2000] for line in numeric[len(numeric) // 2 :]]
    separator = next((mark for mark in ";\t|" if _mostly(mark in line.strip() for line in sample)), None)
    commas = _mostly("," in re.sub(r'"[^"]*"', "", line) for line in sample)
    if separator is None and commas and not _commas_are_decimal(sample, lines, path):
        separator = ","
    if separator is None:  # With one column, a tab leaves its name whole.
        separator = BLANKS if _mostly(len(_words(line)) > 1 for line in sample) else "\t"
    cells = [cell.strip() for row in Dialect(separator, ".").rows(sample) for cell in row]
    return Dialect(separator, _decimal_mark(cells, path))


def _mostly(tests: Iterable[bool]) -> bool:
    results = list(tests)
    return sum(results) > len(results) / 2


def _commas_are_decimal(sample: Sequence[str], lines: Sequence[str], path: Path) -> bool:
    """Whether 12,5 is one number or two."""
    whole = [line for line in sample if not re.search(r'[.a-df-zA-DF-Z"]', line)]
    if len(whole) <= len(sample) / 2:
        return False
    # No whole number is written -0 or 05.
    telltale = any(re.search(r"(?<![\d.eE])-0,|\d,0\d|,\d+[eE]", line) for line in whole)
    words = [word for line in whole for word in line.split()]
    if not all(re.fullmatch(_COMMA_NUMBER, word) for word in words):
        if any(re.search(r"(^|,)\s*-0,\d", line) for line in whole):
            raise InputError(f"{path}: commas both part the cells and mark decimals; save it with semicolons or points")
        return False
    if telltale or len(words) > len(whole):
        return True
    header = [line for line in lines[:100] if re.search("[a-zA-Z]", line) and not re.search("[:=]", line)]
    if header:
        return "," not in header[-1]
    firsts = [int(word.partition(",")[0].lower().partition("e")[0]) for word in words]
    if firsts == sorted(set(firsts)):  # A counter.
        return False
    raise InputError(
        f"{path}: {words[0]!r} may be one number with a decimal comma, or two; add a first row that names the columns"
    )


def _decimal_mark(cells: Sequence[str], path: Path) -> str:
    numbers = [cell for cell in cells if re.fullmatch(r"[-+\u2212]?[\d.,' \u00a0\u202f]*\d([eE][-+]?\d+)?", cell)]
    numbers = [cell for cell in numbers if not re.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}", cell)]  # A date.
    marked = [cell for cell in numbers if "." in cell or "," in cell]
    clear = [cell for cell in marked if not re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", cell)]
    if marked and not clear and any(re.fullmatch(r"-?\d{3}", cell) for cell in numbers) and not _counted(numbers):
        raise InputError(
            f"{path}: the mark in {marked[0]!r} may group thousands or start decimals; save it without grouping"
        )
    return "," if _mostly(cell.rfind(",") > cell.rfind(".") for cell in clear or marked) else "."


def _counted(numbers: Sequence[str]) -> bool:
    """Whether the whole numbers among them are just an index."""
    whole = [int(cell) for cell in numbers if cell.isdecimal()]
    return whole == sorted(whole)
