"""Load a submission that has artifacts. These are copied as streams, and never held in memory."""

import errno
import hashlib
import secrets
import shutil
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ..checks.submitted import SubmittedFile, describe_excess_size
from ..errors import UnreadableSubmission
from ..model.bundle import Artifact, Bundle, Manifest
from ..model.submission import Submission
from ..model.text import escape_surrogates
from .artifact_selection import FileEntry, Selection, list_entries, select_entries
from .files import ZIP_ERRORS, check_size, get_size_limit, list_zip_files, open_member, walk_files

# A larger artifact is a link in the sandbox's working directory, and a smaller one a copy.
MAX_COPIED_BYTES = 16 << 20

Loader = Callable[[list[Path], Manifest], Submission]


def load_with_artifacts(
    load_code: Loader, paths: list[Path], bundle: Bundle, directory: Path
) -> Submission:
    """Copy the artifacts in `paths` to `directory`, and load the other files with `load_code`."""
    manifest = bundle.manifest
    given_paths = [*bundle.files, *(resource.path for resource in manifest.resources)]
    given_names = {PurePosixPath(path).name for path in given_paths}
    try:
        entries = list_entries(paths, manifest.artifacts, get_size_limit(manifest.artifacts))
        names = {artifact.name for artifact in manifest.artifacts}
        selections = {
            artifact: select_entries(artifact.name, entries, names - {artifact.name}, given_names)
            for artifact in manifest.artifacts
        }
        files = {
            artifact.name: _stage_artifact(artifact, selection, entries, directory / str(index))
            for index, (artifact, selection) in enumerate(selections.items())
        }
        submission = _load_other_files(
            load_code, paths, manifest, entries, selections, files, directory / "other"
        )
    except ZIP_ERRORS as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UnreadableSubmission(f"A file in it is damaged or unreadable ({error}).") from None
    for artifact, selection in selections.items():
        _describe_selection(submission, artifact.name, selection, files[artifact.name])
    return attach_artifacts(submission, files)


def attach_artifacts(submission: Submission, files: Mapping[str, SubmittedFile]) -> Submission:
    """Return `submission` with `files`, each also in the working directory unless it is there."""
    links = dict(submission.links)
    for name, file in files.items():
        if file.path:  # a sandbox can read the targets of its links
            links[f"../submitted/{name}" if name in submission.files else name] = file.path
    return replace(submission, artifacts=dict(files), links=links)


def _stage_artifact(
    artifact: Artifact, selection: Selection, entries: list[FileEntry], directory: Path
) -> SubmittedFile:
    name = artifact.name
    if len(selection.best) > 1:
        error = f"Several files could be `{name}`: {_list_names(selection.best)}."
        return SubmittedFile(error=error, is_pending=True)
    if not selection.best:
        if archives := [entry for entry in entries if entry.is_archive]:
            error = f"`{name}` was not found, but {_list_names(archives)} could not be searched."
            return SubmittedFile(error=error, is_pending=True)
        return SubmittedFile(error=f"`{name}` was not submitted.")
    (entry,) = selection.best
    if error := describe_excess_size(name, entry.size, artifact.max_bytes):
        return SubmittedFile(error=error)
    directory.mkdir(parents=True)
    is_exact = entry.suffix == PurePosixPath(name).suffix.lower()
    path, digest = directory / (name if is_exact else f"{name}{entry.suffix}"), hashlib.sha256()
    with entry.open() as source, path.open("wb") as target:
        while chunk := source.read(1 << 20):
            digest.update(chunk)
            target.write(chunk)
    path.chmod(0o444)
    return SubmittedFile(path, digest=digest.hexdigest())


def _load_other_files(
    load_code: Loader,
    paths: list[Path],
    manifest: Manifest,
    entries: list[FileEntry],
    selections: Mapping[Artifact, Selection],
    files: Mapping[str, SubmittedFile],
    directory: Path,
) -> Submission:
    """Load the notebook. If there is none, or no question needs one, the handout replaces it."""
    selected = [entry for selection in selections.values() for entry in selection.best]
    needs_notebook = any(question.names or question.manual for question in manifest.questions)
    may_have_notebook = any(entry.is_code or entry.is_archive for entry in entries)
    if not (needs_notebook or selected):
        expected, found = ", ".join(files), _list_names(entries) or "nothing"
        raise UnreadableSubmission(
            f"It has none of the files to submit: {expected}. Found: {found}."
        )
    if selected and not (needs_notebook and may_have_notebook):
        submission = Submission(manifest.handout, file=escape_surrogates(selected[0].name))
        if needs_notebook:
            submission.notes.append("No notebook was submitted.")
            submission.review_flags.append("It has files, but no notebook.")
        return submission

    # A unique placeholder stands for each large file, and shows where the notebook expects it.
    placeholders: dict[FileEntry, bytes] = {}
    targets: dict[bytes, Path | None] = {}
    for artifact, selection in selections.items():
        for entry in (*selection.best, *selection.duplicates, *selection.rivals):
            if entry.size > MAX_COPIED_BYTES:
                placeholder = placeholders[entry] = secrets.token_hex(16).encode()
                is_selected = entry not in selection.rivals
                targets[placeholder] = files[artifact.name].path if is_selected else None
    if placeholders:
        check_size(sum(entry.size for entry in entries if entry not in placeholders))
        paths = _copy_with_placeholders(paths, placeholders, directory)
    submission = load_code(paths, manifest)
    for name, content in list(submission.files.items()):
        if len(content) < 100 and content in targets:
            del submission.files[name]
            if target := targets[content]:
                submission.links[name] = target
    return submission


def _copy_with_placeholders(
    paths: list[Path], placeholders: Mapping[FileEntry, bytes], directory: Path
) -> list[Path]:
    """Return copies of `paths` under `directory`, with `placeholders` in place of their entries."""
    contents = {
        (entry.path, entry.member and entry.member.header_offset): placeholder
        for entry, placeholder in placeholders.items()
    }
    changed_zips = {entry.path for entry in placeholders if entry.member}
    copies = [directory / str(index) / path.name for index, path in enumerate(paths)]
    for path, copy in zip(paths, copies, strict=True):
        (copy if path.is_dir() else copy.parent).mkdir(parents=True)
        for name, file in walk_files(path):
            target = copy / name if path.is_dir() else copy
            target.parent.mkdir(parents=True, exist_ok=True)
            if file in changed_zips:
                with zipfile.ZipFile(file) as archive, zipfile.ZipFile(target, "w") as output:
                    for member_name, member in list_zip_files(archive):
                        with open_member(archive, member) as stream:
                            content = contents.get((file, member.header_offset)) or stream.read()
                        output.writestr(str(member_name), content)
            elif (file, None) in contents:
                target.write_bytes(contents[file, None])
            else:
                shutil.copyfile(file, target)
    return copies


def _describe_selection(
    submission: Submission, name: str, selection: Selection, file: SubmittedFile
) -> None:
    if file.is_pending:
        submission.review_flags.append(file.error)
    elif file.path:
        chosen = _list_names(selection.best)
        if selection.best[0].name.name != name or selection.rivals:
            submission.notes.append(f"Graded {chosen} as {name}.")
        if selection.rivals:
            flag = f"Graded {chosen}, but it also has {_list_names(selection.rivals)}."
            submission.review_flags.append(flag)


def _list_names(entries: list[FileEntry]) -> str:
    return escape_surrogates(", ".join(str(entry.name) for entry in entries[:5]))
