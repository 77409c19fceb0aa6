"""The test's end of a connection. Everything that it receives is untrusted."""

import contextlib
import functools
import importlib
import pickle
import types
from collections.abc import Collection
from typing import Any

from .comparisons import ComparisonGuard, GuardPolicy
from .connection import Connection, Transport
from .exceptions import ErrorFields
from .imports import find_import_path
from .marshalling import Marshaller
from .plain_data import has_plain_layout
from .process_state import OutputTracker, SettingsTracker
from .protocol import Operation, Tag
from .proxies import Proxy, add_inherited_method, get_info
from .special_methods import BINARY_OPERATORS, GUARDED_METHODS
from .value_kinds import INSTANCE

# Any other special attribute could lead from a test's object to its globals.
_READABLE_SPECIAL_ATTRIBUTES = ("__name__", "__qualname__", "__module__")
_ATTRIBUTE_OPERATIONS = (
    Operation.GET_ATTRIBUTE,
    Operation.SET_ATTRIBUTE,
    Operation.DELETE_ATTRIBUTE,
)
_INTERPRETER_TYPES = (types.FrameType, types.TracebackType, types.CodeType, types.ModuleType)
_CODE_TYPES = (types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.ModuleType)
# What `super()` must not forward, because a proxy needs its own.
_PROXY_ATTRIBUTES = {*vars(Proxy), "__dict__", "__new__", "__hash__", "__class_getitem__"}


class ClientConnection(Connection):
    """`course_modules` are imported here when their classes arrive. The student's process cannot
    import `private_modules`, so their objects are sent as proxies.

    `features` names what the connection did that is only an approximation of one process.
    """

    is_trusted = True
    _marshaller: "_ClientMarshaller"

    def __init__(
        self,
        transport: Transport,
        policy: GuardPolicy,
        course_modules: Collection[str] = (),
        private_modules: Collection[str] = (),
    ) -> None:
        super().__init__(transport, [OutputTracker(), SettingsTracker(is_source=False)])
        self.features: set[str] = set()
        self.guard = ComparisonGuard(self, policy, self.features)
        self._marshaller = _ClientMarshaller(self, course_modules, private_modules)

    def synchronize(self) -> None:
        """Send the changes that the test has made since its last request, if there are any."""
        changes = self._collect_changes()
        if changes or self._marshaller.shared_values.has_unsent_values:
            self._decode(self._transport(self._encode(Operation.SYNCHRONIZE.value, (), changes)))

    def get_attribute(self, proxy: Any, name: str) -> Any:
        value = super().get_attribute(proxy, name)
        if name in GUARDED_METHODS and callable(value):
            return functools.partial(self.guard.call_method, proxy, name, value)
        return value

    def call_special(self, proxy: Any, name: str, args: tuple[Any, ...], kwargs: Any) -> Any:
        if name in BINARY_OPERATORS and len(args) == 1:
            return self.guard.apply_operator(proxy, name, *args)
        if name == "__iter__" and name in get_info(type(proxy)).plain_methods:
            return iter(self.guard.fetch_plain_data(proxy))
        return super().call_special(proxy, name, args, kwargs)

    def create_subclass(self, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        """Create the class on the other side, with proxies of the test's functions as methods."""
        class_cell = body.pop("__classcell__", None)
        members = tuple((key, *_split_member(value)) for key, value in body.items())
        mirror, inherited_names = self.request(Operation.CREATE_CLASS, name, bases, members)
        if class_cell is not None:
            class_cell.cell_contents = mirror
            base = get_info(mirror).ancestors[0]
            for inherited_name in set(inherited_names) - _PROXY_ATTRIBUTES - _list_forwarded(base):
                add_inherited_method(base, inherited_name)
        return mirror

    def _execute(self, operation: str, operands: tuple[Any, ...]) -> Any:
        """Serve only the test's own objects, because a library's could run arbitrary code."""
        target = operands[0]
        is_library_class = issubclass(type(target), type) and (
            target.__module__ == "builtins" or self._marshaller.find_public_path(target)
        )
        is_error = issubclass(type(target), BaseException)
        if is_library_class or is_error or not self._marshaller.is_exported(target):
            raise AttributeError("the test has not passed this object")
        if operation in _ATTRIBUTE_OPERATIONS:
            name = operands[1]
            is_readable = (
                operation == Operation.GET_ATTRIBUTE and name in _READABLE_SPECIAL_ATTRIBUTES
            )
            if type(name) is not str or (name.startswith("__") and not is_readable):
                raise AttributeError("a test's objects have no special attributes")
        return super()._execute(operation, operands)


class _ClientMarshaller(Marshaller):
    def __init__(
        self,
        peer: ClientConnection,
        course_modules: Collection[str],
        private_modules: Collection[str],
    ) -> None:
        super().__init__(peer)
        self._features = peer.features
        self._course_modules, self._private_modules = course_modules, private_modules

    def _encode_reference(self, value: Any) -> Any:
        cls = type(value)
        is_named = issubclass(cls, (type, types.ModuleType)) or callable(value)
        if is_named and (path := self.find_public_path(value)):
            return Tag.IMPORTED.value, *path
        if issubclass(cls, _INTERPRETER_TYPES):
            return None
        if not issubclass(cls, (type, BaseException)) and self.find_public_path(cls):
            if cls.__hash__ not in (None, object.__hash__) and (data := _try_pickle(value)):
                return Tag.PICKLED.value, data
            if has_plain_layout(cls) and hasattr(value, "__dict__"):
                self._features.add("instance")
                return Tag.SHARED.value, self.shared_values.add_value(value, INSTANCE)
        self._features.add("callback")
        return super()._encode_reference(value)

    def _split_error(self, error: BaseException) -> ErrorFields:
        if isinstance(error, AssertionError):  # its message may contain an expected value
            return ErrorFields((), (), "")
        return super()._split_error(error)

    def _build_class(self, description: Any, ancestors: list[type]) -> type:
        if (module_name := description[0]) in self._course_modules:
            with contextlib.suppress(Exception):
                importlib.import_module(module_name)
        return super()._build_class(description, ancestors)

    def _get_proxy(self, key: int, mirror: type) -> Any:
        proxy = super()._get_proxy(key, mirror)
        info = get_info(mirror)
        if info.library_class not in _CODE_TYPES:
            nearest = [cls.__qualname__ for cls in info.library_ancestors[:1]]
            self._features.add(":".join(["proxy", *nearest]))
        return proxy

    def find_public_path(self, value: Any) -> tuple[str, str] | None:
        path = find_import_path(value)
        return None if path is None or path[0] in self._private_modules else path


def _try_pickle(value: Any) -> bytes | None:
    """Pickle an immutable value, such as a path or a sympy expression."""
    try:
        return pickle.dumps(value)
    except Exception:
        return None


def _split_member(value: Any) -> tuple[Any, ...]:
    """Return the name of the wrapper of a class member, or "", and what it wraps."""
    if type(value) is property:
        return "property", value.fget, value.fset, value.fdel
    if type(value) in (staticmethod, classmethod):
        return type(value).__name__, value.__func__
    return "", value


def _list_forwarded(mirror: type) -> set[str]:
    return set(type.__getattribute__(mirror, "__dict__"))
