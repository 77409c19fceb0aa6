"""Relative file names, as bundles and archives contain them."""

from collections.abc import Mapping
from pathlib import Path, PurePath, PureWindowsPath


def is_unsafe_path(name: str | PurePath) -> bool:
    """Return whether joining `name` to a directory could leave that directory, on any platform."""
    path = PureWindowsPath(name)  # accepts both separators, and recognizes drives
    return bool(path.anchor) or ".." in path.parts or "//" in str(name)


def write_files(directory: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
