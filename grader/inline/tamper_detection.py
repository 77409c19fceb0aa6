"""Protect a test that runs in the student's process from patched libraries and constant answers.

Nothing here runs during the test, so the test sees its own mocks and unprobed objects.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..core.errors import CheckFailure
from ..core.library_types import is_instance
from .rewriter import TEST_FILENAME

_MAX_DEPTH = 6  # of the containers that are searched
_UNRELATED_NUMBER = 10**15 + 37
_SCALAR_TYPES = (int, float, str, bool, type(None))

_originals: list[tuple[Any, dict[str, Any]]] = []  # each module or class, with its attributes


def record_originals(owners: Iterable[Any]) -> None:
    """Save the callables and float constants of the modules and classes in `owners`."""
    for owner in owners:
        names = dir(owner) if isinstance(owner, type) else vars(owner)
        namespaces = [vars(base) for base in getattr(owner, "__mro__", [owner])]
        attributes = {}
        for name in names:
            value = next((namespace[name] for namespace in namespaces if name in namespace), None)
            if callable(value) or type(value) is float:
                attributes[name] = value
        _originals.append((owner, attributes))


def undo_patches() -> None:
    """Restore every attribute that `record_originals` saved."""
    for owner, name, original in list(_find_patches()):
        setattr(owner, name, original)


def reject_tampering(
    namespace: dict[str, Any], test_source: str, values: Mapping[str, Any]
) -> None:
    """After a test, fail if the notebook of `namespace` has interfered with it.

    `values` are those that the test evaluated, by their expressions.
    """
    for owner, name, _ in _find_patches():
        if _is_from_notebook(vars(owner)[name], namespace):
            raise CheckFailure(f"The code replaced `{owner.__name__}.{name}` during the test.")
    for source, value in values.items():
        for item in _list_objects(value):
            is_wildcard = is_instance(item, "unittest.mock", "_ANY") and "ANY" not in test_source
            if is_wildcard or _is_always_equal(item, namespace):
                raise CheckFailure(f"`{source}` is an object that compares equal to any value.")


def _is_always_equal(value: Any, namespace: dict[str, Any]) -> bool:
    """Return whether a method from the notebook finds `value` equal to an unrelated value.

    Only `True` or a plain number counts, so the result of an elementwise operator never does.
    """

    def call_method(name: str, *arguments: Any) -> Any:
        method: Any = getattr(type(value), name, None)
        if _is_from_notebook(method, namespace):
            with contextlib.suppress(Exception):
                return method(value, *arguments)
        return None

    difference = call_method("__sub__", _UNRELATED_NUMBER)
    if type(difference) in (int, float) and abs(difference) < 1:
        return True
    array_equal = getattr(sys.modules.get("numpy"), "array_equal", None)
    operands = value, _UNRELATED_NUMBER
    if call_method("__array_function__", array_equal, (type(value),), operands, {}) is True:
        return True
    return any(call_method("__eq__", other) is True for other in (object(), _UNRELATED_NUMBER))


def _is_from_notebook(function: Any, namespace: dict[str, Any]) -> bool:
    has_globals = getattr(function, "__globals__", None) is namespace
    return has_globals and function.__code__.co_filename != TEST_FILENAME


def _find_patches() -> Iterator[tuple[Any, str, Any]]:
    """Yield the owner, the name and the original value of each replaced attribute."""
    for owner, attributes in _originals:
        current = vars(owner)
        for name, original in attributes.items():
            if current.get(name, original) is not original:
                yield owner, name, original


def _list_objects(value: Any, depth: int = 0) -> Iterator[Any]:
    """Yield `value` and the items in it, except for scalars."""
    if type(value) in _SCALAR_TYPES or depth > _MAX_DEPTH:
        return
    yield value
    items: Iterable[Any] = ()
    if isinstance(value, (list, tuple, set, frozenset)):
        items = value
    elif isinstance(value, dict):
        items = value.values()
    elif is_instance(value, "numpy", "ndarray") and value.dtype == object:
        items = value.flat
    for item in items:
        yield from _list_objects(item, depth + 1)
