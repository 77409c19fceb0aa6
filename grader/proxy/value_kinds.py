"""How each kind of mutable value is split into a state, created from it, and updated in place.

`create` and `update` receive untrusted states, and construct only their own kind.
"""

import collections
import itertools
import operator
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ..core import codec
from .imports import find_import_path, import_object
from .random_state import get_random_state, set_random_state

_BYTES_PER_ITEM = 128  # of an array, for the same work as one item of a list


class State(NamedTuple):
    data: Any  # literal values in tuples, compared by equality
    children: list[Any]  # the objects that the value refers to, compared by identity


class Kind:
    is_complete_when_created = False  # unless it has children

    def get_size(self, value: Any) -> int:
        """Return the work to copy or compare `value`, in units of one list item."""
        return len(value)

    def is_supported(self, value: Any) -> bool:
        return True

    def is_aliased(self, value: Any) -> bool:
        """Return whether other objects can change `value` without a Python reference to it."""
        return False

    def split(self, value: Any) -> State:
        raise NotImplementedError

    def export(self, value: Any, state: State, is_shared: Callable[[Any], bool]) -> State:
        """Return what the other side needs for `create` and `update`."""
        return state

    def has_changed(self, value: Any, state: State) -> bool:
        data, children = self.split(value)
        is_same = len(children) == len(state.children) and data == state.data
        return not (is_same and all(map(operator.is_, children, state.children)))

    def create(self, data: Any) -> Any:
        """Return a new value, which `update` then completes."""
        raise NotImplementedError

    def update(self, value: Any, state: State) -> None:
        raise NotImplementedError


class _CollectionKind(Kind):
    def __init__(self, cls: type, add_items: Callable[[Any, Any], None]) -> None:
        self._class, self._add_items = cls, add_items

    def split(self, value: Any) -> State:
        return State(getattr(value, "maxlen", None), list(value))

    def create(self, data: Any) -> Any:
        return self._class() if data is None else self._class((), data)

    def update(self, value: Any, state: State) -> None:
        value.clear()
        self._add_items(value, state.children)


class _MappingKind(Kind):
    def __init__(self, cls: type) -> None:
        self._class = cls

    def split(self, value: Any) -> State:
        return State(None, [getattr(value, "default_factory", None), *value, *value.values()])

    def create(self, data: Any) -> Any:
        return self._class()

    def update(self, value: Any, state: State) -> None:
        factory, *items = state.children
        if self._class is collections.defaultdict:
            value.default_factory = factory
        value.clear()
        for key, item in zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True):
            value[key] = item


class _InstanceKind(Kind):
    """An instance of a library's class whose whole state is its `__dict__`."""

    def get_size(self, value: Any) -> int:
        return len(vars(value))

    def split(self, value: Any) -> State:
        return State(tuple(vars(value)), list(vars(value).values()))

    def export(self, value: Any, state: State, is_shared: Callable[[Any], bool]) -> State:
        return State((find_import_path(type(value)), state.data), state.children)

    def create(self, data: Any) -> Any:
        return object.__new__(import_object(*data[0]))

    def update(self, value: Any, state: State) -> None:
        vars(value).clear()
        vars(value).update(zip(state.data[1], state.children, strict=True))


