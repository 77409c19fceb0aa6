"""Find the modules outside the installed libraries that a submission may import.

A directory on the import path may be the course's source, so it is never readable as a whole.
"""

import importlib.machinery
import importlib.util
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ..deployment import PACKAGE_DIRECTORY

# Course material has "solution" in its name, or is a directory with one of these files.
_PRIVATE_FILES = {"assignment.md", "assignment.toml", "bundle.zip", "hidden_checks.py"}


def find_extra_modules(
    required_modules: Iterable[str], denied_paths: Collection[Path]
) -> list[Path]:
    """Return files and directories to put on the import path, in order of precedence.

    These are the modules in each directory on PYTHONPATH that shows no sign of course material,
    and the `required_modules` of the assignment wherever they are.
    """
    paths = [
        path
        for directory in list_python_path()
        if not _may_hold_course(directory, denied_paths)
        for path in _list_modules(directory)
    ]
    for name in sorted({module.partition(".")[0] for module in required_modules}):
        if spec := importlib.util.find_spec(name):
            locations = spec.submodule_search_locations or [spec.origin or ""]
            paths += [Path(location) for location in locations if os.path.isabs(location)][:1]
    return [p for p in paths if p.name != PACKAGE_DIRECTORY.name and not _is_solution(p.name)]


def list_python_path() -> list[Path]:
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return [Path(entry).resolve() for entry in entries if os.access(f"{entry}/.", os.R_OK)]


def find_course_material(package: Path) -> Iterator[Path]:
    """Yield the directories and notebooks in `package` that must stay unreadable."""
    for directory, subdirectories, names in os.walk(package):
        if _PRIVATE_FILES.intersection(names):
            subdirectories.clear()
            yield Path(directory)
        yield from (Path(directory, n) for n in (*subdirectories, *names) if _is_solution(n))


def _is_solution(name: str) -> bool:
    """A notebook may be a master, which contains the solution."""
    return bool(re.search(r"(?<![a-z])solution|\.ipynb$", name.lower()))


def _may_hold_course(directory: Path, denied_paths: Collection[Path]) -> bool:
    names = {directory.name, *os.listdir(directory)}
    private_paths = (Path.cwd(), PACKAGE_DIRECTORY, *denied_paths)
    return (
        any(name in _PRIVATE_FILES or _is_solution(name) for name in names)
        or any(path.is_relative_to(directory) for path in private_paths)
        or any(directory.is_relative_to(path) for path in denied_paths)
    )


def _list_modules(directory: Path) -> list[Path]:
    """Return its modules and regular packages, or everything if `pip --target` filled it."""
    paths = sorted(path for path in directory.iterdir() if not path.name.startswith("."))
    if any(path.suffix == ".dist-info" for path in paths):
        return paths
    suffixes = tuple(importlib.machinery.all_suffixes())
    return [p for p in paths if p.name.endswith(suffixes) or os.path.exists(p / "__init__.py")]
