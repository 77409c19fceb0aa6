"""Stop a check that would unpickle a submitted file in the judge, where the held-out data is."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import CheckAborted
from ..core.outcomes import Outcome

_MESSAGE = (
    "The check unpickles data after opening a submitted file, which could run a student's code in "
    "the judge. Use `load_weights`, or load the file in the sandbox with `run_inside`."
)


@dataclass
class _Guard:
    paths: set[str]
    has_opened_path: bool = False


_GUARD: ContextVar[_Guard | None] = ContextVar("unpickling_guard", default=None)


@contextlib.contextmanager
def forbid_unpickling(paths: Iterable[Path]) -> Iterator[None]:
    """Once the block opens one of `paths`, a pickle that names a class or function aborts it."""
    guard = _Guard({os.path.realpath(path) for path in paths})
    if guard.paths:
        _install_hook()
    token = _GUARD.set(guard if guard.paths else None)
    try:
        yield
    finally:
        _GUARD.reset(token)


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, args: tuple[Any, ...]) -> None:
    if event not in ("open", "pickle.find_class") or not (guard := _GUARD.get()):
        return
    if event == "open":
        if not isinstance(args[0], int):
            guard.has_opened_path |= os.path.realpath(os.fsdecode(args[0])) in guard.paths
    elif guard.has_opened_path:
        raise CheckAborted(Outcome.GRADER_FAULT, _MESSAGE)
