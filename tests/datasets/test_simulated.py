"""The embedded sets must be neither trivial nor hopeless. `pytest -s` prints the accuracies."""

from collections import Counter

import numpy as np
import pytest
from scipy.signal import welch
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxfault.datasets.catalog import load


def accuracy(name, window, describe, classifier):
    recordings = load(name)
    windows = np.stack([recording.signal.reshape(-1, window) for recording in recordings])
    groups = np.arange(len(recordings)).repeat(windows.shape[1])
    labels = np.array([recording.label for recording in recordings])[groups]
    model = make_pipeline(StandardScaler(), classifier)
    score = cross_val_score(model, describe(np.vstack(windows)), labels, groups=groups, cv=StratifiedGroupKFold(5))
    print(f"{name}, {describe.__name__}: {score.mean():.0%}")
    return score.mean()


def rms(windows):
    return np.log(windows.std(axis=1, keepdims=True))


def spectrum(windows):
    return np.log(welch(windows / windows.std(axis=1, keepdims=True), nperseg=256)[1])


def shaft_orders(windows):
    power = np.abs(np.fft.rfft(windows / windows.std(axis=1, keepdims=True))) ** 2  # One second: a bin is 1 Hz.
    return np.log(np.stack([power[:, 30 * order : 40 * order].sum(axis=1) for order in (1, 2, 3)], axis=1))


@pytest.mark.parametrize(
    ("name", "window", "classes"),
    [("simulated", 1_200, 6), ("simulated-source", 1_200, 6), ("simulated-shaft", 20_000, 3)],
)
def test_rms_alone_is_near_chance(name, window, classes):
    assert accuracy(name, window, rms, KNeighborsClassifier(15)) < 1 / classes + 0.1


@pytest.mark.parametrize("name", ["simulated", "simulated-source"])
def test_the_spectrum_helps_but_leaves_room(name):
    assert 0.6 < accuracy(name, 1_200, spectrum, RidgeClassifier(10)) < 0.95


def test_a_second_shows_the_shafts_faults():
    assert accuracy("simulated-shaft", 20_000, shaft_orders, RidgeClassifier()) > 0.95


@pytest.mark.parametrize(
    ("name", "classes", "per_class", "samples"),
    [("simulated", 6, 20, 3_600), ("simulated-source", 6, 100, 3_600), ("simulated-shaft", 3, 20, 40_000)],
)
def test_sets_are_balanced_distinct_and_always_the_same(name, classes, per_class, samples):
    recordings = load(name)
    cells = Counter((recording.label, recording.attributes["condition"]) for recording in recordings)
    assert list(cells.values()) == [per_class // 4] * (classes * 4)
    assert {len(recording.signal) for recording in recordings} == {samples}
    assert len({each.name for each in recordings}) == len({each.signal[0] for each in recordings}) == len(recordings)
    assert np.array_equal(load(name)[-1].signal, recordings[-1].signal)


def test_shaft_recordings_last_two_seconds_at_any_rate():
    recording = load("simulated-shaft", sample_rate=5_000)[0]
    assert (recording.sample_rate, len(recording.signal)) == (5_000, 10_000)
