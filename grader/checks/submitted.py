"""The `submitted` fixture, and the built-in check of an artifact's format."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CheckAborted, CheckFailure
from ..core.outcomes import Outcome
from ..rpc.client import RpcClient
from .csv_rows import read_rows

TABLE_SUFFIXES = (".csv", ".tsv")
CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt", ".safetensors", ".bin")

_ZIP_SIGNATURE, _PICKLE_SIGNATURE = b"PK\3\4", b"\x80"
_PLACEHOLDERS = {  # what a failed transfer leaves in place of a file
    b"version https://git-lfs": "a Git LFS pointer",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
}

# The connection to the student's process during a check, for helpers that receive only a path.
CURRENT_STUDENT: ContextVar[RpcClient] = ContextVar("current_student")


@dataclass(frozen=True)
class SubmittedFile:
    """An artifact at `path`, or the `error` that says why a check cannot have it."""

    path: Path | None = None
    error: str = ""
    is_pending: bool = False  # staff must resolve `error`
    digest: str = ""  # of its content


class SubmittedFiles(Mapping[str, Path]):
    """Maps each artifact's name to its path. Looking up an unavailable one ends the check."""

    def __init__(self, files: Mapping[str, SubmittedFile]) -> None:
        self._files = files

    def __getitem__(self, name: str) -> Path:
        if name not in self._files:
            raise CheckFailure(f"`{name}` was not submitted, or no question asks for it.")
        file = self._files[name]
        if file.is_pending:
            raise CheckAborted(Outcome.NOT_RUN, file.error)
        if file.path is None:
            raise CheckFailure(file.error)
        return file.path

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return (name for name, file in self._files.items() if file.path or file.is_pending)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def find_local_file(name: str, max_bytes: int) -> SubmittedFile:
    """Return the artifact `name` in the working directory, for a self-check."""
    path = Path(name).absolute()
    if not path.is_file():
        return SubmittedFile(error=f"There is no `{name}` in {path.parent}. Save it there.")
    error = describe_excess_size(name, path.stat().st_size, max_bytes)
    return SubmittedFile(error=error) if error else SubmittedFile(path)


def describe_excess_size(name: str, size: int, max_bytes: int) -> str:
    """Return an error message if `size` exceeds `max_bytes`, and otherwise ""."""
    if size <= max_bytes:
        return ""
    return f"`{name}` has {size:,} bytes, but the limit is {max_bytes:,}."


def check_artifact_form(submitted: SubmittedFiles, name: str) -> None:
    """Fail unless the artifact `name` exists, and its content has the format of its suffix."""
    path, suffix = submitted[name], Path(name).suffix.lower()
    with path.open("rb") as stream:
        head = stream.read(64)
    if not head:
        raise CheckFailure(f"`{name}` is empty.")
    if suffix in (*TABLE_SUFFIXES, *CHECKPOINT_SUFFIXES, ".npz"):
        for signature, description in _PLACEHOLDERS.items():
            if head.lstrip().lower().startswith(signature):
                raise CheckFailure(f"`{name}` is {description}. Submit the file itself.")
    if suffix in TABLE_SUFFIXES:
        if not sum(1 for _ in read_rows(path)):
            raise CheckFailure(f"`{name}` has no rows.")
    elif suffix in (*CHECKPOINT_SUFFIXES, ".npz"):
        if head.startswith(_ZIP_SIGNATURE):
            if not zipfile.is_zipfile(path):
                raise CheckFailure(f"`{name}` is truncated. Save or download it again.")
        elif suffix != ".bin" and not (head.startswith(_PICKLE_SIGNATURE) or head[8:9] == b"{"):
            raise CheckFailure(f"`{name}` is not a torch, safetensors or npz file.")
