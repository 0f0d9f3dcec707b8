"""The complex Morlet wavelet, sampled on the host. Times are in samples and frequencies in cycles per sample."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from jaxtyping import Complex, Float
from numpy.typing import ArrayLike

from jaxfault.errors import InputError

DEFAULT_WAVELET = "cmor1.5-1.0"
DEFAULT_BAND = (0.01, 0.45)


@dataclass(frozen=True)
class Morlet:
    """ψ(t) = exp(-t² / bandwidth) exp(2πi centre t) / √(π bandwidth), PyWavelets' cmor{bandwidth}-{centre}."""

    bandwidth: float
    centre: float

    @classmethod
    def named(cls, name: str) -> Self:
        match = re.fullmatch(r"cmor(\d*\.?\d+)-(\d*\.?\d+)", str(name).lower())
        if not match or not float(match[1]) or not float(match[2]):
            raise InputError(f"wavelet {name!r} is not a complex Morlet; name one as cmorB-C, such as cmor1.5-1.0")
        return cls(float(match[1]), float(match[2]))

    @property
    def width(self) -> float:
        """The standard deviation of a wavelet's response, as a fraction of its frequency."""
        return 1 / (2 * math.pi * self.spread(np.ones(1)).item())

    def spread(self, frequencies: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
        """The standard deviation of each wavelet's Gaussian envelope."""
        return self.centre / frequencies * math.sqrt(self.bandwidth / 2)

    def taps(
        self, frequencies: Float[np.ndarray, " rows"], lags: Float[np.ndarray, "*lags"], *, blur: float = 0.0
    ) -> Complex[np.ndarray, "*lags rows"]:
        """ψ*(lag / scale) / √scale: the weight of the sample `lag` after the instant analysed.

        With `blur`, the taps are for a signal already smoothed by a Gaussian of that deviation, and undo it: a
        Gaussian convolved with a Morlet wavelet is a wider, lower and weaker one.
        """
        variance = self.spread(frequencies) ** 2
        narrowed = variance - blur**2
        shifted = frequencies * variance / narrowed
        gain = np.exp(2 * np.pi**2 * blur**2 * frequencies * shifted) * np.sqrt(self.centre / frequencies)
        lags = lags[..., None]
        return gain / np.sqrt(2 * np.pi * narrowed) * np.exp(-(lags**2) / (2 * narrowed) - 2j * np.pi * shifted * lags)


def log_frequencies(count: int, band: tuple[float, float] = DEFAULT_BAND) -> Float[np.ndarray, " rows"]:
    """`count` frequencies across `band`, from high to low like the rows of an image."""
    return np.geomspace(band[1], band[0], count)


def packed_cycles(frequencies: ArrayLike | None, sample_rate: float) -> bytes:
    """Frequencies in Hz, checked and divided by the sample rate, as bytes that can key a cache."""
    try:
        hertz, rate = np.asarray(frequencies, np.float64), float(sample_rate)
    except (TypeError, ValueError):
        raise InputError(
            "frequencies and sample_rate must be plain numbers in Hz; under jit, close over NumPy values"
        ) from None
    return _checked(hertz.tobytes(), hertz.ndim, rate)


@lru_cache(maxsize=32)  # The checks would take a tenth of a small transform's time.
def _checked(packed_hertz: bytes, axes: int, rate: float) -> bytes:
    hertz = np.frombuffer(packed_hertz)
    if not 0 < rate < math.inf:
        raise InputError(f"sample_rate is {rate:g}; give a positive number of Hz")
    if axes > 1 or not hertz.size or not hertz.min() > 0:
        raise InputError("frequencies must be a flat list of one or more positive numbers in Hz")
    if hertz.max() >= rate / 2:
        raise InputError(f"frequency {hertz.max():g} Hz is at or past Nyquist; keep frequencies below {rate / 2:g} Hz")
    return (hertz / rate).tobytes()
