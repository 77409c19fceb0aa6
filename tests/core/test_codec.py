import collections
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from grader.core import codec
from tests.support.codec import encode_tree

scalars = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()
)
nested_values = st.recursive(
    scalars | st.complex_numbers(allow_nan=False) | st.just(10**400),
    lambda items: st.lists(items) | st.tuples(items, items) | st.dictionaries(scalars, items),
    max_leaves=12,
)
arrays = hnp.arrays(
    hnp.scalar_dtypes() | hnp.unicode_string_dtypes(), hnp.array_shapes(min_dims=0, min_side=0)
)


def round_trip(value):
    return codec.decode(codec.encode(value))


@given(nested_values)
def test_round_trip_preserves_nested_builtin_values(value):
    assert repr(round_trip(value)) == repr(value)


@given(arrays)
def test_round_trip_preserves_arrays_exactly(array):
    actual, expected = round_trip(array.T), array.T
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()
    assert actual.flags.writeable


@pytest.mark.parametrize(
    "value",
    [
        np.float32(1.5),
        np.True_,
        {1, 2},
        range(2, 9, 3),
        Fraction(1, 3),
        Decimal("1.10"),
        collections.Counter("aab"),
        collections.namedtuple("Fit", "slope intercept")(1, 2),
        np.array([None, "a", [1]], dtype=object),
        torch.arange(6).reshape(2, 3).T,
        torch.ones(2, dtype=torch.bfloat16),
        torch.tensor(2.0, requires_grad=True),
        torch.empty(0, 3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_round_trip_preserves_library_types(value):
    assert repr(round_trip(value)) == repr(value)


def test_round_trip_preserves_data_frames_and_series():
    frame = pd.DataFrame({"n": [1, 2], "s": ["a", None], "c": pd.Categorical(["x", "y"])})
    frame["t"] = pd.to_datetime(["2020-01-01", "2021-06-01"], utc=True)
    frame["o"] = pd.Categorical(["high", None], ["low", "mid", "high"], ordered=True)
    frame["m"] = pd.array([1, None], dtype="Int64")
    for table in (frame, frame.set_index(["n", "c"]), frame.iloc[:0, :2], frame[[]]):
        pd.testing.assert_frame_equal(round_trip(table), table)
    pd.testing.assert_series_equal(round_trip(frame["s"]), frame["s"])


@pytest.mark.parametrize(
    "sparse_class", [scipy.sparse.csr_matrix, scipy.sparse.csc_matrix, scipy.sparse.csr_array]
)
def test_round_trip_preserves_sparse_matrices(sparse_class):
    actual = round_trip(sparse_class(np.tri(2, 3)))
    assert (type(actual), actual.toarray().tolist()) == (sparse_class, np.tri(2, 3).tolist())


def test_round_trip_preserves_generators_and_their_children():
    rng = np.random.default_rng(5)
    assert round_trip(rng).random() == rng.random()
    assert round_trip(rng).spawn(1)[0].random() == rng.spawn(1)[0].random()


def test_round_trip_drops_the_methods_of_a_subclass():
    always_equal = type("AlwaysEqual", (float,), {"__eq__": lambda *_: True})
    assert round_trip(always_equal(1)) != 2


def test_decoders_have_every_tag_of_format_version_1():
    tags = """
        reference ellipsis int float complex fraction decimal str bytes range slice list tuple deque
        namedtuple set frozenset dict Counter OrderedDict array scalar objects generator tensor
        sparse series index frame
    """
    assert codec.DECODERS.keys() >= set(tags.split())


@pytest.mark.parametrize(
    ("value", "tree", "buffers"),
    [
        ([..., 1j], b'["list",["ellipsis"],["complex",0.0,1.0]]', b""),
        ((range(3), slice(1)), b'["tuple",["range",0,3,1],["slice",null,1,null]]', b""),
        ({"a": b"xy"}, b'["dict","a",["bytes",2]]', b"xy"),
        (collections.deque([frozenset([1])]), b'["deque",["frozenset",1]]', b""),
        (collections.OrderedDict(a={1}), b'["OrderedDict","a",["set",1]]', b""),
        (np.array([[1, 2]], np.uint8), b'["array","|u1",2,1,2]', b"\1\2"),
        (torch.tensor([True]), b'["tensor","torch.bool",false,1,1]', b"\1"),
    ],
    ids=range(7),
)
def test_encode_keeps_the_stored_layout(value, tree, buffers):
    assert codec.encode(value) == encode_tree(tree, buffers)
    assert repr(codec.decode(encode_tree(tree, buffers))) == repr(value)


def test_encode_rejects_an_object_or_a_cycle():
    cycle = []
    cycle.append(cycle)
    for value in (object(), cycle):
        with pytest.raises(codec.CodecError):
            codec.encode(value)


@given(nested_values, st.data())
def test_decode_raises_only_codec_error_for_a_corrupt_message(value, data):
    message = bytearray(codec.encode([value, np.arange(3.0)]))
    message[data.draw(st.integers(0, len(message) - 1))] = data.draw(st.integers(0, 255))
    try:
        codec.encode(codec.decode(bytes(message)))
    except codec.CodecError as error:
        assert str(error)


INVALID_GENERATOR_STATE = ["dict", "bit_generator", "MT19937", "state", ["dict", "pos", 10**9]]
INVALID_TREES = {
    "deeper_than_json_allows": b'["list",' * 100_000 + b"1" + b"]" * 100_000,
    "deeper_than_max_depth": b'["list",' * 200 + b"1" + b"]" * 200,
    "huge_integer": b"9" * 100_000,
    "huge_empty_array": ["array", "<f8", 0, 10**9, 10**9, 0],
    "short_buffer": ["array", "<f8", 8, 10**6],
    "pointer_dtype": ["array", "|O", 8, 1],
    "negative_shape": ["tensor", "torch.float32", False, 8, -1],
    "huge_decimal": ["decimal", "1e999999999"],
    "generator_offset": ["generator", INVALID_GENERATOR_STATE, 0, 0, 0],
    "method_name_as_tag": ["read_buffer", 8],
}


@pytest.mark.parametrize("name", INVALID_TREES)
def test_decode_rejects_deep_huge_and_unsafe_values(name):
    with pytest.raises(codec.CodecError):
        codec.decode(encode_tree(INVALID_TREES[name], bytes(8)))
