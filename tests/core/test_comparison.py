import contextlib
import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grader.checks import assert_close
from grader.core.errors import CheckFailure

A = np.array([[1.0, 2, 3], [4, 5, 7]])
STRINGS = np.array([["a", "y"], ["b", "x"]])


def is_close(actual, expected, **options):
    with contextlib.suppress(CheckFailure):
        assert_close(actual, expected, **options)
        return True
    return False


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (A + 1e-9, A, {}),
        (A.astype(int), A, {}),
        ((A + 1e-5).astype("f4"), A.astype("f4"), {}),
        (np.float32(2), 2, {}),
        (torch.tensor(0.5), 0.5, {}),
        (0.0, 1e-17, {}),
        (1 / 3 + 1e-5, torch.tensor(1 / 3).item(), {}),
        ([1, (2.0, "a")], (1, [2, "a"]), {}),
        (np.array([1.0, 2.0]), (1.0, 2.0), {}),
        (np.array([np.nan, np.inf]), np.array([np.nan, np.inf]), {}),
        ({"a": A}, {"a": A}, {}),
        (pd.DataFrame(A + 1e-9), pd.DataFrame(A), {}),
        (A.tolist(), A, {"like_types": False}),
        (A * [[-1], [1]], A, {"up_to": "sign"}),
        (A * [1, -1, -1], A, {"up_to": "sign", "axis": 1}),
        (A[::-1], A, {"up_to": "permutation"}),
        ([3, 1, 2], [1, 2, 3], {"up_to": "permutation"}),
        (["b", "a"], ["a", "b"], {"up_to": "permutation"}),
        (STRINGS[:, ::-1], STRINGS, {"up_to": "permutation", "axis": 1}),
        (np.array([[1.0, 1], [2, -1]]) @ A, A, {"up_to": "subspace"}),
    ],
)
def test_assert_close_accepts_equivalent_values(actual, expected, options):
    assert assert_close(actual, expected, **options) is None


@pytest.mark.parametrize(
    ("actual", "expected", "options", "message"),
    [
        (None, A, {}, "Is a `return` missing"),
        (A.tolist(), A, {}, "should be a numpy array, not a list"),
        (A, torch.tensor(A), {}, "should be a torch tensor"),
        (A.T, A, {}, r"shape \(2, 3\), not \(3, 2\)"),
        (np.array([]), A, {}, "Wrong shape"),
        (np.ones(1), 1.0, {}, "one number"),
        (A, A.astype(int), {}, "should hold int64, not float64"),
        ((A / 3).astype("f2"), A / 3, {}, "should hold float64, not float16"),
        (A * [1, 1, 1.5], A, {}, r"2 of 6.*worst is at \[1, 2\]: expected 7.0, got 10.5"),
        (A * np.nan, A, {}, "6 of 6"),
        (1 / 3 + 1e-5, 1 / 3, {}, "Wrong value"),
        (1234.6, 1234.5, {}, "Wrong value"),
        (1e300, math.inf, {}, "Wrong value"),
        (933_120_001, 933_120_000, {}, "Wrong value"),
        (np.array([2**53 + 1]), np.array([2**53]), {}, "Wrong value"),
        (10**400, 1.0, {}, "Wrong value"),
        ("1", 1, {}, "a number, not a str"),
        ((1, 3), (1, 2), {}, "item 1"),
        ([1], [1, 2], {}, "Wrong length"),
        ({"a": 1}, {"b": 1}, {}, "Wrong keys"),
        (A * [1, -1, 1], A, {"up_to": "sign"}, "any sign"),
        (A[[0, 0]], A, {"up_to": "permutation"}, "any permutation"),
        (np.array([["a", "x"], ["b", "y"]]), STRINGS, {"up_to": "permutation"}, "Wrong value"),
        (A[[0, 0]], A, {"up_to": "subspace"}, "different subspace"),
    ],
)
def test_assert_close_reports_the_first_difference(actual, expected, options, message):
    with pytest.raises(CheckFailure, match=message):
        assert_close(actual, expected, **options)


@given(st.lists(st.tuples(st.floats(), st.sampled_from([0, 1e-12, 9e-7, 2e-6, 1])), min_size=1))
def test_assert_close_fast_path_agrees_with_the_general_path(values_and_errors):
    expected = np.array([value for value, _ in values_and_errors])
    actual = [value * (1 + error) for value, error in values_and_errors]
    fast_result = is_close(np.array(actual), expected, like_types=False)
    assert fast_result == is_close(actual, expected, like_types=False)


@pytest.mark.parametrize("denominator", [1000, 1024, 4096])
def test_assert_close_uses_float64_tolerance_for_exact_fractions(denominator):
    fractions = [numerator / denominator for numerator in range(1, denominator)]
    assert [x for x in fractions if is_close(x * (1 + 1e-5), x)] == []
    assert not is_close(1023 / 1024 + 1.5e-4, 1023 / 1024)


def test_assert_close_uses_float32_tolerance_for_results_of_item():
    results = [torch.tensor(n / 7).sin().item() for n in range(1, 1001)]
    assert [x for x in results if not is_close(x * (1 + 5e-5), x)] == []


def test_assert_close_uses_float32_tolerance_for_an_exact_fraction_with_that_dtype():
    for expected in (torch.tensor(1023 / 1024), np.float32(1023 / 1024)):
        assert is_close(1023 / 1024 + 1.5e-4, expected)
