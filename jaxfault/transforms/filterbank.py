"""Banks of Morlet wavelets applied to a window's Fourier transform. Frequencies are in bins of that transform.

A Morlet wavelet's frequency response is a Gaussian. Here each is as wide as the gap to its neighbours, so a bank can
have constant Q above a knee and constant bandwidth below it, where a constant-Q wavelet would outgrow the window.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Complex, Float


def spaced(count: int, lowest: float, highest: float, *, knee: float) -> Float[np.ndarray, " bands"]:
    """Centres that are evenly spaced well below `knee`, and log-spaced well above it."""
    return np.geomspace(lowest + knee, highest + knee, count) - knee


def responses(centres: Float[np.ndarray, " bands"], bins: int, *, width: float) -> Float[np.ndarray, "bands bins"]:
    """Each band's Gaussian, which sums to 1. Its deviation is `width` times the gap between centres."""
    gains = np.exp(-0.5 * ((np.arange(bins) - centres[:, None]) / (width * np.gradient(centres))[:, None]) ** 2)
    gains[gains < 1e-12] = 0  # Subnormal floats are slow.
    return (gains / gains.sum(1, keepdims=True)).astype(np.float32)


def pool(values: Float[Array, "*batch bins"], centres: Float[np.ndarray, " bands"]) -> Float[Array, "*batch bands"]:
    """Average over each band. Of a power spectrum, that is the mean power of the band's wavelet coefficients."""
    return jnp.matmul(values, responses(centres, values.shape[-1], width=0.55).T, precision="highest")


def envelopes(
    spectra: Complex[Array, "batch bins"], centres: Float[np.ndarray, " bands"], *, points: int
) -> Float[Array, "batch bands points"]:
    """The modulus of each band's wavelet coefficients at `points` instants, scaled to an RMS of 1.

    Only the `points` bins around each centre are transformed back: the modulus doesn't notice the shift.
    """
    bins = spectra.shape[-1]
    starts = np.clip(np.round(centres).astype(int) - points // 2, 0, bins - points)
    bands = [
        spectra[:, start : start + points] * gains[None, start : start + points].astype(np.complex64)
        for start, gains in zip(starts, responses(centres, bins, width=0.75), strict=True)
    ]
    coefficients = jnp.fft.ifft(jnp.stack(bands, 1), norm="forward")
    power = coefficients.real**2 + coefficients.imag**2 + 1e-12
    return jnp.sqrt(power / power.mean(-1, keepdims=True))
