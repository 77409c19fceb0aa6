"""Proxies for the other side's objects, and the mirrors of their classes.

The type of a proxy is a *mirror*: a local class with the name, the ancestors and the special
methods of the remote class. Everything else is forwarded through the connection.
"""

import abc
import functools
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from .plain_data import has_plain_layout
from .protocol import Operation
from .special_methods import OPTIONAL_METHODS, UNIVERSAL_METHODS

# Libraries read pointers from these, or would hand the test's own operands to them.
_LOCAL_PREFIXES = (
    *("__array", "__torch", "__dlpack", "__cuda", "__arrow", "__pandas", "__buffer"),
    *("__reduce", "__copy__", "__deepcopy__", "_abc_"),
)
_LOCAL_CLASS_ATTRIBUTES = frozenset(
    ["__name__", "__qualname__", "__module__", "__class__", "__mro__", "__bases__", "mro"]
)


class Peer(Protocol):
    """What proxies need from their connection."""

    is_trusted: bool

    def request(self, operation: Operation, *operands: Any) -> Any: ...

    def get_attribute(self, proxy: Any, name: str) -> Any: ...

    def call_special(self, proxy: Any, name: str, args: tuple[Any, ...], kwargs: Any) -> Any: ...

    def create_subclass(self, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any: ...


@dataclass
class ClassInfo:
    peer: Peer
    ancestors: list[type]  # the mirrors of the remote method resolution order, without the class
    library_class: type | None  # the same class in this process, if it has been imported here
    special_methods: frozenset[str]
    plain_methods: frozenset[str]  # those that are inherited from a class of plain data

    @functools.cached_property
    def library_ancestors(self) -> list[type]:
        classes = [self.library_class, *(get_info(a).library_class for a in self.ancestors)]
        return [cls for cls in classes if cls is not None and cls is not object]

    @functools.cached_property
    def native_ancestor(self) -> type | None:
        """The nearest library class from which a mirror cannot derive, such as `dict`."""
        return next((cls for cls in self.library_ancestors if not has_plain_layout(cls)), None)


class Proxy:
    """The base class of every mirror.

    It must have a `__dict__`: a mirror inherits the dictionary offset of its library ancestors, and
    CPython would otherwise write outside the proxy.
    """

    def __getattribute__(self, name: str) -> Any:
        info = get_info(type(self))
        if name == "__class__":  # `isinstance` consults it
            return _get_declared_class(self, info)
        if name.startswith(_LOCAL_PREFIXES):
            return object.__getattribute__(self, name)
        raise AttributeError(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(_LOCAL_PREFIXES):
            raise AttributeError(name)
        return _get_peer(self).get_attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        _get_peer(self).request(Operation.SET_ATTRIBUTE, self, name, value)

    def __delattr__(self, name: str) -> None:
        _get_peer(self).request(Operation.DELETE_ATTRIBUTE, self, name)

    def __copy__(self) -> Any:
        return _get_peer(self).request(Operation.COPY, self, False)

    def __deepcopy__(self, memo: Any) -> Any:
        return _get_peer(self).request(Operation.COPY, self, True)

    def __reduce_ex__(self, protocol: Any) -> Any:
        raise TypeError(f"cannot pickle a {type(self).__name__} of another process")

    def __init_subclass__(cls) -> None:
        """Hide the hooks of library ancestors, which have run in the other process."""

    def __del__(self) -> None:
        pass


class Mirror(abc.ABCMeta):
    """The metaclass of mirrors. A mirror equals the library class that it mirrors."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        """Execute a `class` statement that has a mirror among its `bases`."""
        mirror = next(base for base in bases if isinstance(base, Mirror))
        return get_info(mirror).peer.create_subclass(name, bases, body)

    def __init__(cls, *args: Any) -> None:
        pass

    def mro(cls) -> list[type]:
        info = get_info(cls)
        library_ancestors = filter(has_plain_layout, info.library_ancestors)
        return [cls, *info.ancestors, Proxy, *library_ancestors, object]

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return get_info(cls).peer.request(Operation.CALL, cls, args, tuple(kwargs.items()))

    def __getattribute__(cls, name: str) -> Any:
        peer = get_info(cls).peer
        is_private = name.startswith("__") and not peer.is_trusted  # the peer would refuse it
        if is_private or name in _LOCAL_CLASS_ATTRIBUTES or name.startswith(_LOCAL_PREFIXES):
            return type.__getattribute__(cls, name)
        return peer.request(Operation.GET_ATTRIBUTE, cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        get_info(cls).peer.request(Operation.SET_ATTRIBUTE, cls, name, value)

    def __eq__(cls, other: object) -> bool:
        return resolve_class(cls) is resolve_class(other)

    def __hash__(cls) -> int:
        return type.__hash__(resolve_class(cls))

    def __instancecheck__(cls, instance: Any) -> bool:
        library_class = get_info(cls).library_class
        is_library_instance = library_class is not None and isinstance(instance, library_class)
        return is_library_instance or type.__subclasscheck__(cls, type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        library_class = get_info(cls).library_class
        is_library_subclass = library_class is not None and issubclass(subclass, library_class)
        return is_library_subclass or type.__subclasscheck__(cls, subclass)

    def __bool__(cls) -> bool:
        return True


def is_proxy(value: Any) -> bool:
    return type(type(value)) is Mirror


def is_mirror(value: Any) -> bool:
    return type(value) is Mirror


def get_info(mirror: type) -> ClassInfo:
    return type.__getattribute__(mirror, "__dict__")["_class_info"]


def resolve_class(value: Any) -> Any:
    """Return the library class that `value` mirrors. Any other value is returned as it is."""
    library_class = get_info(value).library_class if is_mirror(value) else None
    return value if library_class is None else library_class


def is_instance_of(value: Any, classes: Any) -> bool:
    """Like `isinstance`, but also true for a proxy that hides its class from native code."""
    ancestor = get_info(type(value)).native_ancestor if is_proxy(value) else None
    return isinstance(value, classes) or (ancestor is not None and issubclass(ancestor, classes))


def create_mirror(module_name: str, qualified_name: str, info: ClassInfo) -> type:
    # A library ancestor's own special methods must not run on a proxy.
    inherited = {n for cls in info.library_ancestors for n in OPTIONAL_METHODS & vars(cls).keys()}
    names = (info.special_methods & OPTIONAL_METHODS) | inherited | UNIVERSAL_METHODS
    body: dict[str, Any] = {name: _create_forwarder(name) for name in names}
    body.setdefault("__hash__", object.__hash__)
    if "__array__" in body:
        body["__array__"] = _convert_to_array
    if info.library_class is types.FunctionType:
        body["__get__"] = _bind_function
    if _is_tensor_class(info.native_ancestor):
        body["__torch_function__"] = classmethod(_call_torch_function)
    body |= {"__slots__": (), "__module__": module_name, "__qualname__": qualified_name}
    body["_class_info"] = info
    bases = tuple(info.ancestors[:1]) or (Proxy,)
    return type.__new__(Mirror, qualified_name.rpartition(".")[2], bases, body)


def add_inherited_method(mirror: type, name: str) -> None:
    """Make `super().NAME` find the remote attribute, in a method of a subclass of `mirror`."""
    type.__setattr__(mirror, name, _InheritedMethod(mirror, name))


class _InheritedMethod:
    def __init__(self, mirror: type, name: str) -> None:
        self._mirror, self._name = mirror, name

    def __get__(self, instance: Any, owner: type) -> Any:
        peer = get_info(self._mirror).peer
        receiver = owner if instance is None else instance
        return peer.request(Operation.GET_INHERITED, self._mirror, self._name, receiver)


def _get_peer(proxy: Any) -> Peer:
    return get_info(type(proxy)).peer


def _get_declared_class(proxy: Any, info: ClassInfo) -> type:
    """torch's native code would read a proxy as a tensor if `isinstance` accepted it."""
    ancestor = info.native_ancestor
    return type(proxy) if ancestor is None or _is_tensor_class(ancestor) else ancestor


def _is_tensor_class(cls: type | None) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and cls is not None and issubclass(cls, torch._C.TensorBase)


@functools.cache
def _create_forwarder(name: str) -> Callable[..., Any]:
    def forward(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _get_peer(self).call_special(self, name, args, kwargs)

    return forward


def _bind_function(function: Any, instance: Any, owner: type | None = None) -> Any:
    return function if instance is None else types.MethodType(function, instance)


def _convert_to_array(proxy: Any, dtype: Any = None, copy: Any = None) -> Any:
    value = _get_peer(proxy).request(Operation.CONVERT, proxy)
    if is_proxy(value):
        raise TypeError(f"a {type(value).__name__} cannot be converted to an array")
    return sys.modules["numpy"].array(value, dtype)


def _call_torch_function(
    _: type, function: Any, __: Any, args: Any = (), kwargs: Any = None
) -> Any:
    """Call a torch function on copies of the tensors that proxies stand for."""

    def copy_tensor(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(copy_tensor, value))
        tensor = _get_peer(value).request(Operation.CONVERT, value) if is_proxy(value) else value
        if is_proxy(tensor):
            raise TypeError(f"a {type(value).__name__} cannot be converted to a dense tensor")
        return tensor

    return function(*copy_tensor(args), **{k: copy_tensor(v) for k, v in (kwargs or {}).items()})


def _forward_to_metaclass(name: str) -> Callable[..., Any]:
    def forward(cls: type, *args: Any) -> Any:
        return get_info(cls).peer.request(Operation.CALL_SPECIAL, cls, name, args, ())

    return forward


for _name in ("__iter__", "__len__", "__getitem__", "__dir__"):  # as for an enumeration
    setattr(Mirror, _name, _forward_to_metaclass(_name))
