"""Transfer a submission's files to a judge on another machine or in a container."""

from dataclasses import dataclass

from ..errors import UnreadableSubmission
from ..judge.judge import Judge
from ..judge.submission_kinds import load_selected_files
from ..model.bundle import Manifest
from ..model.grades import Grade
from ..model.paths import write_files
from ..model.submission import Submission, SubmissionSource
from ..sandbox.cleanup import remove_tree
from ..submissions.files import collect_files, get_size_limit, walk_within_limit


@dataclass
class SubmissionPayload:
    """The source's path at index N is the directory `N`, or a file in it."""

    student: str
    original_name: str
    paths: list[str]
    files: dict[str, bytes]
    loaded: Submission | None = None  # in place of `files`, if the loader reads only some


def read_payload(source: SubmissionSource, manifest: Manifest) -> SubmissionPayload:
    """Read the files without extracting zips. Raise `UnreadableSubmission` as a judge would."""
    if submission := load_selected_files(source.paths, manifest):
        return SubmissionPayload(source.student, source.file, [], {}, submission)
    paths = [str(i) if path.is_dir() else f"{i}/{path.name}" for i, path in enumerate(source.paths)]
    try:
        entries = walk_within_limit(source.paths, get_size_limit(manifest.artifacts))
        files = {f"{index}/{name}": file.read_bytes() for index, name, file in entries}
    except (OSError, UnreadableSubmission):
        collect_files(source.paths)  # raises the error with a local judge's message
        raise UnreadableSubmission("It changed while it was being read. Grade again.") from None
    return SubmissionPayload(source.student, source.file, paths, files)


def grade_payload(judge: Judge, payload: SubmissionPayload) -> Grade:
    # No sandbox can read the launcher's directory, and it is removed even if the judge is killed.
    directory = judge.launcher.root / "payload"
    try:
        for index in range(len(payload.paths)):
            (directory / str(index)).mkdir(parents=True)
        write_files(directory, payload.files)
        paths = [directory / path for path in payload.paths]
        source = SubmissionSource(payload.student, paths, original_name=payload.original_name)
        source.loaded = payload.loaded
        return judge.grade(source)
    finally:
        remove_tree(str(directory))
