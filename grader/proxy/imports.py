"""Refer to a module, class or function by the name under which both processes can import it."""

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

ImportPath = tuple[str, str]  # a module's name, and a qualified name that is empty for the module


def find_import_path(value: Any) -> ImportPath | None:
    if issubclass(type(value), ModuleType):
        path = value.__name__, ""
    else:
        name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
        path = getattr(value, "__module__", None), name  # type: ignore[assignment]
    is_named = all(type(part) is str for part in path) and path[0] != "__main__"
    return path if is_named and find_imported_object(*path) is value else None


def find_imported_object(module_name: str, qualified_name: str) -> Any:
    """Return the object, or None. This runs no code, so the names may be untrusted."""
    value = sys.modules.get(module_name)
    for name in filter(None, qualified_name.split(".")):
        value = vars(value).get(name) if issubclass(type(value), (ModuleType, type)) else None
    return value


def import_object(module_name: str, qualified_name: str) -> Any:
    names = filter(None, qualified_name.split("."))
    return functools.reduce(getattr, names, importlib.import_module(module_name))
