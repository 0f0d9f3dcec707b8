"""The University of Connecticut's gearbox: nine conditions of a pinion, 104 short recordings of each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxfault.datasets.public import PublicSet, RemoteFile, find_files, read_variables
from jaxfault.datasets.selection import Where
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording

SAMPLE_RATE = 20_000
FILE = RemoteFile("DataForClassification_TimeDomain.mat", "https://figshare.com/ndownloader/files/11053469")
VARIABLE = "AccTimeDomain"
LABELS = ("healthy", "missing", "crack", "spall", "chip5a", "chip4a", "chip3a", "chip2a", "chip1a")
PER_LABEL = 104
SHAPE = (3_600, len(LABELS) * PER_LABEL)
REMEDY = f"the recordings are in {FILE.name}, from {FILE.url}"


def read(folder: Path, *, channels: Sequence[str] = (), where: Where | None = None) -> list[Recording]:
    """Read the time-domain file, or a folder that has it under any name. The attribute `repeat` counts 1 to 104."""
    return UCONN.read(folder, channels=channels, where=where)


def _scan(folder: Path, channels: Sequence[str], optional: bool) -> Iterator[Recording]:
    path, columns = _find_recordings(folder)
    if columns.shape == SHAPE[::-1]:
        columns = columns.T
    if columns.shape != SHAPE:
        raise InputError(f"{path}: {VARIABLE} has shape {columns.shape}, not {SHAPE}; {REMEDY}")
    for column, signal in enumerate(np.ascontiguousarray(columns.T)):
        block, repeat = divmod(column, PER_LABEL)
        name = f"{LABELS[block]}-{repeat + 1:03}"
        attributes = {"repeat": str(repeat + 1), "channel": channels[0]}
        yield Recording(signal, SAMPLE_RATE, label=LABELS[block], name=name, attributes=attributes, take=name)


def _find_recordings(folder: Path) -> tuple[Path, np.ndarray]:
    # wget and curl name the file after the last part of its address.
    found = {"": folder} if folder.is_file() else find_files(folder, r"[^.].*\.mat|11053469")
    if not found:
        raise InputError(f"{folder}: UConn's file is not here; {REMEDY}")
    candidates = [found[FILE.name.lower()]] if FILE.name.lower() in found else list(found.values())
    for path in candidates:
        if variables := read_variables(path, [VARIABLE]):
            return path, variables[VARIABLE]
    raise InputError(f"{candidates[0]}: it has no {VARIABLE}, so it may be the set's file of PCA features; {REMEDY}")


UCONN = PublicSet(
    name="uconn",
    summary="nine conditions of a gear, 20 kHz",
    licence="CC BY or CC BY-NC (sources differ; see figshare)",
    citation="P. Cao, S. Zhang and J. Tang, Gear Fault Data, University of Connecticut, figshare article 6127874",
    megabytes=27,
    sample_rate=SAMPLE_RATE,
    channels=("acceleration",),
    default_channel="acceleration",
    files=(FILE,),
    recording_count=SHAPE[1],
    scan=_scan,
)
