"""Running a task's missing trials, and storing each as it ends."""

import time
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from typing import Any

import jax
import numpy as np
from filelock import FileLock
from jaxtyping import Float

from jaxfault.backend import environment
from jaxfault.diagnosis.heatmaps import fault_area, heat_on_fault, masked, upsampled
from jaxfault.evaluation.results import Trial
from jaxfault.evaluation.splits import sibling_share
from jaxfault.models.state import Arrays
from jaxfault.signals.noise import add_noise
from jaxfault.storage import digest
from jaxfault.studies.plan import Task
from jaxfault.studies.progress import Progress
from jaxfault.training import checkpoints
from jaxfault.training.loop import fit, softmax
from jaxfault.training.recipes import Recipe
from jaxfault.training.trainer import Trainer
from jaxfault.transforms.images import to_images


def run_task(task: Task, progress: Progress) -> None:
    (task.folder / "running").mkdir(parents=True, exist_ok=True)
    # A cluster job may outlive the command that submitted it, and meet its successor here.
    with FileLock(task.folder / "running" / f"{task.identity}.lock"):
        if not task.missing():
            return
        if task.recipe is None:
            _run_classifier(task, progress)
        else:
            _run_network(task, task.recipe, progress)


def _run_classifier(task: Task, progress: Progress) -> None:
    from jaxfault.diagnosis.classifier import FaultClassifier

    windows = task.windows
    versions = [windows.samples, *(_noisy(task, snr_db) for snr_db in task.settings.evaluation.snr_db)]
    for seed in task.missing():
        sides, began = task.splits[seed], time.perf_counter()
        model = FaultClassifier(sample_rate=windows.sample_rate, method=task.method, random_state=seed)
        model.fit(*windows.stretches(sides.train))
        fitted = time.perf_counter()
        probabilities = np.stack([model.predict_proba(samples[sides.test]) for samples in versions])
        seconds = {"compile": 0.0, "train": fitted - began, "test": time.perf_counter() - fitted}
        _store(task, seed, probabilities, seconds)
        progress.advance(task, [seed], task.settings.training.epochs)


def _run_network(task: Task, recipe: Recipe, progress: Progress) -> None:
    windows, settings = task.windows, task.settings
    learner = recipe.learner(len(windows.classes))
    with progress.pretraining(settings.source.epochs) as on_epochs:
        trainer = Trainer(learner, recipe.inherited(learner, on_epochs), seeds=len(task.splits))
    inputs = trainer.encode(to_images(windows.samples, settings.input))
    tested = np.unique(np.concatenate([sides.test for sides in task.splits.values()]))

    def noisy_inputs(snr_db: float) -> jax.Array:
        return trainer.encode(to_images(_noisy(task, snr_db)[tested], settings.input))

    alike: dict[tuple[int, ...], list[int]] = {}
    for seed, sides in task.splits.items():
        alike.setdefault(sides.sizes, []).append(seed)
    # Features are small and slow to make, so every group shares them; images are the reverse.
    noisy = cache(noisy_inputs) if learner.fixed_backbone else noisy_inputs
    compiled = 0.0
    # A group runs whole even if some of its seeds are stored, so that rounding is the same as in an unbroken run.
    for seeds in chain.from_iterable(map(trainer.groups, alike.values())):
        missing = [seed for seed in seeds if seed in task.missing()]
        if not missing:
            continue
        splits = [task.splits[seed] for seed in seeds]
        checkpoint = task.folder / "running" / digest(task.identity, trainer.filled(seeds))
        on_epochs = partial(progress.advance, task, missing)
        fitted = fit(trainer, inputs, windows.labels, splits, seeds, checkpoint=checkpoint, on_epochs=on_epochs)
        test = np.stack([sides.test for sides in trainer.filled(splits)])
        logits = [fitted.test_logits]
        for snr_db in settings.evaluation.snr_db:
            logits.append(trainer.logits(fitted.arrays, noisy(snr_db), np.searchsorted(tested, test)))
        probabilities = softmax(np.stack(logits, 1))
        explanations = _explain(task, trainer, fitted.arrays, trainer.filled(seeds), probabilities[:, 0])
        seconds = {"compile": trainer.programs.seconds - compiled, **fitted.seconds}
        compiled = trainer.programs.seconds
        for index, seed in enumerate(seeds):
            if seed in missing:
                curves = {
                    name: getattr(fitted, name)[index] for name in ("loss", "test_accuracy", "validation_accuracy")
                }
                shares = {name: total / len(seeds) for name, total in seconds.items()}
                details = curves | explanations[index] | {"epoch": int(fitted.epoch[index])}
                _store(task, seed, probabilities[index], shares, **details)
        checkpoints.discard(checkpoint)


