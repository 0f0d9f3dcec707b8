"""What is said of a span of a recording, and how the findings of many stretches become one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

HEALTHY = re.compile(r"(.*[ _-])?(healthy?|normal|baseline)([ _-].*)?|ok|good|no[ _-]?fault|正常|健康", re.IGNORECASE)
NOT_HEALTHY = re.compile(r"(not|non|un|ab)[ _-]", re.IGNORECASE)
# In thousands of stretches a few always stray. Another label counts when it is this sure, or lasts this many.
SURE, LASTING = 0.9, 3
# An unknown stretch counts when its novelty is this far above the recording's own: as a factor, and in deviations.
STANDS_OUT, DEVIATIONS = 1.25, 5
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Finding:
    """From `start` to `end`, in seconds. The middle fields are a `Diagnosis`'s; silence has no label.

    `others` are further labels that some part of the span clearly has. `in_part` names what holds for only some of it:
    `label`, `unknown` or `level`.
    """

    start: float
    end: float
    label: Any
    confidence: float
    unknown: bool
    novelty: float
    level: float
    level_flagged: bool
    probabilities: dict[Any, float]
    others: tuple[Any, ...] = ()
    in_part: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        """All of it in a few words, which are the bare label only when nothing speaks against that."""
        if self.label is None:
            return "SILENT"
        partly = dict.fromkeys(self.in_part, " in part")
        named = f"{self.label}{partly.get('label', '')}"
        if self.others:
            named += f", also {', '.join(map(str, self.others))}"
        if self.unknown and "unknown" in partly:
            named = f"UNKNOWN in part, else {named}"
        elif self.unknown:
            named = f"UNKNOWN (nearest: {named})" if len(self.probabilities) > 1 else f"UNKNOWN (not like {named})"
        if not self.level_flagged:
            return named
        level = "SILENT" if not self.level else f"{'LOUD' if self.level > 1 else 'QUIET'} ({times(self.level)})"
        return f"{level}{partly.get('level', '')}: {named}"

    @property
    def figures(self) -> dict[str, str]:
        """The numbers behind the verdict, for people. Confidence means nothing if unknown, or with a single class."""
        chosen = len(self.probabilities) > 1 and (not self.unknown or "unknown" in self.in_part)
        confidence = "-" if not chosen else ">99%" if self.confidence > 0.99 else f"{self.confidence:.0%}"
        novelty = "-" if self.label is None else f"{self.novelty:.2f}"
        return {"confidence": confidence, "novelty": novelty, "level": times(self.level)}


def times(level: float) -> str:
    return f"{level:,.0f}x" if level >= 10 else f"{level:#.2g}x"


def combined(stretches: Sequence[Finding]) -> Finding:
    """One finding for consecutive stretches. Nothing that some of them clearly show is averaged away."""
    heard = [stretch for stretch in stretches if stretch.label is not None]
    if len(stretches) == 1 or not heard:
        return replace(stretches[0], end=stretches[-1].end)
    strange = _strange(heard)
    partly_strange = 0 < len(strange) < NEARLY_ALL * len(heard)
    set_aside = {stretch.start for stretch in strange} if partly_strange else set()
    label, speaking, others = _label([stretch for stretch in heard if stretch.start not in set_aside])
    if strange and not partly_strange:
        others = ()  # Which class is nearest to something unknown may well change from one stretch to the next.
    probabilities = _mean_probabilities(speaking)
    flagged = [stretch.level for stretch in stretches if stretch.level_flagged]
    level = _worst_level(flagged) if flagged else float(np.median([stretch.level for stretch in heard]))
    in_part = {"label": bool(others), "unknown": partly_strange, "level": 0 < len(flagged) < len(stretches)}
    return Finding(
        stretches[0].start,
        stretches[-1].end,
        label,
        confidence=probabilities[label],
        unknown=bool(strange),
        novelty=float(np.median([stretch.novelty for stretch in strange or heard])),
        level=level,
        level_flagged=bool(flagged),
        probabilities=probabilities,
        others=others,
        in_part=tuple(name for name, holds in in_part.items() if holds),
    )


def merged(stretches: Sequence[Finding]) -> list[Finding]:
    """Join neighbours that say the same."""

    def gist(stretch: Finding) -> tuple[Any, ...]:
        label = stretch.label is None if stretch.unknown else stretch.label
        return stretch.unknown, label, stretch.level_flagged and np.sign(stretch.level - 1)

    return [combined(run) for run in _runs(stretches, gist)]


def is_healthy(label: Any) -> bool:
    return bool(HEALTHY.fullmatch(str(label))) and not NOT_HEALTHY.match(str(label))


def _label(stretches: Sequence[Finding]) -> tuple[Any, Sequence[Finding], tuple[Any, ...]]:
    """The label, the stretches that speak for it, and other clear labels. A clear fault outranks health."""
    overall = _mean_probabilities(stretches)
    ranked = sorted(overall, key=lambda label: -overall[label])
    clear: dict[Any, list[Finding]] = {}
    for run in _runs(stretches, lambda stretch: stretch.label):
        if len(run) >= LASTING or max(stretch.confidence for stretch in run) >= SURE:
            clear.setdefault(run[0].label, []).extend(run)
    present = [label for label in ranked if label in clear or label == ranked[0]]
    if len(present) == 1:
        return ranked[0], stretches, ()
    label = min(present, key=is_healthy)
    return label, clear.get(label, stretches), tuple(other for other in present if other != label)


def _strange(stretches: Sequence[Finding]) -> list[Finding]:
    """The unknown stretches, unless they are only the upper tail of a known recording's scatter."""
    unknown = [stretch for stretch in stretches if stretch.unknown]
    if 2 * len(unknown) >= len(stretches):
        return unknown
    novelty = np.array([stretch.novelty for stretch in stretches])
    usual = np.median(novelty)
    deviation = 1.48 * np.median(usual - novelty[novelty <= usual])  # From the lower half, which holds no fault.
    return [stretch for stretch in unknown if stretch.novelty > max(STANDS_OUT * usual, usual + DEVIATIONS * deviation)]


def _worst_level(levels: Sequence[float]) -> float:
    return max(levels) if max(levels) > 1 else min(levels)


def _mean_probabilities(stretches: Sequence[Finding]) -> dict[Any, float]:
    means = np.mean([list(stretch.probabilities.values()) for stretch in stretches], axis=0)
    return dict(zip(stretches[0].probabilities, means.tolist(), strict=True))


def _runs(stretches: Sequence[Finding], key: Callable[[Finding], Any]) -> list[list[Finding]]:
    return [list(run) for _, run in groupby(stretches, key)]
