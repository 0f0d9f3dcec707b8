"""`auto` beside the spectrum baseline away from the scorer's sizes: balanced accuracy in percent, and fit's CPU time.

python experiments/fewshot_sizes.py
"""

import time

import numpy as np
from fewshot_episodes import DATA
from sklearn.metrics import balanced_accuracy_score

from jaxfault import FaultClassifier
from jaxfault.datasets.catalog import load
from jaxfault.signals.machine import random_machine
from jaxfault.signals.simulator import WINDOW_FAULTS, simulate

DRAWS = 3


def simulated(counts, samples=3600, *, rate=20_000, faults=WINDOW_FAULTS, tested=None):
    """Draw a random machine's recordings, each at a speed within 8% of its own."""

    def draw(seed):
        machine, random = random_machine(seed + 10, sample_rate=rate), np.random.default_rng(seed)

        def record(counts, samples):
            labels = np.repeat(faults, counts)
            speeds = machine.shaft_speed * random.uniform(0.92, 1.08, len(labels))
            made = (
                simulate(machine, label, samples=samples, seed=random.integers(2**31), shaft_speed=speed)
                for label, speed in zip(labels, speeds, strict=True)
            )
            return [each.signal for each in made], labels

        return rate, record(counts, samples), record(20, tested or samples)

    return draw


def shaft(count, rate):
    recordings = load("simulated-shaft", sample_rate=rate)
    signals, labels = np.stack([each.signal[:rate] for each in recordings]), np.array([r.label for r in recordings])

    def draw(seed):
        random = np.random.default_rng(seed)
        chosen = [random.permutation(np.flatnonzero(labels == label))[:count] for label in np.unique(labels)]
        training = np.isin(np.arange(len(labels)), chosen)
        return rate, (signals[training], labels[training]), (signals[~training], labels[~training])

    return draw


def gearbox(count):
    """Whole first repeats of `count` conditions; 1,200-sample windows of the second repeats of all ten."""
    recordings = load("gearbox-spur", data_dir=DATA)
    signals, labels = np.stack([each.signal for each in recordings]), np.array([each.label for each in recordings])
    conditions, repeats = (np.array([each.attributes[key] for each in recordings]) for key in ("condition", "repeat"))

    def draw(seed):
        chosen = np.random.default_rng(seed).permutation(np.unique(conditions))[:count]
        training, test = np.isin(conditions, chosen) & (repeats == "1"), repeats == "2"
        windows = signals[test, :12_000].reshape(-1, 1200)
        return 20_000, (signals[training], labels[training]), (windows, np.repeat(labels[test], 10))

    return draw


def cases():
    for count in (1, 3, 10, 100, 300):
        yield f"6 classes, {count} of 3,600 samples each", simulated(count)
    yield "6 classes, 1 of 1,200 samples each", simulated(1, 1200)
    yield "6 classes, 1 of a minute each; tests of a second", simulated(1, 1_200_000, tested=20_000)
    yield "2 classes, 3 each", simulated(3, faults=("healthy", "inner-race"))
    yield "6 classes, 100 healthy and 2 of each fault", simulated([100, 2, 2, 2, 2, 2])
    for rate in (5_000, 100_000):
        yield f"6 classes, 3 each, {rate // 1000} kHz", simulated(3, rate=rate)
    for rate in (5_000, 20_000, 100_000):
        for count in (1, 3):
            yield f"shaft faults, {count} of a second each, {rate // 1000} kHz", shaft(count, rate)
    for count in (1, 3, 10):
        yield f"gearbox-spur, {count} of its 10 conditions", gearbox(count)


def main():
    print("| training | spectrum | auto | auto's fit, s |\n|---|---|---|---|")
    for name, draw in cases():
        accuracies, seconds = {"spectrum": [], "auto": []}, []
        for rate, training, (test, truth) in map(draw, range(DRAWS)):
            for method, found in accuracies.items():
                began = time.process_time()
                model = FaultClassifier(rate, method).fit(*training)
                spent = time.process_time() - began
                found.append(100 * balanced_accuracy_score(truth, model.predict(test)))
            seconds.append(spent)
        means = " | ".join(f"{np.mean(found):.0f}" for found in accuracies.values())
        print(f"| {name} | {means} | {min(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
