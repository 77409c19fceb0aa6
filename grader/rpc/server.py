"""The RPC server: executes a check's requests against one namespace."""

from __future__ import annotations

import functools
import importlib
import itertools
import operator
import os
from collections.abc import Callable
from typing import Any

from ..core import codec
from ..core.errors import CheckFailure, rebuild_remote_error
from ..core.seeding import advance_generators, find_generators, seed_all
from ..core.source_lines import find_raising_line, find_return_line
from ..inline.runner import run_test
from .autograd import GraphCache, call_with_gradients
from .forbidden_calls import CallPolicy
from .protocol import MAX_TEXT_LENGTH, Operation, ReferenceKind, ReplyStatus
from .student_code import StudentCode


class RpcServer:
    """Plain data is returned by value. Other objects stay here, and the reply has their index.

    `send_callback` sends an encoded call of a client's function, and returns the encoded reply.
    """

    def __init__(self, namespace: dict[str, Any], send_callback: Callable[[bytes], bytes]) -> None:
        self.namespace = namespace
        self._directory = os.getcwd()  # the notebook may leave it
        self._send_callback = send_callback
        self._objects: list[Any] = []
        self._call_policy: CallPolicy | None = None
        self._graphs = GraphCache()
        self._saved_globals: dict[str, Any] = {}  # original values of overridden globals
        self.handlers: dict[Operation, Callable[..., Any]] = {
            Operation.BEGIN_CHECK: self.begin_check,
            Operation.GET_GLOBAL: self.get_global,
            Operation.OVERRIDE_GLOBALS: self.override_globals,
            Operation.GET_ATTRIBUTE: getattr,
            Operation.SET_ATTRIBUTE: setattr,
            Operation.GET_ITEM: lambda *operands: self.call(operator.getitem, operands, {}),
            Operation.SET_ITEM: lambda *operands: self.call(operator.setitem, operands, {}),
            Operation.GET_LENGTH: len,
            Operation.CALL: self.call,
            Operation.OBSERVE_CALL: self.observe_call,
            Operation.CAPTURE_FIGURE: self.capture_figure,
            Operation.CALL_SOURCE: self.call_source,
            Operation.TRACK_GRADIENTS: self.track_gradients,
            Operation.GET_ITERATOR: itertools.chain,  # never plain data, so it stays here
            Operation.GET_NEXT: self.get_next,
            Operation.FIND_RETURN_LINE: find_return_line,
            Operation.RUN_IMPORTED_TEST: self.run_imported_test,
        }

    def handle_request(self, request: bytes) -> bytes:
        """Execute one encoded request and return the encoded reply."""
        try:
            value = self._dispatch(*codec.decode(request, self._resolve_reference))
            return codec.encode((ReplyStatus.VALUE.value, value), self._store_object)
        except codec.CodecError as error:
            return encode_error(CheckFailure(f"The result cannot be checked: {error}."), "")
        except (Exception, SystemExit) as error:
            return encode_error(error, find_raising_line(error, self.namespace))

    def begin_check(
        self, seed: int | None, forbidden: dict[str, list[str]], substitutes: dict[str, Any]
    ) -> None:
        """Reset the state of the previous check, and replace globals with `substitutes`.

        `forbidden` is empty, or has the forbidden `names` and the `given_files` that may call them.
        """
        self._objects, self._graphs = [], GraphCache()
        self._call_policy = None
        if forbidden:
            student_code = StudentCode(self.namespace, self._directory, forbidden["given_files"])
            self._call_policy = CallPolicy(student_code, forbidden["names"])
        self.namespace.update(self._saved_globals)
        self._saved_globals = {}
        for name, callback in substitutes.items():
            self.namespace[name] = functools.partial(call_with_gradients, callback)
        if seed is not None:
            seed_all(seed)

    def get_global(self, name: str) -> Any:
        if name not in self.namespace:
            raise CheckFailure(
                f"`{name}` is not defined. Run the cell that defines it, without errors."
            )
        if self.namespace[name] is ...:
            raise CheckFailure(f"`{name}` is still `...`. Put your answer there and run its cell.")
        return self.namespace[name]

    def override_globals(self, source: str, imports: dict[str, str]) -> None:
        """Until the next check, set the globals that the function in `source` returns."""
        replacements = self.call_source(source, imports, (), {})
        originals = {name: self.namespace.get(name) for name in replacements}
        self._saved_globals = originals | self._saved_globals
        self.namespace.update(replacements)

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._call_policy:
            return self._call_policy.call(function, args, kwargs)
        return function(*args, **kwargs)

    def observe_call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.call(function, args, kwargs), args, kwargs

    def capture_figure(self, source: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from .figures import capture_figure

        return capture_figure(
            lambda: self.call(source, args, kwargs) if callable(source) else source
        )

    def call_source(self, source: str, imports: dict[str, str], args: Any, kwargs: Any) -> Any:
        """Call the one function that `source` defines. `imports` maps aliases to module names."""
        scope = {alias: importlib.import_module(module) for alias, module in imports.items()}
        predefined = set(scope) | {"__builtins__"}
        exec(compile(source, "<check>", "exec"), scope)
        (name,) = set(scope) - predefined
        return self.call(scope[name], args, kwargs)

    def track_gradients(self, graph_key: int | None, is_grad_enabled: bool, *request: Any) -> Any:
        """Execute `request` and keep its autograd graph, or backpropagate through `graph_key`."""
        return self._graphs.serve_call(self._dispatch, graph_key, is_grad_enabled, *request)

    def get_next(self, iterator: Any) -> list[Any]:
        """Return the next item in a list, or an empty list if `iterator` is exhausted."""
        return self.call(list, (itertools.islice(iterator, 1),), {})

    def run_imported_test(self, test: dict[str, Any]) -> Any:
        return run_test(self.namespace, **test)

    def _dispatch(self, operation: str, *operands: Any) -> Any:
        return self.handlers[Operation(operation)](*operands)

    def _store_object(self, value: Any) -> Any:
        self._objects.append(value)
        return len(self._objects) - 1, type(value).__name__, callable(value)

    def _resolve_reference(self, reference: Any) -> Any:
        kind, key = ReferenceKind(reference[0]), reference[1]
        if kind is ReferenceKind.GLOBAL:
            return self.get_global(key)
        if kind is ReferenceKind.OBJECT:
            return self._objects[key]

        def callback(*args: Any, **kwargs: Any) -> Any:
            request = codec.encode((key, args, kwargs), self._store_object)
            status, *fields = codec.decode(self._send_callback(request), self._resolve_reference)
            if ReplyStatus(status) is ReplyStatus.RAISED:
                raise rebuild_remote_error(*fields)
            value, generators = fields
            advance_generators(find_generators(*args, *kwargs.values()), generators)
            return value

        return callback


def encode_error(error: BaseException, line: str) -> bytes:
    """Return the reply that reports `error`, which was raised at the student's `line`."""
    if isinstance(error, CheckFailure):
        texts = str(error), error.expected, error.actual, error.line
        return codec.encode((ReplyStatus.FAILURE.value, *(t[:MAX_TEXT_LENGTH] for t in texts)))
    class_names = [base.__name__ for base in type(error).__mro__]
    details = (
        f"{class_names[0]}: {error}".removesuffix(": "),
        line,
        str(error.name or "") if type(error) is NameError else "",
    )
    fields = [text[:MAX_TEXT_LENGTH] for text in details]
    return codec.encode((ReplyStatus.RAISED.value, class_names, *fields))
