"""Ways to hold some of a few recordings out of training: whole ones, whole conditions, or parts of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxfault.signals.recording import Recording

# Recordings that share samples, or were made together. They go to one side, and count as one.
type Family = tuple[Recording, ...]


@dataclass(frozen=True)
class Fold:
    """Each test comes with its unit: the family or condition whose tests are too alike to count separately."""

    train: list[Recording]
    test: list[tuple[int, Recording]]

    @property
    def trained_share(self) -> float:
        return len(self.train) / (len(self.train) + len(self.test))


def condition_of(family: Family) -> str:
    return family[0].attributes.get("condition", "")


def by_class(families: Sequence[Family]) -> dict[str, list[int]]:
    """The places of each class's families, with the repeats of a condition side by side."""
    places = defaultdict(list)
    for place in sorted(range(len(families)), key=lambda place: condition_of(families[place])):
        places[families[place][0].label].append(place)
    return dict(sorted(places.items()))


def recording_folds(families: Sequence[Family], *, most: int, shortest: int) -> list[Fold]:
    """Hold out each family once. A class that has only one gives parts of it, of `shortest` samples or more."""
    classes = by_class(families).values()
    largest = max(map(len, classes))
    folds = [Fold([], []) for _ in range(min(most, largest if largest > 1 else 3))]
    for places in classes:
        if len(places) == 1:
            _deal_parts(folds, places[0], families[places[0]], shortest)
            continue
        # Dealt in turn, the repeats of a condition fall in different folds, so that one is always trained on.
        for turn, place in enumerate(places):
            _deal_whole(folds, turn % len(folds), place, families[place])
    return [fold for fold in folds if fold.test]


def part_folds(families: Sequence[Family], *, shortest: int) -> list[Fold]:
    """Hold out each half of every recording."""
    folds = [Fold([], []), Fold([], [])]
    for place, family in enumerate(families):
        _deal_parts(folds, place, family, shortest)
    return [fold for fold in folds if fold.test]


def condition_folds(families: Sequence[Family], *, most: int) -> list[Fold]:
    """Hold out each named condition once, and test on those of its classes that were also recorded in another."""
    conditions = sorted({condition_of(family) for family in families} - {""})
    folds = [Fold([], []) for _ in range(min(most, len(conditions)))]
    for family in families:
        if condition := condition_of(family):
            place = conditions.index(condition)
            _deal_whole(folds, place % len(folds), place, family)
        else:
            _deal_whole(folds, None, 0, family)
    for fold in folds:
        trained = {recording.label for recording in fold.train}
        fold.test[:] = [(unit, recording) for unit, recording in fold.test if recording.label in trained]
    return [fold for fold in folds if fold.test]


def _deal_whole(folds: Sequence[Fold], tested_in: int | None, unit: int, family: Family) -> None:
    for number, fold in enumerate(folds):
        if number == tested_in:
            fold.test.extend((unit, recording) for recording in family)
        else:
            fold.train.extend(family)


def _deal_parts(folds: Sequence[Fold], unit: int, family: Family, shortest: int) -> None:
    # One member stands for the family: a trimmed copy's parts would not line up with the original's.
    whole = max(family, key=lambda recording: len(recording.signal))
    pieces = np.array_split(whole.signal, max(1, min(len(folds), len(whole.signal) // shortest)))
    parts = [replace(whole, signal=piece) for piece in pieces if np.ptp(piece) > 0]
    for number, part in enumerate(parts):
        _deal_whole(folds, number if len(parts) > 1 else None, unit, (part,))
