"""`grader new`: copy the example assignment."""

import shutil
from pathlib import Path

from ..deployment import PACKAGE_DIRECTORY
from ..errors import GraderError


def new(folder: str | Path, *, project: bool = False) -> Path:
    """Write a working assignment to the new or empty directory `folder`, and return its path.

    With `project`, it is a package with a pytest suite instead of a notebook.
    """
    directory = Path(folder)
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise GraderError(f"{directory} already exists. Choose another name.")
    try:
        shutil.copytree(
            PACKAGE_DIRECTORY / "example_project" if project else PACKAGE_DIRECTORY / "example",
            directory,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
    except OSError as error:
        raise GraderError(f"Cannot write to {directory}: {error.strerror}.") from None
    return directory
