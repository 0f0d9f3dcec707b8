"""How often `fit`'s 95% interval covers the accuracy that its model then has on the recordings left over.

    python experiments/interval_coverage.py DATA [--draws 10] [--method auto]

DATA holds gearbox-spur/, bearing-hit/, bearing-uestc/ and cwru/. Each draw takes a few recordings of each class at
random, as if they were all that a plant had, with no conditions named.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxfault.datasets import cwru
from jaxfault.datasets.folder import read_folder
from jaxfault.diagnosis.fitting import fit_recordings
from jaxfault.diagnosis.verdicts import judge

# The data set, and the recordings drawn from each class.
CASES = [("gearbox-spur", 3), ("gearbox-spur", 6), ("bearing-hit", 2), ("bearing-uestc", 2), ("cwru", 2)]
CWRU_SECONDS = 2


def read(folder):
    if folder.name != "cwru":
        return [replace(each, attributes={}) for each in read_folder(folder)]
    return [replace(each, signal=each.signal[: CWRU_SECONDS * 12_000], attributes={}) for each in cwru.read(folder)]


def draw(recordings, count, method, seed):
    """The estimate, its bounds, and the accuracy on the other recordings."""
    random, labels = np.random.default_rng(seed), np.array([each.label for each in recordings])
    rows = np.concatenate([random.permutation(np.flatnonzero(labels == label))[:count] for label in np.unique(labels)])
    fitted = fit_recordings([recordings[row] for row in rows], method=method)
    rest = [each for row, each in enumerate(recordings) if row not in rows]
    measured = np.mean([judge(fitted.classifier, each).whole.label == each.label for each in rest])
    estimate = fitted.estimates[0].accuracy
    return estimate.value, estimate.low, estimate.high, measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    print("| data set | recordings a class | estimate | interval | then measured | covered | above | below |")
    print("|---" * 8 + "|")
    for name, count in CASES:
        recordings = read(arguments.data / name)
        draws = [draw(recordings, count, arguments.method, [1, seed]) for seed in range(arguments.draws)]
        value, low, high, measured = np.transpose(draws)
        above, below = np.sum(measured > high), np.sum(measured < low)
        means = f"{value.mean():.0%} | {low.mean():.0%} to {high.mean():.0%} | {measured.mean():.0%}"
        covered = f"{len(draws) - above - below} of {len(draws)}"
        print(f"| {name} | {count} | {means} | {covered} | {above} | {below} |", flush=True)


if __name__ == "__main__":
    main()
