"""White noise at a given signal-to-noise ratio."""

import numpy as np
from jaxtyping import Float


def add_noise(
    signals: Float[np.ndarray, "*batch time"], snr_db: float | np.ndarray, rng: np.random.Generator
) -> Float[np.ndarray, "*batch time"]:
    """Add Gaussian noise `snr_db` below each signal's own power. A DC offset doesn't count as power."""
    deviation = signals.std(-1, keepdims=True) * 10 ** (-np.asarray(snr_db, np.float32) / 20)
    return signals + deviation * rng.standard_normal(signals.shape, np.float32)
