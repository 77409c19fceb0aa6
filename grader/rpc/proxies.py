"""The `student` and `reference` fixtures, and the functions that run code beside their objects."""

from __future__ import annotations

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..core.errors import CheckFailure, UndefinedName
from .client import Handle, RpcClient, get_client


class Namespace:
    """What a check receives as `student` or `reference`: each attribute is a global name."""

    def __init__(self, client: RpcClient) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            value = self._client.get_global(name)
        except CheckFailure as failure:
            self._client.calls.pop()
            raise UndefinedName(str(failure)) from None
        if isinstance(value, Handle) and value._is_callable and not value._is_opaque:
            # Refer to a function by name, so that requests that contain it can be cached.
            self._client.calls.pop()
            value = Handle(
                self._client, name, name, value._type_name, is_callable=True, is_opaque=False
            )
            vars(self)[name] = value
        return value


def observe(function: Handle, *args: Any, **kwargs: Any) -> tuple[Any, tuple[Any, ...]]:
    """Call a student's function. Return its result and its arguments' values after the call.

    Arguments are passed by value, so an ordinary call never changes the check's own copies.
    """
    if not isinstance(function, Handle):
        raise CheckFailure(f"Wrong type: expected a function, got {type(function).__name__}.")
    return get_client(function).observe_call(function, args, kwargs)


def run_inside(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Run `function` in the process that holds the handles among `args` and `kwargs`.

    `function` may use its arguments and imported modules, and nothing else from its file. Its
    source and arguments enter the sandbox, so return data from it and assert in the check.
    """
    return run_with_label(function.__name__, function, *args, **kwargs)


def run_with_label(label: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Like `run_inside`, with a `label` that stays the same if `function` is renamed.

    The built-in check helpers use this because bundles store labels: see `CallRecord`.
    """
    handle = next(_find_handles([args, kwargs]), None)
    if handle is not None:
        source, imports = _serialize_function(function)
        client = get_client(handle)
        return client.call_source(f"{label}({handle._label})", source, imports, args, kwargs)
    if not args:
        raise TypeError("`run_inside` needs an argument such as `student.f`, to know where to run")
    raise CheckFailure(
        f"Wrong type: expected a function or an object, got {type(args[0]).__name__}."
    )


def run_with_client(client: RpcClient, function: Callable[..., Any], *args: Any) -> Any:
    """Like `run_inside`, in the process of `client`, for `args` that need not include a handle."""
    return client.call_source(f"_{function.__name__}()", *_serialize_function(function), args, {})


def override_globals(student: Namespace, make_replacements: Callable[[], dict[str, Any]]) -> None:
    """Until the check ends, set the globals that `make_replacements` returns in the sandbox."""
    student._client.override_globals(*_serialize_function(make_replacements))


def _find_handles(value: Any) -> Iterator[Handle]:
    if isinstance(value, Handle):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_handles(item)


@functools.cache
def _serialize_function(function: Any) -> tuple[str, dict[str, str]]:
    """Return the source of `function`, and the names of the modules that it uses by alias."""
    source = textwrap.dedent(inspect.getsource(function))
    names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    values = {name: function.__globals__.get(name) for name in sorted(names)}
    return source, {
        name: value.__name__ for name, value in values.items() if isinstance(value, ModuleType)
    }
