"""List a download without extracting it, and extract one student's files within the limits."""

import contextlib
import errno
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import GraderError, UnreadableSubmission
from ..model.paths import is_unsafe_path
from ..submissions.files import (
    MAX_DEPTH,
    MAX_FILES,
    ZIP_ERRORS,
    check_size,
    is_ignored_name,
    list_zip_files,
    open_member,
    walk_files,
)

# Removes a directory when standard input closes, which also happens if the parent is killed.
_CLEANUP_SCRIPT = (
    "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"
)


@dataclass(eq=False)
class ZipEntry:
    """A file or a directory in a zip, with the subset of `Path`'s methods that discovery uses."""

    name: str
    archive: zipfile.ZipFile
    members: list[tuple[list[str], zipfile.ZipInfo]]  # with path parts relative to this entry

    def is_dir(self) -> bool:
        return any(parts for parts, _ in self.members)

    def iterdir(self) -> list["ZipEntry"]:
        members_by_child = defaultdict(list)
        for parts, member in self.members:
            if parts:
                members_by_child[parts[0]].append((parts[1:], member))
        return [ZipEntry(name, self.archive, members) for name, members in members_by_child.items()]

    def open(self, mode: str) -> IO[bytes]:
        return open_member(self.archive, self.members[-1][1])


Entry = Path | ZipEntry  # a file or a directory, on disk or in a zip


def list_archive(archive: zipfile.ZipFile) -> list[ZipEntry]:
    """Return the top-level entries of `archive`."""
    members = [
        (str(path).lstrip("/").split("/"), member) for path, member in list_zip_files(archive)
    ]
    return ZipEntry("", archive, members).iterdir()


def list_children(entry: Entry) -> list[Entry]:
    """Return the entries in `entry`: none if it is a file, a link or an unreadable directory."""
    if isinstance(entry, ZipEntry):
        return [*entry.iterdir()]
    try:
        if entry.is_symlink():
            return []
        return [child for child in sorted(entry.iterdir()) if not is_ignored_name(child.name)]
    except OSError:
        return []


def read_text(entry: Entry, max_bytes: int) -> str:
    """Return the first `max_bytes` of `entry` as text, or "" if it is not a readable file."""
    if isinstance(entry, Path) and (entry.is_symlink() or not entry.is_file()):
        return ""
    try:
        with entry.open("rb") as stream:
            return stream.read(max_bytes).decode("utf-8-sig", errors="replace")
    except ZIP_ERRORS:
        return ""


def plan_extraction(
    entries: Mapping[str, Entry], size_limit: int
) -> tuple[dict[PurePosixPath, Entry], int]:
    """Return the files of one student's `entries` by target path, and their total size in bytes.

    No content is read. Raises `UnreadableSubmission` for an exceeded limit or an unsafe path.
    """
    files: dict[PurePosixPath, Entry] = {}
    total_size = 0
    for name, entry in entries.items():
        if isinstance(entry, Path):
            for relative_path, file in walk_files(entry):
                files[name / relative_path if entry.is_dir() else PurePosixPath(name)] = file
                total_size += file.lstat().st_size
        else:
            for parts, member in entry.members:
                files[PurePosixPath(name, *parts)] = ZipEntry(name, entry.archive, [([], member)])
                total_size += member.file_size
    check_size(total_size, size_limit)
    if len(files) > MAX_FILES:
        raise UnreadableSubmission(f"The submission has more than {MAX_FILES:,} files.")
    for path in files:
        if is_unsafe_path(path) or not 0 < len(path.parts) <= MAX_DEPTH:
            raise UnreadableSubmission(
                f"The path {str(path)[:200]!r} is unsafe, or more than {MAX_DEPTH} levels deep."
            )
    return files, total_size


def extract_files(files: Mapping[PurePosixPath, Entry], directory: Path) -> None:
    """Create `directory`, and copy `files` to their paths in it."""
    directory.mkdir(parents=True)
    for name, entry in files.items():
        try:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with entry.open("rb") as source, (directory / name).open("wb") as target:
                shutil.copyfileobj(source, target)
        except ZIP_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise GraderError(
                    f"Cannot extract the download: {cause}. Set TMPDIR to a directory with more "
                    "free space."
                ) from None
            raise UnreadableSubmission(
                f"{name} cannot be read from the download ({cause})."
            ) from None


@contextlib.contextmanager
def create_extraction_directory() -> Iterator[Path]:
    """Yield a temporary directory. A subprocess removes it, even if this process is killed."""
    directory = tempfile.mkdtemp(prefix="grader-download-")
    command = [sys.executable, "-I", "-S", "-c", _CLEANUP_SCRIPT, directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(directory)
