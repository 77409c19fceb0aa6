"""Find the copies of a project that are installed on this machine. They may be the solution."""

import sys
from pathlib import Path

from ...model.bundle import Manifest


def find_installed_copies(manifest: Manifest) -> list[Path]:
    """Return what a sandbox must not read, in any interpreter's directory of packages."""
    if not manifest.project:
        return []
    directories = {Path(entry) for entry in sys.path if entry.endswith("-packages")}
    for prefix in {sys.prefix, sys.base_prefix, "/usr", "/usr/local"}:
        directories.update(Path(prefix).glob("lib*/python*/*-packages"))
    names = {module.partition(".")[0] for module in manifest.project.student_modules}
    return [
        path
        for directory in directories
        for name in names
        for pattern in (name, f"{name}.py", f"__pycache__/{name}.*.pyc")
        for path in directory.glob(pattern)
    ]