def _explain(
    task: Task, trainer: Trainer, arrays: Arrays, seeds: Sequence[int], probabilities: np.ndarray
) -> list[dict[str, Any]]:
    """For each seed, heat maps of an example of each class, and their scores over a spread of test windows."""
    windows, settings = task.windows, task.settings
    if not settings.evaluation.heat_maps:
        return [{} for _ in seeds]
    tests = [task.splits[seed].test for seed in seeds]
    count = min(max(settings.evaluation.heat_maps, len(windows.classes)), len(tests[0]))
    places = np.stack([_in_turns(windows.labels[test])[:count] for test in tests])
    rows = np.take_along_axis(np.stack(tests), places, 1)
    images = np.stack([to_images(windows.samples[chosen], settings.input) for chosen in rows])
    layer = "__call__" if settings.evaluation.heat_layer == "output" else "last_spatial_convolution"
    coarse = np.asarray(trainer.heat(arrays, images, layer))
    heat = upsampled(coarse, settings.input.size)

    blanked = np.stack(
        [masked(images[index], heat[index], np.random.default_rng(seed)) for index, seed in enumerate(seeds)]
    )
    inputs = trainer.encode(blanked.reshape(-1, *images.shape[2:]))
    after = softmax(trainer.logits(arrays, inputs, np.arange(len(inputs)).reshape(len(seeds), -1)))

    explanations = []
    for index, chosen in enumerate(rows):
        before = probabilities[index, places[index]]
        drops = before.max(1) - after[index].reshape(2, count, -1)[:, np.arange(count), before.argmax(1)]
        areas = [
            fault_area(
                windows.recordings[windows.origins[row]], windows.starts[row], settings.data.window, settings.input
            )
            for row in chosen
        ]
        scores = dict(zip(("hottest_drop", "random_drop"), drops.mean(1).tolist(), strict=True))
        labels, examples = np.unique(windows.labels[chosen], return_index=True)
        explanations.append(
            {
                "example_labels": labels,
                "example_signals": windows.samples[chosen[examples]],
                "example_images": images[index, examples].astype(np.float16),
                "example_heat": coarse[index, examples],
                "heat_scores": scores | heat_on_fault(heat[index], areas),
            }
        )
    return explanations


def _in_turns(labels: np.ndarray) -> np.ndarray:
    """Positions in a fixed shuffled order in which the classes take turns."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turn = np.empty(len(labels), int)
    for label in np.unique(labels):
        turn[labels[shuffled] == label] = np.arange(np.sum(labels == label))
    return shuffled[np.argsort(turn, kind="stable")]


def _noisy(task: Task, snr_db: float) -> Float[np.ndarray, "windows time"]:
    """Every method and seed meets the same noise, so that their differences are paired."""
    return add_noise(task.windows.samples, snr_db, np.random.default_rng(0))


def _store(
    task: Task,
    seed: int,
    probabilities: Float[np.ndarray, "versions test classes"],
    seconds: dict[str, float],
    **details: Any,
) -> None:
    windows, sides = task.windows, task.splits[seed]
    places = np.stack([windows.origins, windows.starts], 1)
    diverged = np.flatnonzero(~np.isfinite(details.get("loss", [])))
    failure = "" if np.isfinite(probabilities).all() else "the predictions are NaN"
    Trial(
        method=task.method,
        seed=seed,
        settings=task.settings.flat(),
        classes=windows.classes,
        sample_rate=float(windows.sample_rate),
        recordings=tuple(each.name or f"recording {index}" for index, each in enumerate(windows.recordings)),
        train=places[sides.train],
        validation=places[sides.validation],
        test=places[sides.test],
        sibling_share=sibling_share(windows, sides),
        labels=windows.labels[sides.test],
        environment=environment(),
        probabilities=probabilities[0].astype(np.float32),
        noisy_probabilities=probabilities[1:].astype(np.float32),
        seconds=seconds,
        failure=f"the loss became NaN in epoch {diverged[0] + 1}" if len(diverged) else failure,
        **details,
    ).save(task.file(seed))
