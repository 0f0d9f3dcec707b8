"""Choosing recordings by their label and attributes."""

from collections.abc import Mapping, Sequence

from jaxfault.errors import InputError
from jaxfault.signals.readers.channels import listed
from jaxfault.signals.recording import Recording

type Where = Mapping[str, Sequence[str]]


def select(recordings: Sequence[Recording], where: Where | None) -> list[Recording]:
    """The recordings that have one of the allowed values in every column of `where`; `label` counts as a column."""
    rows = [{**recording.attributes, "label": recording.label} for recording in recordings]
    return [recordings[position] for position in matching_rows(rows, where)]


def matching_rows(rows: Sequence[Mapping[str, str]], where: Where | None) -> list[int]:
    """The positions of the rows that `where` allows. A column or value that no row has is taken for a typing error."""
    kept = list(range(len(rows)))
    for name, allowed in (where or {}).items():
        column = name.strip().lower()
        present = sorted({row[column] for row in rows if column in row})
        if not present:
            columns = sorted({key for row in rows for key in row})
            raise InputError(f"can't select by {name!r}: the recordings have no such column; use {listed(columns)}")
        values = {value for wanted in _as_text(allowed) for value in _spellings(wanted, present, column)}
        kept = [position for position in kept if rows[position].get(column) in values]
    if where and not kept:
        terms = " and ".join(f"{name} = {listed(_as_text(allowed))}" for name, allowed in where.items())
        raise InputError(f"no recording has {terms}; allow more values")
    return kept


def _as_text(allowed: Sequence[str]) -> list[str]:
    return [allowed] if isinstance(allowed, str) else [str(value) for value in allowed]


def _spellings(wanted: str, present: Sequence[str], column: str) -> list[str]:
    if wanted in present:
        return [wanted]
    if alike := [value for value in present if value.casefold() == wanted.strip().casefold()]:
        return alike
    raise InputError(f"no recording has {column} = {wanted!r}; choose from {listed(present)}")
