"""Encode values as bytes: the length of a JSON tree, the tree, then the buffers of its arrays.

A node of the tree is a JSON scalar or `[tag, *fields]`. `DECODERS` lists the tags. Bundles store
encoded values, so tags and their fields are part of the bundle format. Decoding constructs only
the listed types and never runs the sender's code.
"""

from __future__ import annotations

import collections
import functools
import json
import math
import re
import struct
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .datetime_codec import DATETIME_DECODERS, DATETIME_TYPES, split_datetime_value
from .library_types import is_instance, is_sparse
from .pandas_decoding import PANDAS_DECODERS
from .pandas_encoding import split_pandas_value
from .pandas_scalar_decoding import PANDAS_SCALAR_DECODERS

MAX_DEPTH = 100
MAX_TREE_BYTES = 32 << 20
MAX_BYTES = 512 << 20

_TREE_LENGTH = struct.Struct("<I")
_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_VERBATIM_TYPES = frozenset({type(None), bool, float, str})  # a large `int` needs a tag
_JSON_SCALAR_TYPES = _VERBATIM_TYPES | {int}
_is_buffer_dtype = re.compile(r"[<>|][biufcmMSU]\d{1,6}(\[\w{1,8}\])?").fullmatch  # no pointers
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")

_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_SEQUENCE_TAGS: dict[Any, str] = {list: "list", tuple: "tuple", collections.deque: "deque"}
_SET_TAGS = {set: "set", frozenset: "frozenset"}
_MAPPING_TAGS = {
    collections.Counter: "Counter",
    collections.OrderedDict: "OrderedDict",
    dict: "dict",  # after its subclasses
}

_TaggedFields = tuple[str, Any]  # a tag, and an iterable of its fields


class CodecError(Exception):
    """A value cannot be encoded, or bytes do not encode a value."""


def encode(value: Any, make_reference: Callable[[Any], Any] | None = None) -> bytes:
    """Return `value` as bytes, or raise `CodecError`.

    An object that is not plain data is replaced by `make_reference(object)`, if that is given.
    """
    encoder = _Encoder(make_reference)
    tree = _encode_json(encoder.encode_node(value, 0)).encode()
    if len(tree) > MAX_TREE_BYTES or len(tree) + sum(map(len, encoder.buffers)) > MAX_BYTES:
        raise CodecError("the value is too large")
    return b"".join([_TREE_LENGTH.pack(len(tree)), tree, *encoder.buffers])


def decode(data: bytes, resolve_reference: Callable[[Any], Any] | None = None) -> Any:
    """Return the value in the untrusted bytes `data`. Raise no exception but `CodecError`.

    Each reference is replaced by `resolve_reference(reference)`; without it, one is an error.
    """
    try:
        (tree_length,) = _TREE_LENGTH.unpack_from(data)
        if tree_length > MAX_TREE_BYTES:
            raise CodecError("the value is too large")
        tree_end = _TREE_LENGTH.size + tree_length
        tree = json.loads(data[_TREE_LENGTH.size : tree_end].decode())
        return _Decoder(memoryview(data)[tree_end:], resolve_reference).decode_node(tree, 0)
    except CodecError:
        raise
    except Exception as error:
        raise CodecError(f"malformed value ({type(error).__name__})") from error


