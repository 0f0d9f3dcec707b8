"""How far a mean over seeds can be trusted."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """A mean of `runs` values and its bounds, which are NaN for a single value."""

    mean: float
    low: float
    high: float
    runs: int


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's 95% interval for the mean of one or more values."""
    runs, mean = len(values), float(np.mean(values))
    if runs < 2:
        return Interval(mean, math.nan, math.nan, runs)
    from scipy.special import stdtrit

    reach = float(stdtrit(runs - 1, (1 + CONFIDENCE) / 2) * np.std(values, ddof=1) / math.sqrt(runs))
    return Interval(mean, mean - reach, mean + reach, runs)


def paired_difference(scores: Mapping[int, float], reference: Mapping[int, float]) -> Interval | None:
    """The interval of `scores` minus `reference` over the seeds that both have, or None if they share none.

    A seed fixes the split, so pairing by seed removes the luck of the split from the comparison.
    """
    differences = [score - reference[seed] for seed, score in scores.items() if seed in reference]
    return mean_interval(differences) if differences else None
