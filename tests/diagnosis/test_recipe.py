import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal as scipy_signal

from jaxfault import cwt
from jaxfault.diagnosis import baselines, features
from jaxfault.diagnosis.augmentation import Augmentation, change_speed
from jaxfault.diagnosis.discriminant import Discriminant
from jaxfault.transforms.filterbank import envelopes


@given(st.floats(0.5, 2))
def test_a_change_of_speed_moves_the_rhythm_and_not_the_resonance(ratio):
    impacts = (np.arange(12_000) % 200 == 0) + 0.003 * np.random.default_rng(0).standard_normal(12_000)
    ringing = scipy_signal.lfilter([1], [1, -1.9 * np.cos(2 * np.pi * 0.15), 0.95**2], impacts)
    changed = change_speed(ringing.astype(np.float32), ratio, ring_time=100)
    frequencies, power = scipy_signal.welch(changed, nperseg=100)
    assert frequencies[power.argmax()] == pytest.approx(0.15)
    envelope = np.abs(scipy_signal.hilbert(changed))
    peaks = scipy_signal.find_peaks(envelope, height=0.5 * np.quantile(envelope, 0.99), distance=80)[0]
    assert np.median(np.diff(peaks)) == pytest.approx(200 / ratio, rel=0.03)


@given(st.integers(1200, 9000), st.integers(0, 100))
def test_training_windows_are_whole_whatever_the_length(length, seed):
    random = np.random.default_rng(seed)
    windows = np.array(list(Augmentation().windows([random.random(length)], Augmentation().speeds(6), 1200, random)))
    assert windows.shape == (6, 1200)
    assert np.isfinite(windows).all()
    assert (windows.std(1) > 0.1).all()


def test_envelopes_are_the_modulus_of_the_wavelet_transform():
    noise = np.random.default_rng(0).standard_normal(1200).astype(np.float32)
    found = envelopes(np.fft.rfft(noise)[None], np.array([220.0, 240, 260]), points=300)[0, 1]
    bandwidth = (240 / 15) ** 2 / (2 * np.pi**2)  # The Morlet wavelet whose response has a deviation of 15 bins.
    exact = np.abs(cwt(np.tile(noise, 3), sample_rate=1200, frequencies=[240], wavelet=f"cmor{bandwidth}-1"))[0]
    exact = exact[1200:2400:4]
    np.testing.assert_allclose(found, exact / np.sqrt(np.mean(exact**2)), atol=1e-3)


def test_the_baseline_spectrum_is_welchs():
    windows = np.random.default_rng(0).standard_normal((3, 1200))
    difference = baselines._welch(windows) - np.log(scipy_signal.welch(windows, nperseg=256)[1])
    assert np.ptp(difference[:, 1:-1]) < 1e-4


@pytest.mark.parametrize("window", [np.zeros(1200), np.eye(1200)[600], np.sin(np.arange(1200) * np.pi / 4)])
def test_features_of_silence_a_click_and_a_tone_are_finite(window):
    assert np.isfinite(next(features.of_windows([features.spectrum, features.texture], [window], 1200))).all()


def test_the_discriminant_separates_paths_whose_means_coincide():
    random, speeds = np.random.default_rng(0), np.linspace(-1, 1, 200)
    paths = [np.stack([speeds, slope * speeds], 1) * 10 + random.standard_normal((200, 2)) for slope in (1, -1)]
    model = Discriminant.fit([(path, speeds) for path in paths], groups=[slice(0, 2)], shrinkage=1)
    assert model.logits(np.array([[6, 6], [-6, -6], [6, -6], [-6, 6]])).argmax(1).tolist() == [0, 0, 1, 1]
