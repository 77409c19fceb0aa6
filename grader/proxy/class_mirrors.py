"""Describe a class for the other side, and build the class that stands for it there."""

import collections
import sys
import types
from typing import Any

from ..core.errors import CheckAborted, CheckFailure, RemoteError
from .exceptions import create_error_class
from .imports import find_imported_object
from .plain_data import SCALAR_TYPES, find_plain_base
from .proxies import ClassInfo, Peer, create_mirror
from .special_methods import OPTIONAL_METHODS

# Built-in classes that `builtins` does not name.
_UNNAMED_CLASSES = {
    cls.__name__: cls
    for cls in (
        *(value for value in vars(types).values() if isinstance(value, type)),
        *map(type, ({}.keys(), {}.values(), {}.items(), iter([]), iter(()), iter(range(0)))),
    )
    if cls.__module__ == "builtins"
}
_VALUE_CLASSES = {
    *SCALAR_TYPES,
    *(object, tuple, list, dict, set, frozenset, bytes, complex, range, slice, type(...)),
    *(collections.deque, collections.defaultdict, collections.Counter, collections.OrderedDict),
}


def describe_class(cls: type) -> tuple[str, str, tuple[str, ...], tuple[str, ...]]:
    """Return its module, its name, its special methods, and those inherited from plain data."""
    methods = _find_special_methods(cls)
    base = find_plain_base(cls)
    base_methods = _find_special_methods(base) if base else {}
    plain_names = [name for name, method in methods.items() if base_methods.get(name) is method]
    return str(cls.__module__), cls.__qualname__, tuple(methods), tuple(plain_names)


def build_class(peer: Peer, description: Any, ancestors: list[type]) -> type:
    """Return a mirror, or for an exception a class that can be raised and caught here."""
    module_name, qualified_name, special_methods, plain_methods = description
    library_class = _find_library_class(module_name, qualified_name)
    if library_class is not None and issubclass(library_class, BaseException):
        return library_class
    if error_bases := [cls for cls in ancestors if type.__subclasscheck__(BaseException, cls)]:
        return create_error_class(peer, module_name, qualified_name, error_bases)
    methods = frozenset(special_methods), frozenset(plain_methods)
    return create_mirror(
        module_name, qualified_name, ClassInfo(peer, ancestors, library_class, *methods)
    )


def is_value_class(cls: type | None) -> bool:
    """Return whether `cls` only makes plain data, so that the other side may choose it freely."""
    if cls is None:
        return False
    numpy = sys.modules.get("numpy")
    is_numpy_scalar = numpy is not None and issubclass(cls, numpy.generic)
    return cls in _VALUE_CLASSES or is_numpy_scalar


def _find_special_methods(cls: type) -> dict[str, Any]:
    methods: dict[str, Any] = {}
    for ancestor in reversed(cls.__mro__[:-1]):
        attributes = vars(ancestor)
        methods |= {name: attributes[name] for name in OPTIONAL_METHODS & attributes.keys()}
    return methods


def _find_library_class(module_name: str, qualified_name: str) -> type | None:
    if module_name == "__main__":
        return None
    cls = find_imported_object(module_name, qualified_name)
    if cls is None and module_name == "builtins":
        cls = _UNNAMED_CLASSES.get(qualified_name)
    is_class = issubclass(type(cls), type)
    # These would let the other side choose how the end of a test is reported.
    is_verdict = is_class and issubclass(cls, (CheckFailure, CheckAborted, RemoteError))
    return cls if is_class and not is_verdict else None
