"""The matrix product behind every layer, with its gradients in the forms that XLA's CPU backend runs well."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float


@jax.custom_vjp
def product(
    rows: Float[Array, "*batch rows inputs"], weights: Float[Array, "*batch inputs outputs"]
) -> Float[Array, "*batch rows outputs"]:
    return rows @ weights


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """Left to itself, XLA takes the weights' gradient with a slow kernel and then transposes it."""
    rows, weights = saved
    rows_gradient = jnp.einsum("...ro,...io->...ri", gradient, weights)
    if gradient.size + 2 * weights.size < rows.size:  # Transposing is slow, so do it to the smaller side.
        return rows_gradient, transposed(lax.optimization_barrier(transposed(gradient) @ rows))
    return rows_gradient, transposed(rows) @ gradient


product.defvjp(lambda rows, weights: (rows @ weights, (rows, weights)), _backward)


def transposed(matrices: Array) -> Array:
    return lax.optimization_barrier(matrices.mT)
