"""The matrix product behind every layer, with its gradients in the forms that XLA's CPU backend runs well."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxfault.backend import tuning

FEW_ROWS, BLOCK = 64, 256


@jax.custom_vjp
def product(
    rows: Float[Array, "*batch rows inputs"], weights: Float[Array, "*batch inputs outputs"]
) -> Float[Array, "*batch rows outputs"]:
    if not _is_thin(rows, weights):
        return rows @ weights
    blocks = lax.optimization_barrier(rows.reshape(len(rows), -1, BLOCK).swapaxes(0, 1))
    return lax.optimization_barrier(blocks @ weights.reshape(len(blocks), BLOCK, -1)).sum(0)


def _is_thin(rows: Array, weights: Array) -> bool:
    """Whether XLA would spend longer repacking the weights whole than multiplying by them."""
    if tuning().native_convolution or rows.ndim > 2:
        return False
    return len(rows) <= FEW_ROWS and len(weights) >= 4 * BLOCK and not len(weights) % BLOCK


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """Left to itself, XLA takes the weights' gradient with a slow kernel and then transposes it."""
    rows, weights = saved
    if _is_thin(rows, weights):
        rows_gradient = lax.optimization_barrier(weights @ _transposed(gradient)).T
    else:
        rows_gradient = jnp.einsum("...ro,...io->...ri", gradient, weights)
    if gradient.size + 2 * weights.size < rows.size:  # Transposing is slow, so do it to the smaller side.
        return rows_gradient, _transposed(lax.optimization_barrier(_transposed(gradient) @ rows))
    return rows_gradient, _transposed(rows) @ gradient


def _transposed(matrices: Array) -> Array:
    return lax.optimization_barrier(matrices.mT)


product.defvjp(lambda rows, weights: (product(rows, weights), (rows, weights)), _backward)
