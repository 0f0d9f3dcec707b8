"""Which files are recordings, and which reader each one gets."""

import math
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from jaxfault.errors import InputError
from jaxfault.signals.readers.channels import MAX_SAMPLES, Channel, SignalFile
from jaxfault.signals.readers.limits import MAX_BYTES, check_size
from jaxfault.signals.readers.rates import Rate
from jaxfault.signals.recording import Recording


class _Format(NamedTuple):
    """A reader is named, not imported, since most bring a slow library. Streamed formats have no `max_bytes`."""

    module: str
    reader: str
    max_bytes: int | None = MAX_BYTES
    takes_choice: bool = False


_FORMATS = {
    **dict.fromkeys([".wav", ".flac"], _Format("audio", "read_audio", None)),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".lvm"], _Format("delimited", "read_delimited", takes_choice=True)),
    ".mat": _Format("arrays", "read_matlab"),
    **dict.fromkeys([".npy", ".npz"], _Format("arrays", "read_numpy")),
    ".tdms": _Format("instruments", "read_tdms"),
    **dict.fromkeys([".uff", ".unv", ".uff58"], _Format("instruments", "read_uff", 500_000_000)),
    ".xlsx": _Format("workbooks", "read_workbook", 100_000_000),
    ".parquet": _Format("arrow", "read_parquet"),
}
SUFFIXES = tuple(_FORMATS)
MANIFEST_NAMES = ("recordings.csv", "recordings.tsv", "recordings.xlsx")
_NOTE = re.compile(r"(.*[ _.-])?(read[ _-]?me|notes?|licen[cs]e|changelog)([ _.-].*)?\.txt|(readme|notes)\.\w+")
_SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "system volume information", "@eadir")


def read_file(path: str | Path, *, sample_rate: float | None = None, channel: str | int | None = None) -> SignalFile:
    """List a file's channels, or just `channel`. `sample_rate`, in Hz, must not conflict with the file's own."""
    file = _open(Path(path), channel)
    chosen = file.channels if channel is None else (file.channel(channel),)
    return SignalFile(file.path, tuple(_with_rate(one, sample_rate) for one in chosen))


def read_signal(path: str | Path, *, sample_rate: float | None = None, channel: str | int | None = None) -> Recording:
    """Read one channel: the only one, or the one with this name or number (from 1). `sample_rate` is in Hz."""
    chosen = _with_rate(_open(Path(path), channel).channel(channel), sample_rate)
    if (rate := chosen.sample_rate) is None:
        raise InputError(
            f"{path}: the file doesn't state its sample rate, or not with a clear unit; "
            "give it with --sample-rate, or in a sample_rate column of recordings.csv"
        )
    return Recording(chosen.signal(), rate, name=str(path))


def _with_rate(channel: Channel, sample_rate: float | None) -> Channel:
    """The channel with the user's `sample_rate`, in Hz, checked against the file's own."""
    if sample_rate is not None:
        if not 0 < sample_rate < math.inf:
            raise InputError(f"{channel.path}: the sample rate is {sample_rate}; give a positive number of Hz")
        channel = replace(channel, rates=(*channel.rates, Rate(float(sample_rate), "the rate given")))
    _ = channel.sample_rate  # Refuses a conflict.
    return channel


def find_recordings(folder: str | Path, *, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The recordings in a folder and below it, sorted, without hidden files, notes, lock files and recordings.csv."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder; give a folder of recordings")
    return sorted((path for path in _walk(folder, ()) if path.suffix.lower() in suffixes), key=lambda path: path.parts)


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # A link back up.
        return
    for path in folder.iterdir():
        name = path.name.lower()
        if name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS:
            continue
        if path.is_dir():
            yield from _walk(path, (*ancestors, real))
        elif name not in MANIFEST_NAMES and not _NOTE.fullmatch(name):
            yield path


def _open(path: Path, choice: str | int | None) -> SignalFile:
    if not path.is_file():
        cause = "this is a folder" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}; give the path of a recording")
    if (form := _FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: this kind of file can't be read; save it as one of {', '.join(SUFFIXES)}")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: you may not read this file; change its permissions")
    if (size := path.stat().st_size) == 0:
        raise InputError(f"{path}: the file is empty; copy or export it again")
    if form.max_bytes:
        check_size(path, size, limit=form.max_bytes)
    reader = getattr(import_module(f"{__package__}.{form.module}"), form.reader)
    with refusing_damage(path):
        found = reader(path, choice) if form.takes_choice else reader(path)
    channels = tuple(channel for channel in found if channel.samples)
    if not channels:
        raise InputError(f"{path}: there is no signal: it is empty, too short, or only an axis; export the waveform")
    if (longest := max(channel.samples for channel in channels)) > MAX_SAMPLES:
        raise InputError(f"{path}: {longest:,} samples are past the limit of {MAX_SAMPLES:,} a channel; split the file")
    return SignalFile(path, channels)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn a library's failure on a damaged file, which may be an exception of any type, into one line."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path}: the file doesn't fit in memory; split it, or save it as WAV") from None
    except Exception as error:
        detail = " ".join(str(getattr(error, "error_string", error)).split())[:120] or type(error).__name__
        raise InputError(
            f"{path}: the file is damaged, truncated or not {path.suffix.lower()} ({detail}); copy or export it again"
        ) from error
