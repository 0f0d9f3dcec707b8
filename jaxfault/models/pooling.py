"""Max pooling of (height, width, batch, channels) maps."""

from functools import partial, reduce
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxfault.backend import tuning
from jaxfault.models.convolution import Maps
from jaxfault.models.strides import every


@partial(jax.jit, static_argnames=("size", "padding"))
def max_pool(maps: Maps, *, size: int, padding: int = 0) -> Maps:
    """The maximum over windows of size x size, at stride 2. Of equal pixels, the first takes the gradient."""
    if tuning().native_convolution:
        margins = ((padding, padding), (padding, padding), (0, 0), (0, 0))
        return lax.reduce_window(maps, -jnp.inf, lax.max, (size, size, 1, 1), (2, 2, 1, 1), margins)
    return _largest(maps, range(-padding, size - padding), maps.shape[:2])


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _largest(maps: Maps, places: range, shape: tuple[int, ...]) -> Maps:
    return reduce(jnp.maximum, _rivals(maps, places))


def _rivals(maps: Maps, places: range) -> list[Maps]:
    """The pixel at each place in the windows, row by row."""
    height, width = ((length - 2 * places.start - len(places)) // 2 + 1 for length in maps.shape[:2])
    rows = [every(maps, 0, place, 2, height, outside=-np.inf) for place in places]
    return [every(row, 1, place, 2, width, outside=-np.inf) for row in rows for place in places]


def _with_winner(maps: Maps, places: range, shape: tuple[int, ...]) -> tuple[Maps, Array]:
    rivals = _rivals(maps, places)
    largest, winner = reduce(jnp.maximum, rivals), jnp.float32(len(rivals) - 1)
    for number in reversed(range(len(rivals) - 1)):
        winner = jnp.where(rivals[number] == largest, number, winner)
    return lax.optimization_barrier((largest, winner))


def _to_the_winner(places: range, shape: tuple[int, ...], winner: Array, gradient: Maps) -> tuple[Maps]:
    """Each 2 x 2 block gathers from the windows over it in one masked pass, which the barriers keep from repeating."""
    winner, gradient = lax.optimization_barrier((winner, gradient))
    (height, width), shares = (-(-length // 2) for length in shape), []
    numbers = {pixel: number for number, pixel in enumerate(product(places, repeat=2))}
    for down, across in product({place // 2 for place in places}, repeat=2):
        won, share = (every(every(each, 0, -down, 1, height), 1, -across, 1, width) for each in (winner, gradient))
        block = product((2 * down, 2 * down + 1), (2 * across, 2 * across + 1))
        own = np.array([numbers.get(pixel, -1) for pixel in block], np.float32).reshape(1, 2, 1, 2, 1, 1)
        shares.append(jnp.where(won[:, None, :, None] == own, share[:, None, :, None], 0))
    spread = lax.optimization_barrier(reduce(jnp.add, shares)).reshape(2 * height, 2 * width, *gradient.shape[2:])
    return (spread[: shape[0], : shape[1]],)


_largest.defvjp(_with_winner, _to_the_winner)
