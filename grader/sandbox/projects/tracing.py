"""At build time, record what a test executes and what the suite imports."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from .failures import get_project_path
from .messages import Imports

# These change or observe only the process that calls them. An isolated test that used one to
# forbid or to measure something would pass every submission.
_EFFECTS_BY_FUNCTION = {
    ("unittest.mock", "_patch.__enter__"): "mock.patch",
    ("unittest.mock", "_patch_dict._patch_dict"): "mock.patch.dict",
    ("_pytest.monkeypatch", "monkeypatch"): "monkeypatch",
    ("_pytest.logging", "caplog"): "caplog",
    ("_pytest.recwarn", "recwarn"): "recwarn",
    ("_pytest.capture", "capfd"): "capfd",
}
# Likewise, if the project's own code has one of these names.
_EFFECT_NAMES = frozenset(
    [
        *("MonkeyPatch", "setrlimit", "getrusage", "memory_info", "tracemalloc"),
        *("process_time", "settrace", "setprofile", "setrecursionlimit", "catch_warnings"),
    ]
)


class CallTracer:
    """`root` is the project's directory."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules_by_code: dict[CodeType, Any] = {}

    @contextlib.contextmanager
    def record_calls(self) -> Iterator[None]:
        self._modules_by_code.clear()
        sys.settrace(self._record_call)
        try:
            yield
        finally:
            sys.settrace(None)

    def list_functions(self) -> list[str]:
        return sorted({f"{path}::{code.co_qualname}" for path, code in self._list_project_code()})

    def find_process_effect(self, student_modules: list[str]) -> str:
        """Return the name of one effect, ignoring the code of `student_modules`."""
        effects = {
            _EFFECTS_BY_FUNCTION.get((module_name, code.co_qualname), "")
            for code, module_name in self._modules_by_code.items()
        }
        prefixes = tuple(f"{name}." for name in student_modules)
        for _, code in self._list_project_code():
            if not f"{self._modules_by_code[code]}.".startswith(prefixes):
                effects |= _EFFECT_NAMES.intersection(code.co_names)
        return min(filter(None, effects), default="")

    def _record_call(self, frame: FrameType, event: str, argument: Any) -> None:
        self._modules_by_code[frame.f_code] = frame.f_globals.get("__name__")

    def _list_project_code(self) -> list[tuple[str, CodeType]]:
        file_names = {code.co_filename for code in self._modules_by_code}
        paths = {name: get_project_path(name, self._root) for name in file_names}
        return [(path, code) for code in self._modules_by_code if (path := paths[code.co_filename])]


def describe_imports(root: Path) -> Imports:
    entries = [Path(os.path.normpath(root / entry)) for entry in sys.path]
    paths = [path.relative_to(root).as_posix() for path in entries if path.is_relative_to(root)]
    imports = Imports(list(dict.fromkeys(paths)), {}, [])
    for name, module in list(sys.modules.items()):
        if isinstance(file_name := getattr(module, "__dict__", {}).get("__file__"), str):
            if path := get_project_path(file_name, root):
                imports.project_modules[name] = path
            else:
                imports.library_modules.append(name)
    return imports
