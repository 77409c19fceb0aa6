"""A submission: where its files are, what the LMS says about it, and its loaded content."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..checks.submitted import SubmittedFile
from .bundle import Cell, Manifest
from .text import escape_surrogates

# The values of `SubmissionMetadata.system`. They are stored in results.db.
CANVAS = "Canvas"
BLACKBOARD = "Blackboard"
BRIGHTSPACE = "Brightspace"
MOODLE = "Moodle"
GRADESCOPE = "Gradescope"
NBGRADER = "nbgrader"

# The layouts of input paths. The last two are not LMS downloads.
CLASS_LAYOUT = "class"  # each file or subdirectory of a path is one student's
SINGLE_LAYOUT = "single"  # a whole path is one student's
LAYOUTS = CANVAS, BLACKBOARD, BRIGHTSPACE, MOODLE, GRADESCOPE, NBGRADER, CLASS_LAYOUT, SINGLE_LAYOUT


@dataclass
class SubmissionMetadata:
    """What an LMS download states about one submission."""

    system: str
    ids: list[str] = field(default_factory=list)  # the student's identifiers; never a name
    time: datetime | None = None  # has a time zone only if the download states one
    late: bool | None = None  # only Canvas states it
    title: str = ""  # of the assignment; only Blackboard states it
    prefix: str = ""  # of the file name by which the LMS accepts feedback

    def __post_init__(self) -> None:
        self.title, self.prefix = escape_surrogates(self.title), escape_surrogates(self.prefix)
        self.ids = [escape_surrogates(student_id) for student_id in self.ids]


@dataclass
class SubmissionSource:
    """The files, directories or archives that one student submitted."""

    student: str
    paths: list[Path]
    metadata: SubmissionMetadata | None = None
    original_name: str = ""  # set if `paths` are temporary copies from a download
    extraction_error: str = ""  # why the files could not be copied from the download
    layout: str = SINGLE_LAYOUT  # of the input path that contained the submission
    loaded: "Submission | None" = None  # if `paths` were read on another machine

    @property
    def file(self) -> str:
        return escape_surrogates(self.original_name or (self.paths[0].name if self.paths else ""))


@dataclass
class Submission:
    """A loaded submission. A project has only `files`, by their paths in the project."""

    cells: list[Cell]
    file: str = ""  # the name of the graded notebook or script
    files: dict[str, bytes] = field(default_factory=dict)  # other files, relative to `file`
    notes: list[str] = field(default_factory=list)  # for the student
    review_flags: list[str] = field(default_factory=list)  # for staff
    artifacts: dict[str, SubmittedFile] = field(default_factory=dict)  # by name
    links: dict[str, Path] = field(default_factory=dict)  # like `files`, but read-only and on disk
    omitted_paths: list[str] = field(default_factory=list)  # of a project: not read


def make_solution_submission(manifest: Manifest) -> Submission:
    return Submission(manifest.solution, files=manifest.solution_files)