class _Encoder:
    """Converts one value to a JSON tree, and collects its `buffers` in the order of the tree."""

    def __init__(self, make_reference: Callable[[Any], Any] | None) -> None:
        self.buffers: list[bytes] = []
        self._make_reference = make_reference

    def encode_node(self, value: Any, depth: int) -> Any:
        value_type = type(value)
        if value_type in _VERBATIM_TYPES or (value_type is int and value.bit_length() < 256):
            return value
        if depth > MAX_DEPTH:
            raise CodecError(f"the value is nested more than {MAX_DEPTH} deep, or contains itself")
        if value_type is list or value_type is tuple:
            tag, fields = _SEQUENCE_TAGS[value_type], value
        elif value_type is dict:
            tag, fields = "dict", _flatten_items(value)
        elif is_instance(value, "numpy", "ndarray") and _is_buffer_dtype(value.dtype.str):
            return ["array", *self._split_array(value)]
        elif tagged := self._split_library_value(value) or self._split_standard_value(value):
            tag, fields = tagged
        elif self._make_reference:
            tag, fields = "reference", [self._make_reference(value)]
        else:
            raise CodecError(f"a {value_type.__name__} is not plain data")
        depth += 1
        return [
            tag,
            *[f if type(f) in _VERBATIM_TYPES else self.encode_node(f, depth) for f in fields],
        ]

    def _add_buffer(self, data: bytes) -> int:
        """Append `data` to the buffers, and return its size in bytes."""
        self.buffers.append(data)
        return len(data)

    def _split_array(self, value: Any) -> list[Any]:
        array = sys.modules["numpy"].asarray(value)
        return [array.dtype.str, self._add_buffer(array.tobytes()), *array.shape]

    def _split_standard_value(self, value: Any) -> _TaggedFields | None:
        """Return the tag and fields of a standard-library value. A subclass becomes its base."""
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return "namedtuple", [type(value).__name__, value._fields, *value]
        for base, tag in _SEQUENCE_TAGS.items():
            if isinstance(value, base):
                return tag, value
        for base, tag in _SET_TAGS.items():
            if isinstance(value, base):
                return tag, sorted(value, key=repr)
        for base, tag in _MAPPING_TAGS.items():
            if isinstance(value, base):
                return tag, _flatten_items(value)
        if isinstance(value, _DICT_VIEWS):
            return "list", value
        if isinstance(value, int):
            return "int", [hex(value)]
        if isinstance(value, float):
            return "float", [float.__float__(value)]
        if isinstance(value, str):
            return "str", [str.__str__(value)]
        if isinstance(value, complex):
            return "complex", [value.real, value.imag]
        if isinstance(value, (bytes, bytearray)):
            return "bytes", [self._add_buffer(bytes(value))]
        if isinstance(value, range):
            return "range", [value.start, value.stop, value.step]
        if isinstance(value, slice):
            return "slice", [value.start, value.stop, value.step]
        if isinstance(value, Fraction):
            return "fraction", [value.numerator, value.denominator]
        if isinstance(value, Decimal):
            return "decimal", [str(value)]
        if isinstance(value, DATETIME_TYPES):
            return split_datetime_value(value)
        return ("ellipsis", []) if value is ... else None

    def _split_library_value(self, value: Any) -> _TaggedFields | None:
        """Return the tag and fields of a value from numpy, torch, scipy or pandas."""
        if is_instance(value, "numpy", "generic") and _is_buffer_dtype(value.dtype.str):
            return "scalar", self._split_array(value)
        if is_instance(value, "numpy", "ndarray") and value.dtype.kind == "O":
            return "objects", [list(value.shape), *value.flat]
        if is_instance(value, "torch", "Tensor"):
            dense = value.detach().to_dense().cpu().resolve_conj().resolve_neg()
            flat = dense.new_empty(dense.numel()).copy_(dense.reshape(-1))
            size = self._add_buffer(flat.view(sys.modules["torch"].uint8).numpy().tobytes())
            return "tensor", [str(value.dtype), value.requires_grad, size, *value.shape]
        if is_instance(value, "numpy.random", "Generator"):
            sequence = value.bit_generator.seed_seq  # determines the results of `spawn`
            names = "entropy", "spawn_key", "n_children_spawned"
            attributes = [getattr(sequence, name, 0) for name in names]
            return "generator", [value.bit_generator.state, *attributes]
        if is_sparse(value):
            coo, is_matrix = value.tocoo(), is_instance(value, "scipy.sparse", "spmatrix")
            is_csc = value.format == "csc"
            return "sparse", [is_matrix, is_csc, coo.data, coo.row, coo.col, coo.shape]
        if is_instance(value, "numpy", "dtype") and _is_plain_dtype(value.str):
            return "dtype", [value.str]
        return split_pandas_value(value)


