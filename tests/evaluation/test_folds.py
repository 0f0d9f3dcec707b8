import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plant import RATE, vibration

from jaxfault import Recording
from jaxfault.evaluation.families import find_families
from jaxfault.evaluation.folds import condition_folds, part_folds, recording_folds
from jaxfault.signals.resampling import resample

PLANS = st.lists(
    st.tuples(st.sampled_from("abc"), st.sampled_from(["", "x", "y", "z"]), st.integers(10, 60)), min_size=1
)


def numbered(plan):
    """Families of a recording and its trimmed copy, in which no other sample has the same value."""
    return [
        tuple(
            Recording(100.0 * place + np.arange(cut, length), 1, label, attributes={"condition": c}) for cut in (3, 0)
        )
        for place, (label, c, length) in enumerate(plan)
    ]


@given(PLANS, st.integers(2, 5))
def test_no_sample_is_on_both_sides_and_every_tested_class_is_trained(plan, most):
    families = numbered(plan)
    kinds = recording_folds(families, most=most, shortest=10), condition_folds(families, most=most)
    for folds in (*kinds, part_folds(families, shortest=10)):
        assert len(folds) <= most
        for fold in folds:
            trained = np.concatenate([recording.signal for recording in fold.train])
            assert not any(np.isin(recording.signal, trained).any() for _, recording in fold.test)
            assert {recording.label for _, recording in fold.test} <= {recording.label for recording in fold.train}


@given(PLANS)
def test_a_held_out_condition_is_never_trained_on(plan):
    for fold in condition_folds(numbered(plan), most=2):
        tested = {recording.attributes["condition"] for _, recording in fold.test}
        assert not tested & {recording.attributes["condition"] for recording in fold.train}


def test_a_held_out_recordings_repeat_is_trained_on():
    folds = recording_folds(numbered([("a", condition, 10) for condition in "uvwxy" * 2]), most=5, shortest=10)
    assert [len({recording.attributes["condition"] for recording in fold.train}) for fold in folds] == [5] * 5


@pytest.mark.parametrize(
    "copied",
    [
        lambda signal: 9.81 * signal[5001:9000] + 2,
        lambda signal: np.round(signal * 2**12)[10:],
        lambda signal: np.concatenate([signal[15_000:], vibration("healthy", 9)]),
        lambda signal: resample(resample(signal, RATE, 48_000), 48_000, RATE),
    ],
    ids=["excerpt", "rounded", "overlap", "resampled"],
)
def test_copies_are_one_family_and_repeats_are_not(copied):
    signals = [vibration("healthy", seed) for seed in range(3)]
    families = find_families([Recording(s, RATE, name=str(n)) for n, s in enumerate([*signals, copied(signals[1])])])
    assert [[recording.name for recording in family] for family in families] == [["0"], ["1", "3"], ["2"]]
