"""A built assignment: everything needed to grade it. docs/formats.md describes each field."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from ..checks.model import Check
from ..core.seeding import derive_seed
from .project import Project
from .resources import Resource

# These strings are stored, and the ids of handout cells are derived from them.
Role = Literal["given", "demo", "answer", "check", "setup"]

# Ends the id of a handout cell that repeats what later cells need of an nbgrader test.
SHARED_CELL_SUFFIX = "-shared"


class SubmissionKind(StrEnum):
    """Selects the loader and the runtime of a submission: see `judge.submission_kinds`."""

    NOTEBOOK = "notebook"  # a notebook or a script
    PROJECT = "project"  # a package or a repository


@dataclass(frozen=True)
class SavedRun:
    """What a submitted notebook records of the last run of a cell with a self-check."""

    execution_count: int  # 0 if there is none
    text: str  # its plain-text outputs
    has_error: bool


class EarlierTests(StrEnum):
    """Which imported tests of earlier questions run in the notebook before a question's checks."""

    NONE = "none"
    PUBLIC = "public"
    ALL = "all"


@dataclass
class Cell:
    cell_type: str  # "code", "markdown" or "raw"
    source: str
    id: str = ""
    role: Role = "given"
    question: str = ""
    locked: bool = False  # the handout's source replaces the student's at grading
    images: list[str] = field(default_factory=list)  # saved plots and attachments, as data URLs
    saved_run: SavedRun | None = None  # not stored

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"


def get_markdown_id_prefix(text: str) -> str:
    """Return the id prefix of a handout's Markdown cell with this `text`.

    It identifies the author's unchanged text even in a handout from an earlier build.
    """
    return f"text-{derive_seed(*text.split()):08x}-"


@dataclass(frozen=True)
class Artifact:
    """A file that a question asks for, such as predictions or a checkpoint."""

    name: str
    max_bytes: int


@dataclass
class Question:
    name: str
    points: float  # of the automatic checks
    manual_points: float = 0.0
    manual: bool = False
    all_or_nothing: bool = False
    shares_namespace: bool = False  # its tests run in the student's globals, as nbgrader's do
    functions: list[str] = field(default_factory=list)  # and classes that the student writes
    variables: list[str] = field(default_factory=list)  # that the student sets
    test_globals: list[str] = field(default_factory=list)  # names that its imported tests read
    forbidden: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    earlier_tests: EarlierTests = EarlierTests.NONE
    # Code with the effects of its imported tests, if any question has `earlier_tests`.
    public_tests: str = ""
    all_tests: str = ""
    artifacts: list[Artifact] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The global names of the student's answer."""
        return self.functions + self.variables


@dataclass
class Manifest:
    name: str
    questions: list[Question] = field(default_factory=list)
    handout: list[Cell] = field(default_factory=list)
    solution: list[Cell] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)  # preloaded by the fork server
    lazy_modules: list[str] = field(default_factory=list)  # that `modules` import on first use
    reference: str = ""  # the source of the reference implementation
    cell_seed: tuple[str | None, int] | None = None  # Otter's seed variable, or None, and seed
    notebook_names: list[str] = field(default_factory=list)  # if nbgrader's source had several
    requirements: list[str] = field(default_factory=list)  # lines of a requirements.txt
    points_possible: float | None = None  # Otter's rescaled maximum, for Gradescope
    score_threshold: float | None = None  # Otter's passing fraction, for Gradescope
    timeout: float = 20.0  # seconds
    memory: int = 4 << 30  # bytes
    submission_kind: SubmissionKind = SubmissionKind.NOTEBOOK
    needs_history: bool = False  # whether code reads IPython's `In`, `Out` or `_`
    # The notebooks that imported tests read: by file name, the metadata of each cell by its id.
    notebook_files: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    editable_files: list[str] = field(default_factory=list)  # a student's copy replaces the given
    solution_files: dict[str, bytes] = field(default_factory=dict)  # that students write themselves
    starter_files: dict[str, bytes] = field(default_factory=dict)  # editable ones of a project
    project: Project | None = None
    resources: list[Resource] = field(default_factory=list)
    solution_artifacts: list[Resource] = field(default_factory=list)  # the reference's artifacts

    @property
    def artifacts(self) -> list[Artifact]:
        return list(dict.fromkeys(a for question in self.questions for a in question.artifacts))

    @property
    def possible(self) -> float:
        return round(sum(q.points + q.manual_points for q in self.questions), 9)

    def get_project(self) -> Project:
        assert self.project, f"{self.name} is not a project"
        return self.project


@dataclass
class Bundle:
    manifest: Manifest
    files: dict[str, bytes] = field(default_factory=dict)  # given to students
    judge_files: dict[str, bytes] = field(default_factory=dict)  # data for hidden checks
    check_files: dict[str, bytes] = field(default_factory=dict)  # the author's check modules

    @property
    def given_modules(self) -> list[str]:
        """The paths of the Python files that students receive."""
        return [path for path in self.files if path.endswith(".py")]
