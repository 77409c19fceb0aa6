"""The cache of resources. An entry is a read-only directory, named by the digest of its files."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import platformdirs

from ..errors import GraderError
from ..model.resources import Resource
from ..submissions.files import is_ignored_name

CACHE_VARIABLE = "GRADER_CACHE"

_FILES_DIRECTORY, _STAMP_FILE = "files", "stamp"  # in an entry


def get_cache_directory() -> Path:
    default = platformdirs.user_cache_path("grader") / "resources"
    return Path(os.environ.get(CACHE_VARIABLE) or default).resolve()


def get_files_directory(digest: str) -> Path:
    return get_cache_directory() / digest / _FILES_DIRECTORY


def get_cached_path(resource: Resource) -> Path:
    """Return the file or the directory of `resource` in the cache, whether or not it exists."""
    directory = get_files_directory(resource.digest)
    return directory if resource.is_directory else directory / resource.file_name


def list_files(directory: Path) -> dict[str, Path]:
    """Return every file under `directory`, by relative name, in order."""
    tree = os.walk(directory, followlinks=True)
    paths = [Path(parent, name) for parent, _, names in tree for name in names]
    return dict(sorted((path.relative_to(directory).as_posix(), path) for path in paths))


def list_source_files(directory: Path) -> dict[str, Path]:
    """Like `list_files`, without hidden files and those that tools create."""
    files = list_files(directory).items()
    return {name: path for name, path in files if not any(map(is_ignored_name, name.split("/")))}


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def compute_digest(hashes: Mapping[str, str]) -> str:
    """Return the digest of the files with these SHA-256 `hashes`, by name. Bundles store it."""
    return hashlib.sha256(json.dumps(sorted(hashes.items())).encode()).hexdigest()


def is_cached(digest: str) -> bool:
    """Return whether the entry is intact. It is hashed only if its files were touched."""
    directory = get_files_directory(digest)
    try:
        if (directory.parent / _STAMP_FILE).read_text() == _compute_stamp(directory):
            return True
        return _hash_directory(directory) == digest
    except OSError:
        return False


@contextlib.contextmanager
def stage_entry() -> Iterator[Path]:
    """Yield an empty directory to fill and pass to `commit_entry`. It is removed afterwards."""
    try:
        get_cache_directory().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=get_cache_directory()) as parent:
            (directory := Path(parent, "entry", _FILES_DIRECTORY)).mkdir(parents=True)
            yield directory
    except OSError as error:
        raise GraderError(
            f"Cannot store a resource in {get_cache_directory()}: {error}. "
            f"Set {CACHE_VARIABLE} to a writable directory with enough free space."
        ) from None


def commit_entry(directory: Path, is_private: bool = False) -> str:
    """Move the `directory` from `stage_entry` into the cache, and return its digest.

    Only this user can read an entry that `is_private`.
    """
    digest, entry = _hash_directory(directory), directory.parent
    if is_cached(digest):
        return digest
    for path in (entry, *entry.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o444)
    (entry / _STAMP_FILE).write_text(_compute_stamp(directory))
    if is_private:
        entry.chmod(0o700)
    target = get_cache_directory() / digest
    if target.exists() and not is_cached(digest):
        shutil.rmtree(target)
    try:
        entry.rename(target)
    except OSError:
        if not is_cached(digest):  # otherwise a concurrent process stored the same entry
            raise
    return digest


def store_files(files: Mapping[str, Path], is_private: bool = False) -> str:
    """Copy `files` into the cache under these names unless it has them. Return their digest."""
    digest = compute_digest({name: hash_file(path) for name, path in files.items()})
    if is_cached(digest):
        return digest
    with stage_entry() as directory:
        copy_files(files, directory)
        return commit_entry(directory, is_private)


def copy_files(files: Mapping[str, Path], directory: Path) -> None:
    for name, path in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, directory / name)


def _hash_directory(directory: Path) -> str:
    return compute_digest({name: hash_file(path) for name, path in list_files(directory).items()})


def _compute_stamp(directory: Path) -> str:
    statuses = {name: path.stat() for name, path in list_files(directory).items()}
    return compute_digest({name: f"{s.st_size} {s.st_mtime_ns}" for name, s in statuses.items()})
