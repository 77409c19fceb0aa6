"""Describe the exception that ended a test, with its location in the project's files."""

import importlib
import linecache
import os
import traceback
from collections.abc import Collection
from pathlib import Path

import pytest

from .messages import TestReport, TestStatus

MAX_MESSAGE_LENGTH = 2000


def describe_exception(error: BaseException, root: Path, test_paths: Collection[str]) -> TestReport:
    """`test_paths` are the test files, relative to `root`, which is the project's directory."""
    is_assertion = isinstance(error, (AssertionError, pytest.fail.Exception))
    report = TestReport(TestStatus.FAILED if is_assertion else TestStatus.RAISED)
    text = "".join(traceback.format_exception_only(error)).replace(f"{root}{os.sep}", "")
    report.message = text.removeprefix("AssertionError: ").strip()[:MAX_MESSAGE_LENGTH]
    locations = [
        (frame.f_code.co_filename, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, FileNotFoundError):
        report.missing_file = os.path.basename(str(error.filename or ""))
    if isinstance(error, SyntaxError):
        report.has_syntax_error = not isinstance(error, IndentationError)
        locations.append((error.filename or "", error.lineno or 0))
    for file_name, line_number in locations:
        if (path := get_project_path(file_name, root)) is None:
            continue
        source = linecache.getline(str(root / path), line_number or 0).strip()[:200]
        if path in test_paths:
            report.statement = f"{path}, line {line_number}: {source}"
        else:
            report.line = f"{path}, line {line_number}: {source}"
    return report


def get_project_path(file_name: str, root: Path) -> str | None:
    """Return the path of a source file relative to `root`, or None if it is elsewhere."""
    path = Path(os.path.normpath(root / file_name))
    is_inside = path.suffix == ".py" and path.is_relative_to(root) and path.is_file()
    return path.relative_to(root).as_posix() if is_inside else None


def unwrap_exception(error: BaseException) -> BaseException:
    """Return the exception that pytest or Hypothesis wrapped in `error`."""
    if isinstance(error, BaseExceptionGroup):
        return unwrap_exception(error.exceptions[0])
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code is pytest.importorskip.__code__:  # which discards the `ImportError`
            try:
                importlib.import_module(frame.f_locals["modname"])
            except BaseException as import_error:
                return import_error
    is_wrapper = str(type(error).__module__).startswith("_pytest.")
    return error.__cause__ if is_wrapper and error.__cause__ else error
