"""How well a classifier will do on recordings that it has not heard, from fitting it again without some of them."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from sklearn.base import clone

from jaxfault.diagnosis.classifier import FaultClassifier
from jaxfault.diagnosis.findings import Finding
from jaxfault.diagnosis.verdicts import judge
from jaxfault.evaluation.folds import Family, Fold, by_class, condition_folds, condition_of, part_folds, recording_folds
from jaxfault.evaluation.intervals import CONFIDENCE
from jaxfault.signals.recording import Recording

MANY = 0.2  # A share of failures that calls for a word of advice.

HeldOut = Literal["recordings", "conditions", "parts"]
type Outcome = tuple[int, str, Finding]  # A test's unit, its true label, and what was found.
type Progress = Callable[[str], None]


@dataclass(frozen=True)
class Share:
    """A share from 0 to 1, and its 95% interval, rounded outwards to whole percent."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """The results of `tests` on `units` independent recordings or conditions.

    `accuracy` is of the label alone. `unknown` is the share flagged so although its class was trained on: for a
    detector, the false alarms. `confusions` counts the tests of each true class by the label that they got.
    """

    held_out: HeldOut
    folds: int
    tests: int
    units: int
    accuracy: Share
    unknown: Share
    level_flagged: Share
    confusions: dict[str, dict[str, int]]
    caveats: list[str]


def estimates(
    classifier: FaultClassifier, families: Sequence[Family], *, most_folds: int = 5, progress: Progress = lambda _: None
) -> Iterator[Estimate]:
    """Every estimate that these recordings allow for the classifier that was fitted on them, the main one first."""
    # Where no condition is repeated, holding out recordings and holding out conditions are the same fits.
    known: dict[tuple[Recording, ...], dict[Recording, Finding]] = {}
    for held_out, folds, caveats in _plans(families, most_folds, classifier.shortest_signal):
        outcomes = []
        for number, fold in enumerate(folds, 1):
            progress(f"Holding out {held_out}: fold {number} of {len(folds)}")
            findings = known.setdefault(tuple(sorted(fold.train, key=id)), {})
            if any(recording not in findings for _, recording in fold.test):
                findings |= _held_out_findings(classifier, fold)
            outcomes += [(unit, recording.label, findings[recording]) for unit, recording in fold.test]
        if outcomes:
            yield _summary(held_out, folds, outcomes, classifier.classes_.tolist(), caveats)


def failures(failed: Sequence[bool], units: Sequence[int], *, trained: float = 1.0) -> Share:
    """The mean of each unit's mean, in Wilson's interval. However many tests a unit has, it counts as one.

    The folds learnt from the share `trained` of the recordings, and the model from all, so it may fail less. A
    recording is failed when none in training is like it, a chance that falls exponentially with their number: the
    interval's lower end allows for that.
    """
    _, places, sizes = np.unique(units, return_inverse=True, return_counts=True)
    value, count = float(np.mean(np.bincount(places, failed) / sizes)), len(sizes)
    pull = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / count
    centre, reach = value + pull / 2, math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = (abs(round((centre + side * reach) / (1 + pull), 12)) for side in (-1, 1))
    return Share(value, math.floor(100 * low ** (1 / trained)) / 100, math.ceil(100 * high) / 100)


def _plans(families: Sequence[Family], most: int, shortest: int) -> Iterator[tuple[HeldOut, list[Fold], list[str]]]:
    classes = by_class(families)
    lone = [label for label, places in classes.items() if len(places) == 1]
    folds = recording_folds(families, most=most, shortest=shortest)
    why = "parts of one recording share its mounting, speed, load and noise, and the next recording will not"
    if len(lone) == len(classes):
        yield "parts", folds, [f"This is optimistic: there is one recording per class, and {why}. Record each again."]
        return
    caveats = [f"This is optimistic for {', '.join(lone)}, with one recording: {why}."] if lone else []
    repeats = Counter((family[0].label, condition_of(family)) for family in families)
    unrepeated = all(condition and count == 1 for (_, condition), count in repeats.items())
    if unrepeated:
        caveats.append(
            "No class was recorded twice in one condition, so each held-out recording was also in a new condition. "
            "In the conditions that were recorded, expect a result between this one and that of held-out parts."
        )
    yield "recordings", folds, caveats
    if unrepeated:
        yield "parts", part_folds(families, shortest=shortest), [f"This is optimistic: {why}."]
    yield "conditions", condition_folds(families, most=most), []


def _held_out_findings(classifier: FaultClassifier, fold: Fold) -> dict[Recording, Finding]:
    refitted = clone(classifier).fit([each.signal for each in fold.train], [each.label for each in fold.train])
    return {recording: judge(refitted, recording).whole for _, recording in fold.test}


def _summary(
    held_out: HeldOut, folds: list[Fold], outcomes: list[Outcome], classes: list[str], caveats: list[str]
) -> Estimate:
    units, labels, findings = zip(*outcomes, strict=True)
    pairs = Counter(zip(labels, (finding.label for finding in findings), strict=True))
    trained = 1.0 if held_out == "parts" else float(np.mean([fold.trained_share for fold in folds]))
    wrong = [finding.label != label for finding, label in zip(findings, labels, strict=True)]
    flags = [finding.unknown for finding in findings], [finding.level_flagged for finding in findings]
    errors, unknown, level_flagged = (failures(failed, units, trained=trained) for failed in (wrong, *flags))

    caveats = list(caveats)
    if untested := [label for label in classes if label not in labels]:
        cause = "was recorded in no other condition" if held_out == "conditions" else "is too short to divide"
        caveats.append(f"Not tested: {', '.join(untested)}, which {cause}.")
    if held_out == "recordings" and errors.value > MANY:
        caveats.append(f"The folds learnt from {trained:.0%} of the recordings. The model, with all, may do better.")
    if held_out == "recordings" and unknown.value > MANY:
        caveats.append("Many are unlike the rest of their class. Record more, and each speed and load at least twice.")
    return Estimate(
        held_out,
        folds=len(folds),
        tests=len(units),
        units=len(set(units)),
        accuracy=Share(1 - errors.value, round(1 - errors.high, 2), round(1 - errors.low, 2)),
        unknown=unknown,
        level_flagged=level_flagged,
        confusions={true: {said: pairs[true, said] for said in classes} for true in classes if true in labels},
        caveats=caveats,
    )
