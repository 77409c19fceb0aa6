"""Substitute a reference function for a student's. The reference's code stays in the judge."""

import functools
from collections.abc import Callable
from typing import Any

from ..rpc.autograd import GraphCache
from ..rpc.client import RpcClient, make_transparent


def can_substitute(reference_value: Any) -> bool:
    """Only calls cross the RPC connection, so a class cannot be substituted."""
    return callable(reference_value) and not isinstance(reference_value, type)


def make_reference_proxy(function: Callable[..., Any], student: RpcClient) -> Callable[..., Any]:
    """Return a callback through which the sandbox calls `function`, with gradients."""

    def call_reference(*args: Any, **kwargs: Any) -> Any:
        # Callback arguments are opaque so that student methods cannot affect assertions. The
        # reference function asserts nothing and must call those methods.
        args = tuple(map(make_transparent, args))
        kwargs = {name: make_transparent(value) for name, value in kwargs.items()}
        with student.track_gradients():
            return function(*args, **kwargs)

    return functools.partial(GraphCache().serve_call, call_reference)
