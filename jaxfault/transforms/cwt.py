"""The continuous wavelet transform, by overlap-save FFT convolution."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import ArrayLike, Complex, Float

from jaxfault.transforms.assembly import assemble, worth_assembling
from jaxfault.transforms.chunks import as_signals, chunks, fitting, map_chunks, slices
from jaxfault.transforms.morlet import DEFAULT_WAVELET, Morlet, cycles_per_sample

REACH = 5.5  # Deviations of the envelope kept on each side: the rest is below float32's precision.
SHORTEST_BLOCK = 3840  # Longer FFTs leave the cache, and take twice as long a sample.


def cwt(
    signal: Float[ArrayLike, "*batch time"],
    *,
    sample_rate: float,
    frequencies: np.typing.ArrayLike,
    wavelet: str = DEFAULT_WAVELET,
) -> Complex[Array, "*batch frequency time"]:
    """W(a, τ) = Σ x[t] ψ*((t - τ) / a) / √a, with the scale a in samples and zeros past the signal's ends.

    `sample_rate` and `frequencies` are in Hz and must be known when tracing. `wavelet` is a complex Morlet, named as
    in PyWavelets. Works under jit, vmap and grad.

    >>> cwt(np.ones((2, 100)), sample_rate=1000, frequencies=[50, 100, 200]).shape
    (2, 3, 100)
    """
    signals = as_signals(signal)
    cycles = cycles_per_sample(frequencies, sample_rate)
    return _transform(signals.shape[-1], cycles.tobytes(), wavelet)(signals)


@lru_cache(maxsize=32)
def _transform(length: int, packed_frequencies: bytes, wavelet: str) -> Callable[[Array | np.ndarray], Array]:
    frequencies, morlet = np.frombuffer(packed_frequencies), Morlet.named(wavelet)
    reach = min(math.ceil(REACH * morlet.spread(frequencies).max()), length - 1)
    block = _fast_length(max(SHORTEST_BLOCK, 8 * reach))
    if length + reach <= block:  # One block does, and the zeros after the signal wrap round to precede it.
        block, hop, lead = _fast_length(length + reach), length, 0
    else:
        blocks = math.ceil(length / (block - 2 * reach))
        block = _fast_length(math.ceil(length / blocks) + 2 * reach)
        hop, lead = block - 2 * reach, reach
    starts = np.arange(0, length, hop, dtype=np.int32)

    lags = np.arange(-reach, reach + 1)
    kernels = np.zeros((len(frequencies), block), np.complex128)
    kernels[:, -lags] = morlet.taps(frequencies, lags).T
    responses = np.fft.fft(kernels).real.astype(np.float32)  # Real, since the taps are conjugate-symmetric.

    floats_per_row = 4 * len(starts) * block
    most_signals, most_rows = fitting(floats_per_row * len(responses)), fitting(floats_per_row)

    def transform_one(signal: Array, responses: ArrayLike) -> Array:
        spectra = jnp.fft.fft(slices(jnp.pad(signal.astype(jnp.float32), (lead, block)), starts, block))

        def transform_rows(rows: Array) -> Array:
            gains = rows[:, None]
            blocks = jnp.fft.ifft(jax.lax.complex(spectra.real * gains, spectra.imag * gains))
            return blocks[..., lead : lead + hop].reshape(len(rows), -1)[:, :length]

        return map_chunks(transform_rows, responses, most_rows)

    transform_tile = jax.jit(jax.vmap(transform_one, (0, None)))

    @jax.jit
    def on_device(signals: Array) -> Array:
        flat = signals.reshape(-1, length)
        coefficients = map_chunks(lambda some: transform_tile(some, responses), flat, most_signals)
        return coefficients.reshape(*signals.shape[:-1], len(responses), length)

    def transform(signals: Array | np.ndarray) -> Array:
        if not worth_assembling(signals.size * len(responses)):
            return on_device(signals)
        flat, row_chunks = np.asarray(signals).reshape(-1, length), chunks(len(responses), max(most_rows, 4))
        gains = {rows.start: jnp.asarray(responses[rows]) for rows in row_chunks}
        tiles = product(chunks(len(flat), most_signals), row_chunks)
        shape = (*signals.shape[:-1], len(responses), length)
        return assemble(lambda some, rows: transform_tile(flat[some], gains[rows.start]), tiles, shape, np.complex64)

    return transform


def _fast_length(least: int) -> int:
    """The smallest length, from `least` up, that is a power of two times a small odd number."""
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 7, 9, 15, 25, 27))
