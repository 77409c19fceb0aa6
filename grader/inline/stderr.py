"""Capture what a test reports on stderr, which nbgrader scores as a failure."""

from __future__ import annotations

import contextlib
import io
import re
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ..core.errors import CheckFailure

_PACKAGE = __name__.partition(".")[0]
_MAX_LENGTH = 1 << 16


@contextlib.contextmanager
def fail_on_stderr(ignored: str, test_filename: str, namespace: dict[str, Any]) -> Iterator[None]:
    """Raise `CheckFailure` if the test writes to stderr, unless the regex `ignored` matches.

    Output of the student's code, whose globals are `namespace`, and libraries' warnings do not
    count. The test's code is compiled under `test_filename`.
    """
    stream = _TestStderr(test_filename, namespace)
    with contextlib.redirect_stderr(stream), warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = stream.show_warning
        yield
    text = stream.text.getvalue()
    if text and not (ignored and re.search(ignored, text)):
        raise CheckFailure(f"The test reported a failure: {text.strip()}")


class _TestStderr(io.TextIOBase):
    def __init__(self, test_filename: str, namespace: dict[str, Any]) -> None:
        self.text = io.StringIO()
        self._test_filename, self._namespace = test_filename, namespace

    def write(self, text: str) -> int:
        if self.text.tell() < _MAX_LENGTH and self._is_called_by_test(sys._getframe(1)):
            self.text.write(text)
        return len(text)

    def show_warning(self, message: Any, *_: Any, **__: Any) -> None:
        """Record a warning if the test itself called `warnings.warn`."""
        caller = sys._getframe(2)  # above `warnings._showwarnmsg`
        code = caller.f_code  # a warning from a compiled library also has the test as its caller
        if code.co_filename == self._test_filename and "warn" in code.co_names:
            self.text.write(f"{message}\n")

    def _is_called_by_test(self, frame: FrameType | None) -> bool:
        """Return whether no code of the student's, and no proxy for it, is above the test."""
        while frame and frame.f_code.co_filename != self._test_filename:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if frame.f_globals is self._namespace or package == _PACKAGE:
                return False
            frame = frame.f_back
        return frame is not None
