"""CSV, TSV and TXT. The dialect and layout come from the two ends of the file, however large it is."""

import codecs
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.cells import number
from jaxfault.signals.readers.channels import Channel, SignalFile
from jaxfault.signals.readers.dialects import Dialect, find_dialect
from jaxfault.signals.readers.grids import is_sideways, read_rows, read_sideways, table_channels
from jaxfault.signals.readers.layout import Layout, Row, find_layout
from jaxfault.signals.readers.text import HEAD_BYTES, TAIL_BYTES, Text, read_utf8

_SMALL_BYTES = 1 << 17  # Read in less time than Arrow takes to import.
_PREVIEW_ROWS = 300


def read_delimited(path: Path, choice: str | int | None = None) -> list[Channel]:
    """The table's channels. Given a `choice`, the others may be left unparsed: they keep their place, but no data."""
    content = read_utf8(path)
    start = len(codecs.BOM_UTF8) if content[:3] == codecs.BOM_UTF8 else 0
    cut = content.find(b"\n", HEAD_BYTES)
    head = content[start : None if cut < 0 else cut].split(b"\n")
    lines = [line.decode(errors="replace") for line in head]
    dialect = find_dialect(lines, path)
    rows = list(dialect.rows(lines))
    if is_sideways(rows):
        return read_sideways(path, dialect.rows(_lines(content, start)), dialect.decimal)
    if (layout := find_layout(rows, dialect.decimal)) is None or layout.start == len(rows):
        raise InputError(f"{path}: there are no rows of numbers; export the waveform, a column per channel")
    _refuse_cut_number(path, content, dialect)
    start += sum(len(line) + 1 for line in head[: layout.start])
    if len(content) > _SMALL_BYTES:
        from jaxfault.signals.readers.bulk import parse_regular

        preview = _preview(path, rows, layout) if choice is not None else None
        others = {one.column for one in preview.channels} - {preview.channel(choice).column} if preview else set()
        if parsed := parse_regular(content, start, dialect, layout, skip=others):
            channels = table_channels(path, *parsed, layout)
            if preview is None:
                return channels
            whole = {one.column: one for one in channels}
            return [
                replace(whole[one.column], name=one.name) if one.column in whole else replace(one, blocks=_unparsed)
                for one in preview.channels
            ]
    return read_rows(path, dialect.rows(_lines(content, start)), layout)


def _preview(path: Path, rows: Sequence[Row], layout: Layout) -> SignalFile | None:
    """The channels of the first rows, if each swings there, so that none can turn out to be an axis."""
    try:
        channels = read_rows(path, rows[layout.start : layout.start + _PREVIEW_ROWS], layout)
    except InputError:
        return None
    swinging = all(np.mean(np.diff(next(one.blocks()), prepend=0) < 0) > 0.1 for one in channels)
    return SignalFile(path, tuple(channels)) if channels and swinging else None


def _unparsed() -> Iterator[np.ndarray]:
    raise RuntimeError("only the chosen channel was parsed")


def _lines(content: Text, start: int) -> io.TextIOWrapper:
    stream = io.BytesIO(content)
    stream.seek(start)
    return io.TextIOWrapper(stream, encoding="utf-8", errors="replace")


def _refuse_cut_number(path: Path, content: Text, dialect: Dialect) -> None:
    """A file that stops inside a number still parses: 1.84e-002 becomes 1.84. Its shorter form gives it away."""
    lines = content[-TAIL_BYTES:].decode(errors="replace").split("\n")[1:]
    endings = [row[-1].strip() for row in dialect.rows(lines) if row]
    if len(endings) < 20 or not lines[-1].strip() or number(endings[-1], dialect.decimal) is None:
        return
    *usual, last = (len(ending.partition(dialect.decimal)[2]) for ending in endings[-50:])
    if len(set(usual)) == 1 and last < usual[0]:
        row = content[:].count(b"\n") + 1
        raise InputError(f"{path}: the file is truncated in row {row:,}, at {endings[-1]!r}; copy or export it again")
