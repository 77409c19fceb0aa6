"""Create the artifacts of a question, and store the reference's copies of them."""

import re
from pathlib import Path, PurePosixPath

from ..checks.model import Check, CheckKind
from ..checks.submitted import describe_excess_size
from ..core import codec
from ..errors import GraderError
from ..model.bundle import Artifact, Bundle, Question
from ..model.resources import Resource
from ..resources import cache

SOLUTION_FILES_DIRECTORY = "solution_files"
DEFAULT_MAX_SIZE = "100 MB"

_MAX_ARTIFACT_BYTES = 20 << 30
_SIZE = re.compile(r"(\d+(?:\.\d+)?) *([KMG])i?B", re.IGNORECASE)
_UNIT_BYTES = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_FILE_NAME = re.compile(r"\w[\w .+-]{0,100}\.\w+")


def parse_artifacts(names: list[str], max_size: str, location: str) -> list[Artifact]:
    """Return the artifacts of a question block with these values of `submit` and `max_size`."""
    match = _SIZE.fullmatch(max_size.strip())
    max_bytes = int(float(match[1]) * _UNIT_BYTES[match[2].upper()]) if match else 0
    if not 0 < max_bytes <= _MAX_ARTIFACT_BYTES:
        raise GraderError(
            f"{location}: `max_size` must be like `500 MB`, and at most "
            f"{_MAX_ARTIFACT_BYTES >> 30} GB, not {max_size!r}."
        )
    for name in names:
        if not _FILE_NAME.fullmatch(name) or name.lower().endswith((".py", ".ipynb")):
            raise GraderError(
                f"{location}: `submit` takes names of data files, with a suffix and without a "
                f"directory, not {name!r}."
            )
    return [Artifact(name, max_bytes) for name in dict.fromkeys(names)]


def make_form_checks(question_name: str, artifacts: list[Artifact]) -> list[Check]:
    """Return a public check without points for each of `artifacts`."""
    return [
        Check(
            name=f"{question_name}:{artifact.name}",
            title=f"`{artifact.name}` is present and readable",
            kind=CheckKind.ARTIFACT_FORM,
            hidden=False,
            cases=[codec.encode({"name": artifact.name})],
            fixtures=["submitted"],
        )
        for artifact in artifacts
    ]


def validate_fixtures(check: Check, question: Question, location: str) -> None:
    """Reject a use of the `submitted` fixture that cannot work, or that could publish a secret."""
    if "submitted" not in check.fixtures:
        return
    if not question.artifacts:
        raise GraderError(f"{location}: `submitted` needs a question with a `submit` list.")
    if "reference" in check.fixtures and not check.hidden:
        raise GraderError(
            f"{location}: a public check cannot take both `submitted` and `reference`, because "
            "the handout would record results for the reference's files."
        )


def store_solution_files(bundle: Bundle, directory: Path) -> list[Resource]:
    """Store the reference's artifacts in the cache, privately. `directory` is the assignment's."""
    manifest = bundle.manifest
    given_names = {*bundle.files, *(resource.path for resource in manifest.resources)}
    given_base_names = {PurePosixPath(name).name.casefold() for name in given_names}
    folded_names = [artifact.name.casefold() for artifact in manifest.artifacts]
    resources = []
    for artifact in manifest.artifacts:
        name, path = artifact.name, directory / SOLUTION_FILES_DIRECTORY / artifact.name
        if folded_names.count(name.casefold()) > 1:
            raise GraderError(
                f"{directory}: questions that submit {name} must spell it alike, and have the "
                "same `max_size`."
            )
        if name.casefold() in given_base_names:
            raise GraderError(f"{directory}: {name} is both given to students and submitted.")
        if not path.is_file():
            raise GraderError(f"There is no {path}. Save the reference's {name} there.")
        size = path.stat().st_size
        if error := describe_excess_size(name, size, artifact.max_bytes):
            raise GraderError(f"{path}: {error} Raise the question's `max_size`.")
        for given_name, content in bundle.files.items():
            if len(content) == size and content == path.read_bytes():
                raise GraderError(f"The students' file {given_name} is a copy of {path}.")
        resources.append(Resource(cache.store_files({name: path}, is_private=True), size, name))
    return resources
