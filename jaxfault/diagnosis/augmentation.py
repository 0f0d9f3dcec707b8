"""Training windows that show a recorded fault at speeds and noise levels at which nobody recorded it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Complex, Float
from scipy import fft

from jaxfault.diagnosis.features import standardised
from jaxfault.signals.noise import add_noise

GOLDEN = (math.sqrt(5) - 1) / 2
# Deviations of the first cepstral terms that together ripple a response by 1 dB RMS, slow ripples most.
COLOUR_TERMS = math.log(10) / 20 / np.sqrt(1.36 * np.arange(1, 9))
SEAM = 64  # Samples over which a stretch's end is faded into its start.


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    shifted: float = 2 / 3  # The share of windows at another speed.
    octaves: float = 1.0  # From half the recorded speed to double.
    ring_time: tuple[int, int] = (32, 200)  # Samples of the housing's response that stay as they are.
    colour_db: float = 1.5  # How much that response varies, smoothly, across the band.
    noisy: float = 0.3  # The share of windows with added noise.
    snr_db: tuple[float, float] = (2.0, 24.0)

    def speeds(self, count: int) -> Float[np.ndarray, " count"]:
        """The speed of each of `count` windows, in octaves above the recorded one."""
        shifted = round(self.shifted * count)
        return np.concatenate([np.zeros(count - shifted), np.linspace(-self.octaves, self.octaves, shifted)])

    def windows(
        self, signals: Sequence[np.ndarray], speeds: np.ndarray, length: int, random: np.random.Generator
    ) -> Iterator[Float[np.ndarray, " length"]]:
        """A window at each of `speeds`, from `signals` in turn."""
        order = random.permutation(len(signals)).tolist()
        for turn, octaves in enumerate(speeds):
            signal, ratio = signals[order[turn % len(signals)]], 2**octaves
            if octaves:
                needed = max(3600, math.ceil(1.05 * ratio * length)) + SEAM
                ring_time = round(math.exp(random.uniform(*np.log(self.ring_time))))
                colour = random.normal(0, self.colour_db * COLOUR_TERMS)
                looped = change_speed(_stretch(signal, needed, random), ratio, ring_time=ring_time, colour=colour)
                window = np.resize(np.roll(looped, -random.integers(max(1, len(looped) - length))), length)
            else:
                window = _stretch(signal, length, random)
            noisy = turn * GOLDEN % 1 < self.noisy  # Spread evenly, so that no speed seems noisier than another.
            yield add_noise(window, random.uniform(*self.snr_db), random) if noisy else window


def change_speed(
    signal: Float[np.ndarray, " time"], ratio: float, *, ring_time: int, colour: Sequence[float] | np.ndarray = ()
) -> Float[np.ndarray, " new_time"]:
    """One period of a loop that sounds like the same machine turning about `ratio` times as fast.

    Plain resampling would move the housing's resonances too, which no change of speed does. So the signal is split
    into a minimum-phase filter, the first `ring_time` terms of its cepstrum, and the forces that excite it. Only the
    forces are resampled: shaft orders, gear mesh and the rhythm of impacts. `colour` is added to the filter's first
    terms, to tilt and bend its response.
    """
    length = fft.prev_fast_len(len(signal) - SEAM, real=True)
    loop, fade = signal[:length].copy(), np.linspace(0, 1, SEAM, dtype=signal.dtype)
    loop[:SEAM] = fade * loop[:SEAM] + (1 - fade) * signal[length : length + SEAM]  # A jump would pass for an impact.
    spectrum = fft.rfft(loop - loop.mean())

    magnitude = np.abs(spectrum)
    magnitude[0] = magnitude[1]
    cepstrum = fft.irfft(np.log(magnitude + 1e-5 * magnitude.mean() + 1e-30), length)[:ring_time]
    cepstrum *= 2 * np.cos(np.pi / 2 * np.arange(ring_time) / ring_time) ** 2
    cepstrum[0] = 0

    # Slowing down leaves the top of the band empty. The forces are white by now, so their mirror image fills it.
    new_length = fft.next_fast_len(round(length / ratio))
    forces = spectrum * _response(-cepstrum, length)
    forces = np.resize(np.concatenate([forces, forces[(length - 1) // 2 : 0 : -1].conj()]), new_length // 2 + 1)
    cepstrum = np.concatenate([cepstrum, np.zeros(len(colour), cepstrum.dtype)])
    cepstrum[1 : len(colour) + 1] += colour
    return fft.irfft(forces * _response(cepstrum, new_length), new_length)


def _response(cepstrum: np.ndarray, length: int) -> Complex[np.ndarray, " bins"]:
    """The frequency response of a filter. NumPy's complex exp is several times slower than its real functions."""
    logarithm = fft.rfft(cepstrum, length)
    return np.exp(logarithm.real) * (np.cos(logarithm.imag) + 1j * np.sin(logarithm.imag))


def _stretch(signal: np.ndarray, most: int, random: np.random.Generator) -> Float[np.ndarray, " time"]:
    """At most `most` samples from anywhere in `signal` but a dropout."""
    for start in random.integers(max(0, len(signal) - most) + 1, size=8):
        if (stretch := standardised(signal[start : start + most])).any():
            break
    return stretch
