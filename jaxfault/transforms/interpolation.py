"""Close rows of a scalogram, filled in from fewer.

A wavelet hears a band of frequencies, so rows much closer than its width repeat each other. The modulus has a kink
wherever it touches zero, but its square is smooth, and a polynomial through a few computed rows follows it.
"""

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from jaxfault.transforms.morlet import Morlet

ROW_SPACING = 0.3  # In deviations of a wavelet's response. It adds about 0.1% of error.
WIDEST_RESPONSE = 0.25  # Past this a row changes with its scale as much as with its band.
NEIGHBOURS = 6
FLOOR = 1e-4  # Of the nearest row's square. It keeps the root real, and its logarithm and gradient tame.


@dataclass(frozen=True)
class Interpolation:
    frequencies: Float[np.ndarray, " computed"]
    neighbours: Int[np.ndarray, "rows neighbours"]  # The nearest first.
    weights: Float[np.ndarray, "rows neighbours"]

    def fill(self, computed: Float[Array, "batch computed columns"]) -> Float[Array, "batch rows columns"]:
        squares = lax.optimization_barrier(computed**2)
        near = [squares.at[:, rows].get(mode="promise_in_bounds") for rows in self.neighbours.T]
        square = sum(weights[None, :, None] * rows for weights, rows in zip(self.weights.T, near, strict=True))
        return jnp.sqrt(jnp.maximum(square, FLOOR * near[0] + 1e-30))


def interpolation(frequencies: Float[np.ndarray, " rows"], morlet: Morlet) -> Interpolation | None:
    """How to fill these rows in from log-spaced ones, if that spares enough of them."""
    high, low = frequencies.max(), frequencies.min()
    steps = max(math.ceil(math.log(high / low) / (ROW_SPACING * min(morlet.width, WIDEST_RESPONSE))), NEIGHBOURS - 1)
    if high == low or steps + 1 > 0.75 * len(frequencies):
        return None
    places = np.log(high / frequencies) / math.log(high / low) * steps
    firsts = np.clip(places.astype(np.int32) - NEIGHBOURS // 2 + 1, 0, steps + 1 - NEIGHBOURS)
    order = np.argsort(np.abs(np.arange(NEIGHBOURS) - (places - firsts)[:, None]))
    weights = np.take_along_axis(lagrange(np.arange(NEIGHBOURS), places - firsts), order, 1)
    neighbours = firsts[:, None] + order
    return Interpolation(np.geomspace(high, low, steps + 1), neighbours.astype(np.int32), weights.astype(np.float32))


def lagrange(nodes: Float[np.ndarray, " nodes"], times: Float[np.ndarray, "*times"]) -> np.ndarray:
    """The weight of each node in the polynomial through them all, at `times`."""
    same = np.eye(len(nodes), dtype=bool)
    return np.where(same, 1, (times[..., None, None] - nodes) / (nodes[:, None] - nodes + same)).prod(-1)
