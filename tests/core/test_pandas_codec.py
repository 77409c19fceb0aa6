import contextlib
import datetime as dt
import json
import subprocess
import zoneinfo

import dateutil.tz
import numpy as np
import pandas as pd
import pytest

from grader.core import codec
from tests.support import frames
from tests.support.codec import encode_tree
from tests.support.files import ROOT
from tests.support.frames import PARIS, assert_identical, get_failure, round_trip
from tests.support.kernels import get_student_python

SEEDS = range(2 * len(frames.COLUMNS))
ORDERS = pd.DataFrame(
    {
        "shop": ["north", "south", None, "north"],
        "price": [2.5, 4.0, np.nan, 3.0],
        "time": pd.to_datetime(["2026-01-05", "2026-02-01", "2026-02-03", "2026-04-09"]),
        "is_paid": [True, False, True, True],
    }
)
EVERYDAY_VALUES = {
    "describe": ORDERS.describe(include="all"),
    "transpose": ORDERS.T,
    "dtypes": ORDERS.convert_dtypes().dtypes,
    "row": ORDERS.iloc[2],
    "unique": ORDERS["shop"].unique(),
    "aggregate": ORDERS.groupby(["shop", "is_paid"], dropna=False).agg({"price": ["min", "mean"]}),
    "group_lists": ORDERS.groupby("is_paid")["shop"].agg(list),
    "groups": dict(ORDERS.groupby("is_paid").groups),
    "pivot": ORDERS.pivot_table("price", "shop", "is_paid", margins=True),
    "resample": ORDERS.resample("ME", on="time")["price"].sum(),
    "bin_counts": pd.qcut(ORDERS["price"], 2).value_counts(),
    "calendar": ORDERS["time"].dt.isocalendar(),
    "records": ORDERS.to_dict("records"),
    "times": ORDERS["time"].to_numpy(),
    "unused_level": ORDERS.set_index(["shop", "is_paid"]).index[:1].levels[0],
    "holidays": pd.bdate_range("2026-01-01", periods=3, freq="C", holidays=["2026-01-02"]),
    "no_columns": ORDERS[[]],
    "empty": pd.DataFrame(),
    "surrogate": pd.Series(["\ud800", None, np.nan], dtype=object),
    "scalars": [pd.NA, pd.NaT, pd.Timestamp("3000-01-01"), pd.Timedelta(1), np.dtype("f4")],
    "offsets": [pd.DateOffset(months=2), pd.offsets.BusinessHour(), pd.offsets.Week(weekday=1)],
    "standard": [dt.date.max, dt.time(1, tzinfo=dt.UTC), dt.timedelta(-1, 2, 3), dt.datetime.min],
    "repeated_hour": dt.datetime(2021, 10, 31, 2, 30, tzinfo=PARIS, fold=1),
}


@pytest.mark.filterwarnings("error")
def test_generated_frames_round_trip_and_differ_from_changed_copies():
    for seed in SEEDS:
        frames.assert_frame_properties(seed)


def test_generated_frames_agree_with_pandas_2_and_pyarrow(tmp_path):
    (tmp_path / "input").write_bytes(frames.encode_frames(SEEDS))
    arguments = "0", str(len(SEEDS)), tmp_path / "input", tmp_path / "output"
    command = [get_student_python(), "-m", "tests.support.frames", *arguments]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout[-20:] + process.stderr
    assert process.stdout.startswith("pandas 2.")
    frames.assert_versions_agree(SEEDS, (tmp_path / "output").read_bytes())


@pytest.mark.parametrize("name", EVERYDAY_VALUES)
def test_round_trip_preserves_everyday_values(name):
    value = EVERYDAY_VALUES[name]
    assert_identical(round_trip(value), value)
    assert get_failure(round_trip(value), value) == ""


def test_round_trip_keeps_the_name_of_a_dateutil_zone():
    value = dt.datetime(2021, 7, 1, tzinfo=dateutil.tz.gettz("Europe/Paris"))
    assert (round_trip(value), round_trip(value).tzinfo) == (
        value,
        zoneinfo.ZoneInfo("Europe/Paris"),
    )


def test_round_trip_accepts_more_text_than_the_json_tree_holds():
    reviews = pd.Series(["x" * 2**20] * 40)
    assert len(codec.encode(reviews)) > codec.MAX_TREE_BYTES
    assert_identical(round_trip(reviews), reviews)


