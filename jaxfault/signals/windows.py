"""Recordings cut into equal windows that never overlap."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording
from jaxfault.signals.resampling import at_common_rate


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i starts at sample `starts[i]` of `recordings[origins[i]]`, and its class is `classes[labels[i]]`."""

    samples: Float[np.ndarray, "windows time"]
    labels: Int[np.ndarray, " windows"]
    origins: Int[np.ndarray, " windows"]
    starts: Int[np.ndarray, " windows"]
    classes: tuple[str, ...]
    recordings: tuple[Recording, ...]

    @property
    def sample_rate(self) -> float:
        return self.recordings[0].sample_rate

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that could change a result."""
        digest = hashlib.sha256(self.samples.data)
        notes = [(each.name, each.label, each.take, sorted(each.attributes.items())) for each in self.recordings]
        digest.update(repr((self.samples.shape, self.sample_rate, self.classes, notes)).encode())
        digest.update(self.origins.data)
        return digest.hexdigest()

    def stretches(self, rows: Int[np.ndarray, " rows"]) -> tuple[list[np.ndarray], Int[np.ndarray, " stretches"]]:
        """The windows at `rows`, joined again where they were neighbours, and the label of each joined signal."""
        rows = np.sort(rows)
        runs = np.split(rows, np.flatnonzero((np.diff(rows) != 1) | (np.diff(self.origins[rows]) != 0)) + 1)
        return [self.samples[run].ravel() for run in runs], self.labels[[run[0] for run in runs]]


def cut(signal: Float[np.ndarray, " time"], window: int) -> Float[np.ndarray, "windows time"]:
    """A view of the whole windows in `signal`."""
    return signal[: len(signal) // window * window].reshape(-1, window)


def cut_recordings(recordings: Sequence[Recording], window: int, *, healthy: str = "") -> Windows:
    """Cut recordings at their common rate. With `healthy`, the classes are that one and, second, faulty."""
    recordings = at_common_rate(recordings)
    for recording in recordings:
        if len(recording.signal) < window:
            raise InputError(
                f"{recording.name} has {len(recording.signal):,} samples, fewer than one window of {window:,}; "
                "lower data.window or leave it out"
            )
    names = [str(recording.label) for recording in recordings]
    classes = tuple(sorted(set(names)))
    if len(classes) < 2:
        raise InputError(f"a study needs two classes or more, but the recordings have {list(classes)}; add a class")
    if healthy:
        if healthy not in classes or healthy == "faulty":
            raise InputError(f"data.healthy is {healthy!r}; name the healthy class among {', '.join(classes)}")
        names, classes = [name if name == healthy else "faulty" for name in names], (healthy, "faulty")
    parts = [cut(recording.signal, window) for recording in recordings]
    origins = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    starts = np.concatenate([np.arange(len(part)) * window for part in parts])
    labels = np.array([classes.index(name) for name in names], np.int32)[origins]
    return Windows(np.concatenate(parts), labels, origins, starts, classes, tuple(recordings))
