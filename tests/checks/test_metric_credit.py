import math

import numpy as np
import pytest

from grader.checks import award_by_scale, award_by_thresholds
from grader.core.errors import CheckFailure


def get_credit(award, *args, **kwargs):
    try:
        award(*args, **kwargs)
    except CheckFailure as failure:
        return getattr(failure, "fraction", 0)
    return 1


def test_thresholds_give_the_best_one_reached():
    values = 0.69, 0.7, 0.3 * 3, math.nan
    assert [get_credit(award_by_thresholds, v, {0.9: 1, 0.7: 0.5}) for v in values] == [
        0,
        0.5,
        1,
        0,
    ]
    assert get_credit(award_by_thresholds, 1.5, {1: 1, 2: 0.25}, lower_is_better=True) == 0.25
    with pytest.raises(ValueError, match="lower_is_better=False"):
        award_by_thresholds(1.5, {1: 1, 2: 0.25})


def test_scale_is_linear_and_clipped_in_either_direction():
    values = 5, 3, 1, math.nan, -math.inf
    assert [get_credit(award_by_scale, v, zero_at=4, full_at=2) for v in values] == [
        0,
        0.5,
        1,
        0,
        0,
    ]
    assert get_credit(award_by_scale, 2.5, zero_at=2, full_at=4) == 0.25


def test_float32_accuracy_reaches_the_threshold_that_it_equals():
    for threshold in range(51, 100):
        equal, lower = (np.float32(threshold * 1000 - n) / np.float32(100_000) for n in (0, 1))
        credits = {threshold / 100: 1}
        assert [get_credit(award_by_thresholds, v, credits) for v in (equal, lower)] == [1, 0]
        scale = {"zero_at": (threshold - 1) / 100, "full_at": threshold / 100}
        assert get_credit(award_by_scale, equal, **scale) == 1
        assert get_credit(award_by_scale, lower, **scale) < 1
