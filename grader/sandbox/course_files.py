"""Let a test work in the student's directory, and still read the course's own files and modules."""

import builtins
import contextlib
import filecmp
import io
import os
import sys
from collections.abc import Callable, Collection, Iterator
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from .config import CourseConfig
from .paths import WORK_DIRECTORY, get_directory, get_host_path


class CourseFiles:
    """Redirects imports and `open` from the working directory to the course's read-only copies."""

    def __init__(self, config: CourseConfig) -> None:
        self._directory = get_host_path(config.directory)
        self._work_directory = str(get_directory(WORK_DIRECTORY))
        self._given_names, self._hidden_names = set(config.given_files), config.hidden_files
        self._open_file = io.open
        self._redirected_names: set[str] = set()
        self._on_changed_file: Callable[[str], None] = lambda name: None

    def install(self) -> None:
        """This cannot be undone."""
        sys.path[0] = self._directory
        sys.path_hooks.insert(0, self._create_finder)
        if self._given_names or self._hidden_names:
            builtins.open = io.open = self._open
        if datasource := sys.modules.get("numpy.lib._datasource"):  # `loadtxt` keeps its own `open`
            datasource._file_openers._file_openers[None] = io.open

    @contextlib.contextmanager
    def provide(self, is_hidden: bool, on_changed_file: Callable[[str], None]) -> Iterator[None]:
        """Redirect during one test. Only one that `is_hidden` can read the hidden files.

        Before the test reads a given file that has been changed, `on_changed_file` gets its name.
        """
        hidden_names = self._hidden_names if is_hidden else []
        self._redirected_names = self._given_names.union(hidden_names)
        self._on_changed_file = on_changed_file
        with contextlib.ExitStack() as stack:
            for name in hidden_names:  # an unreadable placeholder, for tests that list files
                path = Path(self._work_directory, name)
                with contextlib.suppress(OSError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0))
                    stack.callback(path.unlink, missing_ok=True)
            yield

    def find_changed_files(self, names: Collection[str]) -> list[str]:
        """Return those of `names` that are given files, and now differ from the course's."""
        return [name for name in names if name in self._given_names and self._is_changed(name)]

    def _is_changed(self, name: str) -> bool:
        paths = Path(self._directory, name), Path(self._work_directory, name)
        builtins.open, previous_open = self._open_file, builtins.open
        try:
            filecmp.clear_cache()
            return not filecmp.cmp(*paths, shallow=False)
        except OSError:
            return True
        finally:
            builtins.open = previous_open

    def _get_name(self, path: str) -> str:
        return Path(os.path.relpath(path, self._work_directory)).as_posix()

    def _open(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        name = self._get_name(os.fsdecode(file)) if file and not isinstance(file, int) else ""
        if name in self._redirected_names:
            if not set(mode) <= set("rbt"):
                self._redirected_names.remove(name)
            elif self.find_changed_files([name]):
                self._on_changed_file(name)
            else:
                file = os.path.join(self._directory, name)
        return self._open_file(file, mode, *args, **kwargs)

    def _create_finder(self, path: str) -> FileFinder:
        """A test may add the student's directory to `sys.path`, but must not run code from it."""
        if not Path(os.path.abspath(path)).is_relative_to(os.path.dirname(self._work_directory)):
            raise ImportError(f"{path} is not the student's directory")
        course_path = os.path.join(self._directory, self._get_name(path or "."))
        return FileFinder(course_path, (SourceFileLoader, SOURCE_SUFFIXES))
