"""What the public data sets have in common: their description, their channels and their MATLAB files."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxfault.datasets.selection import Where, select
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording


@dataclass(frozen=True)
class RemoteFile:
    """A file to download, the name that the reader knows it by, and its SHA-256 where one is known."""

    name: str
    url: str
    sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class PublicSet:
    """A published data set.

    `scan(folder, channels, optional)` yields the recordings in a folder of its files, each with a `channel`
    attribute. Those labelled `optional_label` are among them only if `optional`.
    """

    name: str
    summary: str
    licence: str
    citation: str
    megabytes: int
    sample_rate: float
    channels: tuple[str, ...]
    default_channel: str
    files: tuple[RemoteFile, ...]
    recording_count: int  # Of a whole download, over all channels.
    scan: Callable[[Path, Sequence[str], bool], Iterator[Recording]]
    optional_label: str | None = None

    @property
    def by_hand(self) -> str:
        """The remedy when a download can't work."""
        return f"put the files in DIR/{self.name} yourself and pass --data-dir DIR"

    def read(self, folder: Path, *, channels: Sequence[str] = (), where: Where | None = None) -> list[Recording]:
        """Read files that were fetched by hand."""
        chosen = self.choose_channels(channels)
        return self.keep(self.scan(Path(folder), chosen, self.wants_optional(where)), chosen, where)

    def choose_channels(self, channels: Sequence[str]) -> list[str]:
        """The set's own spelling of `channels`, or its default."""
        known = {channel.casefold(): channel for channel in self.channels}
        for channel in channels:
            if channel.casefold() not in known:
                raise InputError(f"{self.name} has no channel {channel!r}; choose from {', '.join(self.channels)}")
        return list(dict.fromkeys(known[channel.casefold()] for channel in channels)) or [self.default_channel]

    def wants_optional(self, where: Where | None) -> bool:
        named = [[values] if isinstance(values, str) else values for values in (where or {}).values()]
        return any(str(value).strip().casefold() == self.optional_label for values in named for value in values)

    def keep(self, recordings: Iterable[Recording], channels: Sequence[str], where: Where | None) -> list[Recording]:
        """Those that `where` selects, in one order whether they come from a folder or from the cache."""
        optional = self.wants_optional(where)
        found = [recording for recording in recordings if optional or recording.label != self.optional_label]
        takes = {take: place for place, take in enumerate(dict.fromkeys(recording.take for recording in found))}
        found.sort(key=lambda recording: (takes[recording.take], channels.index(recording.attributes["channel"])))
        counts = Counter(
            recording.attributes["channel"] for recording in found if recording.label == self.optional_label
        )
        if optional and counts.keys() != set(channels):
            lacking = ", ".join(channel for channel in channels if channel not in counts)
            raise InputError(
                f"{self.name} has no {self.optional_label} recording on channel {lacking}; choose other channels"
            )
        return select(found, where)


def find_files(folder: Path, pattern: str) -> dict[str, Path]:
    """The files at any depth whose name matches, in any letter case, by lower-case name. The shallowest copy wins."""
    paths = sorted(folder.rglob("*"), key=lambda path: (-len(path.parts), path))
    return {path.name.lower(): path for path in paths if re.fullmatch(pattern, path.name.lower()) and path.is_file()}


def report_missing(folder: Path, missing: Sequence[str], total: int) -> None:
    if missing:
        logging.getLogger("jaxfault").warning(
            "%s: reading %d of the set's %d files; missing: %s", folder, total - len(missing), total, " ".join(missing)
        )


def read_variables(path: Path, names: Sequence[str], *, shown_as: str = "") -> dict[str, np.ndarray]:
    """Those of `names` that a MATLAB file holds, without their axes of length 1."""
    from pymatreader import read_mat

    try:
        variables = read_mat(path, variable_names=list(names))
    except Exception as error:  # A damaged file fails in many ways inside the parsers.
        raise InputError(f"{shown_as or path}: not a whole MATLAB file ({error}); fetch it again") from error
    return {name: np.squeeze(variables[name]) for name in names if name in variables}
