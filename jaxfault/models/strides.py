"""Strided slices of a map that may run past its edges."""

import jax.numpy as jnp
from jax import Array, lax


def every(array: Array, axis: int, first: int, step: int, count: int, *, outside: float = 0.0) -> Array:
    """`count` slices along `axis`, from `first` on. The padding fuses into what reads them, and is never copied."""
    inside = [index for index in range(first, first + count * step, step) if 0 <= index < array.shape[axis]]
    if not inside:
        return jnp.full_like(array, outside, shape=(*array.shape[:axis], count, *array.shape[axis + 1 :]))
    part = lax.slice_in_dim(array, inside[0], inside[-1] + 1, step, axis)
    if len(inside) == count:
        return part
    before, margins = (inside[0] - first) // step, [(0, 0, 0)] * array.ndim
    margins[axis] = before, count - before - len(inside), 0
    return lax.pad(part, jnp.asarray(outside, array.dtype), margins)
