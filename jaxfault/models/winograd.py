"""3 x 3 convolutions in fewer multiplications (Lavin and Gray, 2016), on (height, width, batch, channels) maps.

The map's tiles and the kernel are evaluated at a few points, multiplied there in one matrix product a point, and
interpolated back. For the map, both are sums of shifted slices, an axis at a time, which cost no more than a copy.
"""

from dataclasses import dataclass
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from jaxfault.models.products import product
from jaxfault.models.strides import every

type Weights = tuple[tuple[float, ...], ...]  # A row for each point.
type Values = Float[Array, "points tiles channels"]


@dataclass(frozen=True)
class Tiling:
    """Tiles every `step` pixels of a map of this size, from `margin` before its corner."""

    weights: Weights
    step: int
    margin: int
    size: tuple[int, ...]
    batch: int

    @property
    def counts(self) -> list[int]:
        return [-(-length // self.step) for length in self.size]


@dataclass(frozen=True)
class Algorithm:
    """Along one axis: each point's weights on a tile of the input, on the kernel, and on a tile of the output."""

    of_input: Weights
    of_kernel: Weights
    of_output: Weights
    stride: int = 1
    margin: int = 1  # The zeros before the first tile.

    @property
    def step(self) -> int:
        return self.stride * len(self.of_output[0])

    def input_tiling(self, maps: Array) -> Tiling:
        return Tiling(self.of_input, self.step, self.margin, maps.shape[:2], maps.shape[2])

    def output_tiling(self, maps: Array) -> Tiling:
        smaller = tuple(-(-length // self.stride) for length in maps.shape[:2])
        return Tiling(self.of_output, len(self.of_output[0]), 0, smaller, maps.shape[2])


# F(4, 3) at 0, ±1, ±2 and infinity: 36 products in place of 144.
FOURS = Algorithm(
    of_input=(
        (4, 0, -5, 0, 1, 0),
        (0, -4, -4, 1, 1, 0),
        (0, 4, -4, -1, 1, 0),
        (0, -2, -1, 2, 1, 0),
        (0, 2, -1, -2, 1, 0),
        (0, 4, 0, -5, 0, 1),
    ),
    of_kernel=(
        (1 / 4, 0, 0),
        (-1 / 6, -1 / 6, -1 / 6),
        (-1 / 6, 1 / 6, -1 / 6),
        (1 / 24, 1 / 12, 1 / 6),
        (1 / 24, -1 / 12, 1 / 6),
        (0, 0, 1),
    ),
    of_output=((1, 0, 0, 0), (1, 1, 1, 1), (1, -1, 1, -1), (1, 2, 4, 8), (1, -2, 4, -8), (0, 0, 0, 1)),
)
# Karatsuba's, for a whole map of 2 x 2, as in the deepest layers on a small image: 9 in place of 36.
PAIR = Algorithm(
    of_input=((1, 1), (0, 1), (1, 0)),
    of_kernel=((0, 1, 0), (0, -1, 1), (1, -1, 0)),
    of_output=((1, 1), (1, 0), (0, 1)),
    margin=0,
)
# At stride 2 the outer taps meet only odd pixels, which makes them F(2, 2): 25 in place of 36.
STRIDED = Algorithm(
    of_input=((1, 0, -1, 0, 0), (0, 0, 1, 0, 0), (0, 0, -1, 0, 1), (0, 1, 0, 0, 0), (0, 0, 0, 1, 0)),
    of_kernel=((1, 0, 0), (1, 0, 1), (0, 0, 1), (0, 1, 0), (0, 1, 0)),
    of_output=((1, 0), (1, 1), (0, 1), (1, 0), (0, 1)),
    stride=2,
)


def winograd(maps: Array, kernel: Array, algorithm: Algorithm) -> Array:
    values = _evaluated(maps, algorithm.input_tiling(maps))
    gains = np.kron(algorithm.of_kernel, algorithm.of_kernel).astype(np.float32) @ kernel.reshape(9, -1)
    products = product(values, gains.reshape(len(values), maps.shape[-1], -1))
    return _interpolated(products, algorithm.output_tiling(maps))


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _evaluated(maps: Array, tiling: Tiling) -> Values:
    places, channels = range(-tiling.margin, len(tiling.weights[0]) - tiling.margin), maps.shape[-1]
    maps = lax.optimization_barrier(maps).reshape(*tiling.size, -1)  # Fused, passes repeat work and don't vectorise.
    for axis, count in enumerate(tiling.counts):
        pixels = [every(maps, 2 * axis, place, tiling.step, count) for place in places]
        points = [_weighted(list(zip(row, pixels, strict=True))) for row in tiling.weights]
        maps = lax.optimization_barrier(jnp.stack(points, axis))
    return maps.reshape(len(tiling.weights) ** 2, -1, channels)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _interpolated(values: Values, tiling: Tiling) -> Array:
    """The transpose of `_evaluated`. Where tiles overlap, each pixel gathers its sum, since XLA scatters slowly."""
    maps = values.reshape(len(tiling.weights), len(tiling.weights), *tiling.counts, -1)
    for axis in (1, 0):
        points = jnp.unstack(lax.optimization_barrier(maps), axis=axis)
        sums: list[list[tuple[float, Array]]] = [[] for _ in range(tiling.step)]
        for point, row in zip(points, tiling.weights, strict=True):
            for place, weight in enumerate(row, -tiling.margin):
                ahead, pixel = divmod(place, tiling.step)
                if weight:
                    sums[pixel].append((weight, every(point, 2 * axis, -ahead, 1, tiling.counts[axis])))
        maps = lax.collapse(jnp.stack([_weighted(terms) for terms in sums], 2 * axis + 1), 2 * axis, 2 * axis + 2)
    return maps[: tiling.size[0], : tiling.size[1]].reshape(*tiling.size, tiling.batch, -1)


_evaluated.defvjp(
    lambda maps, tiling: (_evaluated(maps, tiling), None),
    lambda tiling, _, gradient: (_interpolated(gradient, tiling),),
)
_interpolated.defvjp(
    lambda values, tiling: (_interpolated(values, tiling), None),
    lambda tiling, _, gradient: (_evaluated(gradient, tiling),),
)


def _weighted(terms: list[tuple[float, Array]]) -> Array:
    return reduce(lax.add, [array if weight == 1 else weight * array for weight, array in terms if weight])
