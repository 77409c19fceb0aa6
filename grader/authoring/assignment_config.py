"""Read and validate the assignment.toml of an assignment's directory."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..errors import GraderError
from ..model.paths import is_unsafe_path
from .colab import format_colab_link

CONFIG_FILE = "assignment.toml"

_NonEmpty = Annotated[str, msgspec.Meta(min_length=1)]


class QuestionConfig(msgspec.Struct, frozen=True):
    """A `[[question]]` table: the tests of a project that earn `points`."""

    name: _NonEmpty
    points: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 1.0
    tests: list[_NonEmpty] = []  # pytest paths or node ids
    marker: _NonEmpty | None = None  # a pytest marker
    answer: _NonEmpty | None = None  # the editable file of a written answer

    def __post_init__(self) -> None:
        if sum(map(bool, (self.tests, self.marker, self.answer))) > 1:
            raise ValueError("Give only one of `tests`, `marker` and `answer`")


class ResourceConfig(msgspec.Struct, frozen=True):
    """A `[[resource]]` table: read-only data or a model that is stored outside the bundle."""

    path: _NonEmpty | None = None  # relative to the working directory of the student's code
    source: _NonEmpty | None = None  # a file or directory, relative to the assignment's directory
    url: _NonEmpty | None = None
    sha256: str | None = None  # of the file at `url` or `source`
    huggingface: _NonEmpty | None = None  # a model's repository id
    revision: _NonEmpty | None = None  # of `huggingface`: a branch, a tag or a commit
    include: list[_NonEmpty] = []  # of `huggingface`: glob patterns of the files to fetch

    def __post_init__(self) -> None:
        if [self.source, self.url, self.huggingface].count(None) != 2:
            raise ValueError("Give exactly one of `source`, `url` and `huggingface`")
        if self.huggingface:
            if self.path or self.sha256:
                raise ValueError("`path` and `sha256` do not apply to `huggingface`")
            return
        if self.revision or self.include:
            raise ValueError("`revision` and `include` apply only to `huggingface`")
        if not self.path:
            raise ValueError("Give the `path` at which code finds the resource")
        if is_unsafe_path(self.path) or not Path(self.path).parts:
            raise ValueError(f"`path` must be below the working directory, not {self.path!r}")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError(f"`url` must start with http:// or https://, not {self.url!r}")
        if self.url and self.sha256 is None:
            raise ValueError("`url` needs the `sha256` of the file")
        if self.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", self.sha256):
            raise ValueError(f"`sha256` must be 64 hexadecimal digits, not {self.sha256!r}")


class AssignmentConfig(msgspec.Struct, frozen=True):
    """The content of assignment.toml. Paths are as the author wrote them."""

    editable: list[_NonEmpty] = []  # glob patterns of the paths that come from a submission
    starter: _NonEmpty | None = None  # the handout's directory, relative to the assignment's
    hidden: list[_NonEmpty] = []  # glob patterns of the paths that are never in the handout
    questions: list[QuestionConfig] = msgspec.field(default_factory=list, name="question")
    resources: list[ResourceConfig] = msgspec.field(default_factory=list, name="resource")
    colab: _NonEmpty | None = None  # the URL at which the handout will be published

    @property
    def is_project(self) -> bool:
        return bool(self.editable)

    def __post_init__(self) -> None:
        if not self.is_project and (self.starter or self.hidden or self.questions):
            raise ValueError(
                "`starter`, `hidden` and `[[question]]` apply only to a project, "
                "which lists its `editable` paths"
            )
        if self.colab:
            format_colab_link(self.colab)
        names = [question.name for question in self.questions]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two questions have the name {duplicates[0]!r}")


def read_assignment_config(directory: Path) -> AssignmentConfig:
    """Return the configuration in `directory`, or the default one if it has no assignment.toml."""
    path = directory / CONFIG_FILE
    if not path.is_file():
        return AssignmentConfig()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GraderError(f"{path} is not valid TOML: {error}.") from None
    _reject_unknown_keys(table, AssignmentConfig, str(path))
    for key, schema in (("question", QuestionConfig), ("resource", ResourceConfig)):
        if not isinstance(entries := table.get(key, []), list):
            raise GraderError(f"{path}: write each {key} as a `[[{key}]]` table.")
        for number, entry in enumerate(entries, 1):
            location = f"{path}, [[{key}]] {number}"
            _reject_unknown_keys(entry, schema, location)
            _convert_table(entry, schema, location)
    return _convert_table(table, AssignmentConfig, str(path))


def _convert_table(table: Any, schema: type[msgspec.Struct], location: str) -> Any:
    try:
        return msgspec.convert(table, schema)
    except msgspec.ValidationError as error:
        raise GraderError(f"{location}: {str(error).replace('`$.', '`')}.") from None


def _reject_unknown_keys(table: Any, schema: type[msgspec.Struct], location: str) -> None:
    keys = schema.__struct_encode_fields__
    for key in table if isinstance(table, dict) else ():
        if key in keys:
            continue
        if key in AssignmentConfig.__struct_encode_fields__:
            advice = "Move it above the first table."
        elif similar_keys := difflib.get_close_matches(key.lower(), keys, 1):
            advice = f"Did you mean `{similar_keys[0]}`?"
        else:
            advice = f"The keys are: {', '.join(keys)}."
        raise GraderError(f"{location}: unknown key `{key}`. {advice}")
