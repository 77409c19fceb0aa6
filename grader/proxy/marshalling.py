"""Convert values to the nodes of a message and back, keeping the identity of objects.

Immutable data is copied, mutable data is shared, and any other object stays with its owner.
"""

import math
import sys
import types
import weakref
from typing import Any

from ..core import codec
from .class_mirrors import build_class, describe_class, is_value_class
from .exceptions import ErrorFields, build_error, split_error
from .plain_data import SCALAR_TYPES, encode_immutable
from .protocol import Tag
from .proxies import Peer, get_info, is_mirror
from .shared_values import SharedValues
from .value_kinds import find_kind

_CONTAINER_TAGS: dict[type, str] = {tuple: Tag.TUPLE.value, frozenset: Tag.FROZENSET.value}
_TORCH_CLASS_NAMES = ("Size", "dtype", "device")


class Uncapped:
    """Wraps a value that is to be sent by value whatever its size."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Marshaller:
    """One side's tables. A mutable value above `max_size` is proxied, so that it is not copied."""

    max_size = math.inf  # in the units of `Kind.get_size`

    def __init__(self, peer: Peer) -> None:
        self.shared_values = SharedValues(peer.is_trusted)
        self._peer = peer
        self._exported: dict[int, Any] = {}  # by key
        self._exported_keys: dict[int, int] = {}  # by id
        self._next_key = 0
        self._unsent_classes: list[tuple[int, Any, list[int]]] = []
        self._imported: dict[int, Any] = {}  # classes and exceptions, by the other side's key
        self._proxies: dict[int, weakref.ref[Any]] = {}  # likewise
        self._imported_keys: dict[int, int] = {}  # by the id of a proxy, class or exception
        self._dropped_keys: list[int] = []  # of proxies that were deleted

    def encode_message(self, body: tuple[Any, ...], is_quiet: bool) -> bytes:
        """A quiet message releases nothing, because the receiver of an earlier one is not done."""
        node = self.encode(body)
        definitions = list(self.shared_values.take_definitions(self._encode_items))
        classes, self._unsent_classes = self._unsent_classes, []
        released_values, released_objects = [], []
        if not is_quiet:
            released_values = self.shared_values.release_unreferenced()
            dropped_keys, self._dropped_keys = self._dropped_keys, []
            released_objects = [key for key in set(dropped_keys) if key not in self._proxies]
        return codec.encode((node, classes, definitions, released_values, released_objects))

    def decode_message(self, message: bytes) -> tuple[Any, ...]:
        node, classes, definitions, released_values, released_objects = codec.decode(message)
        for key, description, ancestor_keys in classes:
            ancestors = [self._imported[ancestor_key] for ancestor_key in ancestor_keys]
            self._add_import(key, self._build_class(description, ancestors))
        if definitions:
            self.shared_values.apply_definitions(definitions, self._decode_items)
        body = self.decode(node)
        self.shared_values.remove_keys(released_values)
        for key in released_objects:
            del self._exported_keys[id(self._exported.pop(key))]
        return body

    def is_exported(self, value: Any) -> bool:
        return id(value) in self._exported_keys

    def encode(self, value: Any) -> Any:
        cls = type(value)
        if type(cls) is type and cls in SCALAR_TYPES:
            return value if value == value else (Tag.NAN.value,)
        if cls is tuple or cls is frozenset:
            return _CONTAINER_TAGS[cls], *map(self.encode, value)
        if cls is bytes:
            return value
        if (key := self._imported_keys.get(id(value))) is not None:
            return Tag.RETURNED.value, key
        if is_uncapped := cls is Uncapped:
            value = value.value
            if find_kind(cls := type(value)) is None:
                return self.encode(value)
        if (key := self.shared_values.find_key(value)) is not None:
            return Tag.SHARED.value, key
        if kind := find_kind(cls):
            is_small = is_uncapped or kind.get_size(value) <= self.max_size
            if is_small and kind.is_supported(value):
                return Tag.SHARED.value, self.shared_values.add_value(value, kind)
        elif node := self._encode_immutable(value):
            return node
        return self._encode_reference(value)

    def decode(self, node: Any) -> Any:
        if type(node) is not tuple:
            return node
        match node:
            case Tag.TUPLE, *items:
                return tuple(map(self.decode, items))
            case Tag.SHARED, key:
                return self.shared_values.get_value(key)
            case Tag.RETURNED, key:
                return self._exported[key]
            case Tag.OBJECT, key, class_key:
                return self._get_proxy(key, self._imported[class_key])
            case Tag.CLASS, key:
                cls = self._imported[key]
                library_class = get_info(cls).library_class if is_mirror(cls) else None
                return library_class if is_value_class(library_class) else cls
            case Tag.DATA, data:
                return codec.decode(data)
            case Tag.ERROR, key, *fields:
                if key not in self._imported:
                    self._add_import(key, build_error(*map(self.decode, fields)))
                return self._imported[key]
            case Tag.FROZENSET, *items:
                return frozenset(map(self.decode, items))
            case Tag.SLICE, start, stop, step:
                return slice(*map(self.decode, (start, stop, step)))
            case Tag.MAPPING_VIEW, mapping:
                return types.MappingProxyType(self.decode(mapping))
            case Tag.TORCH, class_name, content:
                return _build_torch_value(class_name, content)
            case (Tag.NAN,):
                return getattr(sys.modules.get("numpy"), "nan", math.nan)  # for `x is np.nan`
            case (Tag.NOT_IMPLEMENTED,):
                return NotImplemented
        raise codec.CodecError("malformed value (unknown tag)")

    def _encode_items(self, items: list[Any]) -> list[Any]:
        if SCALAR_TYPES.issuperset(map(type, items)):
            return items
        return list(map(self.encode, items))

    def _decode_items(self, nodes: list[Any]) -> list[Any]:
        return [self.decode(node) if type(node) is tuple else node for node in nodes]

    def _encode_immutable(self, value: Any) -> tuple[Any, ...] | None:
        cls = type(value)
        if cls is slice:
            return Tag.SLICE.value, *map(self.encode, (value.start, value.stop, value.step))
        if cls is types.MappingProxyType:
            return Tag.MAPPING_VIEW.value, self.encode(dict(value))
        if value is NotImplemented:
            return (Tag.NOT_IMPLEMENTED.value,)
        if cls.__module__ == "torch" and cls.__name__ in _TORCH_CLASS_NAMES:
            content = list(value) if isinstance(value, tuple) else str(value)
            return Tag.TORCH.value, cls.__name__, content
        data = encode_immutable(value)
        return None if data is None else (Tag.DATA.value, data)

    def _encode_reference(self, value: Any) -> Any:
        """Return the node of an object that is not plain data."""
        if issubclass(type(value), type):
            return Tag.CLASS.value, self._export_class(value)
        key = self._export_object(value)
        if issubclass(type(value), BaseException):
            return Tag.ERROR.value, key, *map(self.encode, (type(value), *self._split_error(value)))
        return Tag.OBJECT.value, key, self._export_class(type(value))

    def _split_error(self, error: BaseException) -> ErrorFields:
        return split_error(error)

    def _build_class(self, description: Any, ancestors: list[type]) -> type:
        return build_class(self._peer, description, ancestors)

    def _export_object(self, value: Any) -> int:
        if id(value) not in self._exported_keys:
            self._exported[self._next_key], self._exported_keys[id(value)] = value, self._next_key
            self._next_key += 1
        return self._exported_keys[id(value)]

    def _export_class(self, cls: type) -> int:
        if id(cls) not in self._exported_keys:
            ancestor_keys = list(map(self._export_class, cls.__mro__[1:]))
            key = self._export_object(cls)
            self._unsent_classes.append((key, describe_class(cls), ancestor_keys))
        return self._exported_keys[id(cls)]

    def _add_import(self, key: int, value: Any) -> None:
        self._imported[key] = value
        self._imported_keys[id(value)] = key

    def _get_proxy(self, key: int, mirror: type) -> Any:
        if key in self._proxies and (proxy := self._proxies[key]()) is not None:
            return proxy
        if not is_mirror(mirror):
            raise codec.CodecError("malformed value (not the class of a proxy)")
        proxy = object.__new__(mirror)
        proxy_id = id(proxy)

        def drop_proxy(_: Any) -> None:
            del self._proxies[key], self._imported_keys[proxy_id]
            self._dropped_keys.append(key)

        self._proxies[key], self._imported_keys[proxy_id] = weakref.ref(proxy, drop_proxy), key
        return proxy


def _build_torch_value(class_name: str, content: Any) -> Any:
    import torch

    if class_name == "Size":
        return torch.Size(content)
    if class_name == "device":
        return torch.device(content)
    if type(dtype := vars(torch).get(content.removeprefix("torch."))) is not torch.dtype:
        raise codec.CodecError("unknown dtype")
    return dtype
