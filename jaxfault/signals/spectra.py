"""The two spectra that a vibration analyst reads, as peak amplitudes in the signal's own unit."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float
from scipy import fft

type Band = tuple[float, float]
SLIP = 0.02  # How far from its formula a fault's line may lie.


class Spectrum(NamedTuple):
    hertz: Float[np.ndarray, " bins"]
    amplitudes: Float[np.ndarray, " bins"]

    def peak_near(self, hertz: float) -> tuple[float, float]:
        """The place of the highest line near `hertz`, and its height over the median of its surroundings."""
        distance, step = np.abs(self.hertz - hertz), self.hertz[0]
        near = np.flatnonzero(distance <= max(SLIP * hertz, step))
        peak = near[self.amplitudes[near].argmax()]
        floor = np.median(self.amplitudes[distance <= max(0.3 * hertz, 12 * step)])
        return float(self.hertz[peak]), float(self.amplitudes[peak] / (floor or np.inf))


def amplitude_spectrum(signal: Float[np.ndarray, " time"], *, sample_rate: float, resolution: float) -> Spectrum:
    """Without DC, averaged in power over Hann segments that give lines `resolution` Hz apart, if the signal allows."""
    length = min(len(signal), round(sample_rate / resolution))
    starts = np.linspace(0, len(signal) - length, 2 * len(signal) // length - 1).astype(int)
    segments = signal[starts[:, None] + np.arange(length)].astype(np.float64)
    window = np.hanning(length + 1)[:-1]
    power = np.abs(fft.rfft((segments - segments.mean(1, keepdims=True)) * window)) ** 2
    return Spectrum(fft.rfftfreq(length, 1 / sample_rate)[1:], 2 * np.sqrt(power.mean(0))[1:] / window.sum())


def envelope_spectrum(
    signal: Float[np.ndarray, " time"], *, sample_rate: float, band: Band, resolution: float
) -> Spectrum:
    """The spectrum of the signal's amplitude within `band`, in Hz: the rhythm of impacts that ring there."""
    lines = _lines_in(fft.rfft(signal.astype(np.float64)), band, sample_rate / len(signal))
    envelope = 2 * np.abs(fft.ifft(lines, len(signal)))
    return amplitude_spectrum(envelope, sample_rate=sample_rate, resolution=resolution)


def ringing_band(signal: Float[np.ndarray, " time"], *, sample_rate: float, narrowest: float) -> Band:
    """The band, at least `narrowest` Hz wide, whose envelope has the clearest rhythm.

    Kurtosis, the usual guide, is drawn to one stray knock. This asks how much of the envelope's spectrum is in lines.
    """
    spectrum, step, nyquist = fft.rfft(signal.astype(np.float64)), sample_rate / len(signal), sample_rate / 2
    widths = [nyquist / parts for parts in (2, 4, 8) if parts == 2 or nyquist / parts >= narrowest]
    # The lowest frequencies hold the shafts' and gears' own tones, whose beats are no impacts.
    bands = [(low, low + width) for width in widths for low in np.arange(width / 2, nyquist - 0.9 * width, width / 2)]

    def rhythm(band: Band) -> float:
        lines = _lines_in(spectrum, band, step)
        power = np.abs(fft.ifft(lines, fft.next_fast_len(2 * len(lines)))) ** 2
        modulation = np.abs(fft.rfft(power))[1 : max(8, round(min(narrowest, *widths) / step))] ** 2
        return float(np.mean(modulation) / (np.median(modulation) or np.inf))

    low, high = max(bands, key=rhythm)
    return float(low), float(high)


def _lines_in(spectrum: Complex[np.ndarray, " bins"], band: Band, step: float) -> Complex[np.ndarray, " lines"]:
    return spectrum[max(1, round(band[0] / step)) : round(band[1] / step) + 1]
