"""What both ends of a connection do: send a request, and serve the other side's requests."""

import collections
import copy
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from .marshalling import Marshaller, Uncapped
from .plain_data import SCALAR_TYPES, convert_to_plain
from .protocol import BoundaryError, Operation, Tracker
from .special_methods import OPTIONAL_METHODS, UNIVERSAL_METHODS

Transport = Callable[[bytes], bytes]  # sends a request, and returns its reply

_MESSAGE_COST = 4000  # in the units of `SharedValues.cost`
# An iterator is read item by item at first. Only a long one is then read ahead, in batches.
_UNBUFFERED_ITEM_COUNT, _MAX_BATCH_SIZE = 256, 4096


class Connection:
    """Exactly one side runs at a time. Each message carries the changes of `trackers`.

    While `transport` waits for a reply, it must pass the other side's requests to `handle_request`.
    """

    is_trusted: bool
    _marshaller: Marshaller

    def __init__(self, transport: Transport, trackers: list[Tracker]) -> None:
        self.trackers = trackers
        self.boundary_error: BoundaryError | None = None  # once set, every request raises it
        self._transport = transport
        self._operations: dict[str, Callable[..., Any]] = {
            Operation.GET_ATTRIBUTE: getattr,
            Operation.SET_ATTRIBUTE: setattr,
            Operation.DELETE_ATTRIBUTE: delattr,
            Operation.CALL: lambda function, args, kwargs: function(*args, **dict(kwargs)),
            Operation.CALL_SPECIAL: _call_special,
            Operation.TAKE_ITEMS: _take_items,
            Operation.COPY: lambda value, deep: copy.deepcopy(value) if deep else copy.copy(value),
            Operation.CONVERT: lambda value: Uncapped(convert_to_plain(value)),
        }
        self._lock = threading.RLock()
        self._is_closed = False
        self._message_count = 0
        self._is_quiet = False  # a message is half decoded here or on the other side
        self._iterators: dict[int, _ReadAhead] = {}  # by the id of a proxy

    @property
    def cost(self) -> int:
        """A repeatable estimate of the overhead so far. A unit takes about 40 ns."""
        return _MESSAGE_COST * self._message_count + self._marshaller.shared_values.cost

    def request(self, operation: Operation, *operands: Any) -> Any:
        """Execute `operation` on the other side. Return its result, or raise its exception."""
        with self._lock:
            if self._is_closed:
                raise ReferenceError("this object belongs to a test that has ended")
            reply = self._transport(self._encode(operation.value, operands))
            error, value = self._decode(reply)
        if error is not None:
            raise error
        return value

    def handle_request(self, request: bytes) -> bytes:
        """Return the reply to `request`. An empty reply reports a `BoundaryError`."""
        was_quiet = self._is_quiet
        try:
            operation, operands = self._decode(request, is_request=True)
            try:
                error, value = None, self._execute(operation, operands)
            except BaseException as exception:
                error, value = exception, None
            del operands  # so that this reply releases them
            return self._encode(error, value)
        except BoundaryError:
            return b""
        finally:
            self._is_quiet = was_quiet

    def abort(self, cause: Exception | str) -> NoReturn:
        """Raise `BoundaryError`, now and in every later request."""
        self.boundary_error = BoundaryError(f"A value cannot be passed to the test: {cause}.")
        raise self.boundary_error from None

    def close(self) -> None:
        self._is_closed = True

    def get_attribute(self, proxy: Any, name: str) -> Any:
        return self.request(Operation.GET_ATTRIBUTE, proxy, name)

    def call_special(self, proxy: Any, name: str, args: tuple[Any, ...], kwargs: Any) -> Any:
        if name == "__call__":
            return self.request(Operation.CALL, proxy, args, tuple(kwargs.items()))
        if name == "__next__":
            return self._get_next_item(proxy)
        return self.request(Operation.CALL_SPECIAL, proxy, name, args, tuple(kwargs.items()))

    def create_subclass(self, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        raise TypeError(f"{name} cannot derive from a class that a test defines")

    def _execute(self, operation: str, operands: tuple[Any, ...]) -> Any:
        return self._operations[operation](*operands)

    def _collect_changes(self) -> tuple[tuple[int, Any], ...]:
        """Mark the changed shared values, and return the changes of the trackers by index."""
        self._marshaller.shared_values.find_changes()
        changes = [tracker.collect_changes() for tracker in self.trackers]
        return tuple((index, change) for index, change in enumerate(changes) if change)

    def _encode(self, head: Any, value: Any, changes: Any = None) -> bytes:
        if self.boundary_error:
            raise self.boundary_error
        self._message_count += 1
        try:
            if changes is None:
                changes = () if self._is_quiet else self._collect_changes()
            body = head, value, changes, self._is_quiet
            return self._marshaller.encode_message(body, self._is_quiet)
        except Exception as error:
            self.abort(error)

    def _decode(self, message: bytes, is_request: bool = False) -> tuple[Any, Any]:
        """Building a set or a dict hashes its proxies, which sends quiet requests."""
        was_quiet, self._is_quiet = self._is_quiet, True
        try:
            if not message:
                raise ValueError("the other process could not send or receive it")
            head, value, changes, is_quiet = self._marshaller.decode_message(message)
            for index, change in changes:
                self.trackers[index].apply_changes(change)
            if not (is_request or head is None or issubclass(type(head), BaseException)):
                raise ValueError("the reply is malformed")
        except Exception as error:
            self.abort(error)
        self._is_quiet = was_quiet or (is_request and is_quiet is True)
        return head, value

    def _get_next_item(self, proxy: Any) -> Any:
        iterator = self._iterators.setdefault(id(proxy), _ReadAhead(proxy))
        if not iterator.items and iterator.error is None:
            is_long = iterator.count >= _UNBUFFERED_ITEM_COUNT
            batch_size = min(iterator.count, _MAX_BATCH_SIZE) if is_long else 1
            items, iterator.error = self.request(Operation.TAKE_ITEMS, proxy, batch_size)
            iterator.items.extend(items)
        if not iterator.items:
            del self._iterators[id(proxy)]
            raise iterator.error or StopIteration
        iterator.count += 1
        return iterator.items.popleft()


class _ReadAhead:
    """What a remote iterator has produced. It holds `proxy`, so that its id stays unique."""

    def __init__(self, proxy: Any) -> None:
        self.proxy, self.count = proxy, 0
        self.items: collections.deque[Any] = collections.deque()
        self.error: BaseException | None = None  # raised after `items`


def _call_special(value: Any, name: str, args: tuple[Any, ...], kwargs: Any) -> Any:
    if name not in OPTIONAL_METHODS and name not in UNIVERSAL_METHODS:
        raise AttributeError(name)
    if name == "__hash__":
        return hash(value)
    method = next((vars(c)[name] for c in type(value).__mro__ if name in vars(c)), None)
    if method is None:
        raise TypeError(f"'{type(value).__name__}' object does not support {name}")
    if hasattr(type(method), "__get__"):
        method = method.__get__(value, type(value))
    return method(*args, **dict(kwargs))


def _take_items(iterator: Any, count: int) -> tuple[tuple[Any, ...], Exception | None]:
    """Return up to `count` items, and the exception that ended the iterator if one did.

    A mutable item ends the batch, because the iterator may change it for the next one.
    """
    items: list[Any] = []
    try:
        while len(items) < count and (not items or _is_immutable(items[-1])):
            items.append(next(iterator))
    except Exception as error:
        return tuple(items), error
    return tuple(items), None


def _is_immutable(value: Any) -> bool:
    return all(map(_is_immutable, value)) if type(value) is tuple else type(value) in SCALAR_TYPES
