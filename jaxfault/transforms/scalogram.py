"""The modulus of the wavelet transform, straight to image size."""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import ArrayLike, Float

from jaxfault.backend import is_eager, small_product_options, tuning
from jaxfault.errors import InputError
from jaxfault.transforms.assembly import assemble, worth_assembling
from jaxfault.transforms.chunks import as_signals, chunks, fitting, map_chunks, slices
from jaxfault.transforms.interpolation import interpolation
from jaxfault.transforms.morlet import DEFAULT_WAVELET, Morlet, log_frequencies, packed_cycles
from jaxfault.transforms.quadrature import Band, plan

LARGEST_SIZE = 16_384
TILE_PIXELS = 2**18  # Enough to repay a call, and few enough to be stored from the cache.
_default_frequencies = lru_cache(log_frequencies)


def scalogram(
    signal: Float[ArrayLike, "*batch time"],
    *,
    sample_rate: float,
    frequencies: np.typing.ArrayLike | None = None,
    size: int = 224,
    wavelet: str = DEFAULT_WAVELET,
) -> Float[Array, "*batch frequency size"]:
    """|cwt| averaged over `size` equal spans of time, to within 1%. A sample on a boundary is shared in proportion.

    Rows follow `frequencies`, in Hz. By default there are `size` of them, log-spaced from 0.45 of the sample rate down
    to 0.01. Works under jit, vmap and grad.

    >>> scalogram(np.ones((2, 1200)), sample_rate=20_000, size=64).shape
    (2, 64, 64)
    """
    signals = as_signals(signal)
    if not isinstance(size, int | np.integer) or not 1 <= size <= LARGEST_SIZE:
        raise InputError(f"size is {size!r}; give a whole number from 1 to {LARGEST_SIZE:,}")
    if frequencies is None:
        packed_cycles(sample_rate / 4, sample_rate)  # The rate changes nothing here, but a wrong one is still refused.
        cycles = _default_frequencies(size).tobytes()
    else:
        cycles = packed_cycles(frequencies, sample_rate)
    return _transform(signals.shape[-1], int(size), cycles, wavelet)(signals)


