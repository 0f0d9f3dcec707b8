"""Changing a recording's sample rate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from jaxtyping import Float

from jaxfault.signals.recording import Recording

# Instruments roll off above this share of their Nyquist frequency, each in its own way.
SHARED_BAND = 0.8


def same_rate(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-4)


def resample(signal: Float[np.ndarray, " time"], rate: float, new_rate: float) -> Float[np.ndarray, " new_time"]:
    if same_rate(rate, new_rate):
        return signal
    from scipy.signal import resample_poly

    ratio = Fraction(new_rate / rate).limit_denominator(2000)
    # Padding with the mean keeps a DC offset from ringing at the ends.
    return resample_poly(signal, ratio.numerator, ratio.denominator, window=("kaiser", 8.0), padtype="mean")


def at_rate(recording: Recording, rate: float) -> Recording:
    return replace(recording, signal=resample(recording.signal, recording.sample_rate, rate), sample_rate=rate)


def at_common_rate(recordings: Sequence[Recording]) -> list[Recording]:
    """Bring mixed rates to one below them all, so that all pass the same filter and the rate can't give a class away."""
    rates = [recording.sample_rate for recording in recordings]
    if not rates or same_rate(min(rates), max(rates)):
        return list(recordings)
    return [at_rate(recording, SHARED_BAND * min(rates)) for recording in recordings]
