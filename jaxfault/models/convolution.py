"""The one convolution, and the ways of computing it.

Feature maps are laid out as (height, width, batch, channels). With space outermost, a shifted window is a few long runs
of memory, so the patches and tiles below are plain copies and all the arithmetic is matrix products.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jaxtyping import Float

from jaxfault.backend import tuning

type Maps = Float[Array, "height width batch channels"]
type Kernel = Float[Array, "size size inputs outputs"]

# Winograd's F(4, 3) at the points 0, ±1, ±2 and infinity (Lavin and Gray, 2016), squared up for two dimensions.
_TILE = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
# Karatsuba's three products for two pixels between zeros: the map's, the kernel's and the output's transforms.
_PAIR = [[1, 1], [0, 1], [1, 0]], [[0, 1, 0], [0, -1, 1], [1, -1, 0]], [[1, 1, 0], [1, 0, 1]]
_SQUARED: list[Any] = [np.kron(matrix, matrix).astype(np.float32) for matrix in (_TILE, _KERNEL, _OUTPUT, *_PAIR)]
_TILE_2D, _KERNEL_2D, _OUTPUT_2D, *_PAIR_2D = _SQUARED

FEWEST_TILES = 40  # With fewer, transforming the kernel costs more than Winograd saves.
NARROW = 64  # With no more channels, Winograd's copies cost more than the products that it saves.


# Jitted so that a network's many like layers are traced and differentiated once.
@partial(jax.jit, static_argnames="stride")
def convolve(maps: Maps, kernel: Kernel, stride: int = 1) -> Maps:
    """Cross-correlate, with `size // 2` zeros on every side as in PyTorch, in the fastest way for this shape."""
    return _choose(maps, kernel, stride)(maps, kernel.astype(maps.dtype), stride)


def _choose(maps: Maps, kernel: Kernel, stride: int) -> Callable[[Maps, Kernel, int], Maps]:
    if tuning().native_convolution:
        return native
    height, width, batch, channels = maps.shape
    tiles = (height // 3.5) * (width // 3.5) * batch
    if len(kernel) == 3 and stride == 1 and maps.dtype == jnp.float32:
        if channels <= NARROW:
            return narrow
        if tiles >= FEWEST_TILES:
            return winograd
        if height == width == 2 and batch >= FEWEST_TILES:
            return karatsuba
    return patches


def native(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """XLA's own convolution: cuDNN on a GPU."""
    padding = [(len(kernel) // 2,) * 2] * 2
    return lax.conv_general_dilated(maps, kernel, (stride, stride), padding, dimension_numbers=("HWNC", "HWIO", "HWNC"))


def patches(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """Every patch as a row of one matrix, times the kernel."""
    size, _, inputs, outputs = kernel.shape
    height, width = (-(-length // stride) for length in maps.shape[:2])
    margin = (size // 2, size // 2)
    padded = jnp.pad(maps, (margin, margin, (0, 0), (0, 0)))
    if inputs == 1:  # A single channel is too short a run to copy, so the patches are built as columns.
        rows = _transposed(windows(padded, size, stride, (height, width)).reshape(size * size, -1))
    else:
        shifted = [
            _every(_every(padded, 0, row, stride, height), 1, column, stride, width)
            for row in range(size)
            for column in range(size)
        ]
        rows = jnp.concatenate(shifted, -1).reshape(-1, size * size * inputs)
    return product(rows, kernel.reshape(-1, outputs)).reshape(height, width, -1, outputs)


@jax.custom_vjp
def product(rows: Float[Array, "rows inputs"], weights: Float[Array, "inputs outputs"]) -> Float[Array, "rows outputs"]:
    """A matrix product. Left to itself, XLA takes the weights' gradient with a slow kernel and then transposes it."""
    return rows @ weights


def _product_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    rows, weights = saved
    rows_gradient = jnp.einsum("ro,io->ri", gradient, weights)
    if gradient.size + 2 * weights.size < rows.size:  # Transposing is slow, so do it to the smaller side.
        return rows_gradient, _transposed(lax.optimization_barrier(_transposed(gradient) @ rows))
    return rows_gradient, _transposed(rows) @ gradient


product.defvjp(lambda rows, weights: (rows @ weights, (rows, weights)), _product_backward)


def _transposed(matrices: Array) -> Array:
    return lax.optimization_barrier(matrices.mT)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def narrow(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """A convolution of few channels at stride 1. Side by side, the batch is one wide image under a dilated kernel."""
    height, width, batch, inputs = maps.shape
    if inputs == 1:
        return patches(maps, kernel, stride)
    margin, wide = len(kernel) // 2, maps.reshape(1, height, width * batch, inputs)
    return _channels_last(wide, kernel, (margin, margin * batch), (1, batch)).reshape(height, width, batch, -1)


def _narrow_backward(stride: int, saved: tuple[Maps, Kernel], gradient: Maps) -> tuple[Maps, Kernel]:
    maps, kernel = saved
    # With the batch as its channels, the gradient is a kernel as large as the map.
    by_input = _channels_last(maps.transpose(3, 0, 1, 2), gradient, (len(kernel) // 2,) * 2, (1, 1))
    return narrow(gradient, _flipped(kernel), stride), by_input.transpose(1, 2, 0, 3)


narrow.defvjp(lambda maps, kernel, stride: (narrow(maps, kernel, stride), (maps, kernel)), _narrow_backward)


def _channels_last(images: Array, kernel: Array, margins: tuple[int, int], dilation: tuple[int, int]) -> Array:
    """XLA's convolution in the one form that its CPU backend runs well inside a loop: this layout, and no groups."""
    padding, layout = [(margin, margin) for margin in margins], ("NHWC", "HWIO", "NHWC")

    @sequential_vmap
    def convolution(images: Array, kernel: Array) -> Array:
        return lax.conv_general_dilated(images, kernel, (1, 1), padding, None, dilation, layout)

    return lax.optimization_barrier(convolution(*lax.optimization_barrier((images, kernel))))


def _flipped(kernel: Kernel) -> Kernel:
    """The kernel whose convolution with the output's gradient is the input's."""
    return kernel[::-1, ::-1].swapaxes(2, 3)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def winograd(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """A 3 x 3 convolution at stride 1 in a quarter of the multiplications, on 6 x 6 tiles."""
    return _winograd_forward(maps, kernel, stride)[0]


def _winograd_forward(maps: Maps, kernel: Kernel, stride: int) -> tuple[Maps, tuple[Array, Kernel]]:
    height, width, batch, inputs = maps.shape
    rows, columns = -(-height // 4), -(-width // 4)
    padded = jnp.pad(maps, ((1, 1 + -height % 4), (1, 1 + -width % 4), (0, 0), (0, 0)))
    tiles = windows(padded, 6, 4, (rows, columns))
    spectra = (_TILE_2D @ tiles.reshape(36, -1)).reshape(36, -1, inputs)
    products = spectra @ (_KERNEL_2D @ kernel.reshape(9, -1)).reshape(36, inputs, -1)
    outputs = (_OUTPUT_2D @ products.reshape(36, -1)).reshape(4, 4, rows, columns, -1)
    maps = outputs.transpose(2, 0, 3, 1, 4).reshape(4 * rows, 4 * columns, batch, -1)[:height, :width]
    return maps, (spectra, kernel)


def _winograd_backward(stride: int, saved: tuple[Array, Kernel], gradient: Maps) -> tuple[Maps, Kernel]:
    spectra, kernel = saved
    height, width, _, outputs = gradient.shape
    padded = jnp.pad(gradient, ((0, -height % 4), (0, -width % 4), (0, 0), (0, 0)))
    tiles = windows(padded, 4, 4, (len(padded) // 4, padded.shape[1] // 4))
    products = _transposed(spectra) @ (_OUTPUT_2D.T @ tiles.reshape(16, -1)).reshape(36, -1, outputs)
    kernel_gradient = (_KERNEL_2D.T @ products.reshape(36, -1)).reshape(kernel.shape)
    # Convolving with the flipped kernel is much quicker than scattering overlapping tiles back.
    return winograd(gradient, _flipped(kernel), stride), kernel_gradient


winograd.defvjp(_winograd_forward, _winograd_backward)


def karatsuba(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    """A 3 x 3 convolution of a 2 x 2 map, as in the deepest layers on a small image, in 9 products instead of 36."""
    (_, _, batch, inputs), (of_map, of_kernel, to_output) = maps.shape, _PAIR_2D
    sums = (of_map @ maps.reshape(4, -1)).reshape(9, batch, inputs)
    products = sums @ (of_kernel @ kernel.reshape(9, -1)).reshape(9, inputs, -1)
    return (to_output @ products.reshape(9, -1)).reshape(2, 2, batch, -1)


def windows(maps: Maps, size: int, stride: int, counts: tuple[int, int]) -> Float[Array, "size size rows columns ..."]:
    """Windows of size x size, every `stride` pixels, with the position inside the window outermost."""
    by_column = jnp.stack([_every(maps, 1, offset, stride, counts[1]) for offset in range(size)])
    by_column = lax.optimization_barrier(by_column)  # Fused, the two copies become one that doesn't vectorise.
    return jnp.stack([_every(by_column, 1, offset, stride, counts[0]) for offset in range(size)])


def _every(maps: Array, axis: int, first: int, stride: int, count: int) -> Array:
    return lax.slice_in_dim(maps, first, first + (count - 1) * stride + 1, stride, axis)
