"""A compiled check, and the result of running it."""

from __future__ import annotations

import base64
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from ..core.outcomes import Outcome

_MAX_FIGURE_BYTES = 1 << 20


class CheckKind(Enum):
    """Selects the implementation of a check: see `checks.kinds`."""

    FUNCTION = "function"  # an author's `@check` function
    ANSWER_FORM = "answer_form"  # a fixed answer has the expected type
    ANSWER_KEY = "answer_key"  # a fixed answer equals the key
    IMPORTED_TEST = "imported_test"  # an Otter or nbgrader test
    ARTIFACT_FORM = "artifact_form"  # a submitted file has the format of its suffix
    PYTEST_TEST = "pytest_test"  # a test of a project; `judge.projects` runs it


@dataclass
class Check:
    """A test that is called once for each case. docs/formats.md describes each field."""

    name: str
    title: str
    kind: CheckKind
    hidden: bool
    cases: list[bytes]  # keyword arguments, encoded by `core.codec`
    points: float = 0.0
    module: str = ""  # with `function`, locates a check of the kind FUNCTION
    function: str = ""
    fixtures: list[str] = field(default_factory=lambda: ["student"])
    hint: str = ""
    success_message: str = ""
    gpu_only: bool = False
    use_temporary_snapshot: bool = False  # its side effects must not reach later checks
    must_be_data: list[str] = field(default_factory=list)  # labels: see `rpc.client.CallRecord`
    # The hint, case index and output fingerprint of each declared mistake.
    mistakes: list[tuple[str, int, Any]] = field(default_factory=list)
    # How many statements of an imported test are repeated from earlier tests. It is not stored.
    setup_length: int = field(default=0, compare=False)
    # What the build learned about an imported test: see `judge.imported.classification`.
    in_process_reason: str = ""
    solution_features: list[str] | None = None

    @property
    def is_imported(self) -> bool:
        return self.kind is CheckKind.IMPORTED_TEST

    @property
    def takes_device(self) -> bool:
        return self.gpu_only or "device" in self.fixtures

    def make_result(self, outcome: Outcome, message: str = "") -> CheckResult:
        credit = float(outcome is Outcome.PASSED)
        return CheckResult(self.title, self.hidden, self.points, outcome, credit, message=message)


@dataclass
class CheckResult:
    """`hints` hold only the author's text. Other text fields may come from the student's code."""

    title: str
    hidden: bool
    points: float
    outcome: Outcome
    credit: float = 0.0  # the fraction of `points` earned
    hints: list[str] = field(default_factory=list)
    message: str = ""
    call: str = ""
    expected: str = ""
    actual: str = ""
    line: str = ""
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)  # data URLs by caption
    margin: float | None = None  # distance of a training score from its threshold; >= 0 passes
    device: str = "cpu"
    leaderboard: list[tuple[str, float, str]] = field(default_factory=list)
    private_leaderboard: list[tuple[str, float, str]] = field(default_factory=list)
    matched_mistake: bool = False  # `hints` come from a declared mistake with the same output
    output_hash: str = ""  # equal for wrong answers with the same output on the same case
    incidents: list[Any] = field(default_factory=list)  # of `sandbox.incidents`; not stored

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    @property
    def is_pending(self) -> bool:
        return self.outcome.is_pending

    @property
    def failed(self) -> bool:
        return not (self.passed or self.is_pending)

    def add_figure(self, caption: str, png: Any) -> None:
        """Show the untrusted `png` with the result, unless it is not a PNG or is too large."""
        if type(png) is bytes and png.startswith(b"\x89PNG") and len(png) <= _MAX_FIGURE_BYTES:
            self.figures[caption] = f"data:image/png;base64,{base64.b64encode(png).decode()}"

    def redact(self) -> CheckResult:
        """Return a copy with only the fields that a student may see of a hidden check."""
        return CheckResult(
            self.title, self.hidden, self.points, self.outcome, self.credit, self.hints
        )


CURRENT_RESULT: ContextVar[CheckResult] = ContextVar("current_result")


def get_current_result() -> CheckResult:
    """Return the result of the running check, in which helpers record their measurements.

    Under plain pytest no check is running, so the measurements go to a discarded result.
    """
    return CURRENT_RESULT.get(None) or CheckResult("", False, 0, Outcome.NOT_RUN)
