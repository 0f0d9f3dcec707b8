"""The continuous wavelet transform, by overlap-save FFT convolution."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import ArrayLike, Complex, Float, Int

from jaxfault.transforms.assembly import assemble, worth_assembling
from jaxfault.transforms.chunks import as_signals, chunks, fitting, map_chunks, slices
from jaxfault.transforms.morlet import DEFAULT_WAVELET, Morlet, packed_cycles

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
    return _transform(signals.shape[-1], packed_cycles(frequencies, sample_rate), wavelet)(signals)


@lru_cache(maxsize=32)
def _transform(length: int, packed_frequencies: bytes, wavelet: str) -> Callable[[Array | np.ndarray], Array]:
    frequencies, morlet = np.frombuffer(packed_frequencies), Morlet.named(wavelet)
    reaches = np.minimum(np.ceil(REACH * morlet.spread(frequencies)), length - 1).astype(int)
    banks = [_Bank(length, morlet, frequencies, rows, int(reaches[rows].max())) for rows in _runs(length, reaches)]
    most_signals = fitting(sum(bank.floats_per_row * len(bank.responses) for bank in banks))

    def transform_chunk(signals: Array) -> Array:
        return jnp.concatenate([bank.apply(signals, bank.responses) for bank in banks], 1)

    @jax.jit
    def on_device(signals: Array) -> Array:
        coefficients = map_chunks(transform_chunk, signals.reshape(-1, length), most_signals)
        return coefficients.reshape(*signals.shape[:-1], len(frequencies), length)

    def transform(signals: Array | np.ndarray) -> Array:
        if not worth_assembling(signals.size * len(frequencies)):
            return on_device(signals)
        flat, parts = np.asarray(signals).reshape(-1, length), {}
        for bank in banks:
            for rows in chunks(len(bank.responses), max(fitting(bank.floats_per_row), 4)):
                place = slice(bank.first_row + rows.start, bank.first_row + rows.stop)
                parts[place] = bank.apply, jnp.asarray(bank.responses[rows])

        def tile(some: slice, rows: slice) -> Array:
            apply, responses = parts[rows]
            return apply(flat[some], responses)

        shape = *signals.shape[:-1], len(frequencies), length
        return assemble(tile, product(chunks(len(flat), most_signals), parts), shape, np.complex64)

    return transform


def _runs(length: int, reaches: Int[np.ndarray, " rows"]) -> list[slice]:
    """The rows whole, or cut in two if short wavelets then gain enough from a shorter FFT."""
    if length >= SHORTEST_BLOCK:
        return [slice(0, None)]
    before, after = np.maximum.accumulate(reaches), np.maximum.accumulate(reaches[::-1])[::-1]

    def cost(cut: int) -> int:
        return cut * _fast_length(length + before[cut - 1]) + (len(reaches) - cut) * _fast_length(length + after[cut])

    cut = min(range(len(reaches)), key=cost)
    return [slice(0, cut), slice(cut, None)] if cost(cut) < 0.9 * cost(0) else [slice(0, None)]


class _Bank:
    """A run of rows that share the blocks of signal, and so their FFTs."""

    def __init__(self, length: int, morlet: Morlet, frequencies: np.ndarray, rows: slice, reach: int):
        block = _fast_length(max(SHORTEST_BLOCK, 8 * reach))
        if length + reach <= block:  # One block does, and the zeros after the signal wrap round to precede it.
            block, hop, lead = _fast_length(length + reach), length, 0
        else:
            blocks = math.ceil(length / (block - 2 * reach))
            block = _fast_length(math.ceil(length / blocks) + 2 * reach)
            hop, lead = block - 2 * reach, reach
        starts, lags = np.arange(0, length, hop, dtype=np.int32), np.arange(-reach, reach + 1)
        kernels = np.zeros((len(frequencies[rows]), block), np.complex128)
        kernels[:, -lags] = morlet.taps(frequencies[rows], lags).T
        self.responses = np.fft.fft(kernels).real.astype(np.float32)  # Real, since the taps are conjugate-symmetric.
        self.first_row, self.floats_per_row = rows.start, 4 * len(starts) * block

        def transform_one(signal: Array, responses: ArrayLike) -> Array:
            spectra = jnp.fft.fft(slices(jnp.pad(signal.astype(jnp.float32), (lead, block)), starts, block))

            def transform_rows(rows: Array) -> Array:
                gains = rows[:, None]
                blocks = jnp.fft.ifft(jax.lax.complex(spectra.real * gains, spectra.imag * gains))
                return blocks[..., lead : lead + hop].reshape(len(rows), -1)[:, :length]

            return map_chunks(transform_rows, responses, fitting(self.floats_per_row))

        self.apply = jax.jit(jax.vmap(transform_one, (0, None)))


def _fast_length(least: int) -> int:
    """The smallest length, from `least` up, that is a power of two times a small odd number."""
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 7, 9, 15, 25, 27))
