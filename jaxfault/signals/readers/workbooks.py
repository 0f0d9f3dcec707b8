"""Excel workbooks."""

import datetime
import zipfile
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from jaxfault.signals.readers.channels import Channel
from jaxfault.signals.readers.grids import is_sideways, read_rows, read_sideways
from jaxfault.signals.readers.layout import find_layout, preamble_rates
from jaxfault.signals.readers.limits import check_size

_HEAD_ROWS = 2000
_MAX_UNPACKED_BYTES = 500_000_000


def read_workbook(path: Path) -> list[Channel]:
    """The channels of every sheet. A sheet of settings may state the rate for the others."""
    grids = sheets(path)
    longest = max((max(len(rows), len(rows[0])) for rows in grids.values() if rows), default=0)
    found, rates = {}, []
    for name, rows in grids.items():
        if is_sideways(rows[:_HEAD_ROWS]):
            found[name] = read_sideways(path, rows, ".")
        elif len(rows) < min(100, longest / 2):
            rates += preamble_rates(rows, ".")
        elif layout := find_layout(rows[:_HEAD_ROWS], "."):
            found[name] = read_rows(path, rows[layout.start :], layout)
    return [
        replace(one, name=f"{sheet}.{one.name}" if len(found) > 1 else one.name, rates=one.rates or tuple(rates))
        for sheet, channels in found.items()
        for one in channels
    ]


def sheets(path: Path) -> dict[str, list[list[str]]]:
    """The visible sheets' cells as text, from A1."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), limit=_MAX_UNPACKED_BYTES)
    with CalamineWorkbook.from_path(path) as book:
        return {
            sheet.name: [
                [_text(cell) for cell in row]
                for row in book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            ]
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.date) and not isinstance(cell, datetime.datetime):
        return f"{cell} 00:00:00"  # A timestamp at midnight comes back as a date.
    return str(cell)
