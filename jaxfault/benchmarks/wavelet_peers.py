"""Other libraries' wavelet transforms at their best: float32, batched, filters cached, on every core or the GPU."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxfault.benchmarks.reference import span_means
from jaxfault.benchmarks.timing import Work
from jaxfault.transforms.morlet import DEFAULT_WAVELET, Morlet

type Finish = Callable[[Any], Any]  # What becomes of coefficients (..., time), while they are in the cache.
CORES = os.cpu_count() or 1


def to_image(length: int, size: int) -> Finish:
    on_host = _pooling_on_host(length, size)

    def finish(coefficients: Any) -> Any:
        if isinstance(coefficients, np.ndarray):
            return on_host(coefficients)
        from torch.nn.functional import adaptive_avg_pool1d

        return adaptive_avg_pool1d(coefficients.abs(), size)

    return finish


def _pooling_on_host(length: int, size: int) -> Finish:
    starts = np.arange(size) * length // size
    if length > 4096:  # Spans are long enough that a boundary's sample needn't be shared.
        return lambda coefficients: np.add.reduceat(np.abs(coefficients), starts, -1)
    # The pooling matrix is banded, so only the blocks on its band are multiplied.
    pooling = span_means(np.eye(length), size).astype(np.float32)
    blocks = []
    for block in np.array_split(pooling, -(-size // 32), axis=1):
        first, last = np.flatnonzero(block.any(1))[[0, -1]]
        blocks.append((slice(first, last + 1), block[first : last + 1].copy()))

    def finish(coefficients: np.ndarray) -> np.ndarray:
        modulus = np.abs(coefficients).reshape(-1, length)
        return np.hstack([modulus[:, samples] @ block for samples, block in blocks])

    return finish


def _parts(signals: np.ndarray) -> list[list[np.ndarray]]:
    """The batch whole and in small parts, since either may be quicker."""
    return [[signals], np.array_split(signals, len(signals) // 4)] if len(signals) > 8 else [[signals]]


def _awaited(work: Work) -> Work:
    """PyTorch returns from a GPU's work before it is done."""
    if jax.default_backend() != "gpu":
        return work
    import torch

    def awaited() -> None:
        work()
        torch.cuda.synchronize()

    return awaited


def pywavelets(signals: np.ndarray, frequencies: np.ndarray, finish: Finish) -> list[Work]:
    import pywt

    wavelet, pool = pywt.ContinuousWavelet(DEFAULT_WAVELET), ThreadPoolExecutor(CORES)

    def transform(scales: np.ndarray) -> np.ndarray:
        return finish(pywt.cwt(signals, scales, wavelet, method="fft")[0])

    return [lambda: transform(1 / frequencies), lambda: list(pool.map(transform, np.array_split(1 / frequencies, 8)))]


def ssqueezepy(signals: np.ndarray, frequencies: np.ndarray, finish: Finish) -> list[Work]:
    import ssqueezepy

    if jax.default_backend() == "gpu":
        import cupy  # noqa: F401  # ssqueezepy needs it there.

        os.environ["SSQ_GPU"] = "1"
    spreads = Morlet.named(DEFAULT_WAVELET).spread(frequencies)
    wavelet = ssqueezepy.Wavelet(("morlet", {"mu": float(2 * np.pi * spreads[0] * frequencies[0]), "dtype": "float32"}))

    def transform(parts: list[np.ndarray]) -> list[np.ndarray]:
        return [finish(ssqueezepy.cwt(part, wavelet, spreads, padtype="zero", cache_wavelet=True)[0]) for part in parts]

    return [_awaited(partial(transform, parts)) for parts in _parts(signals)]


def ptwt(signals: np.ndarray, frequencies: np.ndarray, finish: Finish) -> list[Work]:
    import ptwt
    import torch

    device = "cuda" if jax.default_backend() == "gpu" else "cpu"

    def transform() -> Any:
        return finish(ptwt.cwt(torch.as_tensor(signals, device=device), 1 / frequencies, DEFAULT_WAVELET)[0])

    return [_awaited(transform)]


def fcwt(signals: np.ndarray, frequencies: np.ndarray, finish: Finish) -> list[Work]:
    import fcwt

    rate, rows = 100_000, len(frequencies)
    wavelet = fcwt.Morlet(float(Morlet.named(DEFAULT_WAVELET).spread(frequencies)[0] * frequencies[0]))
    scales = fcwt.Scales(wavelet, fcwt.FCWT_LOGSCALES, rate, frequencies[-1] * rate, frequencies[0] * rate, rows)
    output = np.zeros((rows, signals.shape[1]), np.complex64)  # Reused, which spares fCWT from keeping its results.

    def transform(threads: int) -> None:
        engine = fcwt.FCWT(wavelet, threads, False, True)
        for signal in signals:
            engine.cwt(signal, scales, output)
            finish(output)

    return [partial(transform, threads) for threads in {1, CORES}]


PEERS = {"fCWT": fcwt, "ssqueezepy": ssqueezepy, "PyWavelets": pywavelets, "ptwt": ptwt}
