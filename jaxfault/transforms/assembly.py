"""Large results on a CPU, put together on the host.

XLA zeroes a result before a loop fills it, and takes its memory in small pages, which costs more than the transform
does. NumPy asks for huge pages and leaves them as they are.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from jax import Array

from jaxfault.backend import is_eager

FEWEST_VALUES = 2**22  # The C library keeps the pages of smaller results for reuse.
ALIGNMENT = 64  # JAX adopts a NumPy array without copying it only if it starts on such a boundary.
THREADS = 4  # Some tiles are stored while others are computed.


def worth_assembling(values: int) -> bool:
    """Whether a result of this many values is large, on a CPU, and wanted now rather than traced."""
    return values >= FEWEST_VALUES and jax.default_backend() == "cpu" and is_eager()


def assemble(
    compute: Callable[..., Array], tiles: Iterable[tuple[slice, ...]], shape: tuple[int, ...], dtype: type
) -> Array:
    """Fill (*batch, rows, columns) from `compute(*tile)`. A tile slices the flattened batch, and may slice the rows."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + ALIGNMENT, np.uint8)
    result: np.ndarray = memory[-memory.ctypes.data % ALIGNMENT :][:size].view(dtype).reshape(-1, *shape[-2:])

    def fill(tile: tuple[slice, ...]) -> None:
        result[tile] = compute(*tile)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, tiles))
    return jax.device_put(result.reshape(shape), may_alias=True)
