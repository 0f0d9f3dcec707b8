"""The two methods that any other has to beat: ridge regression on a Welch spectrum, and the level alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from jaxfault.diagnosis import features
from jaxfault.diagnosis.familiarity import levels
from jaxfault.diagnosis.features import WINDOW
from jaxfault.diagnosis.model_file import Arrays

SEGMENT = 256
RIDGE_TARGET = 10.0  # The logit that regression aims at for the right class.
LEAST_SPREAD = 0.05  # Of the logarithm of a class's level, which one recording can't show.


class _Baseline:
    window: ClassVar[int] = WINDOW

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        return {}, vars(self)

    @classmethod
    def restored(cls, description: Mapping[str, Any], arrays: Arrays) -> Self:
        return cls(**arrays)


@dataclass(frozen=True, eq=False)
class SpectrumModel(_Baseline):
    weights: Float[np.ndarray, "bins classes"]
    bias: Float[np.ndarray, " classes"]

    @classmethod
    def fit(cls, signals: Sequence[np.ndarray], labels: Int[np.ndarray, " signals"]) -> Self:
        from sklearn.linear_model import RidgeCV

        crops = [sliding_window_view(x, WINDOW)[:: WINDOW // 4 if len(x) <= 3 * WINDOW else WINDOW] for x in signals]
        spectra = np.array(list(features.of_windows([_welch], (crop for own in crops for crop in own), WINDOW)), float)
        targets = RIDGE_TARGET * np.eye(labels.max() + 1)[np.repeat(labels, [len(own) for own in crops])]
        mean, spread = spectra.mean(0), spectra.std(0) + 1e-6
        ridge = RidgeCV(np.logspace(-2, 4, 7)).fit((spectra - mean) / spread, targets)
        weights = np.atleast_2d(ridge.coef_).T / spread[:, None]
        return cls(weights, ridge.intercept_ - mean @ weights)

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]:
        return features.of_signals([_welch], signals, WINDOW) @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class LevelModel(_Baseline):
    """A Gaussian over the logarithm of the RMS: a mean for each class, and one variance."""

    means: Float[np.ndarray, " classes"]
    variance: Float[np.ndarray, ""]

    @classmethod
    def fit(cls, signals: Sequence[np.ndarray], labels: Int[np.ndarray, " signals"]) -> Self:
        logarithms = np.log(levels(signals))
        means = np.bincount(labels, logarithms) / np.bincount(labels)
        return cls(means, np.asarray(np.var(logarithms - means[labels]) + LEAST_SPREAD**2))

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]:
        return -((np.log(levels(signals))[:, None] - self.means) ** 2) / (2 * self.variance)


def _welch(windows: Float[np.ndarray, "batch time"]) -> Float[np.ndarray, "batch bins"]:
    """The logarithm of Welch's estimate, less a constant. Importing scipy.signal for it would take a second."""
    segments = sliding_window_view(windows, SEGMENT, axis=1)[:, :: SEGMENT // 2]
    tapered = (segments - segments.mean(-1, keepdims=True)) * np.hanning(SEGMENT + 1)[:-1].astype(np.float32)
    return np.log((np.abs(fft.rfft(tapered)) ** 2).mean(1) + 1e-12)
