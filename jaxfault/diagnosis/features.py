"""Two descriptions of a window of vibration: where its energy lies, and how that energy comes and goes.

Stored models hold weights for exactly these features. A different recipe needs a new name beside this one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from jaxfault.backend import cache_compilations
from jaxfault.transforms.filterbank import envelopes, pool, responses, spaced

WINDOW = 1200
BATCH_SAMPLES = 32 * WINDOW  # Every batch has this size, so no batch size or signal length compiles anew.
RINGING_LAGS = (-32, -16, -8, -4, 0, 4, 8, 16, 32)  # In steps of the envelope, which are four samples.

type Windows = Float[Array, "batch time"]
type Features = Float[Array, "batch features"]
type Describe = Callable[[Any], Any]  # A batch of windows to a row of features for each.


def fine_centres(length: int) -> Float[np.ndarray, " bands"]:
    return spaced(200, 1, length * 0.495, knee=48)


@jax.jit
def fine_spectrum(windows: Windows) -> Features:
    """Log power in 200 narrow wavelet bands."""
    return jnp.log(pool(_power(windows), fine_centres(windows.shape[1])))


@jax.jit
def spectrum(windows: Windows) -> Features:
    """Log power in wavelet bands and in even ones, and how far each stretch of the spectrum is tones or noise."""
    power = _power(windows)
    coarse = spaced(64, 1, windows.shape[1] * 0.495, knee=48)
    flatness = pool(jnp.log(power), coarse) - jnp.log(pool(power, coarse))
    return _joined(fine_spectrum(windows), jnp.log(pool(power, _even_centres(power))), flatness)


@jax.jit
def texture(windows: Windows) -> Features:
    """Statistics of wavelet envelopes, taken after whitening so that no loud tone or resonance masks its band."""
    length, power = windows.shape[1], _power(windows)
    spreading = responses(_even_centres(power), power.shape[1], width=1.4)
    smooth = jnp.matmul(pool(power, _even_centres(power)), spreading / spreading.sum(0), precision="highest")
    whitened = jnp.fft.rfft(windows) * jax.lax.rsqrt(smooth).astype(jnp.complex64)
    narrow = envelopes(whitened, length * spaced(20, 0.007, 0.45, knee=0.05), points=length // 4)
    wide = envelopes(whitened, length * spaced(5, 0.03, 0.38, knee=0.12), points=length // 2)
    return _joined(
        _impulsiveness(narrow),
        _modulation(jnp.log(narrow + 0.05), bands=14, highest=0.09 * length),
        _modulation(_z_scores(wide), bands=28, highest=0.12 * length),
        _coincidence(narrow),
        _ringing(narrow),
    )


def _power(windows: Windows) -> Float[Array, "batch bins"]:
    length = windows.shape[1]
    from_ends = np.minimum(np.arange(length), np.arange(length)[::-1])
    taper = np.sin(np.pi / 2 * np.minimum(8 * from_ends / length, 1)) ** 2
    return jnp.abs(jnp.fft.rfft(windows * taper[None].astype(np.float32))) ** 2 / length + 1e-6


def _even_centres(power: Float[Array, "batch bins"]) -> Float[np.ndarray, " bands"]:
    return np.linspace(0.004, 0.996, 128) * (power.shape[1] - 1)


def _impulsiveness(bands: Float[Array, "batch bands time"]) -> Float[Array, "batch bands 4"]:
    logarithm = jnp.log(bands + 0.05)
    moments = jnp.log(bands.mean(-1)), jnp.log((bands**4).mean(-1))
    return jnp.stack([*moments, logarithm.mean(-1), jnp.log(logarithm.std(-1) + 1e-3)], -1)


def _modulation(envelope: Float[Array, "batch bands time"], *, bands: int, highest: float) -> Array:
    """Each band's envelope spectrum: the rhythm of impacts, and the shafts that modulate a gear mesh."""
    power = jnp.abs(jnp.fft.rfft(envelope - envelope.mean(-1, keepdims=True))) ** 2
    return jnp.log(pool(power, spaced(bands, 1, highest, knee=2.5)) + 1e-3)


