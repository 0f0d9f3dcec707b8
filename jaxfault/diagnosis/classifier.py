"""The estimator that users fit: signals and labels in, diagnoses out."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from jaxfault.diagnosis import model_file
from jaxfault.diagnosis.baselines import LevelModel, SpectrumModel, welch
from jaxfault.errors import InputError
from jaxfault.signals.recording import checked_signal

SHORTEST_SIGNAL = 1200
LEVEL_MARGIN = 2.5
METHODS: dict[str, Any] = {"auto": SpectrumModel, "spectrum": SpectrumModel, "rms": LevelModel}

Signals = Iterable[np.typing.ArrayLike]


@dataclass(frozen=True)
class Diagnosis:
    """All that a classifier says of one signal.

    `confidence` is the probability of `label`, given that the signal belongs to a known class. `novelty` is its
    distance from the nearest known class, scaled so that above 1 it is `unknown`. `level` is its RMS over the typical
    RMS of that label in training, and is `level_flagged` when far outside the range seen there.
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
        if not isinstance(self.random_state, Integral | None):
            raise InputError(f"random_state is {self.random_state!r}; give a whole number, or None")
        if self.method not in METHODS:
            raise InputError(f"there is no method {self.method!r}; choose from {', '.join(METHODS)}")
        rows = _checked(signals)
        classes, indices = _encoded(labels)
        if len(rows) != len(indices) or not rows:
            raise InputError(f"there are {len(rows)} signals and {len(indices)} labels; give one label for each signal")
        self.model_ = METHODS[self.method].fit(rows, indices)
        levels = _levels(rows)
        self.levels_ = np.stack([np.quantile(levels[indices == index], [0, 0.5, 1]) for index in range(len(classes))])
        self.known_ = np.stack([welch(row, 1200).mean(0) for row in rows])
        self.classes_ = classes
        self.metadata_: dict[str, Any] = {}
        return self

    def predict(self, signals: Signals) -> np.ndarray:
        likeliest = self.predict_proba(signals).argmax(1)
        return self.classes_[likeliest]

    def predict_proba(self, signals: Signals) -> Float[np.ndarray, "signals classes"]:
        """The probability of each of `classes_`."""
        check_is_fitted(self)
        return softmax(self.model_.logits(_checked(signals)), axis=1)

    def novelty(self, signals: Signals) -> Float[np.ndarray, " signals"]:
        """How unlike every training class each signal is. Above 1, it is unknown."""
        check_is_fitted(self)
        spectra = [welch(row, 1200).mean(0) for row in _checked(signals)]
        return np.array([np.sqrt(((spectrum - self.known_) ** 2).mean(1).min()) / 0.6 for spectrum in spectra])

    def diagnose(self, signals: Signals) -> list[Diagnosis]:
        """The label of each signal, with the reasons to trust or doubt it."""
        rows = _checked(signals)
        evidence = zip(self.predict_proba(rows), self.novelty(rows), _levels(rows), strict=True)
        labels, diagnoses = self.classes_.tolist(), []
        for probabilities, novelty, rms in evidence:
            index = probabilities.argmax()
            lowest, typical, highest = self.levels_[index]
            diagnoses.append(
                Diagnosis(
                    label=labels[index],
                    probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
                    confidence=float(probabilities[index]),
                    novelty=float(novelty),
                    unknown=bool(novelty > 1),
                    level=float(rms / typical),
                    level_flagged=not lowest / LEVEL_MARGIN <= rms <= highest * LEVEL_MARGIN,
                )
            )
        return diagnoses

    @property
    def shortest_signal(self) -> int:
        """The fewest samples that a signal may have."""
        return SHORTEST_SIGNAL

    def save(self, path: str | PathLike[str], *, metadata: Mapping[str, Any] | None = None) -> None:
        """Write one portable file. `metadata` is any JSON of the caller's, which `load` returns as `metadata_`."""
        check_is_fitted(self)
        description = {
            "parameters": self.get_params(),
            "classes": self.classes_.tolist(),
            "metadata": self.metadata_ if metadata is None else dict(metadata),
        }
        arrays = model_file.nest(model=self.model_.arrays()) | {"levels": self.levels_, "known": self.known_}
        model_file.write(Path(path), description, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        description, arrays = model_file.read(Path(path))
        classifier = cls(**description["parameters"])
        classifier.model_ = METHODS[classifier.method].from_arrays(model_file.part(arrays, "model"))
        classifier.levels_, classifier.known_ = arrays["levels"], arrays["known"]
        classifier.classes_ = _label_array([_hashable(label) for label in description["classes"]])
        classifier.metadata_ = description["metadata"]
        return classifier


def _checked(signals: Signals) -> list[np.ndarray]:
    rows = [checked_signal(signal, f"row {index}") for index, signal in enumerate(signals)]
    for index, row in enumerate(rows):
        if len(row) < SHORTEST_SIGNAL:
            raise InputError(f"row {index}: {len(row):,} samples are too few; record {SHORTEST_SIGNAL:,} or more")
    return rows


def _levels(signals: list[np.ndarray]) -> Float[np.ndarray, " signals"]:
    return np.array([signal.std(dtype=np.float64) for signal in signals])


def _encoded(labels: Iterable[Hashable]) -> tuple[np.ndarray, Int[np.ndarray, " signals"]]:
    """The distinct labels, sorted where they have an order, and each label's place among them."""
    given = [label.item() if isinstance(label, np.generic) else label for label in labels]
    distinct: list[Any] = list(dict.fromkeys(given))
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct.sort(key=repr)
    places = {label: place for place, label in enumerate(distinct)}
    return _label_array(distinct), np.array([places[label] for label in given], int)


def _label_array(labels: list[Any]) -> np.ndarray:
    if {type(label) for label in labels} in ({str}, {int}, {float}, {bool}):
        return np.array(labels)
    return np.fromiter(labels, object)  # NumPy would turn mixed labels into text, and tuples into rows.


def _hashable(label: Any) -> Hashable:
    return tuple(map(_hashable, label)) if isinstance(label, list) else label
