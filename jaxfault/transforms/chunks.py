"""Batching that keeps a transform's working memory small, whatever the size of its input."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import ArrayLike, Float, PyTree

from jaxfault.backend import tuning
from jaxfault.errors import InputError


def as_signals(signal: Any) -> Float[Array | np.ndarray, "*batch time"]:
    signals = signal if isinstance(signal, Array) else np.asarray(signal)
    if signals.dtype.kind == "c" or signals.dtype.kind in "OUS" or not signals.ndim or not signals.shape[-1]:
        raise InputError(f"expected real samples along the last axis, got {signals.dtype} with shape {signals.shape}")
    return signals


def fitting(floats_each: int) -> int:
    """How many items a step of a transform should take on this device, when each needs this much working memory."""
    return tuning().chunk_floats // floats_each


def map_chunks(function: Callable[[PyTree], Array], items: PyTree, most: int) -> Array:
    """Apply `function`, which treats the leading axis as a batch, to at most `most` items at a time."""
    count = len(jax.tree.leaves(items)[0])
    steps = -(-count // max(1, most))
    if steps <= 1:
        return function(items)
    size = -(-count // steps)
    items = jax.tree.map(jnp.asarray, items)

    @jax.checkpoint
    def chunk(start: Array) -> Array:
        return function(jax.tree.map(lambda leaf: lax.dynamic_slice_in_dim(leaf, start, size), items))

    # The last chunk slides back over its neighbour, so nothing is padded, compiled twice or concatenated.
    def step(output: Array, start: Array) -> tuple[Array, None]:
        return lax.dynamic_update_slice_in_dim(output, chunk(start), start, 0), None

    starts = np.minimum(np.arange(steps) * size, count - size).astype(np.int32)
    one = jax.eval_shape(chunk, starts[0])
    return lax.scan(step, lax.empty((count, *one.shape[1:]), one.dtype), jnp.asarray(starts))[0]


def slices(signal: Float[Array, " time"], starts: ArrayLike, length: int) -> Float[Array, "starts length"]:
    """The `length` samples from each of `starts`, which must all fit."""
    layout = lax.GatherDimensionNumbers(offset_dims=(1,), collapsed_slice_dims=(), start_index_map=(0,))
    return lax.gather(signal, jnp.asarray(starts)[:, None], layout, (length,), mode="promise_in_bounds")
