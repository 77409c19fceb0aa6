"""The program in a handout's setup cell, which imports the embedded modules from memory."""

from __future__ import annotations

import importlib.util
import linecache
import sys
from types import ModuleType
from typing import Any

PACKAGE = "_grader"


class _Importer:
    """Finds and loads the modules in `sources`, which maps module names to source code.

    Handouts of all releases find each other's importers by this class name, so it must not change.
    """

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.sources:
            return None
        loader: Any = self
        return importlib.util.spec_from_loader(name, loader, is_package=name.count(".") < 2)

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        filename = module.__file__ = module.__name__.replace(".", "/") + ".py"
        linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
        exec(compile(source, filename, "exec", dont_inherit=True), vars(module))


def install(namespace: dict[str, Any], sources: dict[str, str], payload: str) -> None:
    """Make `sources` importable, and bind `grader` in `namespace` to a `SelfCheck` of `payload`.

    The modules and the importer of any other handout in the same kernel are removed first.
    """
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    finders = [finder for finder in sys.meta_path if type(finder).__name__ != _Importer.__name__]
    sys.meta_path[:] = [_Importer(sources), *finders]
    api = importlib.import_module(f"{PACKAGE}.selfcheck.api")
    namespace["grader"] = api.SelfCheck(namespace, payload)
