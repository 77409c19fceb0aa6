"""The RPC client that a check uses, and the handles that refer to the server's objects."""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ..core import codec
from ..core.errors import CheckAborted, CheckFailure, rebuild_remote_error
from ..core.outcomes import Outcome
from ..core.seeding import find_generators
from .autograd import call_with_gradients
from .protocol import MAX_TEXT_LENGTH, Operation, ReferenceKind, ReplyStatus

MAX_CALLBACKS = 200_000
MAX_LENGTH = 10**8  # of a handle, because `list(handle)` allocates that many items at once


@dataclass
class CallRecord:
    """One request to the student's code, kept to explain a failure.

    `label` is the expression that the request evaluates, such as `Model().forward()`. Bundles
    store labels in `Check.must_be_data`, so their spelling is part of the format.
    """

    label: str
    function: Handle | None = None
    args: tuple[Any, ...] | None = None
    kwargs: dict[str, Any] | None = None
    result: Any = None
    png: bytes = b""  # of the figure that `result` describes


class RpcClient:
    """One check's connection to a namespace. `transport` sends a request and returns its reply."""

    def __init__(self, transport: Callable[[bytes], bytes]) -> None:
        self.transport = transport
        self.calls: collections.deque[CallRecord] = collections.deque(maxlen=32)
        self.must_be_data: Collection[str] = ()  # handles returned for these labels are opaque
        self.returned_data: dict[str, bool] = {}  # by label: whether every reply was plain data
        self.reference_count = 0  # handles and callbacks that have crossed, in either direction
        self._callbacks: list[Callable[..., Any]] = []
        self._callback_count = 0
        self._callback_error: AssertionError | None = None
        self._tracks_gradients = False

    def begin_check(
        self,
        seed: int | None,
        forbidden: list[str],
        substitutes: dict[str, Callable[..., Any]],
        given_files: Collection[str] = (),
    ) -> None:
        policy = {"names": forbidden, "given_files": list(given_files)} if forbidden else {}
        self.request(Operation.BEGIN_CHECK, seed, policy, substitutes)

    def get_global(self, name: str) -> Any:
        return self._request_and_record(CallRecord(name), Operation.GET_GLOBAL, name)

    def override_globals(self, source: str, imports: dict[str, str]) -> None:
        self.request(Operation.OVERRIDE_GLOBALS, source, imports)

    def get_attribute(self, owner: Handle, name: str) -> Any:
        call = CallRecord(f"{owner._label}.{name}")
        return self._request_and_record(call, Operation.GET_ATTRIBUTE, owner, name)

    def set_attribute(self, owner: Handle, name: str, value: Any) -> None:
        call = CallRecord(f"{owner._label}.{name}=")
        self._request_and_record(call, Operation.SET_ATTRIBUTE, owner, name, value)

    def get_item(self, owner: Handle, key: Any) -> Any:
        call = CallRecord(f"{owner._label}[]")
        return self._request_and_record(call, Operation.GET_ITEM, owner, key)

    def set_item(self, owner: Handle, key: Any, value: Any) -> None:
        call = CallRecord(f"{owner._label}[]=")
        self._request_and_record(call, Operation.SET_ITEM, owner, key, value)

    def get_length(self, owner: Handle) -> int:
        length = self.request(Operation.GET_LENGTH, owner)
        if type(length) is not int or not 0 <= length <= MAX_LENGTH:
            raise CheckFailure(f"The length of a {owner._type_name} must be 0 to {MAX_LENGTH:,}.")
        return length

    def call(self, function: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = CallRecord(f"{function._label}()", function, args, kwargs)
        return self._request_and_record(call, Operation.CALL, function, args, kwargs)

    def observe_call(
        self, function: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, tuple[Any, ...]]:
        """Call `function`. Return its result and the values of its arguments after the call."""
        call = CallRecord(f"{function._label}()", function, args, kwargs)
        reply = self._request_and_record(call, Operation.OBSERVE_CALL, function, args, kwargs)
        call.result, final_args, final_kwargs = reply
        return call.result, (*final_args, *final_kwargs.values())

    def capture_figure(
        self, source: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, bytes]:
        """Return the description and the image of the figure that `source` draws or is."""
        call = CallRecord(source._label)
        if source._is_callable:
            call = CallRecord(f"{source._label}()", source, args, kwargs)
        self.calls.append(call)
        call.result, call.png = self.request(Operation.CAPTURE_FIGURE, source, args, kwargs)
        return call.result, call.png

    def call_source(
        self,
        label: str,
        source: str,
        imports: dict[str, str],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        operands = source, imports, args, kwargs
        return self._request_and_record(CallRecord(label), Operation.CALL_SOURCE, *operands)

    def iterate(self, iterable: Handle, item_label: str) -> Iterator[Any]:
        iterator = self.request(Operation.GET_ITERATOR, iterable)
        while items := self.request(Operation.GET_NEXT, iterator, label=item_label):
            yield items[0]

    def find_return_line(self, function: Handle) -> str:
        return str(self.request(Operation.FIND_RETURN_LINE, function))

    def run_imported_test(self, test: dict[str, Any]) -> Any:
        """`test` holds the keyword arguments of `inline.runner.run_test`."""
        return self._request_and_record(CallRecord(""), Operation.RUN_IMPORTED_TEST, test)

    @contextlib.contextmanager
    def track_gradients(self) -> Iterator[None]:
        """Within the block, connect the tensors in each reply to the server's autograd graph."""
        previous, self._tracks_gradients = self._tracks_gradients, True
        try:
            yield
        finally:
            self._tracks_gradients = previous

    def request(self, operation: Operation, *operands: Any, label: str = "") -> Any:
        """Send one request and return its value, or raise one of `REQUEST_ERRORS`."""
        if self._tracks_gradients:
            send = functools.partial(self.send, Operation.TRACK_GRADIENTS, "")
            return call_with_gradients(send, operation.value, *operands)
        return self.send(operation, label, *operands)

    def send(self, operation: Operation, label: str, *operands: Any) -> Any:
        return self.decode_reply(self.transport(self.encode_request(operation, *operands)), label)

    def encode_request(self, operation: Operation, *operands: Any) -> bytes:
        return codec.encode((operation.value, *operands), self._make_reference)

    def decode_reply(self, reply: bytes, label: str) -> Any:
        """Return the value in the untrusted bytes `reply`, or raise the error that they report."""
        callback_error, self._callback_error = self._callback_error, None
        if callback_error is not None:  # fails the check even if the student's code caught it
            raise callback_error
        initial_count = self.reference_count
        error: Exception
        try:
            status, *fields = codec.decode(reply, functools.partial(self._make_handle, label))
            if status == ReplyStatus.VALUE.value:
                (value,) = fields
                is_data = self.reference_count == initial_count
                self.returned_data[label] = self.returned_data.get(label, True) and is_data
                return value
            if status == ReplyStatus.RAISED.value:
                class_names = [_validate_text(name) for name in fields[0][:20]]
                error = rebuild_remote_error(class_names, *map(_validate_text, fields[1:]))
            else:
                error = CheckFailure(*map(_validate_text, fields))
        except Exception as cause:
            raise CheckAborted(Outcome.WRONG, f"The result cannot be checked: {cause}.") from None
        raise error

    def handle_callback(self, request: bytes) -> bytes:
        """Execute the server's call of a function that the check passed as an argument."""
        self._callback_count += 1
        if self._callback_count > MAX_CALLBACKS:
            message = f"More than {MAX_CALLBACKS:,} calls to a supplied function."
            raise CheckAborted(Outcome.TIMED_OUT, message)
        try:
            key, args, kwargs = codec.decode(request, functools.partial(self._make_handle, None))
            value = self._callbacks[key](*args, **kwargs)
            generators = find_generators(*args, *kwargs.values())
            return codec.encode((ReplyStatus.VALUE.value, value, generators), self._make_reference)
        except Exception as error:  # its message may contain a secret, so only its type is sent
            self._callback_error = error if isinstance(error, AssertionError) else None
            class_names = [base.__name__ for base in type(error).__mro__]
            message = f"{class_names[0]} in a function that the check gave"
            return codec.encode((ReplyStatus.RAISED.value, class_names, message))

    def _request_and_record(self, call: CallRecord, operation: Operation, *operands: Any) -> Any:
        self.calls.append(call)
        call.result = self.request(operation, *operands, label=call.label)
        return call.result

    def _make_reference(self, value: Any) -> tuple[str, int | str]:
        if isinstance(value, Handle) and value._client is self:
            if isinstance(value._key, str):
                return ReferenceKind.GLOBAL.value, value._key
            self.reference_count += 1
            return ReferenceKind.OBJECT.value, value._key
        if not callable(value):
            raise codec.CodecError(f"a {type(value).__name__} is neither plain data nor a function")
        self.reference_count += 1
        self._callbacks.append(value)
        return ReferenceKind.CALLBACK.value, len(self._callbacks) - 1

    def _make_handle(self, label: str | None, reference: Any) -> Handle:
        """`label` is None for an argument of a callback, which is opaque unless it is callable."""
        key, type_name, is_callable = reference
        self.reference_count += 1
        is_callable = is_callable is True
        is_opaque = not is_callable if label is None else label in self.must_be_data
        type_name = _validate_text(type_name)[:80]
        return Handle(self, int(key), label or "", type_name, is_callable, is_opaque)


class Handle:
    """A reference to an object in the server: supports calls, attributes, items, and `len`.

    It has no equality, truth value or arithmetic, so a student's special methods cannot decide an
    assertion. Where the reference solution returns plain data, the handle is opaque: it rejects
    calls, attributes and indexing too, so that `result.equals(expected)` runs no student method.
    """

    _client: RpcClient
    _key: int | str
    _label: str
    _type_name: str
    _is_callable: bool
    _is_opaque: bool

    def __init__(
        self,
        client: RpcClient,
        key: int | str,
        label: str,
        type_name: str,
        is_callable: bool,
        is_opaque: bool,
    ) -> None:
        vars(self).update(
            _client=client,
            _key=key,
            _label=label,
            _type_name=type_name,
            _is_callable=is_callable,
            _is_opaque=is_opaque,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return get_client(self).call(self, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return get_client(self).get_attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        get_client(self).set_attribute(self, name, value)

    def __iter__(self) -> Iterator[Any]:
        return self._client.iterate(self, self._label if self._is_opaque else f"{self._label}[]")

    def __getitem__(self, key: Any) -> Any:
        return get_client(self).get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        get_client(self).set_item(self, key, value)

    def __len__(self) -> int:
        return self._client.get_length(self)

    def __contains__(self, item: Any) -> bool:
        return any(item == member for member in self)

    def __bool__(self) -> bool:
        raise CheckFailure(
            f"Wrong type: got a {self._type_name} object where true or false was expected."
        )

    def __repr__(self) -> str:
        return f"<{self._type_name} object>"


def get_client(handle: Handle) -> RpcClient:
    """Return the client of `handle`. Raise `CheckFailure` if the handle is opaque."""
    if handle._is_opaque:
        raise CheckFailure(
            f"Wrong type: got a {handle._type_name} object, which is not plain data."
        )
    return handle._client


def make_transparent(value: Any) -> Any:
    """Return a handle to the same object that is not opaque. Other values are returned as is."""
    if not (isinstance(value, Handle) and value._is_opaque):
        return value
    return Handle(
        value._client, value._key, value._label, value._type_name, value._is_callable, False
    )


def _validate_text(value: Any) -> str:
    if type(value) is not str:
        raise codec.CodecError("malformed reply")
    return value[:MAX_TEXT_LENGTH].encode(errors="replace").decode()
