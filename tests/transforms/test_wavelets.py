from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxfault import InputError, cwt, scalogram
from jaxfault.backend import CPU, tuned_as
from jaxfault.benchmarks.reference import direct_cwt, relative_error, span_means
from jaxfault.settings.sections import Input
from jaxfault.signals.readers import read_signal
from jaxfault.transforms.assembly import FEWEST_VALUES
from jaxfault.transforms.images import to_images
from jaxfault.transforms.interpolation import interpolation
from jaxfault.transforms.morlet import Morlet

RATE = 20_000
ROWS = np.geomspace(0.45, 0.01, 224)
WAVELETS = st.sampled_from([(1.5, 1.0), (0.5, 0.5), (1.0, 1.5), (8.0, 2.0)])


def awkward_signals(length):
    time = np.arange(length)
    tones = [np.sin(2 * np.pi * frequency * time + 0.3) for frequency in (0.01, 0.037, 0.09, 0.25, 0.44)]
    beats = [
        np.sin(2 * np.pi * frequency * time) + np.sin(2.5 * np.pi * frequency * time) for frequency in (0.04, 0.15)
    ]
    impulses = [time == place for place in (0, length // 3, length - 1)]
    noise = np.random.default_rng(0).standard_normal(length)
    return np.array([*tones, *beats, *impulses, noise, np.ones(length)], np.float32)


def assert_accurate(signals, rows, size, wavelet=(1.5, 1.0)):
    options = {"sample_rate": RATE, "frequencies": rows * RATE, "wavelet": "cmor{}-{}".format(*wavelet)}
    for signal, ours, image in zip(
        signals, cwt(signals, **options), scalogram(signals, size=size, **options), strict=True
    ):
        exact = direct_cwt(signal, rows, *wavelet)
        assert np.abs(ours - exact).max() < 1e-5 * np.abs(exact).max()
        assert relative_error(image, span_means(np.abs(exact), size)) < 0.01


@pytest.mark.parametrize(
    ("length", "size"), [(1200, 224), (1200, 64), (256, 224), (100, 224), (1009, 32), (20_011, 16)]
)
def test_tones_beats_and_impulses_match_the_direct_sum(length, size):
    assert_accurate(awkward_signals(length), np.geomspace(0.45, 0.01, min(size, 56)), size)


def test_real_windows_match_the_direct_sum(real_data):
    files = sorted(real_data.glob("*/*/*.wav"))[::40]
    assert_accurate(np.stack([read_signal(file).signal[:1200] for file in files]), ROWS, 224)


@settings(max_examples=6)
@given(
    length=st.integers(1, 3000),
    size=st.integers(1, 300),
    seed=st.integers(0, 99),
    wavelet=WAVELETS,
)
def test_any_length_size_wavelet_and_order_of_frequencies(length, size, seed, wavelet):
    rng = np.random.default_rng(seed)
    rows = np.exp(rng.uniform(np.log(0.0005), np.log(0.49), 8))
    assert_accurate(rng.standard_normal((1, length), np.float32), rows, size, wavelet)


@pytest.mark.parametrize(("length", "size"), [(1200, 224), (256, 224), (3001, 20)])
def test_close_rows_are_filled_in_accurately(length, size):
    assert len(interpolation(ROWS, Morlet(1.5, 1.0)).frequencies) < len(ROWS) / 3
    assert_accurate(awkward_signals(length), ROWS, size)


@settings(max_examples=6)
@given(
    lowest=st.floats(0.002, 0.3),
    ratio=st.floats(1, 1.6),
    seed=st.integers(0, 99),
    wavelet=WAVELETS,
)
def test_close_rows_in_any_band_order_and_spacing(lowest, ratio, seed, wavelet):
    rows = np.random.default_rng(seed).choice(np.linspace(lowest, lowest * ratio, 500), 80)
    assert_accurate(awkward_signals(700)[[-2, -4]], rows, 50, wavelet)


def test_close_rows_beside_a_loud_tone_outside_their_band():
    time, noise = np.arange(6000), awkward_signals(6000)[-2]
    tones = [1000 * np.sin(2 * np.pi * frequency * time) * np.hanning(6000) for frequency in (0.03, 0.15, 0.17)]
    signals, rows = np.float32(tones) + noise, np.geomspace(0.1, 0.05, 60)
    for signal, image in zip(signals, scalogram(signals, sample_rate=1, frequencies=rows, size=30), strict=True):
        assert relative_error(image, span_means(np.abs(direct_cwt(signal, rows)), 30)) < 0.01


def test_a_lone_row_whose_span_is_half_its_envelopes_deviation():
    assert_accurate(np.random.default_rng(1).standard_normal((6, 700), np.float32), np.array([0.029]), 50)


def test_filled_rows_have_a_tame_logarithm_and_gradient():
    signal, transform = awkward_signals(600)[5], partial(scalogram, sample_rate=1, frequencies=ROWS[110:150], size=600)
    image, gradient = transform(signal), jax.grad(lambda signal: transform(signal).sum())(signal)
    exact = jax.grad(lambda signal: jnp.abs(cwt(signal, sample_rate=1, frequencies=ROWS[110:150])).sum())(signal)
    assert image.min() > 1e-4 * image.max()  # Two tones cancel here, where a polynomial dips below zero.
    assert relative_error(gradient, np.asarray(exact)) < 0.05


def test_the_reference_is_the_sum_worked_by_hand():
    # At the impulse, with scale 4: ψ(0) / √4. One sample later the wavelet is a quarter of a turn on.
    row = direct_cwt(np.array([0.0, 1.0, 0.0]), np.array([0.25]))[0]
    peak = 1 / np.sqrt(1.5 * np.pi) / 2
    np.testing.assert_allclose(row[1:], [peak, 1j * peak * np.exp(-1 / 24)], atol=1e-12)
    np.testing.assert_allclose(span_means(np.array([3.0, 6.0, 9.0]), 2), [4, 8])


def test_wavelet_names_mean_what_they_do_in_pywavelets():
    signal, frequency = awkward_signals(1200)[1], 0.037
    theirs, _ = pywt.cwt(signal, pywt.frequency2scale("cmor2.0-1.5", [frequency]), "cmor2.0-1.5", precision=16)
    ours = cwt(signal, sample_rate=1, frequencies=[frequency], wavelet="cmor2.0-1.5")
    assert relative_error(np.abs(ours), np.abs(theirs)) < 0.01


def test_default_rows_run_from_high_to_low():
    image = scalogram(np.sin(2 * np.pi * 1000 / RATE * np.arange(1200)), sample_rate=RATE)
    assert image.shape == (224, 224)
    assert ROWS[image.mean(1).argmax()] * RATE == pytest.approx(1000, rel=0.03)


@pytest.mark.parametrize("transform", [cwt, lambda signal, **options: scalogram(signal, size=20, **options)])
def test_jit_vmap_grad_and_chunks_agree(transform):
    def modulus(signal):
        return jnp.abs(transform(signal, sample_rate=RATE, frequencies=[5000, 900, 150]))

    signals = np.random.default_rng(0).standard_normal((2, 5, 300), np.float32)
    whole = modulus(signals)
    np.testing.assert_allclose(jax.jit(jax.vmap(modulus))(signals), whole, atol=1e-5)
    np.testing.assert_allclose(modulus(signals[1, 3]), whole[1, 3], atol=1e-5)
    assert modulus(signals[:0]).shape == (0, *whole.shape[1:])
    with tuned_as(replace(CPU, chunk_floats=2000, scalogram_floats=2000)):
        np.testing.assert_allclose(modulus(signals), whole, atol=1e-5)
        gradient = jax.grad(lambda signals: modulus(signals).sum())(signals)
    # The modulus is homogeneous of degree one, so by Euler's theorem the gradient along the signal is the value.
    assert np.vdot(gradient, signals) == pytest.approx(float(whole.sum()), rel=1e-4)


@pytest.mark.parametrize(
    ("function", "shape", "rows"),
    [
        (cwt, (3, 7, 1201), ROWS[:199]),
        (cwt, (100_003,), ROWS[::5]),
        (partial(scalogram, size=512), (3, 79, 600), ROWS[::6]),
    ],
)
def test_a_large_result_is_the_same_from_the_host_and_under_jit(function, shape, rows):
    signals = np.random.default_rng(0).standard_normal(shape, np.float32)
    transform = partial(function, sample_rate=1, frequencies=rows)
    result = transform(signals)
    assert result.size >= FEWEST_VALUES and isinstance(result, jax.Array)
    assert relative_error(result, np.asarray(jax.jit(transform)(signals))) < 1e-6
    assert jax.eval_shape(lambda: transform(signals)).shape == result.shape


@pytest.mark.parametrize("frequencies", [None, ROWS[:30] * RATE])
def test_silence_and_extreme_gains(frequencies):
    options = {"sample_rate": RATE, "size": 16, "frequencies": frequencies}
    assert np.isfinite(jax.grad(lambda signal: scalogram(signal, **options).sum())(np.zeros(300, np.float32))).all()
    signal = awkward_signals(300)[-2]
    for gain in (0, 1e-25, 1e25):
        np.testing.assert_allclose(scalogram(gain * signal, **options), gain * scalogram(signal, **options), rtol=1e-3)


def test_the_papers_windows_need_little_memory_beyond_their_images():
    shape = jax.ShapeDtypeStruct((2808, 1200), np.float32)
    memory = jax.jit(lambda signals: scalogram(signals, sample_rate=RATE)).lower(shape).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 100e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequencies": [100, 10_000]}, "Nyquist; keep frequencies below 10000 Hz"),
        ({"frequencies": [0]}, "positive"),
        ({"frequencies": [np.nan]}, "positive"),
        ({"frequencies": [100], "wavelet": "db4"}, "cmorB-C"),
        ({"frequencies": [100], "sample_rate": -1}, "sample_rate"),
    ],
)
@pytest.mark.parametrize("transform", [cwt, scalogram])
def test_mistakes_are_named(transform, options, message):
    with pytest.raises(InputError, match=message):
        transform(np.ones(100), **{"sample_rate": RATE} | options)


@pytest.mark.parametrize("kind", ["scalogram", "matrix"])
def test_network_inputs_ignore_gain_and_offset(kind):
    windows, settings = awkward_signals(1200)[-2:-1], Input(kind=kind, size=32)
    image = to_images(windows, settings)
    assert image.max() == pytest.approx(1) and image.min() >= 0
    np.testing.assert_allclose(to_images(40 * windows + 100, settings), image, atol=1e-4)


def test_a_matrix_is_filled_row_by_row():
    matrix = to_images(np.arange(256.0)[None], Input(kind="matrix", size=16))[0]
    np.testing.assert_allclose(matrix[:2, :2] * 255, [[0, 1], [16, 17]], atol=1e-4)
