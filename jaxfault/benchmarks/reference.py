"""The transforms by their definitions, in float64: slow, plain, and what the fast ones are measured against."""

import numpy as np
from jaxtyping import Complex, Float


def direct_cwt(
    signal: Float[np.ndarray, " time"],
    frequencies: Float[np.ndarray, " rows"],
    bandwidth: float = 1.5,
    centre: float = 1.0,
) -> Complex[np.ndarray, "rows time"]:
    """Zhang's equation 2 as a direct sum. Frequencies are in cycles per sample."""
    rows = []
    for scale in centre / frequencies:
        reach = min(len(signal) - 1, int(6 * scale * bandwidth**0.5))  # Past this the envelope is below 1e-15.
        times = np.arange(-reach, reach + 1) / scale
        wavelet = np.exp(-(times**2) / bandwidth + 2j * np.pi * centre * times) / np.sqrt(np.pi * bandwidth)
        rows.append(np.correlate(np.pad(signal.astype(float), reach), wavelet, "valid") / np.sqrt(scale))
    return np.array(rows)


def span_means(values: Float[np.ndarray, "*rows time"], spans: int) -> Float[np.ndarray, "*rows spans"]:
    """Means over equal spans of time, with a sample on a boundary shared in proportion."""
    length = values.shape[-1]
    edges = np.arange(spans + 1) * length / spans
    last = np.minimum(edges.astype(int), length - 1)
    integral = np.cumsum(values, -1, dtype=float)[..., last] - (last + 1 - edges) * values[..., last]
    return np.diff(integral) * spans / length


def relative_error(values: np.ndarray, reference: np.ndarray) -> float:
    return float(np.linalg.norm(np.asarray(values) - reference) / np.linalg.norm(reference))