def _coincidence(bands: Float[Array, "batch bands time"]) -> Float[Array, "batch pairs"]:
    """The correlation of every two envelopes: which bands the same events excite."""
    standard = _z_scores(bands)
    correlations = jnp.einsum("bit,bjt->bij", standard, standard, precision="highest") / bands.shape[-1]
    return jnp.concatenate([correlations[:, band, :band] for band in range(1, bands.shape[1])], -1)


def _ringing(bands: Float[Array, "batch bands time"]) -> Float[Array, "batch bands lags"]:
    """Each band's power just before, at and after the loudest instants: how an impact starts and dies away."""
    loudness = (bands**2).mean(1) ** 2
    weights = jnp.stack([jnp.roll(loudness / loudness.sum(-1, keepdims=True), lag, -1) for lag in RINGING_LAGS], 1)
    return jnp.log(jnp.einsum("bit,blt->bil", bands**2, weights, precision="highest") + 1e-6)


def _z_scores(values: Array) -> Array:
    return (values - values.mean(-1, keepdims=True)) / (values.std(-1, keepdims=True) + 1e-3)


def _joined(*groups: Array) -> Features:
    return jnp.concatenate([group.reshape(len(group), -1) for group in groups], 1)


def empty_batch(length: int) -> Float[np.ndarray, "batch length"]:
    return np.zeros((max(1, BATCH_SAMPLES // length), length), np.float32)


def of_windows(
    groups: Sequence[Describe], windows: Iterable[np.ndarray], length: int, *, padded: bool = True
) -> Iterator[np.ndarray]:
    """Yield the features of each window, holding two batches at a time. Gain and offset don't affect them.

    The last batch is `padded` to the size of the others, which a compiled function needs.
    """
    cache_compilations()

    def started() -> Iterator[tuple[list[Any], int]]:
        remaining = iter(windows)
        while taken := list(islice(remaining, len(batch := empty_batch(length)))):
            batch[: len(taken)] = standardised(np.stack(taken))
            yield [describe(batch if padded else batch[: len(taken)]) for describe in groups], len(taken)
        yield [], 0

    # Reading one batch behind lets the device describe it while the host prepares the next.
    for (answers, count), _ in pairwise(started()):
        yield from np.concatenate([np.asarray(answer)[:count] for answer in answers], 1)


def by_signal(
    groups: Sequence[Describe], signals: Sequence[np.ndarray], length: int, *, padded: bool = True
) -> Iterator[Iterator[np.ndarray]]:
    """For each signal in turn, the features of the windows that cover it. Batches run on across signals."""
    starts = [_covering(signal, length) for signal in signals]
    windows = (signal[start : start + length] for signal, own in zip(signals, starts, strict=True) for start in own)
    described = of_windows(groups, windows, length, padded=padded)
    return (islice(described, len(own)) for own in starts)


def of_signals(
    groups: Sequence[Describe], signals: Sequence[np.ndarray], length: int, *, padded: bool = True
) -> Float[np.ndarray, "signals features"]:
    """Each signal's mean features."""
    means = []
    for described in by_signal(groups, signals, length, padded=padded):
        total, count = np.zeros(1), 0
        for row in described:
            total, count = total + row, count + 1
        means.append(total / count)
    return np.stack(means)


def _covering(signal: np.ndarray, length: int) -> list[int]:
    """The starts of the fewest windows that cover `signal`, less those in a dropout."""
    starts = np.linspace(0, len(signal) - length, -(-len(signal) // length)).astype(int).tolist()
    return [start for start in starts if (signal[start : start + length] != signal[start]).any()] or starts


def standardised(windows: Float[np.ndarray, "*batch time"]) -> Float[np.ndarray, "*batch time"]:
    """At zero mean and unit variance, by way of float64, which has room for the squares in any unit."""
    centred = windows - windows.mean(-1, keepdims=True, dtype=np.float64)
    return (centred / (centred.std(-1, keepdims=True) + 1e-100)).astype(np.float32)
