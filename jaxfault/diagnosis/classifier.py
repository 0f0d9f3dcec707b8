"""The estimator that users fit: signals and labels in, diagnoses out."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from jaxfault.diagnosis import methods, model_file
from jaxfault.diagnosis.familiarity import Familiarity, levels
from jaxfault.diagnosis.features import WINDOW
from jaxfault.diagnosis.labels import decoded, encoded, listed
from jaxfault.errors import InputError
from jaxfault.signals.recording import checked_signal

Signals = Iterable[np.typing.ArrayLike]


@dataclass(frozen=True)
class Diagnosis:
    """All that a classifier says of one signal.

    `confidence` is the probability of `label`, given that the signal belongs to a known class. `novelty` is its
    distance from the nearest training recording, scaled so that above 1 it is `unknown`. `level` is its RMS over the
    typical RMS of that label in training, and is `level_flagged` when far outside the range seen there.
    """

    label: Any
    probabilities: dict[Any, float]
    confidence: float
    novelty: float
    unknown: bool
    level: float
    level_flagged: bool


class FaultClassifier(ClassifierMixin, BaseEstimator):
    """Diagnose a machine from a few labelled recordings of its vibration, sampled at `sample_rate` Hz.

    Signals are the rows of a 2-D array, or a list of 1-D arrays of any lengths from 1,200 samples. Each gets one
    answer. Fitted on a single class, the classifier is a detector: ask for `novelty` or `diagnose`.

    `method` is `auto`, a baseline (`spectrum`, `rms`) or one of the papers' schemes, which take `options` such as
    `{"training.epochs": 20}`.
    """

    classes_: np.ndarray
    model_: methods.Model
    familiarity_: Familiarity
    metadata_: dict[str, Any]

    def __init__(
        self,
        sample_rate: float,
        method: str = "auto",
        random_state: int | None = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.method = method
        self.random_state = random_state
        self.options = options

    def fit(self, signals: Signals, labels: Iterable[Hashable]) -> Self:
        if not (isinstance(self.sample_rate, Real) and 0 < float(self.sample_rate) < math.inf):
            raise InputError(f"sample_rate is {self.sample_rate!r}; give a positive number of Hz")
        if not (self.random_state is None or (isinstance(self.random_state, Integral) and self.random_state >= 0)):
            raise InputError(f"random_state is {self.random_state!r}; give a whole number from 0, or None")
        rows = _checked(signals, methods.shortest_signal(self.method, self.options))
        classes, indices = encoded(labels)
        if len(rows) != len(indices):
            raise InputError(f"there are {len(rows)} signals and {len(indices)} labels; give one label for each signal")
        seed = int(np.random.default_rng().integers(2**31) if self.random_state is None else self.random_state)
        # The matrices are small, and BLAS's waiting threads would take the cores that XLA needs.
        with threadpool_limits(1, user_api="blas"):
            model = methods.fit(self.method, rows, indices, seed=seed, options=self.options)
            self.familiarity_, self.model_, self.classes_ = Familiarity.fit(rows, indices), model, classes
        self.metadata_ = {}
        return self

    def predict(self, signals: Signals) -> np.ndarray:
        likeliest = self.predict_log_proba(signals).argmax(1)
        return self.classes_[likeliest]

    def predict_proba(self, signals: Signals) -> Float[np.ndarray, "signals classes"]:
        """The probability of each of `classes_`, given that the signal belongs to one of them."""
        return np.exp(self.predict_log_proba(signals))

    def predict_log_proba(self, signals: Signals) -> Float[np.ndarray, "signals classes"]:
        rows = _checked(signals, self.shortest_signal)
        return log_softmax(self.model_.logits(rows), axis=1)

    def novelty(self, signals: Signals) -> Float[np.ndarray, " signals"]:
        """How unlike every training recording each signal is. Above 1, it is unknown."""
        rows = _checked(signals, self.shortest_signal)
        return self.familiarity_.nearest(rows)[1]

    def diagnose(self, signals: Signals) -> list[Diagnosis]:
        """The label of each signal, with the reasons to trust or doubt it."""
        rows = _checked(signals, self.shortest_signal)
        labels, diagnoses = self.classes_.tolist(), []
        measures = self.predict_proba(rows), *self.familiarity_.nearest(rows), levels(rows)
        for probabilities, nearest, novelty, rms in zip(*measures, strict=True):
            likeliest = probabilities.argmax()
            level, level_flagged = self.familiarity_.level(rms, likeliest, nearest)
            diagnoses.append(
                Diagnosis(
                    label=labels[likeliest],
                    probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
                    confidence=float(probabilities[likeliest]),
                    novelty=float(novelty),
                    unknown=bool(novelty > 1),
                    level=level,
                    level_flagged=level_flagged,
                )
            )
        return diagnoses

    def score(self, signals: Signals, labels: Iterable[Hashable], sample_weight: Any = None) -> float:
        """Accuracy. scikit-learn's own refuses labels that are fractions, tuples or of mixed types."""
        right = [answer == label for answer, label in zip(self.predict(signals).tolist(), listed(labels), strict=True)]
        return float(np.average(right, weights=sample_weight))

    @property
    def shortest_signal(self) -> int:
        """The fewest samples that the fitted model answers."""
        check_is_fitted(self)
        return max(self.model_.window, WINDOW)

    def save(self, path: str | PathLike[str], *, metadata: Mapping[str, Any] | None = None) -> None:
        """Write one portable file. `metadata` is any JSON of the caller's, which `load` returns as `metadata_`."""
        check_is_fitted(self)
        model, model_arrays = self.model_.stored()
        description = {
            "parameters": self.get_params(),
            "classes": self.classes_.tolist(),
            "model": {"kind": methods.kind_of(self.model_), **model},
            "metadata": self.metadata_ if metadata is None else dict(metadata),
        }
        arrays = model_file.nest(model=model_arrays, familiarity=vars(self.familiarity_))
        model_file.write(Path(path), description, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        description, arrays = model_file.read(Path(path))
        classifier, model = cls(**description["parameters"]), description["model"]
        classifier.model_ = methods.restored(model.pop("kind"), model, model_file.part(arrays, "model"))
        classifier.familiarity_ = Familiarity(**model_file.part(arrays, "familiarity"))
        classifier.classes_ = decoded(description["classes"])
        classifier.metadata_ = description["metadata"]
        return classifier


def _checked(signals: Signals, shortest: int) -> list[np.ndarray]:
    if hasattr(signals, "__array__"):
        signals = np.asarray(signals)  # A data frame would yield its columns' names.
    rows = []
    for index, given in enumerate(signals):
        values = np.asarray(given)
        if not values.ndim:
            raise InputError(f"row {index} is a single value; pass a list of signals, even of one: [signal]")
        if values.dtype.kind in "iuf" and values.dtype != np.float32 and values.size:
            values = _without_offset(values)
        row = checked_signal(values, f"row {index}")
        if len(row) < shortest:
            raise InputError(f"row {index}: {len(row):,} samples are too few; record {shortest:,} or more")
        rows.append(row)
    if not rows:
        raise InputError("there are no signals; pass one or more")
    return rows


def _without_offset(values: np.ndarray) -> np.ndarray:
    """As float32, whose digits a large offset would use up. What is flat or not finite stays so, to be refused."""
    low, high = float(values.min()), float(values.max())
    if not 0 < high - low < math.inf:
        return values
    with np.errstate(over="ignore"):
        return np.subtract(values, np.float64((low + high) / 2), out=np.empty(values.shape, np.float32))
