"""Decide which immutable values are copied, and convert other objects to plain data."""

import collections
import contextlib
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

from ..core import codec
from ..core.library_types import is_instance, is_sparse

SCALAR_TYPES = frozenset({type(None), bool, int, float, str})

_HEAP_TYPE_FLAG = 1 << 9
_CODEC_PACKAGES = {"builtins", "datetime", "decimal", "fractions", "numpy", "pandas"}
_MAX_ATTRIBUTE_DEPTH = 4
# For each plain class, the function that copies an instance of a subclass. Subclasses come first.
_STANDARD_BASES: dict[type, Callable[[Any], Any]] = {
    collections.Counter: lambda value: collections.Counter(dict(value)),
    collections.OrderedDict: collections.OrderedDict,
    **{base: base for base in (dict, list, tuple, set, frozenset, collections.deque, bytes)},
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
}
_LIBRARY_BASES = (
    ("numpy", "ndarray"),
    ("torch", "Tensor"),
    ("pandas", "DataFrame"),
    ("pandas", "Series"),
)

_is_data_by_class: dict[type, bool] = {}


class _EmptyClass:
    pass


def has_plain_layout(cls: type) -> bool:
    """Return whether all the state of an instance of `cls` is in its `__dict__`."""
    return all(
        base.__flags__ & _HEAP_TYPE_FLAG
        and base.__basicsize__ <= _EmptyClass.__basicsize__
        and not vars(base).get("__slots__")
        for base in cls.__mro__[:-1]
    )


def encode_immutable(value: Any) -> bytes | None:
    """Return `value` encoded by `core.codec`, or None unless decoding restores its exact class."""
    cls = type(value)
    package = str(cls.__module__).partition(".")[0]
    if package not in _CODEC_PACKAGES or not _is_data_by_class.get(cls, True):
        return None
    if is_instance(value, "numpy", "ndarray") or isinstance(value, (list, dict, set)):
        return None
    try:
        data = codec.encode(value)
        if cls not in _is_data_by_class:
            _is_data_by_class[cls] = type(codec.decode(data)) is cls
    except codec.CodecError:
        return None
    return data if _is_data_by_class[cls] else None


def find_plain_base(cls: type) -> type | None:
    """Return the class of plain data from which `cls` derives, which may be `cls` itself."""
    library_bases = [
        getattr(sys.modules.get(module), name, None) for module, name in _LIBRARY_BASES
    ]
    ancestors = cls.__mro__
    return next((base for base in (*_STANDARD_BASES, *library_bases) if base in ancestors), None)


def convert_to_plain(value: Any, depth: int = 0) -> Any:
    """Return the plain data that `value` represents, or raise `TypeError`."""
    base = find_plain_base(type(value))
    if base is type(value) or value is None:
        return value
    if base in _STANDARD_BASES:
        return _STANDARD_BASES[base](value)
    if is_instance(value, "torch", "Tensor"):
        return value.as_subclass(base)
    if base is not None and base.__name__ != "ndarray":
        return base(value)
    if is_sparse(value):
        return value.tocsr()
    if hasattr(type(value), "__array__"):
        return sys.modules["numpy"].asarray(value)
    for convert in (operator.index, float):
        with contextlib.suppress(Exception):
            return convert(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return set(value)
    if isinstance(value, Iterable) and not isinstance(value, Iterator):
        return list(value)
    return _convert_attributes(value, depth)


def _convert_attributes(value: Any, depth: int) -> Any:
    """Return what a wrapper holds, or the fields of a record."""
    attributes = getattr(value, "__dict__", None)
    if not attributes or depth > _MAX_ATTRIBUTE_DEPTH:
        raise TypeError(f"a {type(value).__name__} is not plain data")
    names = [name for name in ("data", "value") if name in attributes][:1] or list(attributes)
    if len(names) == 1:
        return convert_to_plain(attributes[names[0]], depth + 1)
    return tuple(attributes.values())
