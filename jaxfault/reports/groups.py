"""A study's trials as a report sees them: a group for each method in each cell of the sweep."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jaxfault.evaluation.results import StudyResult, Trial

BASELINES = ("spectrum", "rms")
TRANSFERS = ("tfi", "tfc", "frozen")
PAPER_SNR_DB = 8.0
BLANK = "\N{EN DASH}"


@dataclass(frozen=True, eq=False)
class Group:
    """Trials that differ only in their seed. `cell` holds the swept settings, as text."""

    cell: dict[str, str]
    trials: list[Trial]

    @cached_property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.failure]

    @property
    def method(self) -> str:
        return self.trials[0].method

    @property
    def scheme(self) -> str:
        return self.method.partition(":")[0]

    @property
    def backbone(self) -> str:
        return self.method.partition(":")[2] or self.settings["model.backbone"]

    @property
    def settings(self) -> dict[str, Any]:
        return self.trials[0].settings

    @property
    def levels(self) -> list[float]:
        """The signal-to-noise ratios that were tested, in dB."""
        return self.settings["evaluation.snr_db"]

    @property
    def seeds(self) -> str:
        failed = len(self.trials) - len(self.finished)
        return f"{len(self.finished)} ({failed} failed)" if failed else str(len(self.finished))

    @property
    def windows_per_class(self) -> float:
        return float(np.mean([len(trial.train) / len(trial.classes) for trial in self.trials]))

    def place(self, *, without: str = "") -> str:
        return ", ".join(f"{key} = {value}" for key, value in self.cell.items() if key != without)

    def accuracies(self, snr_db: float | None = None) -> list[float]:
        """One for each finished trial, or none if that level of noise wasn't tested."""
        return [float(np.mean(t.probabilities_at(snr_db).argmax(1) == t.labels)) for t in self.tested_at(snr_db)]

    def scores(self, metric: str, snr_db: float | None = None) -> list[float]:
        if snr_db not in self._scores:
            self._scores[snr_db] = [trial.scores(snr_db) for trial in self.tested_at(snr_db)]
        return [scores[metric] for scores in self._scores[snr_db]]

    def seconds(self, stage: str) -> list[float]:
        return [trial.seconds.get(stage, 0.0) for trial in self.finished]

    @cached_property
    def _scores(self) -> dict[float | None, list[dict[str, float]]]:
        return {}

    def tested_at(self, snr_db: float | None) -> list[Trial]:
        return self.finished if snr_db is None or snr_db in self.levels else []


def groups_of(result: StudyResult) -> list[Group]:
    return [Group({key: shown(trials[0].settings[key]) for key in result.swept}, trials) for trials in result.groups()]


def cells_of(groups: Iterable[Group]) -> dict[str, list[Group]]:
    return gathered(groups, Group.place)


def gathered[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    by_key: dict[Key, list[Item]] = {}
    for item in items:
        by_key.setdefault(key(item), []).append(item)
    return by_key


def distinct[Key: Hashable](items: Iterable[Key]) -> list[Key]:
    return list(dict.fromkeys(items))


def noise_levels(groups: Iterable[Group]) -> list[float]:
    return sorted({level for group in groups for level in group.levels})


def headline_noise(groups: Iterable[Group]) -> float | None:
    """The level at which every metric is given: Gbashi's 8 dB, or the nearest that was tested."""
    return min(noise_levels(groups), key=lambda level: abs(level - PAPER_SNR_DB), default=None)


def shown(value: Any) -> str:
    """A setting's value as a reader would write it."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {shown(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return " ".join(map(shown, value)) or "none"
    return "none" if value in (None, "") else f"{value:.12g}" if isinstance(value, float) else str(value)


def mean_and_deviation(values: Sequence[float], *, scale: float = 100, digits: int = 1) -> str:
    """By default in percent. The deviation is the sample's, and one value has none."""
    known = scale * np.array([value for value in values if np.isfinite(value)])
    if not len(known):
        return BLANK
    return f"{known.mean():.{digits}f}" + (f" ± {known.std(ddof=1):.{digits}f}" if len(known) > 1 else "")


def duration(seconds: Sequence[float]) -> str:
    """Only the mean: seeds that ran together share their time, so its spread would say nothing."""
    return f"{np.mean(seconds):,.{2 if max(seconds) < 10 else 1}f}" if seconds else BLANK


def extent(values: Sequence[float], pattern: str) -> str:
    """The least and the greatest, or one of them if they read the same."""
    return " to ".join(distinct(format(end(values), pattern) for end in (min, max))) if values else BLANK
