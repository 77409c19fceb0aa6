import datetime as dt
import itertools
import re

import numpy as np
import pandas as pd
import pytest

from tests.support.frames import get_failure

FRAME = pd.DataFrame(
    {"name": ["x", "y", "x"], "mass": [1.5, 2.5, np.nan], "n": [1, 2, 3]}, [*"abc"]
)
PLAIN = FRAME.reset_index(drop=True)
TIMES = pd.Series(pd.to_datetime(["2020-01-01 12:00", None], utc=True))
ANY_ORDER = {"up_to": "permutation"}


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (FRAME.convert_dtypes(), FRAME, {}),
        (FRAME.astype(object), FRAME, {}),
        (FRAME.astype({"name": "category", "n": "Sparse[int]"}), FRAME, {}),
        (FRAME.rename_axis("label")["n"].rename("other"), FRAME["n"], {}),
        (FRAME.astype({"n": float}), FRAME, {"like_types": False}),
        (pd.Series([1.0, np.nan]), pd.Series([1, None], dtype="Int64"), {}),
        (pd.Series([1], [0.1 + 0.2]), pd.Series([1], [0.3]), {}),
        (TIMES.dt.as_unit("s"), TIMES, {}),
        (TIMES.dt.as_unit("s").to_frame().dtypes, TIMES.to_frame().dtypes, {}),
        (np.array(["2020-01-01"], "M8[ns]"), np.array(["2020-01-01"], "M8[s]"), {}),
        (dt.datetime(2020, 1, 1, 12, tzinfo=dt.UTC), TIMES[0], {}),
        (pd.Interval(0, 0.1 + 0.2), pd.Interval(0, 0.3), {}),
        (FRAME["name"].unique(), np.array(["x", "y"], object), {}),
        (np.array(["y", "x"], object), FRAME["name"].unique(), ANY_ORDER),
        (np.array([np.nan, "x"], object), np.array(["x", np.nan], object), ANY_ORDER),
        (list(FRAME.columns), FRAME.columns, {"like_types": False}),
        (FRAME.columns, list(FRAME.columns), {}),
        (FRAME.columns[::-1], list(FRAME.columns), ANY_ORDER),
        (PLAIN, FRAME, {"ignore_index": True}),
        (FRAME[::-1], FRAME, ANY_ORDER),
        (PLAIN[::-1].reset_index(drop=True), PLAIN, ANY_ORDER),
        (FRAME[["n", "name", "mass"]], FRAME, {**ANY_ORDER, "axis": 1}),
        (FRAME.iloc[::-1, ::-1], FRAME, {**ANY_ORDER, "axis": (0, 1)}),
        (pd.DataFrame([[-1.0, 2], [-3, 4]]), pd.DataFrame([[1.0, 2], [3, 4]]), {"up_to": "sign", "axis": 1}),
    ],
)  # fmt: skip
def test_assert_close_accepts_equivalent_tables(actual, expected, options):
    assert get_failure(actual, expected, **options) == ""


@pytest.mark.parametrize(
    ("actual", "expected", "options", "message"),
    [
        (FRAME["n"], FRAME, {}, "should be a DataFrame, not a Series"),
        (FRAME.drop(columns="mass"), FRAME, {}, "'mass' is missing"),
        (FRAME.assign(extra=0), FRAME, {}, "'extra' should not be there"),
        (FRAME.iloc[:, ::-1], FRAME, ANY_ORDER, "columns.*wrong order"),
        (FRAME.drop("b"), FRAME, {}, r"2 rows, not 3. The expected row 'b' \(position 1\) is missing"),
        (PLAIN, PLAIN[:2], {}, "Its row 2 should not be there"),
        (FRAME.astype({"n": str}), FRAME, {}, "column 'n' of the result should hold int64"),
        (FRAME.replace(2.5, 2.6), FRAME, {}, r"row 'b' \(position 1\), column 'mass'.*expected 2.5, got 2.6. 1 of 3"),
        (FRAME.fillna({"mass": 0}), FRAME, {}, "expected nan, got 0.0"),
        (FRAME[::-1], FRAME, {}, "wrong order"),
        (PLAIN, FRAME, {}, "expected 'a', got 0.*only the index differs"),
        (FRAME.set_index("n", append=True, drop=False), FRAME, {}, "levels should be 1, not 2"),
        (FRAME[::-1].replace("y", "z"), FRAME, ANY_ORDER, "row 'b'.*column 'name'.*expected 'y', got 'z'"),
        (FRAME.set_axis([*"cba"]), FRAME, ANY_ORDER, "Wrong index"),
        (PLAIN.assign(n=[2, 1, 3]), PLAIN, ANY_ORDER, "column 'n'"),
        (pd.Series([*"aab"]), pd.Series([*"abb"]), ANY_ORDER, "expected 'b', got 'a'"),
        (pd.Series([2**60 + 1]), pd.Series([2**60]), {}, "Wrong value"),
        (pd.Series([1e300]), pd.Series([np.inf]), {}, "Wrong value"),
        (pd.Series(["1", 2]), pd.Series([1, "2"]), {}, "Wrong value"),
        (TIMES.dt.tz_convert("Asia/Tokyo"), TIMES, {}, "Asia/Tokyo"),
        (TIMES.dt.tz_localize(None), TIMES, {}, "Wrong value"),
        (pd.Period("2020", "Y-JUN"), pd.Period("2020", "Y"), {}, "Wrong value"),
        (pd.Interval(0, 1, "left"), pd.Interval(0, 1), {}, "`closed`"),
        (0, pd.NA, {}, "should be <NA>, not 0"),
        (np.timedelta64(1, "ns"), np.timedelta64(1, "us"), {}, "Wrong value"),
        (FRAME.astype({"name": "category"}).dtypes, FRAME.dtypes, {}, "row 'name'"),
    ],
)  # fmt: skip
def test_assert_close_names_the_difference_between_tables(actual, expected, options, message):
    assert re.search(message, get_failure(actual, expected, **options))


def test_permutation_agrees_with_an_exhaustive_search():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(200):
        expected = rng.integers(0, 4, (5, 2)).astype(float)
        actual = rng.permutation(expected) + rng.uniform(-1.4, 1.4, (5, 2))
        orders = map(list, itertools.permutations(range(5)))
        is_match = any(abs(actual[order] - expected).max() <= 1 for order in orders)
        failure = get_failure(*map(pd.DataFrame, (actual, expected)), atol=1, rtol=0, **ANY_ORDER)
        assert (failure == "") == is_match
        outcomes.add(is_match)
    assert outcomes == {True, False}
