"""Every command and public function at a usual size and at ten times that: time and peak memory.

    python experiments/scaling.py

A command runs twice, start-up included, and the second run finds the compiled code. A function is called twice in a
fresh process, and the second call is timed. The recordings are simulated, in a temporary folder that needs 400 MB.
Linux only, for its account of memory.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import soundfile
from processes import compiling_into, measure

from jaxfault.signals.machine import Machine
from jaxfault.signals.simulator import simulate

RATE = 40_000
FAULTS = ("healthy", "inner-race", "outer-race")
CALL = """
import time, numpy as np, jaxfault
signals, labels = np.random.default_rng(0).standard_normal(({count}, {samples}), np.float32), np.arange({count}) % 8
classifier, rows = jaxfault.FaultClassifier(sample_rate=20_000), np.geomspace(0.45, 0.01, 224)
{setup}
for _ in range(2):
    began = time.perf_counter()
    {call}
print(time.perf_counter() - began)
"""
FITTED = "classifier.fit(signals[:8], labels[:8])"
FUNCTIONS = {  # The usual count and samples, what comes first, and the call.
    "scalogram": (281, 1200, "", "jaxfault.scalogram(signals, sample_rate=1).block_until_ready()"),
    "cwt": (16, 1200, "", "jaxfault.cwt(signals, sample_rate=1, frequencies=rows).block_until_ready()"),
    "FaultClassifier.fit": (8, 3600, "", "classifier.fit(signals, labels)"),
    "FaultClassifier.diagnose": (100, 20_000, FITTED, "classifier.diagnose(signals)"),
}


def command(title, *words, fresh=None):
    """`fresh` is a flag that needs a new folder for each run."""
    with tempfile.TemporaryDirectory() as scratch:
        endings = [[fresh, f"{scratch}/{run}"] if fresh else [] for run in (1, 2)]
        runs = [measure(["-m", "jaxfault", *words, *ending], stderr=subprocess.DEVNULL) for ending in endings]
    print(f"{title}: first {runs[0][0]:.2f} s, then {runs[1][0]:.2f} s, {runs[1][1]:.0f} MB", flush=True)


def record(path, fault, seconds, seed):
    signal = simulate(Machine(sample_rate=RATE), fault, samples=RATE, seed=seed).signal
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(seconds):
            file.write(0.05 * signal / signal.std())


def main(folder):
    os.environ.update(compiling_into(folder / "compiled"))
    command("--help", "--help")
    command("data list", "data", "list")
    for count in (3, 30):
        plant = folder / str(count)
        for seed, fault in enumerate(FAULTS * count):
            record(plant / fault / f"{seed}.wav", fault, 1, seed)
        command(f"fit, {3 * count} recordings", "fit", plant, "--out", folder / f"{count}.model")
        study = "--methods tfs:cnn --seeds 2 --epochs 3 --split.train 0.5 --baselines none --data.name"
        command(f"run, {3 * count} recordings", "run", *study.split(), plant, fresh="--out")
    model, new = folder / "3.model", folder / "new.wav"
    for seconds in (1, 10, 360, 3600):
        record(new, "healthy", seconds, 99)
        command(f"predict, {seconds} s", "predict", model, new, "--json")
        if seconds <= 10:
            command(f"explain, {seconds} s", "explain", model, new, "--out", folder / "why.png")
        else:
            command(f"inspect, {seconds} s", "inspect", new)
    for name, (usual, samples, setup, call) in FUNCTIONS.items():
        for count in (usual, 10 * usual):
            program = CALL.format(count=count, samples=samples, setup=setup, call=call)
            _, megabytes, output = measure(["-c", program], stderr=subprocess.DEVNULL)
            print(f"{name}, {count} x {samples}: {float(output):.3f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
