"""The time and peak memory of `predict`, start-up included, from a second to an hour of WAV at 40 kHz.

    python experiments/predict_speed.py

The recordings are simulated, in a temporary folder that needs 300 MB. Linux only, for its account of memory.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

from jaxfault.cli import COMMANDS
from jaxfault.signals.machine import Machine
from jaxfault.signals.simulator import simulate

RATE = 40_000
FAULTS = ("healthy", "inner-race", "outer-race")


def measure(*words):
    """Seconds on the clock, seconds of CPU, and peak MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "jaxfault", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def record(path, fault, rate, seconds, seed):
    signal = simulate(Machine(sample_rate=rate), fault, samples=rate, seed=seed).signal
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for _ in range(seconds):
            file.write(0.05 * signal / signal.std())


def main(folder):
    for name in COMMANDS:
        print(f"{name} --help: {min(measure(name, '--help')[0] for _ in range(3)):.2f} s")
    for rate in (RATE, 25_600):
        for seed, fault in enumerate(FAULTS * 3):
            record(folder / str(rate) / fault / f"{seed}.wav", fault, rate, 1, seed)
        model = folder / f"{rate}.model"
        measure("fit", folder / str(rate), "--out", model, "--folds", 0)
        for seconds in (1, 1, 360, 3600):  # The first run compiles.
            record(folder / "new.wav", "healthy", RATE, seconds, 99)
            clock, cpu, megabytes = measure("predict", model, folder / "new.wav", "--json")
            print(f"model at {rate} Hz, {seconds} s: {clock:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
