import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxfault.evaluation.intervals import mean_interval, paired_difference


def test_interval_matches_a_table_of_students_t():
    reach = 4.302653 / math.sqrt(3)
    assert mean_interval([1, 2, 3]) == pytest.approx((2, 2 - reach, 2 + reach, 3))


def test_one_value_has_no_bounds():
    interval = mean_interval([0.5])
    assert interval.mean == 0.5
    assert np.isnan([interval.low, interval.high]).all()


def test_interval_covers_the_true_mean_95_times_in_100():
    intervals = [mean_interval(sample) for sample in np.random.default_rng(0).normal(size=(2000, 5))]
    assert np.mean([one.low < 0 < one.high for one in intervals]) == pytest.approx(0.95, abs=0.015)


def test_pairs_are_matched_by_seed_and_not_by_order():
    difference = paired_difference({0: 0.31, 1: 0.92, 2: 0.63, 7: 0.0}, {2: 0.6, 1: 0.9, 0: 0.3, 5: 1.0})
    assert difference == pytest.approx(mean_interval([0.01, 0.02, 0.03]))


def test_no_shared_seed_gives_no_difference():
    assert paired_difference({0: 1.0}, {1: 1.0}) is None


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=8))
def test_swapping_the_methods_mirrors_the_interval(pairs):
    first, second = (dict(enumerate(side)) for side in zip(*pairs, strict=True))
    forward, backward = paired_difference(first, second), paired_difference(second, first)
    assert forward.low <= forward.mean <= forward.high
    assert (backward.low, backward.high) == pytest.approx((-forward.high, -forward.low))
