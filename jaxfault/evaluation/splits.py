"""Dividing windows into training, validation and test sets that share no sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

from jaxfault.datasets.selection import select
from jaxfault.errors import InputError
from jaxfault.settings.fields import Where
from jaxfault.settings.sections import Split
from jaxfault.signals.recording import Recording
from jaxfault.signals.windows import Windows

type Rows = Int[np.ndarray, " rows"]
_NONE = np.array([], int)


@dataclass(frozen=True, eq=False)
class Sides:
    """Rows of a set of windows, in order."""

    train: Rows
    validation: Rows
    test: Rows

    @property
    def sizes(self) -> tuple[int, int, int]:
        return len(self.train), len(self.validation), len(self.test)


def independent_groups(recordings: Sequence[Recording]) -> Int[np.ndarray, " recordings"]:
    """A number for each recording, shared by channels of one take and by copies, even with another gain or length."""
    groups = list(range(len(recordings)))

    def root(index: int) -> int:
        while groups[index] != index:
            groups[index] = index = groups[groups[index]]
        return index

    takes: dict[str, int] = {}
    originals: dict[bytes, list[int]] = {}
    for index, recording in enumerate(recordings):
        # Where the first steps rise is the same at any gain and offset, so only a few pairs need comparing.
        alike = originals.setdefault(np.packbits(np.diff(recording.signal[:256]) > 0).tobytes(), [])
        original = next((other for other in alike if _is_copy(recording.signal, recordings[other].signal)), index)
        if original == index:
            alike.append(index)
        for relative in (original, takes.setdefault(recording.take, index) if recording.take else index):
            groups[root(index)] = root(relative)
    return np.array([root(index) for index in range(len(groups))])


def _is_copy(first: np.ndarray, second: np.ndarray) -> bool:
    length = min(len(first), len(second), 2**16)
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(np.corrcoef(first[:length], second[:length])[0, 1] > 1 - 1e-6)


def split_windows(windows: Windows, split: Split, seeds: Sequence[int], *, tested: bool = True) -> list[Sides]:
    """One split for each seed, with the same number of training windows asked of every class."""
    takes = independent_groups(windows.recordings)[windows.origins]
    _refuse_shared_takes(windows, takes)
    units = takes if split.by == "recording" else np.arange(len(takes))
    reserved = _matching(windows, split.test_where) if split.test_where else np.zeros(len(takes), bool)
    pool = _matching(windows, split.train_where) & ~np.isin(takes, takes[reserved])
    # With only the training conditions named, the others are the test.
    if split.train_where and not split.test_where:
        reserved = ~np.isin(takes, takes[pool])
    tests_from_pool = tested and not reserved.any()

    splits = []
    for seed in seeds:
        rng, parts = np.random.default_rng(seed), []
        for label, name in enumerate(windows.classes):
            rows = np.flatnonzero(pool & (windows.labels == label))
            parts.append(_split_class(name, rows, units[rows], split, rng, tests_from_pool))
        train, validation, rest = (np.sort(np.concatenate(side)) for side in zip(*parts, strict=True))
        splits.append(Sides(train, validation, rest if tests_from_pool else np.flatnonzero(reserved)))
    return splits


def sibling_share(windows: Windows, sides: Sides) -> float:
    """The share of test windows that come from a recording which is also trained on."""
    takes = independent_groups(windows.recordings)[windows.origins]
    return float(np.isin(takes[sides.test], takes[sides.train]).mean())


def _split_class(
    name: str, rows: Rows, units: np.ndarray, split: Split, rng: np.random.Generator, tested: bool
) -> tuple[Rows, Rows, Rows]:
    order = np.argsort(units, kind="stable")
    whole = np.split(rows[order], np.flatnonzero(np.diff(units[order])) + 1) if len(rows) else []
    queue = [whole[index] for index in rng.permutation(len(whole))]
    needed = 1 + bool(split.validation) + tested
    if len(queue) < needed:
        raise InputError(
            f"class {name!r} has {len(queue)} independent {split.by}(s) to split and needs {needed}; add recordings, "
            "widen the selection" + (", or pass --split.by window, which is optimistic" if len(rows) >= needed else "")
        )
    test = [queue.pop()] if tested else []
    validation: list[Rows] = []
    missing = split.validation * len(rows)
    while split.validation and len(queue) > 1 and (not validation or missing > len(queue[-1]) / 2):
        validation.append(queue.pop())
        missing -= len(validation[-1])

    available = sum(map(len, queue))
    if isinstance(split.train, int) and split.train > available:
        raise InputError(
            f"split.train asks for {split.train} windows of class {name!r}, but only {available} are left once whole "
            f"{split.by}s are held out; lower it or add recordings"
        )
    wanted = available if split.train == "all" else split.train
    wanted = wanted if isinstance(wanted, int) else min(available, max(1, round(wanted * len(rows))))
    train = []
    while wanted:
        unit = queue.pop()
        # Part of a recording is one continuous stretch. The rest of it is not used at all.
        first = rng.integers(max(0, len(unit) - wanted) + 1)
        train.append(unit[first : first + wanted])
        wanted -= len(train[-1])
    return np.concatenate(train), np.concatenate([_NONE, *validation]), np.concatenate([_NONE, *test, *queue])


def _matching(windows: Windows, where: Where) -> Bool[np.ndarray, " windows"]:
    chosen = set(select(windows.recordings, where))
    return np.array([recording in chosen for recording in windows.recordings])[windows.origins]


def _refuse_shared_takes(windows: Windows, takes: np.ndarray) -> None:
    clashes = np.flatnonzero(windows.labels != windows.labels[np.searchsorted(windows.origins, takes)])
    if len(clashes):
        first, second = windows.recordings[takes[clashes[0]]], windows.recordings[windows.origins[clashes[0]]]
        raise InputError(f"{first.name} and {second.name} are the same recording under two labels; remove one")
