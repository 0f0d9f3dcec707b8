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
WIDEST_RESPONSE = 0.2  # Past this a row changes with its scale as much as with its band.
FLANK, GENTLE_SLOPE = 3.5, 1.2  # How far a loud tone is heard, and the slope that plain spacing follows.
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
    """How to fill these rows in from fewer, if that spares enough of them."""
    high, deviation = frequencies.max(), min(morlet.width, WIDEST_RESPONSE)
    depths = np.log(high / frequencies) / deviation
    bottom = depths.max()
    # A loud tone outside the rows shows as a steep flank at their edge, so computed rows crowd towards the edges.
    above = _crowding(min(FLANK, (0.5 / high - 1) / morlet.width), morlet.width)
    below = _crowding(min(FLANK, 0.5 / morlet.width), -morlet.width)

    def stretched(depth: np.ndarray) -> np.ndarray:
        return depth - above * np.expm1(-depth) + below * (np.exp(depth - bottom) - np.exp(-bottom))

    steps = max(math.ceil(stretched(bottom) / ROW_SPACING), NEIGHBOURS - 1)
    if not bottom or steps + 1 > 0.75 * len(frequencies):
        return None
    step, fine = stretched(bottom) / steps, np.linspace(0, bottom, 64 * steps)
    computed = high * np.exp(-deviation * np.interp(step * np.arange(steps + 1), stretched(fine), fine))
    places = stretched(depths) / step
    firsts = np.clip(places.astype(np.int32) - NEIGHBOURS // 2 + 1, 0, steps + 1 - NEIGHBOURS)
    order = np.argsort(np.abs(np.arange(NEIGHBOURS) - (places - firsts)[:, None]))
    weights = np.take_along_axis(lagrange(np.arange(NEIGHBOURS), places - firsts), order, 1)
    return Interpolation(computed, (firsts[:, None] + order).astype(np.int32), weights.astype(np.float32))


def _crowding(deviations: float, width: float) -> float:
    """The extra density of rows that follows the logarithm's slope, for a tone this many deviations away."""
    return max(0, deviations * (1 + deviations * width) / GENTLE_SLOPE - 1)


def lagrange(nodes: Float[np.ndarray, " nodes"], times: Float[np.ndarray, "*times"]) -> np.ndarray:
    """The weight of each node in the polynomial through them all, at `times`."""
    same = np.eye(len(nodes), dtype=bool)
    return np.where(same, 1, (times[..., None, None] - nodes) / (nodes[:, None] - nodes + same)).prod(-1)
