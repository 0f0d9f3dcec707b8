"""A trial's result and its file: a NumPy archive of arrays and one JSON record, with no pickle."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

from jaxfault.errors import InputError
from jaxfault.evaluation.metrics import positive_class, scores
from jaxfault.storage import replacing

FORMAT = 1


def _empty() -> np.ndarray:
    return np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Trial:
    """One method, trained once with one seed.

    `train`, `validation` and `test` have a row for each window: its index in `recordings` and its first sample.
    A failed trial says why in `failure`, and has no scores. Curves have a value for each epoch, NaN where untested, and
    are empty for methods without epochs.
    """

    method: str
    seed: int
    settings: dict[str, Any]
    classes: tuple[str, ...]
    sample_rate: float
    recordings: tuple[str, ...]
    train: Int[np.ndarray, "train 2"]
    validation: Int[np.ndarray, "validation 2"]
    test: Int[np.ndarray, "test 2"]
    sibling_share: float
    labels: Int[np.ndarray, " test"]
    environment: dict[str, str]
    probabilities: Float[np.ndarray, "test classes"]
    noisy_probabilities: Float[np.ndarray, "snr test classes"]  # In the order of evaluation.snr_db.
    seconds: dict[str, float]  # compile, train and test; seeds that ran together share their time equally.
    failure: str = ""
    epoch: int | None = None  # The one that is scored: the last, or the best on the validation set.
    loss: Float[np.ndarray, " epochs"] = field(default_factory=_empty)
    test_accuracy: Float[np.ndarray, " epochs"] = field(default_factory=_empty)
    validation_accuracy: Float[np.ndarray, " epochs"] = field(default_factory=_empty)
    # A test window of each class, the network's input for it, and its heat map before upsampling.
    example_labels: Int[np.ndarray, " examples"] = field(default_factory=_empty)
    example_signals: Float[np.ndarray, "examples time"] = field(default_factory=_empty)
    example_images: Float[np.ndarray, "examples height width"] = field(default_factory=_empty)
    example_heat: Float[np.ndarray, "examples rows columns"] = field(default_factory=_empty)
    # hottest_drop and random_drop in confidence; on the simulator, also heat_on_fault and chance_on_fault.
    heat_scores: dict[str, float] = field(default_factory=dict)

    def scores(self, snr_db: float | None = None) -> dict[str, float]:
        """Accuracy and the other metrics on the test windows, clean or at one of the study's noise levels."""
        if self.failure:
            return {}
        return scores(self.labels, self.probabilities_at(snr_db), positive_class(self.classes))

    def probabilities_at(self, snr_db: float | None) -> Float[np.ndarray, "test classes"]:
        if snr_db is None:
            return self.probabilities
        return self.noisy_probabilities[self.settings["evaluation.snr_db"].index(snr_db)]

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        record = {name: value for name, value in vars(self).items() if name not in arrays} | {"format": FORMAT}
        with replacing(path) as draft:
            np.savez_compressed(draft, allow_pickle=False, record=np.bytes_(json.dumps(record)), **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as archive:
                values = dict(archive)
            record = json.loads(values.pop("record").item())
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"the trial {path} is damaged ({error}); delete it and run the study again") from None
        if record.pop("format") > FORMAT:
            raise InputError(f"the trial {path} was stored by a newer jaxfault; upgrade to read it")
        return cls(**record | {name: tuple(record[name]) for name in ("classes", "recordings")}, **values)


@dataclass(frozen=True)
class StudyResult:
    """All of a study's trials, by cell, method and seed. `swept` names the settings that differ between cells."""

    title: str
    paper: str
    swept: tuple[str, ...]
    trials: tuple[Trial, ...]

    def groups(self) -> list[list[Trial]]:
        """The trials that differ only in their seed."""
        groups: dict[str, list[Trial]] = {}
        for trial in self.trials:
            groups.setdefault(repr([trial.method, *(trial.settings[key] for key in self.swept)]), []).append(trial)
        return list(groups.values())
