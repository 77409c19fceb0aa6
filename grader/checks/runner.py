"""Run one check, in the judge or in a handout, and describe its result."""

from __future__ import annotations

import contextlib
import linecache
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..core import codec
from ..core.errors import CheckAborted, CheckFailure, RemoteError
from ..core.formatting import format_value
from ..core.outcomes import Outcome
from ..core.seeding import derive_seed, use_seed
from ..rpc.client import CallRecord, RpcClient
from ..rpc.protocol import MAX_TEXT_LENGTH
from ..rpc.proxies import Namespace
from .decorators import PartialCredit
from .fingerprint import compute_fingerprint, match_fingerprints
from .model import CURRENT_RESULT, Check, CheckResult
from .submitted import CURRENT_STUDENT, SubmittedFile, SubmittedFiles

FIXTURE_NAMES = ("student", "reference", "rng", "device", "submitted")  # of authors' checks


def create_rng(check_seed: int, case_index: int) -> Any:
    """Return the `rng` fixture: a numpy generator with its own seed for each case."""
    import numpy as np

    return np.random.default_rng(derive_seed(check_seed, case_index))


@dataclass
class CheckRun:
    """One run of one check against one student's namespace."""

    check: Check
    function: Callable[..., Any]
    student: RpcClient
    reference: RpcClient
    seed: int
    forbidden: list[str] = field(default_factory=list)
    given_files: list[str] = field(default_factory=list)  # modules that `forbidden` exempts
    substitutes: dict[str, Any] = field(default_factory=dict)  # replace the student's globals
    device: str = "cpu"
    judge_files: dict[str, bytes] = field(default_factory=dict)
    artifacts: dict[str, SubmittedFile] = field(default_factory=dict)
    failed_case: tuple[int, Any] | None = None  # set by `run`: case index and output fingerprint

    def run(self) -> CheckResult:
        check = self.check
        result = check.make_result(Outcome.PASSED)
        result.device = self.device
        self.student.must_be_data = check.must_be_data
        token, student_token = CURRENT_RESULT.set(result), CURRENT_STUDENT.set(self.student)
        try:
            with use_seed(self.seed):
                # An imported test may depend on the random state that the notebook left.
                seed = None if check.is_imported else self.seed
                self.student.begin_check(seed, self.forbidden, self.substitutes, self.given_files)
                self._run_cases(result)
        except CheckAborted as abort:
            result.outcome, result.credit, result.message = abort.outcome, 0.0, str(abort)
            result.call = _format_call(self.student.calls[-1]) if self.student.calls else ""
        except Exception as error:  # the student's process, or a value from it, is invalid
            result.outcome, result.credit = Outcome.WRONG, 0.0
            message = f"The result cannot be checked: {error}"[:MAX_TEXT_LENGTH]
            result.message = result.message or message
        finally:
            CURRENT_RESULT.reset(token)
            CURRENT_STUDENT.reset(student_token)
        for name in ("message", "call", "expected", "actual", "line"):  # drop lone surrogates
            setattr(result, name, getattr(result, name).encode(errors="replace").decode())
        if result.passed:
            result.hints = [check.success_message] if check.success_message else []
        elif not result.hints and check.hint and result.outcome is not Outcome.NOT_RUN:
            result.hints = [check.hint]
        return result

    def _run_cases(self, result: CheckResult) -> None:
        """Set `result` from the case with the lowest credit."""
        fixtures: dict[str, Any] = {
            "student": Namespace(self.student),
            "reference": Namespace(self.reference),
            "device": self.device,
            "submitted": SubmittedFiles(self.artifacts),
            "judge_files": self.judge_files if self.check.hidden else {},
        }
        for case_index, case in enumerate(self.check.cases):
            if "rng" in self.check.fixtures:
                fixtures["rng"] = create_rng(self.seed, case_index)
            self.student.calls.clear()
            try:
                arguments = {name: fixtures[name] for name in self.check.fixtures}
                self.function(**arguments, **codec.decode(case))
            except (CheckAborted, KeyboardInterrupt):
                raise
            except BaseException as error:  # pytest's failures do not derive from Exception
                credit = error.fraction if isinstance(error, PartialCredit) else 0.0
                if credit < result.credit:
                    result.credit = credit
                    calls = list(self.student.calls)
                    call = self._describe_failure(result, error, calls)
                    self._identify_mistake(result, error, calls, call, case_index)
                if not credit:
                    return

    def _describe_failure(
        self, result: CheckResult, error: BaseException, calls: list[CallRecord]
    ) -> CallRecord | None:
        """Set the outcome and the details of `result`. Return the call that caused `error`."""
        result.outcome = Outcome.PARTIAL if result.credit else Outcome.WRONG
        result.message = str(error)[:MAX_TEXT_LENGTH]
        result.expected = result.actual = result.line = ""
        if isinstance(error, RemoteError):
            result.outcome, result.line = Outcome.RAISED, error.line
        elif isinstance(error, CheckFailure):
            result.expected, result.actual, result.line = error.expected, error.actual, error.line
        else:
            result.message = self._describe_plain_exception(error, calls)
        call = _find_call(getattr(error, "value", None), calls)
        if call is None:
            return None
        result.call = _format_call(call)
        result.add_figure("Your figure", call.png)
        if not (call.png or isinstance(error, (CheckFailure, RemoteError))):
            result.actual = format_value(call.result)
        if not result.line and call.function is not None:
            with contextlib.suppress(CheckFailure, RemoteError):
                result.line = self.student.find_return_line(call.function)[:300]
        return call

    def _identify_mistake(
        self,
        result: CheckResult,
        error: BaseException,
        calls: list[CallRecord],
        failed_call: CallRecord | None,
        case_index: int,
    ) -> None:
        """Fingerprint the student's outputs, and set the hints of the mistakes that match."""
        outputs = str(error) if isinstance(error, RemoteError) else [c.result for c in calls]
        output_fingerprint = compute_fingerprint(outputs)
        self.failed_case = case_index, output_fingerprint
        checksum, *sums = output_fingerprint
        rounded_sums = [f"{value:.5g}" for value in sums]
        # An imported test returns no outputs, so its displayed output distinguishes answers.
        displayed = "" if failed_call is not None and failed_call.label else result.actual
        result.output_hash = f"{derive_seed(case_index, checksum, rounded_sums, displayed):08x}"
        hints = [
            hint
            for hint, mistake_case_index, mistake_fingerprint in self.check.mistakes
            if mistake_case_index == case_index
            and match_fingerprints(mistake_fingerprint, output_fingerprint)
        ]
        result.matched_mistake = bool(hints)
        # A literal message is the author's text. A computed one could contain a secret.
        if isinstance(error, PartialCredit) and error.is_literal:
            hints.insert(0, str(error))
        result.hints = list(dict.fromkeys(hints))

    def _describe_plain_exception(self, error: BaseException, calls: list[CallRecord]) -> str:
        """Return the message for a bare `assert`, or for an exception in the check's own code."""
        if calls and calls[-1].args is not None and calls[-1].result is None:
            return "The call returned None. Is a `return` missing?"
        if isinstance(error, AssertionError) and str(error):
            return str(error)[:MAX_TEXT_LENGTH]
        file = self.function.__code__.co_filename
        frames = traceback.walk_tb(error.__traceback__)
        line_numbers = [number for frame, number in frames if frame.f_code.co_filename == file]
        line = linecache.getline(file, line_numbers[-1]).strip() if line_numbers else ""
        if isinstance(error, AssertionError):
            return f"This should hold, and does not: `{line.removeprefix('assert ')}`"
        cause = f"{type(error).__name__}: {error}"[:500]
        return f"The result has the wrong type or shape ({cause}). The check tried `{line}`."


def _find_call(value: Any, calls: list[CallRecord]) -> CallRecord | None:
    """Return the latest call whose result is or contains `value`; otherwise the latest call."""
    for call in reversed(calls):
        items = call.result if isinstance(call.result, (list, tuple)) else ()
        if value is not None and any(value is item for item in (call.result, *items)):
            return call
    return calls[-1] if calls else None


def _format_call(call: CallRecord) -> str:
    if call.args is None:
        return "" if call.label.startswith("_") else call.label
    arguments = [format_value(value, 400) for value in call.args]
    arguments += [f"{name}={format_value(v, 400)}" for name, v in (call.kwargs or {}).items()]
    name, one_line = call.label.removesuffix("()"), ", ".join(arguments)
    if len(one_line) < 80 and "\n" not in one_line:
        return f"{name}({one_line})"
    lines = [f"    {argument},\n".replace("\n ", "\n     ") for argument in arguments]
    return f"{name}(\n{''.join(lines)})"
