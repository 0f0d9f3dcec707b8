"""The one convolution, and the ways of computing it.

Feature maps are laid out as (height, width, batch, channels). With space outermost, a shifted window is a few long runs
of memory, so patches and tiles are gathered in whole vectors and the rest is matrix products.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxfault.backend import tuning
from jaxfault.models.products import product
from jaxfault.models.strides import every
from jaxfault.models.winograd import FOURS, PAIR, STRIDED, Algorithm, winograd

type Maps = Float[Array, "height width batch channels"]
type Kernel = Float[Array, "size size inputs outputs"]

# With fewer tiles, transforming the kernel costs more than the algorithm saves.
FEWEST_TILES = {FOURS: 12, PAIR: 8, STRIDED: 100}


# Jitted so that a network's many like layers are traced and differentiated once.
@partial(jax.jit, static_argnames="stride")
def convolve(maps: Maps, kernel: Kernel, stride: int = 1) -> Maps:
    """Cross-correlate, with `size // 2` zeros on every side as in PyTorch, in the fastest way for this shape."""
    kernel = kernel.astype(maps.dtype)
    if tuning().native_convolution:
        return native(maps, kernel, stride)
    algorithm = _fast_algorithm(maps, kernel, stride)
    return winograd(maps, kernel, algorithm) if algorithm else patches(maps, kernel, stride)


def _fast_algorithm(maps: Maps, kernel: Kernel, stride: int) -> Algorithm | None:
    height, width, batch, channels = maps.shape
    if len(kernel) != 3 or stride > 2 or channels == 1 or maps.dtype != jnp.float32:
        return None
    algorithm = STRIDED if stride == 2 else PAIR if max(height, width) == 2 else FOURS
    output = algorithm.output_tiling(maps)
    tiles, pixels = math.prod(output.counts), math.prod(output.size)
    saves = tiles * len(algorithm.of_kernel) ** 2 < 9 * pixels  # Not on a map much smaller than a tile.
    return algorithm if saves and tiles * batch >= FEWEST_TILES[algorithm] else None


def native(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """XLA's own convolution: cuDNN on a GPU."""
    padding = [(len(kernel) // 2,) * 2] * 2
    return lax.conv_general_dilated(maps, kernel, (stride, stride), padding, dimension_numbers=("HWNC", "HWIO", "HWNC"))


def patches(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """Every patch as a row of one matrix, times the kernel."""
    size, _, inputs, outputs = kernel.shape
    height, width = (-(-length // stride) for length in maps.shape[:2])
    places = range(-(size // 2), size // 2 + 1)
    if inputs == 1:  # A single channel is too short a run to copy, so the patches are built as columns.
        by_column = jnp.stack([every(maps[..., 0], 1, place, stride, width) for place in places])
        by_column = lax.optimization_barrier(by_column)  # Fused, the two copies become one that doesn't vectorise.
        columns = jnp.stack([every(by_column, 1, place, stride, height) for place in places])
        columns = lax.optimization_barrier(columns).reshape(size * size, -1)
        return jnp.einsum("tp,to->po", columns, kernel.reshape(-1, outputs)).reshape(height, width, -1, outputs)
    by_row = [every(maps, 0, place, stride, height) for place in places]
    rows = jnp.concatenate([every(row, 1, place, stride, width) for row in by_row for place in places], -1)
    return product(rows.reshape(-1, size * size * inputs), kernel.reshape(-1, outputs)).reshape(*rows.shape[:3], -1)
