"""Verify a build by grading its solution and its unanswered handout."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import nbformat
import psutil

from ...checks.model import Check, CheckResult
from ...errors import GraderError
from ...execution.interpreter_client import InterpreterClient
from ...execution.limits import Limits
from ...gradescope.sizing import SolutionCost
from ...judge.check_executor import CheckOptions
from ...judge.judge import Judge
from ...judge.notebook_runtime import NotebookRuntime
from ...judge.scoring import ScoringInputs, score_submission
from ...local_check import run_self_checks
from ...model.bundle import Manifest
from ...model.grades import QuestionScore
from ...model.submission import Submission
from ...notebooks.statements import describe_syntax_error
from ...selfcheck.display import format_result_text
from ..master.splitting import create_notebook
from ..model import AssignmentSource, SourceCell, SplitNotebooks, Warn
from .leaks import find_unmarked_solution_cells

# The default limits are at least these multiples of what the solution uses.
TIMEOUT_FACTOR, MEMORY_FACTOR = 10, 4
_MAX_REPORTED_ERRORS = 3


@dataclass(frozen=True)
class SolutionProfile:
    """What is measured on the solution: three fields of the manifest, and its cost."""

    timeout: float  # seconds
    memory: int  # bytes
    lazy_modules: list[str]
    cost: SolutionCost


def verify_syntax(notebooks: SplitNotebooks, source: AssignmentSource, warn: Warn) -> None:
    """Require a valid handout. Only an imported source may have code that does not parse."""
    invalid_ids = {cell.id for cell in notebooks.solution if _find_syntax_error(cell)}
    if source.is_strict:  # otherwise the solution's self-check warns of these
        for cell in notebooks.solution:
            if error := _find_syntax_error(cell):
                raise cell.make_error(f"in the solution, {error}.")
    for cell in notebooks.handout:
        if cell.id not in invalid_ids and (error := _find_syntax_error(cell)):
            message = f"{cell.location}: in the handout, {error}."
            if source.is_strict:
                raise GraderError(f"{message} Leave `...` where a solution is removed.")
            warn(message)
    try:
        nbformat.validate(create_notebook(notebooks.handout))
    except nbformat.ValidationError as error:
        raise GraderError(f"The handout is not a valid notebook: {error.message[:300]}") from None


@dataclass(frozen=True)
class BuildVerifier:
    """The verifications that execute code. Each raises `GraderError` if it fails."""

    judge: Judge
    source: AssignmentSource
    check_locations: Mapping[str, str]  # by check name
    warn: Warn

    def verify_solution(self, notebooks: SplitNotebooks) -> SolutionProfile:
        """Require that the solution passes every check, and return its measurements."""
        manifest = self.judge.manifest
        imported_modules: dict[str, None] = {}  # an ordered set

        def record_imports(client: InterpreterClient, result: CheckResult) -> None:
            if result.passed:
                imported_modules.update(dict.fromkeys(client.list_imported_modules()))

        options = CheckOptions(run_gpu_checks_on_cpu=True, after_check=record_imports)
        inputs = self.judge.prepare_submission(self.judge.make_solution(), options=options)
        runtime = inputs.runtime
        assert isinstance(runtime, NotebookRuntime)
        start_seconds = time.process_time()
        for score, check, result in _score_checks(inputs):
            if not result.passed:
                lines = [
                    f"{self.check_locations[check.name]}: the solution fails {score.question}.",
                    format_result_text(result),
                    *_describe_step_errors(runtime, notebooks.solution)[:_MAX_REPORTED_ERRORS],
                ]
                raise GraderError("\n".join(lines))
        packages, usage = {name.partition(".")[0] for name in manifest.modules}, runtime.usage
        return SolutionProfile(
            timeout=self._select_timeout(usage.longest_seconds),
            memory=int(double_until(Manifest.memory, MEMORY_FACTOR * usage.peak_memory)),
            lazy_modules=[name for name in imported_modules if name.partition(".")[0] in packages],
            cost=SolutionCost(
                cpu_seconds=usage.seconds + time.process_time() - start_seconds,
                memory=usage.peak_memory + psutil.Process().memory_info().rss,
            ),
        )

    def list_in_process_tests(self) -> None:
        """Warn of the imported tests that cannot be isolated, with one warning for each reason."""
        locations_by_reason: dict[str, dict[str, None]] = {}
        for check in [check for q in self.judge.manifest.questions for check in q.checks]:
            if check.in_process_reason:
                locations = locations_by_reason.setdefault(check.in_process_reason, {})
                locations[self.check_locations[check.name]] = None
        for reason, locations in locations_by_reason.items():
            self.warn(
                f"{'; '.join(locations)}: this test runs in the student's process, where it can be "
                f"forged, because it {reason}"
            )

    def verify_handout(self, notebooks: SplitNotebooks) -> None:
        """Require that the unanswered handout earns no points."""
        manifest = self.judge.manifest
        limits = Limits(manifest.timeout, manifest.memory)
        inputs = self.judge.prepare_submission(Submission(manifest.handout), limits=limits)
        unmarked_cells = {cell.question: cell for cell in find_unmarked_solution_cells(notebooks)}
        for score, check, result in _score_checks(inputs):
            if score.earned and not score.failed and score.question in unmarked_cells:
                raise unmarked_cells[score.question].make_error(
                    f"students would get this whole cell, and every point of {score.question}. "
                    "Mark the solution or, if it is for students, move it out of its block."
                )
            if score.earned and result.credit and result.points:
                message = (
                    f"{self.check_locations[check.name]}: "
                    f"the unanswered handout passes this check of {score.question}."
                )
                if self.source.is_strict:
                    message += " Make the check depend on the answer, or give it `weight=0`."
                elif not score.failed:
                    message += " It earns every point: is the solution marked?"
                self._report_defect(message)

    def verify_self_checks(self, solution: list[SourceCell]) -> list[str]:
        """Run `solution` as a kernel would, with its setup cell and its demo cells.

        Return the questions whose imported tests pass only at grading.
        """
        manifest = self.judge.manifest
        cells = [cell.to_bundle_cell() for cell in solution]
        files = manifest.solution_files | self.judge.bundle.files
        if (name := f"{manifest.name}.ipynb") in manifest.notebook_files:
            files[name] = nbformat.writes(create_notebook(solution)).encode()
        limits, links = self.judge.settings.limits, self.judge.make_solution().links
        report = run_self_checks(self.judge.launcher, cells, files, limits, links)
        for cell_number, error in report.errors.items():
            self._report_defect(f"{solution[cell_number - 1].location}: in the solution, {error}")
        first_checks = {q.name: q.checks[0] for q in manifest.questions if q.checks}
        failed = [r for r in report.verdicts if not r.passed or r.is_recording_incomplete]
        for result in failed:
            if not (check := first_checks[result.question]).is_imported:
                raise GraderError(
                    f"{self.source.path}: the solution fails its self-check in the handout.\n"
                    f"{result.text}"
                )
            self.warn(
                f"{self.check_locations[check.name]}: {result.question} has no self-check, "
                "because its tests need something that only grading provides."
            )
        return [result.question for result in failed]

    def _select_timeout(self, solution_seconds: float) -> float:
        if self.source.timeout:
            return double_until(self.source.timeout, solution_seconds)
        return double_until(Manifest.timeout, TIMEOUT_FACTOR * solution_seconds)

    def _report_defect(self, message: str) -> None:
        if self.source.is_strict:
            raise GraderError(message)
        self.warn(message)


def _find_syntax_error(cell: SourceCell) -> str:
    return describe_syntax_error(cell.source) if cell.is_code else ""


def _score_checks(inputs: ScoringInputs) -> Iterator[tuple[QuestionScore, Check, CheckResult]]:
    """Score the submission, and yield each check with its result and its question's score.

    No counterfactual runs, because a build needs no cause for a failure.
    """
    scores = score_submission(replace(inputs, create_executor=None)).question_scores
    for question, score in zip(inputs.questions, scores, strict=True):
        for check, result in zip(question.checks, score.results, strict=True):
            yield score, check, result


def _describe_step_errors(runtime: NotebookRuntime, cells: list[SourceCell]) -> list[str]:
    lines = []
    for step_index, error in runtime.session.step_errors.items():
        step = runtime.program.steps[step_index]
        location = cells[(step.cell_number or 1) - 1].location
        lines.append(f"{location}: `{step.statement.first_line}`: {error.message}")
    return lines


def double_until(initial: float, minimum: float) -> float:
    """Double `initial` until it reaches `minimum`, so that a rebuild seldom changes the result."""
    return initial * 2 ** math.ceil(math.log2(max(minimum / initial, 1)))
