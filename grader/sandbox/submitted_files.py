"""Watch the submission's files between statements: reload its modules, and preserve its data."""

import builtins
import contextlib
import filecmp
import functools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from .paths import HOME_DIRECTORY, WORK_DIRECTORY, get_directory

_TIMESTAMP_RESOLUTION = 2.0  # seconds, of the coarsest file systems


class ModuleReloader:
    """Does what `%autoreload` does, for modules in the sandbox's directory only."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._sources: dict[str, bytes] = {}  # by file, as last imported
        self._old_objects: dict[Any, Any] = {}  # IPython's record of what to update in place

    def reload_changed_modules(self) -> None:
        for module in list(sys.modules.values()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if isinstance(file, str) and _is_in_sandbox(file) and module.__name__ != "__main__":
                with contextlib.suppress(Exception):  # as in IPython, the old version stays
                    source = Path(file).read_bytes()
                    if self._sources.setdefault(file, source) != source:
                        self._sources[file] = source
                        self._reload_module(module)

    def _reload_module(self, module: ModuleType) -> None:
        from IPython.extensions.autoreload import superreload

        shell = SimpleNamespace(user_ns={})
        superreload(module, old_objects=self._old_objects, shell=shell)
        for name, value in shell.user_ns.items():  # new names, as `%autoreload 3` provides them
            if not hasattr(builtins, name):
                self._namespace.setdefault(name, value)


class FilePreserver:
    """Undoes a statement's changes to files in the working directory."""

    def __init__(self) -> None:
        self._backups: dict[Path, Path] = {}

    @contextlib.contextmanager
    def preserve_files(self, names: list[str]) -> Iterator[None]:
        """If the block changes one of `names`, restore what it held when it was first preserved."""
        times = {}
        for path in (get_directory(WORK_DIRECTORY) / name for name in names):
            with contextlib.suppress(OSError):
                if path not in self._backups:
                    descriptor, backup = tempfile.mkstemp(dir=get_directory(HOME_DIRECTORY))
                    os.close(descriptor)
                    self._backups[path] = shutil.copyfile(path, Path(backup))
                times[path] = path.stat().st_mtime
        recent_time = time.time() - _TIMESTAMP_RESOLUTION
        try:
            yield
        finally:
            for path, previous_time in times.items():
                with contextlib.suppress(OSError):  # a deleted or moved file stays so
                    is_untouched = previous_time == path.stat().st_mtime < recent_time
                    filecmp.clear_cache()
                    if not (is_untouched or filecmp.cmp(path, self._backups[path], shallow=False)):
                        shutil.copyfile(self._backups[path], path)


@functools.cache
def _is_in_sandbox(file: str) -> bool:
    return not file.startswith(sys.prefix) and Path(file).resolve().is_relative_to(get_directory())
