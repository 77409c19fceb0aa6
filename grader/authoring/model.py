"""The data that the phases of a build pass to each other."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from nbformat import NotebookNode

from ..checks.model import Check
from ..errors import GraderError
from ..importers.inline_tests import InlineTest
from ..model.bundle import Artifact, Cell, Role
from .output import Variant
from .readers.python_module import Definition

Warn = Callable[[str], None]  # reports a message in `Built.warnings`


@dataclass(frozen=True)
class OtterTest:
    """The content of a cell in a master's tests block."""

    code: str
    hidden: bool
    points: Any = None  # as the author wrote them; Otter validates them
    success_message: str = ""
    failure_message: str = ""


@dataclass(eq=False)
class SourceCell:
    """A cell of a master, solution or handout notebook, with what the build knows about it."""

    node: NotebookNode
    location: str  # for messages: the source file, and a line or cell number
    id: str = ""  # assigned by splitting, unless the reader has set it
    role: Role = "given"  # assigned by splitting
    question: str = ""  # the name of the question that the cell belongs to
    locked: bool = False  # see `Cell.locked`
    # The handout's text, if it is already known. Otter's markers in such a cell mean nothing.
    stub: str | None = None
    notebook_name: str = ""  # of the nbgrader notebook that has the cell
    otter_test: OtterTest | None = None
    nbgrader_tests: list[InlineTest] = field(default_factory=list)  # that this check cell replaces
    hidden_regions: list[str] = field(default_factory=list)  # the hidden text of those tests

    @property
    def cell_type(self) -> str:
        return self.node.cell_type

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    @property
    def tags(self) -> list[str]:
        return list(self.node.metadata.get("tags", ()))

    @property
    def source(self) -> str:
        return "".join(self.node.source)  # Otter creates cells whose source is a list

    @source.setter
    def source(self, text: str) -> None:
        self.node.source = text

    def make_error(self, message: str) -> GraderError:
        return GraderError(f"{self.location}: {message}")

    def to_bundle_cell(self) -> Cell:
        return Cell(
            cell_type=self.cell_type,
            source=self.source,
            id=self.id,
            role=self.role,
            question=self.question,
            locked=self.locked,
        )


@dataclass
class QuestionSpec:
    """The part of an assignment.md question block that an Otter master cannot express."""

    student_definitions: list[Definition] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)
    fixed_answer_checks: list[Check] = field(default_factory=list)
    artifacts: list[Artifact] = field(default_factory=list)


@dataclass(kw_only=True)
class AssignmentSource(abc.ABC):
    """An assignment as a reader returns it. Each source format has a subclass."""

    # Whether a failing cell, or a check that the handout passes, is an error or only a warning.
    is_strict: ClassVar[bool]
    question_syntax: ClassVar[str]  # how a question begins, for messages

    name: str
    path: Path  # a directory or a notebook
    cells: list[SourceCell]  # in the format of an Otter master
    settings: dict[str, Any] = field(default_factory=dict)  # Otter's assignment configuration
    files: dict[str, bytes] = field(default_factory=dict)
    judge_files: dict[str, bytes] = field(default_factory=dict)
    notebook_names: list[str] = field(default_factory=list)  # if nbgrader's source has several
    editable_files: list[str] = field(default_factory=list)  # see `Manifest.editable_files`
    timeout: float | None = None  # seconds, if the source sets it
    has_check_modules: bool = False  # whether questions take `@check` functions
    question_specs: dict[str, QuestionSpec] = field(default_factory=dict)  # by question name

    @property
    def directory(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @abc.abstractmethod
    def build_reference(self, check_files: Mapping[str, bytes], solution: Sequence[Cell]) -> str:
        """Return the program that defines the `reference` fixture for `check_files`."""

    @abc.abstractmethod
    def verify_reference(self, check_files: Mapping[str, bytes]) -> None:
        """Raise `GraderError` if `build_reference` omitted a statement that affects its values."""

    @abc.abstractmethod
    def read_variants(self) -> list[Variant]:
        """Return the declared mistakes, alternatives and equivalent mutants."""

    @abc.abstractmethod
    def list_private_paths(self) -> list[Path]:
        """Return the source files of which students must not receive a copy."""


@dataclass(frozen=True)
class MasterQuestion:
    """A question block of a master notebook."""

    name: str
    location: str
    config: dict[str, Any]  # Otter's question configuration


@dataclass
class Master:
    """A validated master notebook, with its assignment configuration applied."""

    source: AssignmentSource
    settings: dict[str, Any]
    files: dict[str, bytes]
    judge_files: dict[str, bytes]
    cells: list[SourceCell] = field(default_factory=list)
    questions: list[MasterQuestion] = field(default_factory=list)
    solution_files: dict[str, bytes] = field(default_factory=dict)  # Otter's `student_files`


@dataclass(frozen=True)
class SplitNotebooks:
    """The cells of the solution and of the handout. A cell has the same id in both."""

    solution: list[SourceCell]
    handout: list[SourceCell]
