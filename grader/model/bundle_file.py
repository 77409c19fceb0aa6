"""Read and write bundle.zip. docs/formats.md describes its layout."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ..errors import GraderError
from .bundle import Bundle, Manifest
from .bundle_schema import (
    FORMAT_VERSION,
    StoredManifest,
    decode_format_version,
    decode_manifest,
    encode_manifest,
)
from .paths import is_unsafe_path

HANDOUT_DIRECTORY, SOLUTION_DIRECTORY = "student", "solution"  # which a build puts beside it

_MANIFEST = "manifest.json"
_DIRECTORIES = ("files", "judge_files", "check_files")
_UNIX_HOST = 3  # in a zip entry's header; makes unpacking tools apply the file mode
_SUGGESTION = "Give the bundle.zip that `grader build` wrote, or an Otter autograder zip."


def encode_bundle(bundle: Bundle, extra_files: Mapping[str, bytes] | None = None) -> bytes:
    """Return the content of bundle.zip. Equal bundles give equal bytes."""
    entries = {**(extra_files or {}), **_list_entries(bundle)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(entries.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX_HOST
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_bundle(path: Path) -> tuple[Bundle, str]:
    """Read a zipped or unpacked bundle. Return it with a digest of all that affects a score."""
    try:
        entries = _read_entries(path)
        bundle = Bundle(_read_manifest(path, entries[_MANIFEST]))
    except OSError as error:
        raise GraderError(
            f"Cannot read the bundle {path}: {error.strerror}. {_SUGGESTION}"
        ) from None
    except (zipfile.BadZipFile, zlib.error, KeyError, msgspec.DecodeError):
        raise GraderError(f"{path} is not a grader bundle, or is damaged. {_SUGGESTION}") from None
    files_by_directory = _get_files_by_directory(bundle)
    for name, content in entries.items():
        if is_unsafe_path(name):
            raise GraderError(f"{path} holds the unsafe path {name!r}. {_SUGGESTION}")
        directory, _, relative_name = name.partition("/")
        if directory in files_by_directory:
            files_by_directory[directory][relative_name] = content
    return bundle, _compute_digest(bundle, entries[_MANIFEST])


def _read_manifest(path: Path, data: bytes) -> Manifest:
    if (version := decode_format_version(data)) > FORMAT_VERSION:
        raise GraderError(f"{path} has format {version}, from a newer grader. Upgrade grader.")
    try:
        return decode_manifest(data)
    except msgspec.ValidationError as error:
        raise GraderError(
            f"{path}: {_MANIFEST} is not valid in format {version} ({error}). {_SUGGESTION}"
        ) from None


def _compute_digest(bundle: Bundle, manifest_json: bytes) -> str:
    """results.db stores this digest, so it is computed from stored names only."""
    manifest = msgspec.json.decode(manifest_json, type=StoredManifest)
    contents = {"manifest": manifest, **_get_files_by_directory(bundle)}
    return hashlib.sha256(msgspec.msgpack.encode(contents, order="sorted")).hexdigest()


def _get_files_by_directory(bundle: Bundle) -> dict[str, dict[str, bytes]]:
    file_sets = bundle.files, bundle.judge_files, bundle.check_files
    return dict(zip(_DIRECTORIES, file_sets, strict=True))


def _list_entries(bundle: Bundle) -> dict[str, bytes]:
    entries = {_MANIFEST: encode_manifest(bundle.manifest)}
    for directory, files in _get_files_by_directory(bundle).items():
        entries |= {f"{directory}/{name}": content for name, content in files.items()}
    return entries


def _read_entries(path: Path) -> dict[str, bytes]:
    if path.is_dir():
        patterns = [_MANIFEST, *(f"{directory}/**/*" for directory in _DIRECTORIES)]
        files = [file for pattern in patterns for file in path.glob(pattern) if file.is_file()]
        return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
