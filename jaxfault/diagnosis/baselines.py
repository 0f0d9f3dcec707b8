"""The two methods that any other has to beat: ridge regression on a Welch spectrum, and the level alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

from jaxfault.diagnosis.model_file import Arrays

WINDOW, SEGMENT = 1200, 256


def welch(signal: np.ndarray, stride: int) -> np.ndarray:
    from scipy.signal import welch

    windows = np.lib.stride_tricks.sliding_window_view(signal, WINDOW)[::stride]
    windows = windows - windows.mean(1, keepdims=True)
    power = welch(windows, nperseg=SEGMENT)[1]
    return np.log(power / (power.mean(1, keepdims=True) + 1e-30) + 1e-12)


@dataclass(frozen=True)
class SpectrumModel:
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, signals: Sequence[np.ndarray], classes: Int[np.ndarray, " signals"], **_: Any) -> Self:
        from sklearn.linear_model import RidgeCV

        rows = [welch(signal, 300 if len(signal) <= 3600 else 1200) for signal in signals]
        features, targets = np.concatenate(rows), np.repeat(classes, [len(row) for row in rows])
        mean, spread = features.mean(0), features.std(0) + 1e-6
        ridge = RidgeCV(np.logspace(-2, 4, 7)).fit((features - mean) / spread, 10 * np.eye(classes.max() + 1)[targets])
        weights = ridge.coef_.reshape(-1, len(mean)).T / spread[:, None]
        return cls(weights, ridge.intercept_ - mean @ weights)

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]:
        return np.stack([welch(signal, WINDOW).mean(0) for signal in signals]) @ self.weights + self.bias

    def arrays(self) -> Arrays:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], **_: Any) -> Self:
        return cls(**arrays)


@dataclass(frozen=True)
class LevelModel:
    """A Gaussian over the logarithm of the RMS: a mean for each class, and one variance."""

    means: Float[np.ndarray, " classes"]
    variance: Float[np.ndarray, ""]

    @classmethod
    def fit(cls, signals: Sequence[np.ndarray], classes: Int[np.ndarray, " signals"], **_: Any) -> Self:
        levels = np.log([signal.std(dtype=np.float64) for signal in signals])
        means = np.bincount(classes, levels) / np.bincount(classes)
        return cls(means, np.asarray(np.var(levels - means[classes]) + 0.05**2))

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]:
        levels = np.log([signal.std(dtype=np.float64) for signal in signals])
        return -((levels[:, None] - self.means) ** 2) / (2 * self.variance)

    def arrays(self) -> Arrays:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], **_: Any) -> Self:
        return cls(**arrays)
