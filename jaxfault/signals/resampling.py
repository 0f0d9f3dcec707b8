"""Changing a recording's sample rate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

import numpy as np
from jaxtyping import Float

from jaxfault.signals.recording import Recording

# Instruments roll off above this share of their Nyquist frequency, each in its own way.
SHARED_BAND = 0.8
ZERO_CROSSINGS = 32  # On each side of the filter.


def same_rate(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-4)


def resample(signal: Float[np.ndarray, " time"], rate: float, new_rate: float) -> Float[np.ndarray, " new_time"]:
    if same_rate(rate, new_rate):
        return signal
    from scipy.signal import resample_poly

    up, down = Fraction(new_rate / rate).limit_denominator(2000).as_integer_ratio()
    # Padding with the mean keeps a DC offset from ringing at the ends.
    return resample_poly(signal, up, down, window=_low_pass(max(up, down)), padtype="mean")


def at_rate(recording: Recording, rate: float) -> Recording:
    return replace(recording, signal=resample(recording.signal, recording.sample_rate, rate), sample_rate=rate)


def common_rate(recordings: Sequence[Recording]) -> float:
    """For mixed rates, one below them all, so that all pass the same filter and the rate can't give a class away."""
    rates = [recording.sample_rate for recording in recordings]
    return min(rates) if same_rate(min(rates), max(rates)) else SHARED_BAND * min(rates)


def at_common_rate(recordings: Sequence[Recording]) -> list[Recording]:
    rate = common_rate(recordings) if recordings else math.nan
    return [each if same_rate(each.sample_rate, rate) else at_rate(each, rate) for each in recordings]


@lru_cache(maxsize=8)
def _low_pass(factor: int) -> Float[np.ndarray, " taps"]:
    """Flat to 0.46 of the lower rate. SciPy's shorter filter droops from 0.38, which a model takes for a change."""
    from scipy.signal import firwin

    return firwin(2 * ZERO_CROSSINGS * factor + 1, 1 / max(factor, 1.0001), window=("kaiser", 8.0)).astype(np.float32)
