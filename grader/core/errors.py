"""The exceptions that end a check."""

from __future__ import annotations

import builtins
from typing import Any

from .outcomes import Outcome


class CheckFailure(AssertionError):
    """The answer is wrong. `expected` and `actual` are formatted values to show side by side."""

    def __init__(self, message: str, expected: str = "", actual: str = "", line: str = "") -> None:
        super().__init__(message)
        self.expected, self.actual, self.line = expected, actual, line
        self.value: Any = None  # the student's value; identifies the call that returned it


class UndefinedName(CheckFailure, AttributeError):
    """The student's global is undefined or still `...`, so `hasattr(student, name)` is false."""


class RemoteError(Exception):
    """Code on the other side of the RPC connection raised an exception."""

    line = ""  # the innermost line of the student's code in the traceback
    missing_name = ""  # the undefined name, if the exception is a NameError


class CheckAborted(BaseException):
    """The check cannot continue. Derives from `BaseException` so that checks do not catch it."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


# Every exception that an RPC request can raise.
REQUEST_ERRORS = CheckFailure, RemoteError, CheckAborted


def rebuild_remote_error(
    class_names: list[str], message: str, line: str = "", missing_name: str = ""
) -> RemoteError:
    """Return a `RemoteError` that also derives from the first built-in class in `class_names`.

    A check can then catch the student's exception with, for example, `except ValueError`.
    """
    bases: tuple[type, ...] = (RemoteError,)
    for name in class_names:
        builtin = getattr(builtins, name, None)
        is_exception = isinstance(builtin, type) and issubclass(builtin, Exception)
        # The constructors of the Unicode errors and of ExceptionGroup require more arguments.
        if is_exception and not name.startswith(("Unicode", "Exception")):
            bases = (RemoteError, builtin)  # type: ignore[assignment]
            break
    error = type("RemoteError", bases, {"__str__": lambda _: message})(message)
    error.line, error.missing_name = line, missing_name
    return error
