"""Find a submission's artifacts among its files and zips, by name and without loading them."""

import contextlib
import hashlib
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path, PurePosixPath
from typing import IO

from ..checks.submitted import CHECKPOINT_SUFFIXES, TABLE_SUFFIXES
from ..errors import UnreadableSubmission
from ..model.bundle import Artifact
from .files import MAX_FILES, ZIP_ERRORS, check_size, list_zip_files, open_member, walk_within_limit

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".rar", ".7z")
_CODE_SUFFIXES = (".ipynb", ".py")
_COPY_SUFFIX = r"([ _-]*+(\(\d++\)|copy|\d++))*"  # as browsers and LMSs rename a file


@dataclass(frozen=True)
class FileEntry:
    """The file at `path`, or its `member` if it is a zip."""

    name: PurePosixPath  # relative to the submission, with a zip's members beside the zip
    size: int
    path: Path
    member: zipfile.ZipInfo | None = None

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @property
    def is_archive(self) -> bool:
        return self.suffix in _ARCHIVE_SUFFIXES

    @property
    def is_code(self) -> bool:
        return self.suffix in _CODE_SUFFIXES

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with contextlib.ExitStack() as stack:
            if self.member is None:
                yield stack.enter_context(self.path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                yield stack.enter_context(open_member(archive, self.member))


class Match(IntEnum):
    """How well a file's name matches an artifact's. A lower value is better."""

    EXACT = 0  # in any letter case
    COPY = 1  # `predictions (1).csv`
    TYPE = 2  # `alice.csv`
    STEM = 3  # `predictions.xlsx`
    NONE = 4


@dataclass
class Selection:
    best: list[FileEntry] = field(default_factory=list)  # several only if their content differs
    rivals: list[FileEntry] = field(default_factory=list)  # others that are named like the artifact
    duplicates: list[FileEntry] = field(default_factory=list)  # of the first best match


def list_entries(paths: list[Path], artifacts: Sequence[Artifact], limit: int) -> list[FileEntry]:
    """Return the files under `paths`, with each readable zip replaced by its members.

    Raise `UnreadableSubmission` if they have more than `limit` bytes.
    """
    names = {artifact.name.casefold() for artifact in artifacts}
    entries = []
    for _, name, path in walk_within_limit(paths, limit):
        found = [FileEntry(name, path.stat().st_size, path)]
        if found[0].suffix == ".zip" and name.name.casefold() not in names:
            with contextlib.suppress(*ZIP_ERRORS), zipfile.ZipFile(path) as archive:
                members = list_zip_files(archive)
                found = [FileEntry(name.parent / n, m.file_size, path, m) for n, m in members]
        entries += found
        if len(entries) > MAX_FILES:
            raise UnreadableSubmission(f"It holds more than {MAX_FILES:,} files.")
    check_size(sum(entry.size for entry in entries), limit)
    return entries


def select_entries(
    name: str, entries: list[FileEntry], other_names: Collection[str], given_names: Collection[str]
) -> Selection:
    """Return the best matches of the artifact `name`, preferring those in fewer directories.

    A file that is named like one of `other_names` or `given_names` has another purpose.
    """
    ranks = {}
    for entry in entries:
        match = _match_name(entry, name)
        if Match.EXACT < match < Match.NONE:
            is_given = entry.name.name in given_names
            best_other = min((_match_name(entry, n) for n in other_names), default=Match.NONE)
            if is_given or best_other < min(match, Match.TYPE):
                continue
        if match is not Match.NONE:
            ranks[entry] = match, len(entry.name.parts) if match is Match.EXACT else 0
    best_rank = min(ranks.values(), default=None)
    best = [entry for entry, rank in ranks.items() if rank == best_rank]
    rivals = [entry for entry, rank in ranks.items() if rank != best_rank and rank[0] < Match.TYPE]
    duplicates = [entry for entry in (*best[1:], *rivals) if _has_same_content(entry, best[0])]
    return Selection(
        [entry for entry in best if entry not in duplicates],
        [entry for entry in rivals if entry not in duplicates],
        duplicates,
    )


def _match_name(entry: FileEntry, artifact_name: str) -> Match:
    actual, expected = (PurePosixPath(n.casefold()) for n in (entry.name.name, artifact_name))
    if actual == expected:
        return Match.EXACT
    if entry.is_code or entry.is_archive:
        return Match.NONE
    if actual.suffix in list_equivalent_suffixes(artifact_name):
        is_copy = re.fullmatch(re.escape(expected.stem) + _COPY_SUFFIX, actual.stem)
        return Match.COPY if is_copy else Match.TYPE
    return Match.STEM if actual.name.startswith(f"{expected.stem}.") else Match.NONE


def list_equivalent_suffixes(artifact_name: str) -> tuple[str, ...]:
    """Return the suffixes of the files that the helpers read like this artifact."""
    suffix = PurePosixPath(artifact_name).suffix.lower()
    return next((s for s in (TABLE_SUFFIXES, CHECKPOINT_SUFFIXES) if suffix in s), (suffix,))


def _has_same_content(first: FileEntry, second: FileEntry) -> bool:
    return first.size == second.size and _hash_entry(first) == _hash_entry(second)


def _hash_entry(entry: FileEntry) -> bytes:
    digest = hashlib.sha256()
    with entry.open() as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.digest()