@lru_cache(maxsize=32)
def _transform(
    length: int, columns: int, packed_frequencies: bytes, wavelet: str
) -> Callable[[Array | np.ndarray], Array]:
    frequencies, morlet = np.frombuffer(packed_frequencies), Morlet.named(wavelet)
    fewer = interpolation(frequencies, morlet)
    bands, grids = plan(length, columns, fewer.frequencies if fewer else frequencies, morlet)
    order = np.argsort(np.concatenate([band.rows for band in bands]))
    in_order = np.array_equal(order, np.arange(len(order)))
    image, floats = (len(frequencies), columns), sum(len(band.starts) * _floats_per_patch(band) for band in bands)

    def per_step() -> int:
        return max(1, tuning().scalogram_floats // floats)

    def transform_chunk(signals: Array) -> Array:
        # At unit peak the squares neither overflow nor vanish.
        peak = lax.stop_gradient(jnp.abs(signals).max(-1, keepdims=True))
        sources: dict[float | None, Array] = {None: signals / jnp.where(peak > 0, peak, 1)}
        for points, grid in grids.items():
            padded, lead = _padded(sources[None], grid.starts, grid.taps.shape[1])
            patches = _patches(padded, grid.starts + lead, grid.taps.shape[1])
            sources[points] = (patches.reshape(-1, *grid.taps.shape) * grid.taps[None]).sum(-1)
        images = jnp.concatenate([_rows(band, sources[band.points_per_span], columns) for band in bands], axis=1)
        images = images if in_order else images[:, order]
        return (fewer.fill(images) if fewer else images) * peak[..., None]

    def transform_all(signals: Array) -> Array:
        if not signals.size:
            return jnp.zeros((*signals.shape[:-1], *image))
        flat = signals.reshape(-1, length).astype(jnp.float32)
        return map_chunks(transform_chunk, flat, per_step()).reshape(*signals.shape[:-1], *image)

    traced = jax.jit(transform_all)
    alone = cache(lambda: jax.jit(transform_all, compiler_options=small_product_options()))

    def transform(signals: Array | np.ndarray) -> Array:
        if not is_eager():
            return traced(signals)  # Only the outermost jit may take options.
        run = alone()  # Here, or each of `assemble`'s threads would build its own.
        if not worth_assembling(signals.size // length * math.prod(image)):
            return run(signals)
        flat = np.asarray(signals).reshape(-1, length)
        tiles = [(some,) for some in chunks(len(flat), max(per_step(), TILE_PIXELS // math.prod(image)))]
        return assemble(lambda some: run(flat[some]), tiles, (*signals.shape[:-1], *image), np.float32)

    return transform


def _rows(band: Band, source: Float[Array, "batch time"], columns: int) -> Float[Array, "batch rows columns"]:
    rows, (_, shared, nodes) = len(band.rows), band.weights.shape
    padded, lead = _padded(source, band.starts, band.length)

    def pool(part: tuple[Array, Array]) -> Float[Array, "blocks shared batch rows"]:
        starts, weights = part
        moduli = _moduli(band, _patches(padded, starts, band.length))
        moduli = moduli.reshape(shared, nodes, rows, len(source), *starts.shape)
        weights = weights.transpose(2, 3, 0, 1)[:, :, None, None]
        # Unrolled, the sum fuses into one pass, which vectorises only if the transposition stays out of it.
        pooled = jnp.sum(sum(weights[:, node] * moduli[:, node] for node in range(nodes)), -1)
        return lax.optimization_barrier(pooled).transpose(3, 0, 2, 1)

    # A block is one column's cells, or the columns that share a patch.
    blocks = -(-columns // shared)
    starts, weights = (band.starts + lead).reshape(blocks, -1), band.weights.reshape(blocks, -1, shared, nodes)
    pooled = map_chunks(pool, (starts, weights), fitting(len(source) * starts.shape[1] * _floats_per_patch(band)))
    return pooled.transpose(2, 3, 0, 1).reshape(len(source), rows, -1)[..., :columns]


def _moduli(band: Band, patches: Float[Array, "patches length"]) -> Float[Array, "instants rows patches"]:
    """A patch's even and odd parts give the coefficients at an instant and its mirror image, in half the products."""
    _, _, pairs, rows, taps = band.filters.shape
    patches = lax.optimization_barrier(patches)  # Or they are gathered once for each part.
    early, late = patches[:, :taps], patches[:, ::-1][:, :taps]
    even, odd = (
        jnp.einsum("ft,pt->fp", filters.reshape(-1, taps), part, precision="highest").reshape(2, pairs, rows, -1)
        for filters, part in zip(band.filters, (early + late, early - late), strict=True)
    )
    # The tiny term keeps the gradient finite in silence.
    before, after = (jnp.sqrt(real**2 + imaginary**2 + 1e-30) for real, imaginary in (even + odd, even - odd))
    return jnp.concatenate([before, after[: band.weights[0].size - pairs][::-1]])  # A middle instant is its own mirror.


def _floats_per_patch(band: Band) -> int:
    return band.filters[..., 0].size + band.length


def _padded(signals: Array, starts: np.ndarray, taps: int) -> tuple[Array, int]:
    """Add the zeros that patches from `starts` reach into, and say how many come first."""
    lead = max(0, -int(starts.min()))
    return jnp.pad(signals, ((0, 0), (lead, max(0, int(starts.max()) + taps - signals.shape[1])))), lead


def _patches(
    signals: Float[Array, "batch time"], starts: Array | np.ndarray, taps: int
) -> Float[Array, "batch*starts taps"]:
    """Out of the signals laid end to end, since XLA gathers half as fast along a batch."""
    places = np.arange(0, signals.size, signals.shape[1], dtype=np.int32)[:, None] + starts.reshape(1, -1)
    signal, places = lax.optimization_barrier((signals.ravel(), places.ravel()))
    return slices(signal, places, taps)