def _flatten_items(mapping: Any) -> list[Any]:
    return [element for item in mapping.items() for element in item]


def _is_plain_dtype(name: str) -> bool:
    return name == "|O" or bool(_is_buffer_dtype(name))


class _Decoder:
    """Converts one JSON tree to a value. `build_*` methods receive decoded, untrusted fields."""

    _reserved_bytes = 0

    def __init__(self, buffers: memoryview, resolve_reference: Callable[[Any], Any] | None) -> None:
        self._unread_buffers = buffers
        self._resolve_reference = resolve_reference

    def decode_node(self, node: Any, depth: int) -> Any:
        if type(node) in _JSON_SCALAR_TYPES:
            return node
        if depth > MAX_DEPTH:
            raise CodecError(f"the value is nested more than {MAX_DEPTH} deep")
        if type(node) is not list or (build := DECODERS.get(node[0])) is None:
            raise CodecError("malformed value (unknown tag)")
        depth += 1
        fields = [f if type(f) in _JSON_SCALAR_TYPES else self.decode_node(f, depth) for f in node]
        del fields[0]
        return build(self, *fields)

    def read_buffer(self, size: int) -> bytearray:
        if not 0 <= size <= len(self._unread_buffers):
            raise CodecError("the value is truncated")
        buffer, self._unread_buffers = self._unread_buffers[:size], self._unread_buffers[size:]
        return bytearray(buffer)

    def reserve_memory(self, size: int) -> None:
        """Count `size` bytes that a value needs beyond its encoding, against `MAX_BYTES`."""
        self._reserved_bytes += size
        if self._reserved_bytes > MAX_BYTES:
            raise CodecError("the value is too large")

    def build_reference(self, reference: Any) -> Any:
        if self._resolve_reference is None:
            raise CodecError("the value is not plain data")
        return self._resolve_reference(reference)

    def build_dict(self, *items: Any) -> dict[Any, Any]:
        return {items[index]: items[index + 1] for index in range(0, len(items), 2)}

    def build_fraction(self, numerator: int, denominator: int) -> Fraction:
        if max(numerator.bit_length(), denominator.bit_length()) > 100_000:
            raise CodecError("the value is too large")
        return Fraction(numerator, denominator)

    def build_decimal(self, digits: str) -> Decimal:
        number = Decimal(digits[:10_000])
        if abs(number.adjusted()) > 10_000:
            raise CodecError("the value is too large")
        return number

    def build_namedtuple(self, type_name: str, names: tuple[str, ...], *items: Any) -> Any:
        # A field must not shadow a method of `tuple` that a check may call, such as `count`.
        names = tuple("_" if hasattr(tuple, name) else name for name in names[:256])
        return collections.namedtuple(type_name, names, rename=True)(*items)

    def build_array(self, dtype: str, size: int, *shape: int) -> Any:
        import numpy as np

        if not _is_buffer_dtype(dtype):
            raise CodecError("unknown dtype")
        _validate_size(size, np.dtype(dtype).itemsize, *shape)
        return np.ndarray(shape, dtype, self.read_buffer(size))

    def build_dtype(self, name: str) -> Any:
        import numpy as np

        if not _is_plain_dtype(name):
            raise CodecError("unknown dtype")
        return np.dtype(name)

    def build_object_array(self, shape: list[int], *items: Any) -> Any:
        import numpy as np

        return np.fromiter(items, object, len(items)).reshape(shape)

    def build_generator(
        self, state: dict[str, Any], entropy: Any, spawn_key: Any, child_count: int
    ) -> Any:
        import numpy as np

        # numpy does not validate the offsets in a state, and would read outside its buffers.
        offsets = state["state"].get("pos", 0) / 624, state.get("buffer_pos", 0) / 4
        if state["bit_generator"] not in _BIT_GENERATORS or not all(0 <= x <= 1 for x in offsets):
            raise CodecError("invalid generator state")
        if isinstance(entropy, range) or isinstance(spawn_key, range):
            raise CodecError("invalid generator state")
        sequence = np.random.SeedSequence(
            entropy, spawn_key=spawn_key or (), n_children_spawned=child_count
        )
        bit_generator = getattr(np.random, state["bit_generator"])(sequence)
        bit_generator.state = state
        return np.random.Generator(bit_generator)

    def build_tensor(self, dtype_name: str, requires_grad: bool, size: int, *shape: int) -> Any:
        import torch

        if not re.fullmatch(r"torch\.(bool|bfloat16|(u?int|float|complex)\d+)", dtype_name):
            raise CodecError("unknown dtype")
        dtype = getattr(torch, dtype_name.removeprefix("torch."))
        _validate_size(size, dtype.itemsize, *shape)
        buffer = self.read_buffer(size)
        flat = torch.frombuffer(buffer, dtype=dtype) if buffer else torch.empty(0, dtype=dtype)
        return flat.reshape(shape).clone().requires_grad_(requires_grad)

    def build_sparse(
        self, is_matrix: bool, is_csc: bool, data: Any, rows: Any, columns: Any, shape: Any
    ) -> Any:
        import scipy.sparse

        if max(shape[:3]) > 1 << 24:
            raise CodecError("the value is too large")
        sparse_class = scipy.sparse.csr_matrix if is_matrix else scipy.sparse.csr_array
        sparse = sparse_class((data, (rows, columns)), shape=shape[:3])
        return sparse.asformat("csc" if is_csc else "csr")


