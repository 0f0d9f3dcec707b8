"""Files in the layouts of the public data sets, with simulated signals in them. Each writer returns its folder."""

import zipfile
from dataclasses import replace

import numpy as np
from scipy.io import savemat

from jaxfault.signals.machine import Machine, random_machine
from jaxfault.signals.simulator import simulate

# Written out from the sets' descriptions, not taken from the readers that they test.
CWRU_FAULTS = {"inner-race": (105, 169, 209), "ball": (118, 185, 222), "outer-race": (130, 197, 234)}
UCONN_FILE = "DataForClassification_TimeDomain.mat"
UCONN_BLOCKS = [("healthy", 1), ("gear-tooth", 2), ("gear-tooth", 0.7), ("gear-wear", 1)] + [
    (fault, 1) for fault in ("outer-race", "inner-race", "ball", "unbalance", "misalignment")
]


def column(machine, fault, samples, seed, **options):
    return simulate(machine, fault, samples=samples, seed=seed, **options).signal.astype(np.float64)[:, None]


def write_cwru(folder, samples=12_000):
    """The 36 fault files of `samples` at 12 kHz, and the 4 healthy ones, as long in time, at 48 kHz and without BA."""
    folder.mkdir(parents=True, exist_ok=True)
    machine = Machine(sample_rate=12_000, shaft_speed=30)

    def variables(number, fault, load, severity=1):
        channels, factor = (("DE", "FE"), 4) if fault == "healthy" else (("DE", "FE", "BA"), 1)
        recorder, speed = replace(machine, sample_rate=12_000 * factor), 29.95 - 0.37 * load
        return {f"X{number:03}RPM": 60 * speed} | {
            f"X{number:03}_{channel}_time": column(
                recorder, fault, samples * factor, [number, place], shaft_speed=speed, severity=severity
            )
            for place, channel in enumerate(channels)
        }

    for load in range(4):
        for fault, firsts in CWRU_FAULTS.items():
            for first, severity in zip(firsts, (0.5, 1.2, 3), strict=True):
                savemat(folder / f"{first + load}.mat", variables(first + load, fault, load, severity))
        stray_copy = variables(98, "healthy", 1) if 97 + load == 99 else {}
        savemat(folder / f"{97 + load}.mat", stray_copy | variables(97 + load, "healthy", load))
    return folder


def write_uconn(folder):
    """3,600 x 936 at 20 kHz: a recording in each column, in nine blocks of 104."""
    folder.mkdir(parents=True, exist_ok=True)
    machine = random_machine(1, sample_rate=20_000)
    columns = [
        column(machine, fault, 3_600, [block, repeat], severity=severity)
        for block, (fault, severity) in enumerate(UCONN_BLOCKS)
        for repeat in range(104)
    ]
    savemat(folder / UCONN_FILE, {"AccTimeDomain": np.hstack(columns)})
    return folder


def write_nrel(folder, samples=40_960, *, zipped=False):
    """Healthy/H1.mat to Damaged/D10.mat, each with AN3 to AN10 at 40 kHz, or the two archives that hold them."""
    machine = Machine(sample_rate=40_000, shaft_speed=30)
    for half, fault in (("Healthy", "healthy"), ("Damaged", "inner-race")):
        (folder / half).mkdir(parents=True, exist_ok=True)
        paths = [folder / half / f"{half[0]}{repeat}.mat" for repeat in range(1, 11)]
        for repeat, path in enumerate(paths):
            signals = {f"AN{n}": column(machine, fault, samples, [ord(half[0]), repeat, n]) for n in range(3, 11)}
            savemat(path, signals | {"Speed": 1800.0 if fault == "healthy" else np.full((samples, 1), 1800.0)})
        if zipped:
            with zipfile.ZipFile(folder / f"{half}.zip", "w") as archive:
                for path in paths:
                    archive.write(path, path.relative_to(folder))
                    path.unlink()
            (folder / half).rmdir()
    return folder
