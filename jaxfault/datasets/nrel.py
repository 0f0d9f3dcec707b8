"""NREL's wind turbine gearboxes: one healthy and one damaged, ten recordings of a minute from each."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from jaxfault.datasets.public import PublicSet, RemoteFile, find_files, read_variables, report_missing
from jaxfault.datasets.selection import Where
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording, checked_signal

SAMPLE_RATE = 40_000
# Speed and Torque are never read: the two halves store them differently, which gives the label away.
CHANNELS = tuple(f"AN{number}" for number in range(3, 11))
FILES = {
    f"{label[0].upper()}{repeat}.mat": (label, repeat) for label in ("healthy", "damaged") for repeat in range(1, 11)
}


def read(folder: Path, *, channels: Sequence[str] = (), where: Where | None = None) -> list[Recording]:
    """Read Healthy.zip and Damaged.zip, or the files unpacked from them.

    Channels are AN3 to AN10. The default, AN9, is at the damaged bearing of the high-speed shaft. Attributes are
    `repeat` (1 to 10) and `channel`.
    """
    return NREL.read(folder, channels=channels, where=where)


def _scan(folder: Path, channels: Sequence[str], optional: bool) -> Iterator[Recording]:
    places = _locate(folder)
    present = [name for name in FILES if name.lower() in places]
    for label in ("healthy", "damaged"):
        if not any(FILES[name][0] == label for name in present):
            raise InputError(
                f"{folder}: NREL's {label} recordings are not here; add {label.title()}.zip, or its files "
                f"{label[0].upper()}1.mat to {label[0].upper()}10.mat"
            )
    report_missing(folder, [name for name in FILES if name not in present], len(FILES))
    for name in present:
        path, member = places[name.lower()]
        shown = f"{path}, {member}" if member else str(path)
        with _unpacked(path, member) as unpacked:
            variables = read_variables(unpacked, channels, shown_as=shown)
        label, repeat = FILES[name]
        for channel in channels:
            if channel not in variables:
                raise InputError(f"{shown}: it has no variable {channel}, so it isn't NREL's {name}; fetch that again")
            yield Recording(
                checked_signal(variables.pop(channel), f"{shown}, {channel}"),
                SAMPLE_RATE,
                label=label,
                name=f"{name}:{channel}",
                attributes={"repeat": str(repeat), "channel": channel},
                take=name,
            )


def _locate(folder: Path) -> dict[str, tuple[Path, str]]:
    """Where each file is, by lower-case name: its path, or that of its archive and its name in there."""
    places = {name: (path, "") for name, path in find_files(folder, r"[hd][0-9]+\.mat").items()}
    for path in find_files(folder, r"(healthy|damaged).*\.zip").values():
        with _archive(path) as archive:
            for member in archive.namelist():
                places.setdefault(PurePosixPath(member).name.lower(), (path, member))
    return places


@contextmanager
def _unpacked(path: Path, member: str) -> Iterator[Path]:
    if not member:
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch, _archive(path) as archive:
        yield Path(archive.extract(member, scratch))


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: not a whole zip archive ({error}); fetch it again") from error


NREL = PublicSet(
    name="nrel",
    summary="a healthy and a damaged wind turbine gearbox, 40 kHz",
    licence="CC BY 4.0",
    citation="S. Sheng, Wind Turbine Gearbox Condition Monitoring Vibration Analysis Benchmarking Datasets, "
    "National Renewable Energy Laboratory, 2014, doi:10.25984/1844194",
    megabytes=3_100,
    sample_rate=SAMPLE_RATE,
    channels=CHANNELS,
    default_channel="AN9",
    files=tuple(
        RemoteFile(name, f"https://data.openei.org/files/738/{name}") for name in ("Healthy.zip", "Damaged.zip")
    ),
    recording_count=len(FILES) * len(CHANNELS),
    scan=_scan,
)