class _ArrayKind(Kind):
    """A numpy array. Its copy has the same order of dimensions in memory."""

    is_complete_when_created = True

    def get_size(self, value: Any) -> int:
        return value.size if value.dtype.hasobject else value.nbytes // _BYTES_PER_ITEM

    def is_supported(self, value: Any) -> bool:
        dtype = value.dtype
        return dtype.kind == "O" or (not dtype.hasobject and dtype.itemsize > 0)

    def is_aliased(self, value: Any) -> bool:
        return value.base is not None

    def split(self, value: Any) -> State:
        dtype, strides = value.dtype, value.strides
        axes = tuple(range(value.ndim))
        if not value.flags.c_contiguous:
            axes = tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))
        ordered = value.transpose(axes)
        content, items = (b"", list(ordered.flat)) if dtype.hasobject else (ordered.tobytes(), [])
        description = codec.encode(dtype.descr) if dtype.names else dtype.str
        return State((description, ordered.shape, axes, value.flags.writeable, content), items)

    def create(self, data: Any) -> Any:
        import numpy as np

        description, shape, axes, is_writeable, content = data
        if description == "|O":
            array = np.full(shape, None)
        else:
            if type(description) is bytes:
                description = np.lib.format.descr_to_dtype(codec.decode(description))
            array = np.frombuffer(content, description).reshape(shape).copy()  # rejects pointers
        if axes != tuple(sorted(axes)):
            array = array.transpose(np.argsort(axes)).copy(order="K")
        array.flags.writeable = is_writeable
        return array

    def update(self, value: Any, state: State) -> None:
        import numpy as np

        if value.dtype.hasobject:
            _, shape, axes, *_ = state.data
            items = np.fromiter(state.children, object, len(state.children))
            new_value = items.reshape(shape).transpose(np.argsort(axes))
        elif self.split(value).data == state.data:
            return
        else:
            new_value = self.create(state.data)
        if value.shape != new_value.shape:
            value.shape = new_value.shape
        value.flags.writeable = True
        np.copyto(value, new_value, casting="no")
        value.flags.writeable = state.data[3]


class _TensorKind(Kind):
    """A dense tensor or parameter on the CPU, with its gradient and its autograd graph."""

    def get_size(self, value: Any) -> int:
        return value.nbytes // _BYTES_PER_ITEM

    def is_supported(self, value: Any) -> bool:
        is_dense = value.layout == sys.modules["torch"].strided and not value.is_nested
        return is_dense and value.is_cpu and not value.is_quantized

    def is_aliased(self, value: Any) -> bool:
        storage = value.untyped_storage()  # the second of two users
        return (
            value._use_count() > 1 or sys.modules["torch"]._C._storage_Use_Count(storage._cdata) > 2
        )

    def split(self, value: Any) -> State:
        torch = sys.modules["torch"]
        is_bfloat16 = value.dtype is torch.bfloat16  # which numpy lacks
        array = (value.detach().view(torch.int16) if is_bfloat16 else value).numpy(force=True)
        is_leaf, is_parameter = value.is_leaf, type(value) is not torch.Tensor
        flags = is_bfloat16, is_parameter, is_leaf and value.requires_grad
        gradient = value.grad if is_leaf or value.retains_grad else None
        return State((ARRAY.split(array).data, *flags), [gradient, value.grad_fn])

    def export(self, value: Any, state: State, is_shared: Callable[[Any], bool]) -> State:
        if value.is_leaf:
            return state
        from .gradients import export_history

        return State(state.data, [state.children[0], export_history(value, is_shared)])

    def create(self, data: Any) -> Any:
        import torch

        array_data, is_bfloat16, is_parameter, requires_grad = data
        tensor = torch.from_numpy(ARRAY.create(array_data))
        tensor = (tensor.view(torch.bfloat16) if is_bfloat16 else tensor).clone()
        if is_parameter:
            return torch.nn.Parameter(tensor, requires_grad)
        return tensor.requires_grad_(requires_grad)

    def update(self, value: Any, state: State) -> None:
        if self.split(value).data[:2] != state.data[:2]:
            new_value = self.create(state.data).detach()
            if (value.shape, value.dtype) == (new_value.shape, new_value.dtype):
                value.data.copy_(new_value)
            else:
                value.data = new_value
        gradient, history = state.children
        if history is not None:
            from .gradients import attach_history

            attach_history(value, history)
        elif value.is_leaf:
            value.requires_grad_(state.data[3])
        if value.is_leaf or gradient is not None:
            value.grad = gradient


class _EncodedKind(Kind):
    """A value that `core.codec` encodes as a whole. `assign` gives one the state of another."""

    is_complete_when_created = True

    def __init__(self, get_size: Callable[[Any], int], assign: Callable[[Any, Any], Any]) -> None:
        self._get_size, self._assign = get_size, assign

    def get_size(self, value: Any) -> int:
        return self._get_size(value)

    def split(self, value: Any) -> State:
        return State(codec.encode(value), [])

    def create(self, data: Any) -> Any:
        value = codec.decode(data)
        if find_kind(type(value)) is not self:
            raise codec.CodecError(f"unexpected {type(value).__name__}")
        return value

    def update(self, value: Any, state: State) -> None:
        self._assign(value, self.create(state.data))


