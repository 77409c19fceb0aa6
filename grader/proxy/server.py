"""The student's end of a connection: serves a test's requests on a namespace."""

import importlib
import inspect
import pickle
import types
from collections.abc import Callable
from typing import Any

from .connection import Connection, Transport
from .exceptions import ErrorFields
from .globals_tracker import GlobalsTracker
from .imports import import_object
from .marshalling import Marshaller
from .process_state import OutputTracker, SettingsTracker
from .protocol import Operation, Tag

_METHOD_WRAPPERS = {"staticmethod": staticmethod, "classmethod": classmethod, "property": property}


class ServerConnection(Connection):
    """`describe_error` returns plain data on an exception, which the test's copy of it keeps."""

    is_trusted = False

    def __init__(
        self,
        transport: Transport,
        namespace: dict[str, Any],
        describe_error: Callable[[BaseException], Any],
    ) -> None:
        self._output, self._globals = OutputTracker(), GlobalsTracker(namespace)
        super().__init__(transport, [self._output, SettingsTracker(is_source=True), self._globals])
        self._marshaller = _ServerMarshaller(self, describe_error)
        self._namespace = namespace
        self._operations |= {
            Operation.GET_GLOBALS: self._get_globals,
            Operation.LIST_GLOBALS: lambda: tuple(namespace),
            Operation.IMPORT_MODULE: importlib.import_module,
            Operation.FIND_SOURCE: _find_source,
            Operation.CREATE_CLASS: _create_class,
            Operation.GET_INHERITED: _get_inherited,
            Operation.TRY_UNRELATED: lambda value, name: getattr(value, name)(object()) is True,
            Operation.SYNCHRONIZE: lambda: None,
        }

    def _execute(self, operation: str, operands: tuple[Any, ...]) -> Any:
        with self._output.capture():
            return super()._execute(operation, operands)

    def _get_globals(self, names: tuple[str, ...], is_tracked: bool) -> tuple[Any, ...]:
        """Return `(name, value, module name or "")` for each of `names` that is bound."""
        values = {name: self._namespace[name] for name in names if name in self._namespace}
        if is_tracked:
            self._globals.track_names(names)
        return tuple(
            (name, value, value.__name__ if isinstance(value, types.ModuleType) else "")
            for name, value in values.items()
        )


class _ServerMarshaller(Marshaller):
    max_size = 1 << 16  # a list of this length, or an array of 8 MB

    def __init__(self, peer: Connection, describe_error: Callable[[BaseException], Any]) -> None:
        super().__init__(peer)
        self._describe_error = describe_error

    def decode(self, node: Any) -> Any:
        match node:
            case tuple((Tag.IMPORTED, module_name, qualified_name)):
                return import_object(module_name, qualified_name)
            case tuple((Tag.PICKLED, data)):
                return pickle.loads(data)
        return super().decode(node)

    def _split_error(self, error: BaseException) -> ErrorFields:
        return super()._split_error(error)._replace(details=self._describe_error(error))


def _find_source(value: Any) -> tuple[list[str], int]:
    lines, line_index = inspect.findsource(value)
    return list(lines), line_index


def _create_class(name: str, bases: tuple[type, ...], members: tuple[Any, ...]) -> Any:
    """Return a new class, and the names that its methods can reach through `super()`."""
    body = {
        member_name: _METHOD_WRAPPERS[wrapper](*values) if wrapper else values[0]
        for member_name, wrapper, *values in members
    }
    cls = types.new_class(name, bases, {}, lambda namespace: namespace.update(body))
    inherited_names = {name for base in cls.__mro__[1:-1] for name in vars(base)}
    return cls, tuple(inherited_names | {"__init__"})


def _get_inherited(base: type, name: str, receiver: Any) -> Any:
    """Return the attribute `name` of `base`, bound to `receiver` as `super()` would bind it."""
    attribute = inspect.getattr_static(base, name)
    if not hasattr(type(attribute), "__get__"):
        return attribute
    if isinstance(receiver, type):
        return attribute.__get__(None, receiver)
    return attribute.__get__(receiver, type(receiver))
