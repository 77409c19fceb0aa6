"""Interventions: what the grader or its environment did that may have cost a student points."""

from dataclasses import dataclass
from enum import StrEnum


class InterventionKind(StrEnum):
    """The values are stored in results.db, and staff pass them to `grader settle`."""

    DENIED_PATH = "denied-path"
    DENIED_NETWORK = "denied-network"
    DENIED_SYSTEM_CALL = "denied-system-call"
    UNANSWERED_PROMPT = "unanswered-prompt"
    MISSING_GPU = "missing-gpu"
    MISSING_PACKAGE = "missing-package"
    NEWER_SYNTAX = "newer-syntax"
    EXCEEDED_LIMIT = "exceeded-limit"
    SKIPPED_MAGIC = "skipped-magic"
    REPLACED_FILE = "replaced-file"
    RESTORED_CELL = "restored-cell"
    OTHER_HANDOUT = "other-handout"
    LATER_ANSWER = "later-answer"
    REDEFINITION = "redefinition"
    SAVED_PASS = "saved-pass"
    MISPLACED_ANSWER = "misplaced-answer"
    ISOLATED_TEST = "isolated-test"

    @property
    def description(self) -> str:
        """A sentence for students and staff. It contains nothing from the submission."""
        return _DESCRIPTIONS[self]


_Kind = InterventionKind
_DESCRIPTIONS = {
    _Kind.DENIED_PATH: "The code uses a path that the grader does not provide.",
    _Kind.DENIED_NETWORK: "The code uses the network, which is blocked during grading.",
    _Kind.DENIED_SYSTEM_CALL: "The code uses a system call that is blocked during grading.",
    _Kind.UNANSWERED_PROMPT: "The code asks for input, which nobody can give during grading.",
    _Kind.MISSING_GPU: "The code needs a GPU, and ran without one.",
    _Kind.MISSING_PACKAGE: "The code needs a package that is neither installed nor submitted.",
    _Kind.NEWER_SYNTAX: "The code may need a later version of Python than the grader's.",
    _Kind.EXCEEDED_LIMIT: "The answer depends on a statement that was skipped for a limit.",
    _Kind.SKIPPED_MAGIC: "The answer depends on a magic or a shell line that was skipped.",
    _Kind.REPLACED_FILE: "The answer depends on changes to a given file, which was replaced.",
    _Kind.RESTORED_CELL: "The answer depends on code added to a read-only cell, which was removed.",
    _Kind.OTHER_HANDOUT: "The answer depends on given code that differs from the current handout.",
    _Kind.LATER_ANSWER: "The answer is changed in a cell below the point where it is checked.",
    _Kind.REDEFINITION: "A later cell replaces a definition that the answer depends on.",
    _Kind.SAVED_PASS: "The notebook's saved output shows a pass of a public check that fails here.",
    _Kind.MISPLACED_ANSWER: "The answer cell is empty, but text elsewhere may be the answer.",
    _Kind.ISOLATED_TEST: "A test passes only if it runs in the same process as the code.",
}


@dataclass(frozen=True)
class Intervention:
    """One event that may explain why a question lost points. Staff decide whether it does."""

    kind: InterventionKind
    subject: str = ""  # what students who share the cause have in common, such as a package
    detail: str = ""  # what is particular to this submission, such as a statement
    is_hidden: bool = False  # a hidden check revealed it, so its text may contain hidden inputs

    @property
    def cause(self) -> str:
        """The identifier by which staff settle it, such as `missing-package:xgboost`."""
        return f"{self.kind}:{self.subject}" if self.subject else str(self.kind)

    @property
    def student_text(self) -> str:
        return self.kind.description if self.is_hidden else self.staff_text

    @property
    def staff_text(self) -> str:
        particulars = [f"`{self.subject}`" if self.subject else "", self.detail]
        if text := "; ".join(filter(None, particulars)):
            return f"{self.kind.description.removesuffix('.')} ({text})."
        return self.kind.description
