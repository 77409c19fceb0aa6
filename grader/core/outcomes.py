"""The possible outcomes of one check."""

from __future__ import annotations

from enum import Enum


class Outcome(str, Enum):
    """The values are shown to users and stored in results.db."""

    PASSED = "passed"
    PARTIAL = "partly right"
    WRONG = "wrong"
    RAISED = "raised"
    TIMED_OUT = "timed out"
    CRASHED = "crashed"
    NOT_RUN = "not run"
    GRADER_FAULT = "grader fault"

    def __str__(self) -> str:
        return self.value

    @property
    def is_pending(self) -> bool:
        """Whether the check's points are neither earned nor lost."""
        return self in (Outcome.NOT_RUN, Outcome.GRADER_FAULT)

    @property
    def is_fatal(self) -> bool:
        """Whether the sandbox exceeded a resource limit or died during the check."""
        return self in (Outcome.TIMED_OUT, Outcome.CRASHED)
