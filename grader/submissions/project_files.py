"""List the files of a project in directories and archives, and read only those that are needed.

A repository also holds its history, environments, checkpoints and data sets. None of these is read,
so none counts against a size limit.
"""

import contextlib
import functools
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import UnreadableSubmission
from ..model.paths import is_unsafe_path
from .files import (
    MAX_DEPTH,
    MAX_NAME_BYTES,
    ZIP_ERRORS,
    is_ignored_name,
    list_zip_files,
    open_member,
)

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
ARCHIVE_ERRORS = (*ZIP_ERRORS, tarfile.TarError, lzma.LZMAError)
MAX_LISTED_FILES = 500_000
MAX_ARCHIVE_BYTES = 4 << 30  # of nested archives in all, and of the content of one tar

_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_ENVIRONMENT_DIRECTORIES = ("bin", "conda-meta", "etc", "include", "lib", "lib64", "share")


@dataclass(frozen=True)
class ListedFile:
    path: PurePosixPath  # the members of an archive are below the archive's own path
    size: int  # bytes
    open: Callable[[], IO[bytes]]
    order: int = 0  # a compressed tar can be read quickly only in this order

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size + 1)


def is_archive_name(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def list_files(path: Path) -> Iterator[ListedFile]:
    """Yield the regular files at or under `path`, except links, hidden files and environments."""
    if path.is_symlink() or not (path.is_file() or path.is_dir()):
        raise UnreadableSubmission(
            f"{path.name} is a link or a special file. Put the work itself there."
        )
    if path.is_file():
        yield _describe_file(path, PurePosixPath(path.name))
    entry_count = 0
    for directory, subdirectories, names in os.walk(path):
        entry_count += len(subdirectories) + len(names)
        check_entry_count(entry_count)
        relative = PurePosixPath(*Path(directory).relative_to(path).parts)
        is_environment = any(n in names or n in subdirectories for n in _ENVIRONMENT_MARKERS)
        skipped = _ENVIRONMENT_DIRECTORIES if is_environment else ()
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not (is_ignored_name(name) or name.lower() in skipped)
            and len(relative.parts) < MAX_DEPTH
        )
        for name in sorted(names):
            file = Path(directory, name)
            if not (is_ignored_name(name) or file.is_symlink()) and file.is_file():
                yield _describe_file(file, relative / name)


class ArchiveReader(contextlib.ExitStack):
    """Lists archives, and keeps them open until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self._copied_bytes = self._entry_count = 0

    def list_members(self, archive: ListedFile, is_nested: bool) -> list[ListedFile]:
        """Return the regular files of a zip or tar. If it cannot be read, add to `errors`."""
        try:
            stream = self.enter_context(archive.open())
            if is_nested:
                stream = self._copy_to_disk(stream, archive.size)
            is_zip = archive.path.suffix.lower() == ".zip"
            members = self._list_zip(stream) if is_zip else self._list_tar(stream)
            return [
                ListedFile(archive.path / name, size, open_file, order)
                for order, (name, size, open_file) in enumerate(members)
                if is_safe_name(name)
            ]
        except ARCHIVE_ERRORS as error:
            cause = str(error).partition("\n")[0]
            self.errors.append(f"{archive.path} is damaged, cut off or encrypted ({cause}).")
            return []

    def _copy_to_disk(self, stream: IO[bytes], size: int) -> IO[bytes]:
        """Each backward seek in a compressed member would decompress it from its start."""
        self._copied_bytes += size
        check_archive_size(self._copied_bytes)
        copy = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        return copy

    def _list_zip(self, stream: IO[bytes]) -> Iterable[tuple[PurePosixPath, int, Callable]]:
        archive = zipfile.ZipFile(stream)
        self._count_entries(len(archive.infolist()))
        for name, member in list_zip_files(archive):
            yield name, member.file_size, functools.partial(open_member, archive, member)

    def _list_tar(self, stream: IO[bytes]) -> Iterable[tuple[PurePosixPath, int, Callable]]:
        archive = self.enter_context(tarfile.open(fileobj=stream))  # noqa: SIM115
        for member in archive:
            self._count_entries(1)
            check_archive_size(member.offset_data + member.size)
            name = PurePosixPath(member.name)
            if member.isfile() and not any(map(is_ignored_name, name.parts)):
                yield name, member.size, functools.partial(archive.extractfile, member)

    def _count_entries(self, count: int) -> None:
        self._entry_count += count
        check_entry_count(self._entry_count)


def _describe_file(file: Path, name: PurePosixPath) -> ListedFile:
    return ListedFile(name, file.stat().st_size, lambda: file.open("rb"))


def is_safe_name(name: PurePosixPath) -> bool:
    is_short = all(len(os.fsencode(part)) <= MAX_NAME_BYTES for part in name.parts)
    is_valid = is_short and len(name.parts) <= MAX_DEPTH and len(str(name)) <= 1000
    return is_valid and "\0" not in str(name) and not is_unsafe_path(name)


def check_entry_count(count: int) -> None:
    if count > MAX_LISTED_FILES:
        raise UnreadableSubmission(f"It holds more than {MAX_LISTED_FILES:,} files.")


def check_archive_size(size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise UnreadableSubmission(
            f"Its archives hold more than {MAX_ARCHIVE_BYTES >> 30} GB. "
            "Submit it without data sets and checkpoints."
        )
