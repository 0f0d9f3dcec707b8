"""Windows of signal to a network's input: grey images in 0..1, the same at any gain or DC offset."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import ArrayLike, Float

from jaxfault.settings.sections import Input
from jaxfault.transforms.morlet import log_frequencies
from jaxfault.transforms.scalogram import scalogram


def row_frequencies(settings: Input) -> Float[np.ndarray, " rows"]:
    """The frequency of each of a scalogram's rows, as a fraction of the sample rate."""
    return log_frequencies(settings.size, (settings.lowest, settings.highest))


@partial(jax.jit, static_argnames="settings")
def to_images(windows: Float[ArrayLike, "batch time"], settings: Input) -> Float[Array, "batch size size"]:
    """Zhang's scalogram over its maximum, or Gbashi's matrix: consecutive samples row by row, min-max scaled."""
    windows, size = jnp.asarray(windows), settings.size
    if settings.kind == "matrix":
        images = windows[:, : size * size].reshape(-1, size, size)
        images -= images.min((1, 2), keepdims=True)
    else:
        centred = windows - windows.mean(-1, keepdims=True)
        frequencies = row_frequencies(settings)
        images = scalogram(centred, sample_rate=1, frequencies=frequencies, size=size, wavelet=settings.wavelet)
    peak = images.max((1, 2), keepdims=True)
    return images / jnp.where(peak > 0, peak, 1)
