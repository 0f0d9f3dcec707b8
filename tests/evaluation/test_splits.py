from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from jaxfault import InputError, Recording
from jaxfault.evaluation.metrics import scores
from jaxfault.evaluation.splits import independent_groups, sibling_share, split_windows
from jaxfault.settings.sections import Split
from jaxfault.signals.noise import add_noise
from jaxfault.signals.windows import cut_recordings


def recordings(lengths, rate=1000):
    rng = np.random.default_rng(0)
    return [
        Recording(rng.standard_normal(64 * length), rate, label, f"{label}{index}", {"load": str(index % 3)})
        for label in "ab"
        for index, length in enumerate(lengths)
    ]


@given(
    lengths=st.lists(st.integers(1, 6), min_size=3, max_size=12),
    train=st.sampled_from([1, 0.1, 0.5, 0.9, "all"]),
    validation=st.sampled_from([0, 0.1, 0.5]),
    seed=st.integers(0, 1000),
)
def test_no_recording_is_on_two_sides_and_every_class_is_on_each(lengths, train, validation, seed):
    windows = cut_recordings(recordings(lengths), 64)
    (sides,) = split_windows(windows, Split(train=train, validation=validation), [seed])
    used = [sides.train, sides.test] + [sides.validation] * bool(validation)
    origins = [set(windows.origins[rows]) for rows in used]
    assert sum(map(len, origins)) == len(set.union(*origins))
    assert all(set(windows.labels[rows]) == {0, 1} for rows in used)
    assert sibling_share(windows, sides) == 0


@pytest.mark.parametrize(("ratio", "count"), [(0.9, 281), (0.5, 156), (0.1, 31), (0.05, 16), (0.01, 3)])
def test_splitting_by_window_gives_table_2(ratio, count):
    windows = cut_recordings(recordings([3] * 104), 64)
    first, second = split_windows(windows, Split(by="window", train=ratio), [0, 1])
    assert np.bincount(windows.labels[first.train]).tolist() == [count, count]
    assert sorted([*first.train, *first.test]) == list(range(624))
    assert sibling_share(windows, first) > 0 and not np.array_equal(first.train, second.train)


def test_ten_recordings_split_70_10_20():
    (sides,) = split_windows(cut_recordings(recordings([5] * 10), 64), Split(train=0.7, validation=0.1), [0])
    assert sides.sizes == (70, 10, 20)


@pytest.mark.parametrize(
    ("conditions", "trained", "tested"),
    [
        ({"train_where": {"load": "0"}}, {"0"}, {"1", "2"}),
        ({"test_where": {"load": "0"}}, {"1", "2"}, {"0"}),
        ({"train_where": {"load": ["0", "1"]}, "test_where": {"load": "1"}}, {"0"}, {"1"}),
    ],
)
def test_training_on_some_conditions_and_testing_on_others(conditions, trained, tested):
    windows = cut_recordings(recordings([4] * 6), 64)
    (sides,) = split_windows(windows, Split(train="all", **conditions), [0])
    loads = np.array([recording.attributes["load"] for recording in windows.recordings])[windows.origins]
    assert (set(loads[sides.train]), set(loads[sides.test])) == (trained, tested)


def test_part_of_a_recording_is_one_stretch():
    windows = cut_recordings(recordings([30, 30]), 64)
    (sides,) = split_windows(windows, Split(train=3), [0])
    signals, labels = windows.stretches(sides.train)
    assert [len(signal) for signal in signals] == [192, 192] and labels.tolist() == [0, 1]


def test_copies_and_channels_of_one_take_stay_together():
    first, second, third, fourth = recordings([9, 9])
    copy = replace(first, signal=9.81 * first.signal[:400] + 2)
    groups = independent_groups([first, replace(second, take="x"), third, copy, replace(fourth, take="x")])
    assert groups.tolist() == [0, 1, 2, 0, 1]


def test_too_few_recordings_or_one_under_two_labels_is_refused():
    with pytest.raises(InputError, match=r"class 'a' has 1 independent recording.*add recordings"):
        split_windows(cut_recordings(recordings([9]), 64), Split(), [0])
    given = recordings([2, 2])
    with pytest.raises(InputError, match="same recording under two labels"):
        split_windows(cut_recordings([*given, replace(given[0], label="b")], 64), Split(), [0])


def test_mixed_rates_meet_in_a_common_band():
    def tone(rate):
        return Recording(np.sin(2 * np.pi * 500 * np.arange(rate) / rate), rate, str(rate))

    windows = cut_recordings([tone(12_000), tone(48_000)], 1200)
    assert windows.sample_rate == 9600
    np.testing.assert_allclose(windows.samples[1], windows.samples[9], atol=1e-3)


def test_noise_is_at_the_asked_level_whatever_the_offset():
    signal = 100 + np.sin(np.arange(100_000.0))
    noise = add_noise(signal, 8, np.random.default_rng(0)) - signal
    assert 10 * np.log10(0.5 / noise.var()) == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize(("classes", "positive", "average"), [(2, 1, "binary"), (4, None, "macro")])
def test_metrics_agree_with_scikit_learn(classes, positive, average):
    rng = np.random.default_rng(0)
    labels, probabilities = rng.integers(classes, size=200), rng.dirichlet(np.ones(classes), 200)
    ours, predicted = scores(labels, probabilities, positive), probabilities.argmax(1)
    expected = metrics.precision_recall_fscore_support(labels, predicted, average=average)[:3]
    assert [ours[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    ranked = probabilities[:, 1] if positive else probabilities
    assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels, ranked, multi_class="ovr"))
    others = [np.mean(predicted[labels != label] != label) for label in ([positive] if positive else range(classes))]
    assert ours["specificity"] == pytest.approx(np.mean(others))