def encode_objects(*items):
    return ["objects", ["list", len(items)], *items]


def test_decode_reads_the_columns_of_format_version_1():
    labels = ["index", ["list", None], ["tuple", "str", encode_objects("a", "b")]]
    numbers = ["tuple", "Int64", encode_objects(1, None)]
    times = ["tuple", "datetime64[us, UTC]", encode_objects("2020-01-01 00:00:00+00:00", None)]
    categories = ["tuple", ["tuple", labels, True], ["array", "|i1", 2, 2]]
    index = ["index", ["list", "n", "c"], numbers, categories]
    actual = codec.decode(encode_tree(["frame", index, labels, numbers, times], b"\1\0"))
    levels = pd.array([1, None]), pd.Categorical(["b", "a"], ordered=True)
    expected = pd.DataFrame({"a": levels[0], "b": pd.to_datetime(["2020-01-01", None], utc=True)})
    assert_identical(actual, expected.set_axis(pd.MultiIndex.from_arrays(levels, names=["n", "c"])))


HUGE_RANGE = ["range", 0, 10**12, 1]
ONE_BYTE, ONE_LABEL = ["array", "|i1", 1, 1], ["range_index", None, 0, 1, 1]
INVALID_TREES = {
    "huge_range_index": ["range_index", None, 0, 10**12, 1],
    "many_range_indexes": ["list", *[["range_index", None, 0, 10**8, 1]] * 2],
    "range_as_index": ["series", HUGE_RANGE, None, ONE_BYTE],
    "range_as_column": ["frame", ONE_LABEL, ONE_LABEL, HUGE_RANGE],
    "broadcast_scalar": ["series", ONE_LABEL, None, ["tuple", "int8", ["array", "|i1", 1]]],
    "cast_to_fixed_width": ["series", ONE_LABEL, None, ["tuple", "bytes", encode_objects("a")]],
    "range_as_categories": ["categorical_dtype", HUGE_RANGE, False],
    "code_out_of_range": ["categorical_array", ["categorical_dtype", ONE_LABEL, False], ONE_BYTE],
    "level_code_out_of_range": ["multi_index", ["list", None], ["list", ONE_LABEL], ["list", ONE_BYTE]],
    "range_as_holidays": ["offset", "CDay", 1, False, ["dict", "holidays", HUGE_RANGE]],
    "attribute_as_offset": ["offset", "__class__", 1, False, ["dict"]],
    "path_as_zone": ["time", "12:00", "../../../etc/passwd"],
    "dateutil_path_as_zone": ["datetime_dtype", "ns", "dateutil//etc/localtime"],
    "length_beyond_text": ["object_array", None, ["bytes", 1], ONE_BYTE, ["list"]],
    "pointer_dtype": ["dtype", "|V8"],
}  # fmt: skip


@pytest.mark.parametrize("name", INVALID_TREES)
def test_decode_rejects_huge_and_inconsistent_pandas_values(name):
    with pytest.raises(codec.CodecError):
        codec.decode(encode_tree(INVALID_TREES[name], b"\7" * 8))


def list_parent_nodes(node):
    children = [child for child in node if isinstance(child, list)]
    return [node, *(parent for child in children for parent in list_parent_nodes(child))]


@pytest.mark.filterwarnings("ignore")
def test_decode_raises_only_codec_error_if_a_field_is_replaced():
    rng = np.random.default_rng(0)
    fields = [HUGE_RANGE, None, -1, 2**70, "a", ["list"], ["list", HUGE_RANGE], ONE_LABEL, ["NaT"]]
    for seed in SEEDS:
        frame = frames.create_frames(seed)[0]
        message = codec.encode(frame)
        tree_end = 4 + int.from_bytes(message[:4], "little")
        for field in fields:
            tree = json.loads(message[4:tree_end])
            nodes = [node for node in list_parent_nodes(tree) if len(node) > 1]
            node = nodes[rng.integers(len(nodes))]
            node[rng.integers(1, len(node))] = field
            with contextlib.suppress(codec.CodecError):
                assert isinstance(codec.decode(encode_tree(tree, message[tree_end:])), pd.DataFrame)
