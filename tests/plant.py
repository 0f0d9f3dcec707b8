"""A simulated plant's recordings on disk, for tests of fit, predict and explain."""

import numpy as np
import soundfile

from jaxfault.signals.machine import Machine
from jaxfault.signals.simulator import simulate

RATE = 20_000
CLASSES = ("healthy", "inner-race", "outer-race")


def vibration(fault, seed, *, seconds=1.0, rate=RATE, speed=35.0):
    """At a steady level, as one sensor on one machine gives."""
    machine, seeds = Machine(sample_rate=rate), [seed, *fault.encode()]
    signal = simulate(machine, fault, samples=round(seconds * rate), seed=seeds, shaft_speed=speed, severity=2).signal
    return 0.05 * signal / signal.std()


def write(path, signal, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.asarray(signal), rate, subtype="FLOAT")
    return path


def write_folder(folder, classes=CLASSES, *, repeats=3, seconds=0.5):
    for fault in classes:
        for repeat in range(repeats):
            write(folder / fault / f"{repeat}.wav", vibration(fault, repeat, seconds=seconds))
    return folder
