"""Identify the installed software. Cached grades and pages are valid only while it is unchanged."""

import functools
import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from .deployment import PACKAGE_DIRECTORY
from .errors import GraderError


@functools.cache
def get_package_digest() -> str:
    """Return a digest of this package's code and templates."""
    digest = hashlib.sha256()
    paths = [*PACKAGE_DIRECTORY.rglob("*.py"), *PACKAGE_DIRECTORY.glob("reports/templates/*")]
    for path in sorted(paths, key=lambda path: path.parts):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def describe_environment() -> list[object]:
    """Return a value that changes with Python, any installed distribution or this package."""
    directories = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    installed = [sorted(path.name for path in d.glob("*.dist-info")) for d in directories]
    return [sys.version, installed, get_package_digest()]


def require_modules(assignment_name: str, modules: Iterable[str], remedy: str) -> None:
    """Raise `GraderError`, with the sentence `remedy`, unless all `modules` are installed."""
    packages = {module.partition(".")[0] for module in modules}
    if missing := sorted(name for name in packages if not importlib.util.find_spec(name)):
        raise GraderError(f"{assignment_name} imports {', '.join(missing)}. {remedy}")
