"""Trials made of drawn numbers, for testing what is built from results alone."""

import itertools

import numpy as np

from jaxfault.evaluation.results import StudyResult, Trial
from jaxfault.settings.sections import Settings

CLASSES = ("healthy", "inner", "outer")


def make_trial(method="tfi", seed=0, accuracy=0.8, *, classes=CLASSES, per_class=20, settings=None, **fields):
    """A trial that gets exactly `accuracy` of its clean test windows right, and 0.1 less at each level of noise."""
    settings = Settings().flat() | {"training.epochs": 12, "input.size": 32} | (settings or {})
    rng, count = np.random.default_rng(seed), len(classes)
    labels = np.repeat(np.arange(count), per_class)

    def probabilities(share):
        wrong = rng.permutation(len(labels)) >= round(share * len(labels))
        called = (labels + wrong * rng.integers(1, min(count, 3), len(labels))) % count
        weights = rng.random((len(labels), count)) + np.eye(count)[called]
        return (weights / weights.sum(1, keepdims=True)).astype(np.float32)

    train, levels = settings["split.train"], settings["evaluation.snr_db"]
    trained = train if isinstance(train, int) else round(312 * (1 if train == "all" else train))
    noisy = [probabilities(max(0, accuracy - 0.1 * sum(other >= level for other in levels))) for level in levels]
    values = {
        "classes": classes,
        "sample_rate": 20_000.0,
        "recordings": tuple(f"{index}.wav" for index in range(4 * count)),
        "train": np.zeros((trained * count, 2), int),
        "validation": np.zeros((round(100 * settings["split.validation"]), 2), int),
        "test": np.zeros((len(labels), 2), int),
        "sibling_share": 0.75 if settings["split.by"] == "window" else 0.0,
        "labels": labels,
        "environment": {"jax": "0.10.2", "device": "cpu"},
        "probabilities": probabilities(accuracy),
        "noisy_probabilities": np.array(noisy, np.float32).reshape(-1, len(labels), count),
        "seconds": {"compile": 1.5, "train": 4.0, "test": 0.5},
    }
    if method not in ("auto", "spectrum", "rms") and not fields.get("failure"):
        epochs, size = settings["training.epochs"], settings["input.size"]
        progress = np.linspace(1 / epochs, 1, epochs)
        tones = np.geomspace(0.02, 0.3, count)[:, None]
        rows = np.geomspace(settings["input.highest"], settings["input.lowest"], size)
        ridges = np.exp(-20 * np.log(rows / tones) ** 2)[..., None]
        values |= {
            "epoch": epochs,
            "loss": (1.1 - progress) ** 2 * rng.uniform(1, 2),
            "test_accuracy": accuracy * np.sqrt(progress),
            "example_labels": np.arange(count),
            "example_signals": np.sin(2 * np.pi * tones * np.arange(settings["data.window"])),
            "example_images": ridges + 0.2 * rng.random((count, size, size)),
            "example_heat": rng.random((count, 7, 7)),
            "heat_scores": {"hottest_drop": 0.3 + 0.01 * seed, "random_drop": 0.1},
        }
    return Trial(method=method, seed=seed, settings=settings, **values | fields)


def make_study(accuracies, *, seeds=3, sweep=None, paper="", settings=None, **options):
    """`accuracies` gives each method's at seed 0; each later seed adds 0.05."""
    sweep = sweep or {}
    trials = [
        make_trial(method, seed, accuracy + 0.05 * seed, settings=(settings or {}) | cell, **options)
        for cell in (dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values()))
        for method, accuracy in accuracies.items()
        for seed in range(seeds)
    ]
    return StudyResult("A study", paper, tuple(sweep), tuple(trials))
