"""Learn from the solution which imported tests can run isolated, and what each needs for that."""

from collections.abc import Callable, Collection

from ...checks.model import Check
from ...model.bundle import EarlierTests, Manifest, Question
from ..scoring import ScoringInputs, score_submission
from .planning import TestPlanner
from .runner import Placement

_MAX_COST = 50_000_000  # about 2 s: see `proxy.connection.Connection.cost`

# Prepares the solution for scoring on the named questions.
SolutionFactory = Callable[[Collection[str], Placement], ScoringInputs]


def classify_tests(
    manifest: Manifest, planner: TestPlanner, prepare_solution: SolutionFactory
) -> None:
    """Set `in_process_reason` or `solution_features` of each imported test that has neither."""
    questions = [q for q in manifest.questions if any(map(_is_unclassified, q.checks))]
    if not (questions and manifest.solution):
        return
    for question in questions:
        for check in filter(_is_unclassified, question.checks):
            check.in_process_reason = planner.get_plan(check).live_object_reason
            if question.earlier_tests is EarlierTests.ALL:  # the student's process executes them
                check.in_process_reason = "needs the effects of earlier hidden tests"

    inputs = prepare_solution([question.name for question in questions], Placement.ISOLATED)
    grade, runner = score_submission(inputs), inputs.imported_tests
    assert runner
    mixed_questions = []
    for question, score in zip(questions, grade.question_scores, strict=True):
        for check, result in zip(question.checks, score.results, strict=True):
            if not _is_unclassified(check):
                continue
            runs = runner.isolated_runs.get(check.name, [])
            if not result.passed:
                cause = result.message.strip().partition("\n")[0][:200]
                check.in_process_reason = f"fails in isolation: {cause}"
            elif any(run.cost > _MAX_COST for run in runs):
                check.in_process_reason = "makes too many calls, or passes too much data"
            else:
                check.solution_features = sorted({f for run in runs for f in run.features})
        if score.failed and _list_isolated_tests(question):
            mixed_questions.append(question)
    if mixed_questions:
        _join_dependent_tests(mixed_questions, prepare_solution)


def _join_dependent_tests(questions: list[Question], prepare_solution: SolutionFactory) -> None:
    """A test can need an object that an earlier one left, which is lost with the test process."""
    grade = score_submission(prepare_solution([q.name for q in questions], Placement.PLANNED))
    for question, score in zip(questions, grade.question_scores, strict=True):
        for check in _list_isolated_tests(question) if score.failed else ():
            check.solution_features = None
            check.in_process_reason = "leaves objects that another test needs"


def _list_isolated_tests(question: Question) -> list[Check]:
    return [check for check in question.checks if check.solution_features is not None]


def _is_unclassified(check: Check) -> bool:
    return check.is_imported and not check.in_process_reason and check.solution_features is None
