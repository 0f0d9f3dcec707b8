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


def chunks(count: int, most: int) -> list[slice]:
    """Equal chunks that cover `count` items. The last slides back, so that nothing is padded or compiled twice."""
    steps = -(-count // max(1, most))
    size = -(-count // steps)
    return [slice(start, start + size) for start in (min(step * size, count - size) for step in range(steps))]


def map_chunks(function: Callable[[PyTree], Array], items: PyTree, most: int) -> Array:
    """Apply `function`, which treats the leading axis as a batch, to at most `most` items at a time."""
    count = len(jax.tree.leaves(items)[0])
    if count <= max(1, most):
        return function(items)
    parts = chunks(count, most)
    size = parts[0].stop
    items = jax.tree.map(jnp.asarray, items)

    @jax.checkpoint
    def chunk(start: Array) -> Array:
        return function(jax.tree.map(lambda leaf: lax.dynamic_slice_in_dim(leaf, start, size), items))

    def step(output: Array, start: Array) -> tuple[Array, None]:
        return lax.dynamic_update_slice_in_dim(output, chunk(start), start, 0), None

    starts = np.array([part.start for part in parts], np.int32)
    one = jax.eval_shape(chunk, starts[0])
    return lax.scan(step, lax.empty((count, *one.shape[1:]), one.dtype), jnp.asarray(starts))[0]


def slices(signal: Float[Array, " time"], starts: ArrayLike, length: int) -> Float[Array, "starts length"]:
    """The `length` samples from each of `starts`, which must all fit."""
    layout = lax.GatherDimensionNumbers(offset_dims=(1,), collapsed_slice_dims=(), start_index_map=(0,))
    return lax.gather(signal, jnp.asarray(starts)[:, None], layout, (length,), mode="promise_in_bounds")
