"""Paired differences in accuracy between the methods of a cell."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from jaxfault.evaluation.intervals import Interval, paired_difference
from jaxfault.reports.groups import BASELINES, TRANSFERS, Group, cells_of, gathered


class Comparison(NamedTuple):
    """The clean accuracy of `group` minus that of `reference`."""

    group: Group
    reference: Group
    interval: Interval

    @property
    def name(self) -> str:
        return f"{self.group.method} \N{MINUS SIGN} {self.reference.method}"

    @property
    def is_negative_transfer(self) -> bool:
        """Inherited weights did worse than the same backbone trained from scratch."""
        against_scratch = self.reference.scheme == "tfs" and self.reference.backbone == self.group.backbone
        return self.group.scheme in TRANSFERS and against_scratch and self.interval.high < 0

    @property
    def verdict(self) -> str:
        if self.interval.runs < 2:
            return "one seed: no interval"
        if self.is_negative_transfer:
            return "negative transfer"
        return "better" if self.interval.low > 0 else "worse" if self.interval.high < 0 else "not shown to differ"


def compare(groups: Sequence[Group]) -> list[Comparison]:
    """Each method against every simpler one in its cell, with the same pair's cells together."""
    found = []
    for cell in cells_of(groups).values():
        for reference, group in combinations(sorted(cell, key=_sophistication), 2):
            interval = paired_difference(_by_seed(group), _by_seed(reference))
            if interval and group.method not in BASELINES:
                found.append(Comparison(group, reference, interval))
    found.sort(key=lambda comparison: comparison.reference.method in BASELINES)
    return [comparison for pair in gathered(found, lambda one: one.name).values() for comparison in pair]


def _sophistication(group: Group) -> int:
    return 0 if group.method in BASELINES else {"tfs": 1, "tfi": 2}.get(group.scheme, 3)


def _by_seed(group: Group) -> dict[int, float]:
    return dict(zip((trial.seed for trial in group.finished), group.accuracies(), strict=True))
