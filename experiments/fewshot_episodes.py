"""The few-shot scorer's episodes, for the scripts that look further than its table. It lies beside the recordings."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
RIGS = ("bearing-hit", "bearing-uestc", "gearbox-spur")


def outcomes(fit, seeds, rigs=RIGS):
    """{row of the scorer's table: (scores, true classes)}, where `fit(signals, classes, rate)` returns a scorer."""
    scorer, rows = SimpleNamespace(**runpy.run_path(str(SHARED / "fewshot_score.py"))), {}
    for rig in rigs:
        rate, signals, columns = scorer.read(DATA / rig)
        names = np.unique(columns["label"])
        for seed in seeds:
            random = np.random.default_rng(seed)
            for training, labels, tests in scorer.episodes(signals, columns, seed):
                score = fit(scorer.recalibrate(training, random), np.searchsorted(names, labels), rate)
                for protocol, (test, truth) in tests.items():
                    outcome = score(scorer.recalibrate(test, random)), np.searchsorted(names, truth)
                    rows.setdefault(f"{rig} {protocol}", []).append(outcome)
    return {row: tuple(map(np.concatenate, zip(*parts, strict=True))) for row, parts in rows.items()}


def error(scores, truth):
    return 100 * np.mean(scores.argmax(1) != truth)
