"""A sweep laid out as tasks, with everything checked before any of them runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxfault import __version__
from jaxfault.datasets.catalog import load
from jaxfault.datasets.selection import select
from jaxfault.errors import InputError
from jaxfault.evaluation.results import FORMAT
from jaxfault.evaluation.splits import Sides, independent_groups, split_windows
from jaxfault.settings.sections import INCIDENTAL, Settings
from jaxfault.settings.sweep import Sweep
from jaxfault.signals.recording import Recording
from jaxfault.signals.windows import Windows, cut_recordings
from jaxfault.storage import digest
from jaxfault.training.recipes import Extensions, Recipe
from jaxfault.transforms.morlet import Morlet

CLASSIFIERS = ("auto", "spectrum", "rms")


@dataclass(frozen=True, eq=False)
class Task:
    """One method in one cell of a sweep, for all the seeds. `recipe` is None for methods without a network to train."""

    method: str
    settings: Settings
    label: str
    recipe: Recipe | None
    windows: Windows
    splits: dict[int, Sides]
    identity: str  # A digest of everything that the result depends on, but for the seed.
    folder: Path

    def file(self, seed: int) -> Path:
        return self.folder / "trials" / f"{self.identity}-{seed}.npz"

    def missing(self) -> list[int]:
        return [seed for seed in self.splits if not self.file(seed).exists()]

    def effort(self, seed: int) -> float:
        """Roughly what one epoch costs, in forward passes of a window."""
        train, validation, test = self.splits[seed].sizes
        if self.recipe is None:
            return (train + test) / 10 / self.settings.training.epochs
        return 4 * train + validation + test / self.settings.training.test_every


def plan(sweep: Sweep, folder: Path, recordings: Sequence[Recording] | None, extensions: Extensions) -> list[Task]:
    tasks = []
    loaded: dict[str, Windows] = {}
    for settings in sweep.cells:
        Morlet.named(settings.input.wavelet)
        recipes = {name: Recipe(name, settings, extensions) for name in sweep.methods if name not in CLASSIFIERS}
        if repr(settings.data) not in loaded:
            loaded[repr(settings.data)] = _windows(settings, recordings)
        windows, values = loaded[repr(settings.data)], settings.flat()
        splits = dict(zip(sweep.seeds, split_windows(windows, settings.split, sweep.seeds), strict=True))
        for method in sweep.methods:
            recipe = recipes.get(method)
            if recipe and recipe.scheme.start == "source":
                _refuse_leaking_source(recipe.source_windows, windows, splits.values())
            relevant = {key: value for key, value in values.items() if _matters(key, recipe)}
            identity = digest(FORMAT, __version__, method, relevant, windows.fingerprint, recipe and recipe.identity())
            label = " ".join([method, *(f"{key}={values[key]}" for key in sweep.swept)])
            tasks.append(Task(method, settings, label, recipe, windows, splits, identity, folder))
    return tasks


def _windows(settings: Settings, recordings: Sequence[Recording] | None) -> Windows:
    data = settings.data
    if recordings is None:
        recordings = load(
            data.name, data_dir=data.dir, channels=data.channels, sample_rate=data.sample_rate, where=data.where
        )
    else:
        recordings = select(recordings, data.where)
    return cut_recordings(recordings, data.window, healthy=data.healthy)


def _refuse_leaking_source(source: Windows, target: Windows, splits: Iterable[Sides]) -> None:
    groups, count = independent_groups(target.recordings + source.recordings), len(target.recordings)
    tested = np.unique(target.origins[np.concatenate([sides.test for sides in splits])])
    if len(leaked := tested[np.isin(groups[tested], groups[count:])]):
        raise InputError(
            f"{target.recordings[leaked[0]].name} would be both pretrained on and tested; choose another source.name, "
            "or keep the tested recordings out with source.where"
        )


def _matters(key: str, recipe: Recipe | None) -> bool:
    if key in INCIDENTAL:
        return False
    if recipe is None:
        return key.startswith(("data.", "split.", "evaluation.snr_db"))
    return recipe.scheme.start == "source" or not key.startswith("source.")
