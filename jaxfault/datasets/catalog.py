"""Any data set by its name: public, simulated, or a folder of the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxfault.datasets import simulated
from jaxfault.datasets.cwru import CWRU
from jaxfault.datasets.nrel import NREL
from jaxfault.datasets.public import PublicSet
from jaxfault.datasets.selection import Where, select
from jaxfault.datasets.simulated import SIMULATED_SETS
from jaxfault.datasets.uconn import UCONN
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording

PUBLIC_SETS = {public.name: public for public in (CWRU, UCONN, NREL)}


def load(
    name: str,
    *,
    data_dir: Path | None = None,
    channels: Sequence[str] = (),
    sample_rate: float | None = None,
    where: Where | None = None,
) -> list[Recording]:
    """The recordings of a data set that `where` selects, on each of `channels` or on its usual one.

    A public set is read from `data_dir/name` if files are there, and otherwise from the cache, downloading on first
    use. Any name that is neither public nor simulated is a folder, in `data_dir` or by its own path.
    `sample_rate`, in Hz, is for files that don't state theirs, and for the simulator.
    """
    if data_dir is not None:
        data_dir = Path(data_dir).expanduser()
        if not data_dir.is_dir():
            raise InputError(f"the data folder {data_dir} does not exist; correct --data-dir, or leave it out")
    if name in PUBLIC_SETS:
        return _load_public(PUBLIC_SETS[name], data_dir, channels, sample_rate, where)
    if name in SIMULATED_SETS:
        if channels:
            raise InputError(f"{name} has one channel, without a name; leave the channels out")
        return select(simulated.read(name, sample_rate=sample_rate), where)
    return _load_folder(_find_folder(name, data_dir), channels, sample_rate, where)


def _load_public(
    public: PublicSet, data_dir: Path | None, channels: Sequence[str], sample_rate: float | None, where: Where | None
) -> list[Recording]:
    if sample_rate not in (None, public.sample_rate):
        raise InputError(
            f"{public.name} is at {public.sample_rate:g} Hz, not {sample_rate:g}; leave the sample rate out"
        )
    if data_dir is not None and any((data_dir / public.name).glob("[!.]*")):
        return public.read(data_dir / public.name, channels=channels, where=where)
    from jaxfault.datasets import cache

    chosen = public.choose_channels(channels)
    return public.keep(cache.read(public, chosen), chosen, where)


def _find_folder(name: str, data_dir: Path | None) -> Path:
    path = Path(name).expanduser()
    for folder in [path] if data_dir is None else [data_dir / path, path]:
        if name and folder.is_dir():
            return folder
    place = "give the folder that holds it with --data-dir" if data_dir is None else f"put its folder in {data_dir}"
    raise InputError(
        f"there is no data set or folder {name!r}; {place}, or choose from {', '.join([*PUBLIC_SETS, *SIMULATED_SETS])}"
    )


def _load_folder(
    folder: Path, channels: Sequence[str], sample_rate: float | None, where: Where | None
) -> list[Recording]:
    from jaxfault.datasets.folder import read_folder

    channels = list(dict.fromkeys(channels))
    if len(channels) < 2:
        return read_folder(folder, sample_rate=sample_rate, channel=channels[0] if channels else None, where=where)
    by_channel = [read_folder(folder, sample_rate=sample_rate, channel=channel, where=where) for channel in channels]
    recordings = []
    for together in zip(*by_channel, strict=True):
        first = together[0]
        if all(np.array_equal(first.signal, other.signal) for other in together[1:]):
            recordings.append(first)  # Its row of recordings.csv fixes the channel.
            continue
        for channel, recording in zip(channels, together, strict=True):
            name, attributes = f"{first.name}:{channel}", {**first.attributes, "channel": channel}
            recordings.append(replace(recording, name=name, attributes=attributes, take=first.take or first.name))
    return recordings