class _TableKind(_EncodedKind):
    """A pandas data frame or series. Comparing it with a copy is faster than encoding it."""

    def __init__(self) -> None:
        super().__init__(lambda table: table.size, lambda table, new: table.__init__(new))

    def is_supported(self, value: Any) -> bool:
        columns = [value] if value.ndim == 1 else (column for _, column in value.items())
        object_columns = (column for column in (*columns, value.index) if column.dtype == object)
        try:
            codec.encode(list(itertools.chain.from_iterable(object_columns)))
        except codec.CodecError:
            return False
        return True

    def split(self, value: Any) -> State:
        return State(value.copy(), [])

    def export(self, value: Any, state: State, is_shared: Callable[[Any], bool]) -> State:
        return super().split(value)

    def has_changed(self, value: Any, state: State) -> bool:
        labels = zip(value.axes, state.data.axes, strict=True)
        is_renamed = value.ndim == 1 and value.name is not state.data.name
        return is_renamed or not (
            value.equals(state.data) and all(new.names == old.names for new, old in labels)
        )


class _RandomStateKind(Kind):
    def __init__(self, create_generator: Callable[[], Any]) -> None:
        self._create_generator = create_generator

    def get_size(self, value: Any) -> int:
        return 200

    def split(self, value: Any) -> State:
        return State(get_random_state(value), [])

    def create(self, data: Any) -> Any:
        return self._create_generator()

    def update(self, value: Any, state: State) -> None:
        set_random_state(value, state.data)


def _assign_generator(generator: Any, new_generator: Any) -> None:
    generator.bit_generator.state = new_generator.bit_generator.state


ARRAY, INSTANCE = _ArrayKind(), _InstanceKind()
TENSOR, _TABLE = _TensorKind(), _TableKind()
_SPARSE = _EncodedKind(lambda sparse: sparse.nnz // 8, lambda old, new: vars(old).update(vars(new)))
_MAPPING_CLASSES = (dict, collections.defaultdict, collections.Counter, collections.OrderedDict)
# By the package and the name of the exact class. A subclass is proxied.
_KINDS_BY_NAME: dict[tuple[str, str], Kind] = {
    ("builtins", "list"): _CollectionKind(list, list.extend),
    ("builtins", "set"): _CollectionKind(set, set.update),
    ("builtins", "bytearray"): _CollectionKind(bytearray, bytearray.extend),
    ("collections", "deque"): _CollectionKind(collections.deque, collections.deque.extend),
    **{(cls.__module__, cls.__name__): _MappingKind(cls) for cls in _MAPPING_CLASSES},
    ("numpy", "ndarray"): ARRAY,
    ("torch", "Tensor"): TENSOR,
    ("torch", "Parameter"): TENSOR,
    ("pandas", "DataFrame"): _TABLE,
    ("pandas", "Series"): _TABLE,
    **{("scipy", f"{f}_{c}"): _SPARSE for f in ("csr", "csc") for c in ("matrix", "array")},
    ("numpy", "Generator"): _EncodedKind(lambda _: 500, _assign_generator),
    ("numpy", "RandomState"): _RandomStateKind(lambda: sys.modules["numpy"].random.RandomState(0)),
    ("torch", "Generator"): _RandomStateKind(
        lambda: sys.modules["torch"].default_generator.clone_state()
    ),
    ("random", "Random"): _RandomStateKind(lambda: random.Random(0)),
}
KINDS = (*dict.fromkeys(_KINDS_BY_NAME.values()), INSTANCE)  # messages use their indices


def find_kind(cls: type) -> Kind | None:
    """Return the kind of the instances of `cls`, if either side may send them by value."""
    return _KINDS_BY_NAME.get((str(cls.__module__).partition(".")[0], cls.__name__))
