"""Scores of predicted probabilities against true classes."""

import numpy as np
from jaxtyping import Float, Int

METRICS = ("accuracy", "precision", "recall", "specificity", "f1", "roc_auc")


def confusion(labels: Int[np.ndarray, " n"], probabilities: Float[np.ndarray, "n classes"]) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted one."""
    classes = probabilities.shape[1]
    return np.bincount(labels * classes + probabilities.argmax(1), minlength=classes**2).reshape(classes, classes)


def scores(labels: Int[np.ndarray, " n"], probabilities: Float[np.ndarray, "n classes"], positive: int | None) -> dict:
    """Each of METRICS, from 0 to 1: for the `positive` class, or else averaged over the classes that were tested."""
    counts = confusion(labels, probabilities)
    judged = np.unique(labels) if positive is None else np.array([positive])
    hits, actual, called = counts.diagonal()[judged], counts.sum(1)[judged], counts.sum(0)[judged]
    others = len(labels) - actual
    ranked = judged[(actual > 0) & (others > 0)]
    by_class = {
        "precision": hits / np.maximum(called, 1),
        "recall": hits / np.maximum(actual, 1),
        "specificity": 1 - (called - hits) / np.maximum(others, 1),
        "f1": 2 * hits / np.maximum(actual + called, 1),
        "roc_auc": [_area_under_roc(probabilities[:, label], labels == label) for label in ranked] or [np.nan],
    }
    return {"accuracy": float(counts.trace() / len(labels))} | {name: float(np.mean(v)) for name, v in by_class.items()}


def _area_under_roc(values: Float[np.ndarray, " n"], positive: np.ndarray) -> float:
    """The chance that a positive outranks a negative, with ties as halves. scikit-learn's is too slow for sweeps."""
    negatives = np.sort(values[~positive])
    below = [np.searchsorted(negatives, values[positive], side) for side in ("left", "right")]
    return float(np.mean(below) / len(negatives))


def positive_class(classes: tuple[str, ...]) -> int | None:
    """Of two classes, the one that a detector looks for: the second, unless that is the healthy one."""
    return None if len(classes) != 2 else int(classes[1].lower() not in ("healthy", "normal"))