# By tag, the function that builds the value from the decoder and the node's fields.
DECODERS: dict[str, Callable[..., Any]] = {
    "reference": _Decoder.build_reference,
    "ellipsis": lambda _: ...,
    "int": lambda _, hex_digits: int(hex_digits, 16),
    "float": lambda _, number: float(number),
    "complex": lambda _, real, imaginary: complex(real, imaginary),
    "fraction": _Decoder.build_fraction,
    "decimal": _Decoder.build_decimal,
    "str": lambda _, text: str(text),
    "bytes": lambda decoder, size: bytes(decoder.read_buffer(size)),
    "range": lambda _, start, stop, step: range(start, stop, step),
    "slice": lambda _, start, stop, step: slice(start, stop, step),
    "list": lambda _, *items: list(items),
    "tuple": lambda _, *items: items,
    "deque": lambda _, *items: collections.deque(items),
    "namedtuple": _Decoder.build_namedtuple,
    # A loop in Python lets a timeout interrupt the insertion of many keys with one hash.
    "set": lambda _, *items: {item for item in items},  # noqa: C416
    "frozenset": lambda _, *items: frozenset(item for item in items),
    "dict": _Decoder.build_dict,
    "Counter": lambda decoder, *items: collections.Counter(decoder.build_dict(*items)),
    "OrderedDict": lambda decoder, *items: collections.OrderedDict(decoder.build_dict(*items)),
    "array": _Decoder.build_array,
    "scalar": lambda decoder, dtype, size: decoder.build_array(dtype, size)[()],
    "dtype": _Decoder.build_dtype,
    "objects": _Decoder.build_object_array,
    "generator": _Decoder.build_generator,
    "tensor": _Decoder.build_tensor,
    "sparse": _Decoder.build_sparse,
    **DATETIME_DECODERS,
    **PANDAS_DECODERS,
    **PANDAS_SCALAR_DECODERS,
}


@functools.lru_cache(maxsize=256, typed=True)
def _validate_size(size: int, item_size: int, *shape: int) -> None:
    """Raise `CodecError` unless an array of `shape` is within the limits and has `size` bytes."""
    is_bounded = len(shape) <= 32 and all(type(n) is int and 0 <= n <= MAX_BYTES for n in shape)
    if not is_bounded or math.prod(max(n, 1) for n in shape) > MAX_BYTES:
        raise CodecError("the value is too large")
    if size != math.prod(shape) * item_size:
        raise CodecError("an array's shape does not match the size of its buffer")
