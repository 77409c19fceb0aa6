"""Retry a check with correct replacements for globals that the reference cannot substitute."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..core.errors import RemoteError
from ..rpc.proxies import override_globals
from .model import CURRENT_RESULT

CheckFunction = Callable[..., None]


def with_spares(spares: Callable[[], dict[str, Any]]) -> Callable[[CheckFunction], CheckFunction]:
    """Retry a failed hidden check with the student's globals replaced by the dict `spares()`.

    Use it when the check depends on an earlier answer that is a class or modifies an argument.
    `spares` runs in the sandbox, with the restrictions of `run_inside`. The replacements last until
    the check ends.
    """

    def decorate(function: CheckFunction) -> CheckFunction:
        @functools.wraps(function)
        def run_with_retry(student: Any, **arguments: Any) -> None:
            result = CURRENT_RESULT.get(None)
            if result and not result.hidden:
                raise ValueError(
                    "`with_spares` in a public check would reveal its replacements to students"
                )
            try:
                function(student=student, **arguments)
            except (AssertionError, RemoteError):
                override_globals(student, spares)
                function(student=student, **arguments)

        vars(run_with_retry)["spares"] = spares
        return run_with_retry

    return decorate


def has_spares(function: Callable[..., Any]) -> bool:
    return hasattr(function, "spares")
