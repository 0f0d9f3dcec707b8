"""The `csv` benchmark: a signal out of a large table."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv

from jaxfault.benchmarks.reference import relative_error
from jaxfault.benchmarks.timing import Measurement, Sizes, Work, race, seconds_for
from jaxfault.signals.readers import read_signal

RATE = 25_000
BYTES_PER_CELL = 9.6


def run(name: str, sizes: Sizes) -> Iterator[Measurement]:
    for channels, timed in ((4, True), (1, True), (1, False)):
        with tempfile.TemporaryDirectory() as folder:
            yield _measure(name, Path(folder) / "table.csv", channels, timed, sizes)


def _measure(name: str, path: Path, channels: int, timed: bool, sizes: Sizes) -> Measurement:
    rows = int(sizes.megabytes * 1e6 / BYTES_PER_CELL / (channels + timed))
    signals = np.random.default_rng(0).standard_normal((channels, rows)).round(6)
    columns = {"time (s)": np.arange(rows) / RATE} if timed else {}
    csv.write_csv(pyarrow.table(columns | {f"a{number}": signal for number, signal in enumerate(signals, 1)}), path)

    def ours() -> np.ndarray:
        return read_signal(path, sample_rate=RATE, channel="a1").signal

    def pandas() -> list[Work]:
        import pandas

        return [lambda: pandas.read_csv(path)]

    cold = seconds_for(ours)
    tracemalloc.start()
    error = relative_error(ours(), signals[0])
    memory = tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory()
    tracemalloc.stop()
    case = f"{path.stat().st_size / 1e6:.0f} MB, {'time and ' * timed}{channels} channel{'s' * (channels > 1)}"
    return Measurement(
        name, case, cold, peak_bytes=memory, error=error, **race(ours, {"pandas": pandas}, sizes.repeats)
    )
