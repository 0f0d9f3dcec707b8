"""How long `auto` takes to fit, to predict, and to answer from a fresh process; and the memory for an hour.

python experiments/fewshot_timing.py [--tfc]
"""

import resource
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from unittest.mock import patch

import numpy as np

from jaxfault import FaultClassifier

FRESH = """
import sys, numpy, jaxfault
jaxfault.FaultClassifier.load(sys.argv[1]).diagnose([numpy.random.default_rng(0).standard_normal(20_000)])
"""


def seconds(action, repeats=5):
    action()
    return np.median(timeit.repeat(action, number=1, repeat=repeats))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def tfc_seconds(signals):
    """100 epochs at 224 x 224, from the difference between 1 and 5. Its cost is the same without pretraining."""
    from jaxfault.training.recipes import Recipe

    def fit(epochs):
        return FaultClassifier(20_000, "tfc", options={"training.epochs": epochs}).fit(signals, range(8))

    with patch.object(Recipe, "_pretrained", lambda recipe, learner, _: recipe._imagenet(learner)):
        return 25 * (seconds(lambda: fit(5), 1) - seconds(lambda: fit(1), 1))


def main():
    random = np.random.default_rng(0)  # The cost doesn't depend on what a signal holds.
    models = {}
    for samples in (3_600, 200_000):
        model, signals = FaultClassifier(20_000), random.standard_normal((8, samples), np.float32)
        print(f"fit, 8 classes x {samples:,} samples: {seconds(lambda m=model, s=signals: m.fit(s, range(8))):.2f} s")
        minute = random.standard_normal((1, 1_200_000), np.float32)
        print(f"  predict at 20 kHz: {60 / seconds(lambda m=model, s=minute: m.predict(s)):.0f} times real time")
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model"))
            fresh = seconds(lambda p=path: subprocess.run([sys.executable, "-c", FRESH, p], check=True), 3)
            print(f"  a fresh process loads {path.stat().st_size / 1e6:.1f} MB and diagnoses a second: {fresh:.2f} s")
        models[samples] = model

    hour = random.standard_normal(3600 * 40_000, np.float32)
    before = peak_megabytes()
    for minutes in (6, 60):
        spent = timeit.timeit(lambda m=minutes: models[200_000].diagnose([hour[: m * 60 * 40_000]]), number=1)
        print(f"diagnose {minutes} minutes at 40 kHz: {spent:.1f} s")
    print(f"  peak memory: {peak_megabytes():.0f} MB, of which {peak_megabytes() - before:.0f} MB came with diagnosing")
    if "--tfc" in sys.argv:
        print(f"tfc, 8 classes x 3,600 samples: {tfc_seconds(random.standard_normal((8, 3600))):.0f} s")


if __name__ == "__main__":
    main()
