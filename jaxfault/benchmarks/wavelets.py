"""The `scalogram` and `cwt` benchmarks."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np

from jaxfault.benchmarks.reference import direct_cwt, relative_error, span_means
from jaxfault.benchmarks.timing import Measurement, Sizes, peak_bytes, race, seconds_for
from jaxfault.benchmarks.wavelet_peers import PEERS, to_image
from jaxfault.errors import InputError
from jaxfault.transforms.cwt import cwt
from jaxfault.transforms.morlet import log_frequencies
from jaxfault.transforms.scalogram import scalogram

# Batch, samples and rows. The first is the paper's.
CASES = [
    (128, 1200, 224),
    (1, 1200, 224),
    (1, 256, 224),
    (1, 1200, 32),
    (128, 256, 32),
    (16, 1200, 512),
    (4, 10_007, 224),
    (1, 1_000_000, 64),
]
MOST_COEFFICIENTS = 2**30


def run(name: str, sizes: Sizes) -> Iterator[Measurement]:
    # Once it has freed a block this large, glibc reuses smaller ones. The peers gain, whichever case comes first.
    np.empty(31 * 2**20, np.uint8)
    given = sizes.batch, sizes.samples, sizes.rows
    chosen = tuple(value or usual for value, usual in zip(given, CASES[0], strict=True))
    for batch, samples, rows in [chosen] if any(given) or sizes.size else CASES:
        if batch * samples * rows > MOST_COEFFICIENTS:
            raise InputError(f"batch x samples x rows is over {MOST_COEFFICIENTS:,}, too much for the peers; lower one")
        yield _measure(name, batch, samples, rows, sizes.size or rows, sizes.repeats)


def _measure(name: str, batch: int, samples: int, rows: int, size: int, repeats: int) -> Measurement:
    signals, frequencies = np.random.default_rng(0).standard_normal((batch, samples), np.float32), log_frequencies(rows)
    imaged = name == "scalogram"
    transform = partial(partial(scalogram, size=size) if imaged else cwt, sample_rate=1, frequencies=frequencies)

    def ours() -> jax.Array:
        return transform(signals).block_until_ready()

    cold = seconds_for(ours)
    checked = np.linspace(0, rows - 1, min(rows, max(3, 2**20 // samples))).round().astype(int)
    exact = direct_cwt(signals[0], frequencies[checked])
    error = relative_error(np.asarray(ours())[0, checked], span_means(np.abs(exact), size) if imaged else exact)
    finish = to_image(samples, size) if imaged else lambda coefficients: coefficients
    peers = {peer: partial(build, signals, frequencies, finish) for peer, build in PEERS.items()}
    if imaged:
        del peers["ptwt"]  # Never the fastest, and slow to time.
    case = f"{batch} x {samples:,} samples, {rows} " + (f"x {size}" if imaged else "rows")
    memory = peak_bytes(jax.jit(transform).lower(signals).compile())
    return Measurement(name, case, cold, peak_bytes=memory, error=error, **race(ours, peers, repeats))
