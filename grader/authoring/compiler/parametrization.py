"""Expand the `parametrize` marks of check functions with pytest's own collection."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ...errors import GraderError
from ...judge.check_loader import unwrap_hypothesis

Parameters = dict[str, Any]  # the arguments of one parametrized call

# Their effect depends on the machine or on the result, but every student gets the same cases.
_UNSUPPORTED_MARKS = ("skip", "skipif", "xfail", "usefixtures")
_PYTEST_OPTIONS = (
    *("--collect-only", "--noconftest", "--assert=plain", "--capture=no"),
    *("-c", os.devnull, "-o", "python_functions=*"),
    *("-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:logging"),
)


def get_function_location(function: Callable[..., Any]) -> str:
    code = unwrap_hypothesis(function).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}"


def collect_parameters(module: ModuleType, functions: Sequence[Any]) -> list[list[Parameters]]:
    """Return the parameter sets of each of `functions`, which `module` defines, in pytest's order.

    The author's pytest configuration and plugins are ignored, so that builds are reproducible.
    """
    plugin = _CollectionPlugin(module, functions)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        patch.delenv("PYTEST_PLUGINS", raising=False)
        status = pytest.main([*_PYTEST_OPTIONS, f"--rootdir={plugin.path.parent}"], [plugin])
    if plugin.error:
        raise plugin.error
    if len(plugin.parameters) != len(functions):
        raise GraderError(f"{plugin.path}: pytest's collection ended with status {status}.")
    return plugin.parameters


class _CollectionPlugin:
    """Replaces pytest's search for files by the collection of `functions`."""

    def __init__(self, module: ModuleType, functions: Sequence[Any]) -> None:
        self.path = Path(module.__file__ or "")
        self.parameters: list[list[Parameters]] = []
        self.error: GraderError | None = None  # pytest would print it instead of raising it
        self._module, self._functions = module, functions

    def pytest_collection(self, session: pytest.Session) -> bool:
        collector = pytest.Module.from_parent(session, path=self.path)
        collector.obj = self._module
        try:
            self.parameters = [_collect_function(collector, f) for f in self._functions]
        except GraderError as error:
            self.error = error
        return True


def _collect_function(collector: pytest.Module, function: Any) -> list[Parameters]:
    location = get_function_location(function)
    try:
        items = collector.ihook.pytest_pycollect_makeitem(
            collector=collector, name=function.__name__, obj=function
        )
    except (Exception, pytest.fail.Exception) as error:
        cause = " ".join(str(error).split())
        raise GraderError(f"{location}: pytest cannot collect this check: {cause}") from None
    parameter_sets = []
    for item in items:
        callspec = getattr(item, "callspec", None)
        if callspec and any(mark.name == "skip" for mark in callspec.marks):
            continue
        for mark in item.iter_markers():
            if mark.name in _UNSUPPORTED_MARKS:
                raise GraderError(
                    f"{location}: a check cannot be marked `{mark.name}`. Remove the mark."
                )
            if mark.name == "parametrize" and mark.kwargs.get("indirect"):
                raise GraderError(f"{location}: a check's parameters cannot be `indirect`.")
        parameter_sets.append(dict(callspec.params) if callspec else {})
    return parameter_sets
