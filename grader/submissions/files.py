"""Collect the files of a submission from files, directories and zips, within size limits."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import UnreadableSubmission
from ..model.bundle import Artifact
from ..model.paths import is_unsafe_path

MAX_BYTES = 500 << 20
MAX_FILES = 10_000
MAX_DEPTH = 20
MAX_NAME_BYTES = 255
MAX_ZIP_NESTING = 3

# What `zipfile` raises for a damaged, truncated or encrypted archive.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)

_UTF8_FLAG = 0x800
_SYMLINK_FILE_TYPE = 0o12
_IGNORED_NAMES = {
    *("__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini")
}
_VIRTUALENV_DIRECTORIES = ("bin", "etc", "include", "lib", "lib64", "scripts", "share")
_ZIP_BASED_FORMATS = {".npz", ".pt", ".pth", ".keras", ".xlsx", ".docx", ".pptx", ".odt", ".whl"}
_CODE_SUFFIXES = (".ipynb", ".py")
_VERSION_DIRECTORY = re.compile(r"<.+>", re.DOTALL)  # as `_merge_files` names it

Files = dict[PurePosixPath, bytes]


def is_ignored_name(name: str) -> bool:
    """Return whether `name` is hidden, or was created by an editor, a tool or the system."""
    return name.startswith((".", "~$")) or name.lower() in _IGNORED_NAMES


def walk_files(path: Path) -> Iterator[tuple[PurePosixPath, Path]]:
    """Yield the relative name and path of each regular file at or under `path`. Skip links."""
    if path.is_symlink() or not (path.is_file() or path.is_dir()):
        raise UnreadableSubmission(
            f"{path.name} is a link or a special file. Put the work itself there."
        )
    if not path.is_dir():
        yield PurePosixPath(path.name), path
        return
    entry_count = 0
    for directory, subdirectories, names in os.walk(path):
        relative = PurePosixPath(*Path(directory).relative_to(path).parts)
        entry_count += len(subdirectories) + len(names)
        _check_entry(relative, entry_count)
        skipped = _VIRTUALENV_DIRECTORIES if "pyvenv.cfg" in names else ()
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not (is_ignored_name(name) or name.lower() in skipped)
        )
        for name in sorted(names):
            file = Path(directory, name)
            if not (is_ignored_name(name) or file.is_symlink()) and file.is_file():
                yield relative / name, file


def get_size_limit(artifacts: Iterable[Artifact]) -> int:
    """Return the most bytes that a submission with `artifacts` can have."""
    return MAX_BYTES + sum(artifact.max_bytes for artifact in artifacts)


def walk_within_limit(
    paths: list[Path], limit: int | None = None
) -> Iterator[tuple[int, PurePosixPath, Path]]:
    """Like `walk_files` for each of `paths`, with its index. Raise once `limit` is exceeded."""
    total_size = 0
    for path_index, path in enumerate(paths):
        for name, file in walk_files(path):
            total_size += file.stat().st_size
            check_size(total_size, limit)
            yield path_index, name, file


def list_zip_files(archive: zipfile.ZipFile) -> Iterator[tuple[PurePosixPath, zipfile.ZipInfo]]:
    """Yield the regular files of `archive`. The caller must check that each name is safe."""
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if not member.flag_bits & _UTF8_FLAG:  # many writers use UTF-8 without setting the flag
            name = name.encode("cp437", "replace").decode(errors="replace")
        path, is_link = PurePosixPath(name), member.external_attr >> 28 == _SYMLINK_FILE_TYPE
        is_ignored = any(is_ignored_name(part) and part != ".." for part in path.parts)
        if path.parts and not (is_link or is_ignored or name.endswith("/")):
            yield path, member


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("an unusual compression")  # its output size cannot be bounded
    return archive.open(member)


def check_size(total_size: int, limit: int | None = None) -> None:
    if total_size > (limit := limit or MAX_BYTES):
        raise UnreadableSubmission(f"It holds more than {limit >> 20} MB, once unpacked.")


def collect_files(paths: list[Path]) -> Files:
    """Read every file under `paths`. Each zip is kept, and also extracted beside itself."""
    collector = _Collector()
    files: Files = {}
    try:
        for path in reversed(paths):
            _merge_files(files, collector.read_path(path), PurePosixPath(), path.name)
    except OSError as error:
        raise UnreadableSubmission(
            f"{Path(error.filename or '').name}: {error.strerror}."
        ) from None
    files = collector.extract_archives(dict(sorted(files.items())), nesting=0)
    if collector.zip_errors and not any(name.suffix.lower() in _CODE_SUFFIXES for name in files):
        raise UnreadableSubmission(collector.zip_errors[0])
    return files


def flatten_versions(files: Files, main: PurePosixPath) -> tuple[Files, PurePosixPath]:
    """Move each version directory's files to its parent. Return the files and `main`'s new path.

    Where names collide, the version that contains `main` takes precedence.
    """

    def flatten_path(name: PurePosixPath) -> PurePosixPath:
        directories = [part for part in name.parent.parts if not _VERSION_DIRECTORY.fullmatch(part)]
        return PurePosixPath(*directories, name.name)

    def rank_file(name: PurePosixPath) -> tuple[int, int]:
        versions = {parent for parent in name.parents if _VERSION_DIRECTORY.fullmatch(parent.name)}
        return len(versions.difference(main.parents)), -len(versions)

    flattened: Files = {}
    for name in sorted(files, key=rank_file):
        flattened.setdefault(flatten_path(name), files[name])
    return flattened, flatten_path(main)


class _Collector:
    """Counts files and bytes before it reads them."""

    def __init__(self) -> None:
        self.zip_errors: list[str] = []
        self._file_count = self._total_size = 0

    def read_path(self, path: Path) -> Files:
        files = {}
        for name, file in walk_files(path):
            self._reserve(name, file.stat().st_size)
            files[name] = file.read_bytes()
        return files

    def extract_archives(self, files: Files, nesting: int) -> Files:
        # Timestamped exports sort oldest first, so the newest gets the shortest path.
        for name, content in sorted(files.items(), reverse=True):
            if content.startswith(b"PK\3\4") and name.suffix.lower() not in _ZIP_BASED_FORMATS:
                if nesting == MAX_ZIP_NESTING:
                    raise UnreadableSubmission(
                        f"It has zips nested more than {MAX_ZIP_NESTING} deep."
                    )
                members = self.extract_archives(self._read_archive(name, content), nesting + 1)
                _merge_files(files, members, name.parent, name.name)
        return files

    def _read_archive(self, name: PurePosixPath, content: bytes) -> Files:
        files = {}
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                members = list(list_zip_files(archive))
                for member_name, member in members:
                    if is_unsafe_path(member_name):
                        raise UnreadableSubmission(
                            f"The zip {name} holds the unsafe path {member.filename[:200]!r}."
                        )
                    self._reserve(name.parent / member_name, member.file_size)
                for member_name, member in members:
                    with open_member(archive, member) as stream:
                        files[member_name] = stream.read(member.file_size + 1)
        except ZIP_ERRORS as error:
            self.zip_errors.append(f"The zip {name} is damaged, cut off or encrypted ({error}).")
        return files

    def _reserve(self, name: PurePosixPath, size: int) -> None:
        self._file_count += 1
        self._total_size += size
        _check_entry(name, self._file_count)
        check_size(self._total_size)


def _merge_files(files: Files, new_files: Files, directory: PurePosixPath, origin: str) -> None:
    """Add `new_files` under `directory` without replacing any of `files`.

    If one would replace a different file, all go into the version directory `<origin>`, so that
    selection can compare both versions. It then calls `flatten_versions`.
    """

    def has_collision(target: PurePosixPath) -> bool:
        return any(files.get(target / name, data) != data for name, data in new_files.items())

    target, attempt = directory, 0
    while has_collision(target) or target in files:
        attempt += 1
        target = directory / (f"<{origin}>" if attempt == 1 else f"<{origin} {attempt}>")
    for name, content in new_files.items():
        files[target / name] = content


def _check_entry(name: PurePosixPath, entry_count: int) -> None:
    if entry_count > MAX_FILES:
        raise UnreadableSubmission(f"It holds more than {MAX_FILES:,} files.")
    is_too_long = any(len(os.fsencode(part)) > MAX_NAME_BYTES for part in name.parts)
    if len(name.parts) > MAX_DEPTH or is_too_long or len(str(name)) > 1000:
        raise UnreadableSubmission(
            f"A path in it is over {MAX_DEPTH} directories deep, or has too long a name."
        )
