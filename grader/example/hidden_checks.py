"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
from hypothesis import given

from grader.checks import assert_close, assert_unchanged, check

from .public_checks import signals


@check("moving_average", weight=2)
@given(signals())
def test_random_signals(student, reference, signal):
    """Agrees with the reference, and leaves its input alone."""
    readings, _, window = signal
    smooth = assert_unchanged(student.moving_average, readings, window)
    assert_close(smooth, reference.moving_average(readings, window))


@check("moving_average", hint="Try a window of 1, and a window as long as the signal.")
@pytest.mark.parametrize("window", [1, 6])
def test_extreme_windows(student, reference, window):
    """Handles the smallest and the largest window."""
    readings = np.array([4.0, -1, 0, 7, 2, 9])
    assert_close(
        student.moving_average(readings, window), reference.moving_average(readings, window)
    )


@check("smoothing_error")
@given(signals())
def test_other_errors(student, reference, signal):
    """Agrees with the reference on other signals."""
    assert_close(student.smoothing_error(*signal), reference.smoothing_error(*signal))
