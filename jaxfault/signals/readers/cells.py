"""What a table's cell holds: a number, a clock time, text or nothing."""

import re
import unicodedata
from enum import Enum, auto

import numpy as np

# The date is ignored, so its order doesn't matter; a recording past noon or midnight is unwrapped.
CLOCK = re.compile(
    r"(?:(?:\d[\w./-]{5,10}|[\w ,.]{5,24} \d{4}),?[ T_]+)?"
    r"(?:(?P<hours>\d{1,2}):)?(?P<minutes>\d{1,2}):(?P<seconds>\d{1,2}(?:[.,]\d+)?)"
    r" ?(?:[AaPp][Mm])? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
_HALF_DAY = 43_200
_MISSING = re.compile(r"n/?a|null|none|err(or)?|over(load|flow|range)?|ovf|#\S+[!?a]|-?1\.#\w+|\?+", re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[.' ]\d{3})+(?:,\d*)?"),
}


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    CLOCK = auto()
    BROKEN = auto()  # Stands where a number should: #DIV/0!, n/a, (1.5).
    TEXT = auto()


def kind_of(cell: str, decimal: str) -> Kind:
    cell = cell.strip()
    if not cell:
        return Kind.EMPTY
    if number(cell, decimal) is not None:
        return Kind.NUMBER
    if clock_seconds(cell) is not None:
        return Kind.CLOCK
    if _MISSING.fullmatch(cell) or re.fullmatch(r"([a-z]+ )?[^\w]*\d+[.,]\d+(e[-+]?\d+)?[^\w]*[a-zA-Z/²^2]{0,5}", cell):
        return Kind.BROKEN
    return Kind.TEXT


def number(cell: str, decimal: str) -> float | None:
    """The cell's value, where `decimal` is the table's decimal mark."""
    if "_" in cell:  # Python reads 1_2 as twelve.
        return None
    if decimal == "." or "." not in cell:
        try:
            return float(cell if decimal == "." else cell.replace(",", "."))
        except ValueError:
            pass
    cell = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-").replace("\u200b", "")
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^\d{decimal}-]", "", cell)
    try:
        return float(re.sub(r"(?<=\d)[Dd](?=[-+]\d)", "e", cell.replace(decimal, ".")))  # Fortran writes 1.5D-03.
    except ValueError:
        return None


def clock_seconds(cell: str) -> float | None:
    """Seconds since noon or midnight, of a time of day with or without a date."""
    if not (match := CLOCK.fullmatch(cell.strip())):
        return None
    hours, minutes, seconds = match.groups("0")
    return int(hours) % 12 * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


def unwrapped(seconds: np.ndarray) -> np.ndarray:
    """Clock times that keep rising past noon and midnight."""
    return seconds + _HALF_DAY * np.cumsum(np.diff(seconds, prepend=seconds[:1]) < -_HALF_DAY / 2)
