import numpy as np
import pytest

from jaxfault.signals.resampling import resample
from jaxfault.signals.spectra import amplitude_spectrum, envelope_spectrum, ringing_band

RATE = 16_000
TIMES = np.arange(2 * RATE) / RATE


def tone(hertz, times=TIMES):
    return np.cos(2 * np.pi * hertz * times)


def test_amplitudes_are_in_the_signals_unit():
    spectrum = amplitude_spectrum(3 * tone(440) + 7, sample_rate=RATE, resolution=2)
    assert spectrum.amplitudes.max() == pytest.approx(3) and spectrum.peak_near(436)[0] == 440


def test_the_envelope_shows_a_weak_bands_modulation_beside_a_loud_tone():
    signal = (1 + 0.5 * tone(90)) * tone(5500) + 20 * tone(1500) + np.random.default_rng(0).normal(0, 0.3, len(TIMES))
    band = ringing_band(signal, sample_rate=RATE, narrowest=500)
    hertz, amplitudes = envelope_spectrum(signal, sample_rate=RATE, band=band, resolution=1)
    assert band[0] < 5500 < band[1]
    assert (hertz[amplitudes.argmax()], amplitudes.max()) == pytest.approx((90, 0.5), rel=0.1)


@pytest.mark.parametrize(("share", "gain"), [(0.45, 1), (0.55, 0)])
def test_resampling_keeps_the_band_and_nothing_above_it(share, gain):
    resampled = resample(tone(share * RATE, np.arange(48_000) / 48_000), 48_000, RATE)
    assert np.sqrt(2) * resampled[100:-100].std() == pytest.approx(gain, abs=1e-3)
