"""Tell the student's code from libraries, from the assignment's files and from grader's own."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Collection
from types import ModuleType
from typing import Any

_LIBRARY_PATH = re.compile(r"[/\\](site-packages|dist-packages)[/\\]")
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_OWN_PACKAGE = __name__.partition(".")[0]
_HOSTED_DIRECTORIES = ("/content", "/kaggle/working")


class StudentCode:
    """The notebook's `namespace`, and the modules in the directories where a student keeps files.

    `directory` is the notebook's. `given_files` are the relative paths of the assignment's modules.
    """

    def __init__(
        self, namespace: dict[str, Any], directory: str, given_files: Collection[str]
    ) -> None:
        self._namespace = namespace
        self._given_suffixes = tuple(f"/{path}" for path in given_files)
        directories = directory, os.path.expanduser("~"), tempfile.gettempdir()
        self._prefixes = tuple(os.path.join(d, "") for d in (*directories, *_HOSTED_DIRECTORIES))
        self._module_count = 0
        self._module_scopes: list[dict[str, Any]] = []

    def owns_scope(self, scope: dict[str, Any]) -> bool:
        """Return whether the student wrote the code whose globals are `scope`."""
        if scope is self._namespace:
            return True
        path = scope.get("__file__")
        if not isinstance(path, str) or path.startswith(_STANDARD_LIBRARY):
            return False
        return (
            not _LIBRARY_PATH.search(path)
            and (path.startswith(self._prefixes) or not os.path.isabs(path))
            and not f"/{path}".replace(os.sep, "/").endswith(self._given_suffixes)
            and str(scope.get("__name__")).partition(".")[0] != _OWN_PACKAGE
        )

    def list_scopes(self) -> list[dict[str, Any]]:
        """Return the globals of the notebook and of the student's imported modules."""
        if self._module_count != len(sys.modules):
            modules = [m for m in list(sys.modules.values()) if type(m) is ModuleType]
            self._module_count = len(sys.modules)
            self._module_scopes = list(filter(self.owns_scope, map(vars, modules)))
        return [self._namespace, *self._module_scopes]
