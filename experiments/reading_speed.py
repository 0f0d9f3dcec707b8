"""Time `read_signal` beside pandas on 100 MB tables, and measure its memory on an hour of WAV.

python experiments/reading_speed.py        (needs pandas, 700 MB of temporary disk and about a minute)
"""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from jaxfault.signals.readers import read_signal

RATE = 40_000
TABLES = {  # Name: columns, rows, separator, number format, decimal mark.
    "time and 4 channels": (["time", *"abcd"], 2_000_000, ",", "%.7f", "."),
    "with semicolons": (["time", *"abcd"], 2_000_000, ";", "%.7f", ","),
    "aligned with blanks": (["time", *"abcd"], 2_000_000, " ", "%9.6f", "."),
    "time and 1 channel": (["time", "a"], 4_700_000, ",", "%.7f", "."),
    "1 channel": (["a"], 9_500_000, ",", "%.7f", "."),
}


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def time_tables(path, random):
    for name, (columns, rows, separator, form, decimal) in TABLES.items():
        values = np.column_stack([np.arange(rows) / RATE if c == "time" else random.normal(size=rows) for c in columns])
        body = (separator.join([form] * len(columns)) + "\n") * rows % tuple(values.ravel().tolist())
        path.write_text(separator.join(columns) + "\n" + body.replace(".", decimal))
        jobs = [
            partial(read_signal, path, sample_rate=RATE, channel="a"),
            partial(pd.read_csv, path, sep=separator.replace(" ", r"\s+"), decimal=decimal),
        ]
        ours, theirs = np.min([[seconds(job) for job in jobs] for _ in range(5)], axis=0)
        print(f"{name}, {path.stat().st_size / 1e6:.0f} MB: jaxfault {ours:.3f} s, pandas {theirs:.3f} s")


def measure_wav(path, random):
    second = random.integers(-9999, 9999, (RATE, 2), dtype=np.int16)
    with soundfile.SoundFile(path, "w", RATE, channels=2) as sound:
        for _ in range(3600):
            sound.write(second)
    tracemalloc.start()
    took = seconds(partial(read_signal, path, channel=2))
    print(f"an hour of stereo WAV: {took:.1f} s, peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        time_tables(Path(folder, "table.csv"), np.random.default_rng(0))
        measure_wav(Path(folder, "hour.wav"), np.random.default_rng(0))
