"""Mutable values of which each side has a copy. Every message carries the changes to them.

Identity and in-place updates then behave as in one process. A value stops being shared when either
side has no reference to it.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .value_kinds import ARRAY, INSTANCE, KINDS, TENSOR, Kind, State

_ENTRY_OVERHEAD, _TRANSFER_FACTOR = 50, 15  # for `SharedValues.cost`

# The key, the index of the kind, the data, the encoded children, and for a view its location.
Definition = tuple[int, int, Any, Any, Any]


@dataclass(slots=True)
class _Entry:
    value: Any
    kind: Kind
    state: State | None = None  # as the other side has it; None until it is sent or received
    is_view: bool = False  # of another shared array, which carries its changes too


class SharedValues:
    """One side's table. Only the side that `is_trusted` may introduce an `INSTANCE`."""

    def __init__(self, is_trusted: bool) -> None:
        self.cost = 0  # the work so far, in the units of `Kind.get_size`
        self._is_trusted = is_trusted
        self._entries: dict[int, _Entry] = {}
        self._keys_by_id: dict[int, int] = {}
        self._new_keys = itertools.count(int(is_trusted), 2)  # the two sides' keys differ
        self._unsent_keys: list[int] = []

    @property
    def has_unsent_values(self) -> bool:
        return bool(self._unsent_keys)

    def get_value(self, key: int) -> Any:
        return self._entries[key].value

    def find_key(self, value: Any) -> int | None:
        return self._keys_by_id.get(id(value))

    def add_value(self, value: Any, kind: Kind) -> int:
        """Share `value`, which the next message will define. Return its key."""
        key = next(self._new_keys)
        self._add_entry(key, value, kind)
        self._unsent_keys.append(key)
        return key

    def find_changes(self) -> None:
        """Make the next message update each changed value."""
        for key, entry in self._entries.items():
            if entry.state is not None:
                self.cost += _ENTRY_OVERHEAD + entry.kind.get_size(entry.value)
                if entry.kind.has_changed(entry.value, entry.state):
                    entry.state = None
                    self._unsent_keys.append(key)

    def take_definitions(self, encode_items: Callable[[list[Any]], Any]) -> Iterator[Definition]:
        """Yield the definitions of the new and changed values. `encode_items` may add values."""
        for key in self._unsent_keys:
            entry = self._entries[key]
            value, kind = entry.value, entry.kind
            self.cost += _TRANSFER_FACTOR * (_ENTRY_OVERHEAD + kind.get_size(value))
            entry.state = kind.split(value)
            data, children = kind.export(value, entry.state, self._is_shared)
            view = self._locate_view(value) if kind is ARRAY else None
            view = self._locate_tensor_view(value) if kind is TENSOR else view
            entry.is_view = view is not None
            yield key, KINDS.index(kind), data, encode_items(children), view
        self._unsent_keys.clear()

    def apply_definitions(
        self, definitions: list[Definition], decode_items: Callable[[Any], list[Any]]
    ) -> None:
        """Create all new values before completing any, because they may refer to each other."""
        new_keys = set()
        for key, kind_index, data, _, view in definitions:
            if key not in self._entries:
                kind = KINDS[kind_index]
                if kind is INSTANCE and self._is_trusted:
                    raise TypeError("the other side cannot create an instance here")
                value = kind.create(data)
                self._add_entry(key, self._create_view(value, view) if view else value, kind)
                self._entries[key].is_view = bool(view)
                new_keys.add(key)
        entries = [self._entries[key] for key, *_ in definitions]
        for entry, (key, _, data, children, _) in zip(entries, definitions, strict=True):
            if children or key not in new_keys or not entry.kind.is_complete_when_created:
                entry.kind.update(entry.value, State(data, decode_items(children)))
        for entry in entries:
            self.cost += _TRANSFER_FACTOR * (_ENTRY_OVERHEAD + entry.kind.get_size(entry.value))
            entry.state = entry.kind.split(entry.value)

    def release_unreferenced(self) -> list[int]:
        """Stop sharing the values that only this table refers to, and return their keys."""
        keys = [
            key
            for key, entry in self._entries.items()
            if sys.getrefcount(entry.value) <= 2  # the entry, and this argument
            and (entry.is_view or not entry.kind.is_aliased(entry.value))
        ]
        self.remove_keys(keys)
        return keys

    def remove_keys(self, keys: list[int]) -> None:
        for key in keys:
            if entry := self._entries.pop(key, None):
                del self._keys_by_id[id(entry.value)]

    def _add_entry(self, key: int, value: Any, kind: Kind) -> None:
        self._entries[key], self._keys_by_id[id(value)] = _Entry(value, kind), key

    def _is_shared(self, value: Any) -> bool:
        return id(value) in self._keys_by_id

    def _locate_view(self, array: Any) -> tuple[int, int, tuple[int, ...]] | None:
        """If `array` is a view of a shared array, return the base's key, an offset and strides."""
        if array.base is None or array.dtype.hasobject or not array.size:
            return None
        for key, entry in self._entries.items():
            base = entry.value
            if base is array:  # the other side creates values in the order of the table
                break
            is_related = entry.kind is ARRAY and (base is array.base or base.base is array.base)
            if is_related and base.flags.c_contiguous:
                offset = array.ctypes.data - base.ctypes.data
                reaches = [
                    (n - 1) * step for n, step in zip(array.shape, array.strides, strict=True)
                ]
                start = offset + sum(min(reach, 0) for reach in reaches)
                end = offset + sum(max(reach, 0) for reach in reaches) + array.itemsize
                if start >= 0 and end <= base.nbytes:
                    return key, offset, array.strides
        return None

    def _locate_tensor_view(self, tensor: Any) -> tuple[int, int, tuple[int, ...]] | None:
        """Like `_locate_view`, in units of elements, for a tensor outside any autograd graph."""
        if tensor.requires_grad or tensor.is_conj() or tensor.is_neg() or not tensor.numel():
            return None
        address = tensor.untyped_storage().data_ptr()
        for key, entry in self._entries.items():
            base = entry.value
            if base is tensor:
                break
            if entry.kind is not TENSOR or base.untyped_storage().data_ptr() != address:
                continue
            offset = tensor.storage_offset() - base.storage_offset()
            steps = zip(tensor.shape, tensor.stride(), strict=True)
            is_inside = 0 <= offset < base.numel() - sum((n - 1) * step for n, step in steps)
            is_plain = base.is_contiguous() and not (base.is_conj() or base.is_neg())
            if is_inside and is_plain and base.dtype == tensor.dtype:
                return key, offset, tensor.stride()
        return None

    def _create_view(self, copy: Any, location: tuple[int, int, tuple[int, ...]]) -> Any:
        """Return a view at `location` that is shaped like `copy`. Its library checks bounds."""
        key, offset, strides = location
        base = self.get_value(key)
        if self._entries[key].kind is TENSOR:
            copy.data = base.data.as_strided(copy.shape, strides, base.storage_offset() + offset)
            return copy
        if copy.dtype.hasobject or base.dtype.hasobject or not base.size:
            raise TypeError("only a non-empty array without objects can have a view")
        return sys.modules["numpy"].ndarray(copy.shape, copy.dtype, base, offset, strides)
