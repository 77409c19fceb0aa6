"""Get the most out of a run that may be cut short: share its time, and save each result."""

from collections.abc import Callable, Collection

from ..checks.model import Check, CheckResult
from ..core.outcomes import Outcome
from ..execution.session import SnapshotKey
from ..judge.check_executor import CheckExecutor
from ..judge.scoring import compute_points
from ..model.bundle import Manifest, Question
from ..model.grades import Grade, GradeStatus, QuestionScore
from .platform_limits import PlatformLimits

# This fraction of the time is kept for the questions that have not timed out.
_RESERVED_FRACTION = 0.5


class CheckpointingExecutor:
    """A `CheckExecutor` that passes an incomplete grade to `save_grade` after each check."""

    def __init__(
        self,
        executor: CheckExecutor,
        manifest: Manifest,
        limits: PlatformLimits,
        save_grade: Callable[[Grade], None],
    ) -> None:
        self._executor, self._manifest = executor, manifest
        self._limits, self._save_grade = limits, save_grade
        self._results: dict[str, CheckResult] = {}  # the first of each check, by its name
        self._timed_out_questions: set[str] = set()

    def run_check(
        self,
        question: Question,
        check: Check,
        snapshot: SnapshotKey,
        substituted_names: Collection[str] = (),
    ) -> CheckResult:
        may_time_out = question.name in self._timed_out_questions and not substituted_names
        if may_time_out and self._limits.remaining_fraction < _RESERVED_FRACTION:
            self._limits.exceeded.add("time")
            return check.make_result(Outcome.NOT_RUN, "Skipped to leave time for other questions.")
        result = self._executor.run_check(question, check, snapshot, substituted_names)
        if result.outcome is Outcome.TIMED_OUT:
            self._timed_out_questions.add(question.name)
        # Only a public check's first run precedes the hidden checks, and so cannot reveal them.
        if check.name not in self._results:
            self._results[check.name] = result
            self._save_grade(self._build_grade())
        return result

    def _build_grade(self) -> Grade:
        scores = []
        for question in self._manifest.questions:
            results = [
                self._results.get(check.name) or check.make_result(Outcome.NOT_RUN)
                for check in question.checks
            ]
            scores.append(QuestionScore(question.name, question.points, results=results))
            compute_points(scores[-1], question)
        return Grade("", "", GradeStatus.INCOMPLETE, self._manifest.possible, scores)
