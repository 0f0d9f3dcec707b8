"""A heat map for any method: how far the verdict weakens when one tile of time and frequency is damped."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from jaxfault.diagnosis.classifier import FaultClassifier
from jaxfault.diagnosis.findings import Finding

ROWS, COLUMNS = 16, 30
DAMPING = 0.5  # Silence would be further from any real recording than the classes are from each other.

type Score = Callable[[Sequence[np.ndarray]], Float[np.ndarray, " signals"]]


def verdict_score(classifier: FaultClassifier, finding: Finding) -> tuple[str, Score]:
    """What speaks for `finding`, by name and as a function of signals: its label's log-odds, or else novelty."""
    labels = classifier.classes_.tolist()
    if finding.unknown or len(labels) == 1:
        return "novelty", classifier.novelty

    def log_odds(signals: Sequence[np.ndarray]) -> Float[np.ndarray, " signals"]:
        logarithms, own = classifier.predict_log_proba(signals), labels.index(finding.label)
        return logarithms[:, own] - np.logaddexp.reduce(np.delete(logarithms, own, axis=1), axis=1)

    return "log-odds", log_odds


def occlusion_map(
    score: Score, window: Float[np.ndarray, " time"], *, lowest: float, highest: float
) -> Float[np.ndarray, "rows columns"]:
    """The fall in `score` for each tile. Rows are log-spaced from `highest` to `lowest`, fractions of the rate."""
    window = window - window.mean(dtype=np.float64)
    length = len(window)
    # Padded, so that a band's ringing doesn't wrap round to the other end.
    cycles = np.maximum(np.fft.rfftfreq(2 * length), lowest)
    gains = _tents(np.log(cycles / highest) / np.log(lowest / highest), ROWS)
    bands = np.fft.irfft(np.fft.rfft(window, 2 * length) * gains)[:, :length]
    times = _tents(np.linspace(0, 1, length), COLUMNS)
    return score([window]) - np.stack([score(list(window - DAMPING * band * times)) for band in bands])


def _tents(places: Float[np.ndarray, " places"], count: int) -> Float[np.ndarray, "count places"]:
    """Weights for `count` equal cells from 0 to 1, which add up to 1 everywhere. A sharp edge would be an impact."""
    cells = np.clip(places * count - 0.5, 0, count - 1)
    return np.maximum(0, 1 - np.abs(cells - np.arange(count)[:, None]))
