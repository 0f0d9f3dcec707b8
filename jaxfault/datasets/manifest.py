"""recordings.csv: a row per file, with its label and whatever else is known about it."""

import csv
import io
import re
import unicodedata
from pathlib import Path

from jaxfault.errors import InputError
from jaxfault.signals.readers.files import MANIFEST_NAMES, refusing_damage
from jaxfault.signals.readers.limits import check_size
from jaxfault.signals.readers.rates import stated_rates

_MAX_BYTES = 50_000_000
_ALIASES = {
    "file": r"file([ _-]?(name|path))?|path",
    "label": r"label|class",
    "sample_rate": r"(sampl(e|ing)[ _-]?(rate|freq(uency)?)|fs)([ _]*[(\[]?hz[)\]]?)?",
}


def find_manifest(folder: Path) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() in MANIFEST_NAMES)
    # A workbook is often kept beside the CSV that was exported from it.
    return found[0] if found else None


def read_manifest(path: Path) -> dict[int, dict[str, str]]:
    """The rows by their number in the file, as text under lower-case column names."""
    check_size(path, path.stat().st_size, limit=_MAX_BYTES)
    with refusing_damage(path):
        grid = [[_tidy(cell) for cell in row] for row in _grid(path)]
    top = _header_row(grid)
    if top is None:
        raise InputError(f"{path}: no row names a `file` column; start the table with a row such as file,label")
    columns = _column_names(grid[top])
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path}: there are two {repeated[0]!r} columns; remove or rename one")
    rows = {}
    for number, cells in enumerate(grid[top + 1 :], top + 2):
        if not any(cells) or cells == grid[top] or cells[0].startswith("# "):
            continue
        if any(cells[len(columns) :]):
            raise InputError(f"{path}: row {number} has more cells than the header; quote text that holds a separator")
        rows[number] = {name: cell for name, cell in zip(columns, cells + [""] * len(columns), strict=False) if name}
    _drop_false_decimals(list(rows.values()))
    return rows


def _drop_false_decimals(rows: list[dict[str, str]]) -> None:
    """Write 1.0 as 1 in a column of whole numbers, which a data frame saves that way once it has had a blank."""
    for column in {name for row in rows[:1] for name in row} - {"file", "label"}:
        if all(re.fullmatch(r"(\d+([.,]0)?)?", row[column]) for row in rows):
            for row in rows:
                row[column] = re.sub(r"[.,]0", "", row[column])


def manifest_rate(text: str, place: str) -> float:
    """A cell of the sample_rate column, in Hz."""
    marks = [".", ","]  # No rate is below 1 kHz to three decimals, so 25.600 and 25,600 are both grouped.
    rates = [rate for mark in marks for rate in stated_rates(f"fs: {text}", decimal=mark)]
    if not rates or not re.fullmatch(r"[\d\s.,'eE+]+[A-Za-z/]*", text):
        raise InputError(f"{place}: {text!r} is not a clear sample rate; write it with its unit, such as 25600 Hz")
    return rates[0].hertz


def _grid(path: Path) -> list[list[str]]:
    if path.suffix.lower() == ".xlsx":
        from jaxfault.signals.readers.workbooks import sheets

        return next((rows for rows in sheets(path).values() if _header_row(rows) is not None), [])
    from jaxfault.signals.readers.text import read_utf8

    text = str(read_utf8(path), "utf-8-sig", errors="replace").rstrip("\x1a")
    grids = [list(csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"]
    return max(grids, key=lambda grid: 0 if (top := _header_row(grid)) is None else len(grid[top]))


def _header_row(grid: list[list[str]]) -> int | None:
    named = [(number, _column_names(row)) for number, row in enumerate(grid[:100])]
    candidates = [(number, names) for number, names in named if "file" in names]
    # A title such as "File,my plant" may come first.
    return max(candidates, key=lambda pair: "label" in pair[1])[0] if candidates else None


def _column_names(cells: list[str]) -> list[str]:
    names = [_tidy(cell).lstrip("# ").lower() for cell in cells]
    for name, pattern in _ALIASES.items():
        if name not in names:
            names = [name if re.fullmatch(pattern, given) else given for given in names]
    return names


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.replace("\u200b", "").replace("\u00a0", " ")).strip()
