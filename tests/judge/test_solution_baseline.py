import pytest

from grader.checks.model import Check, CheckKind
from grader.core.outcomes import Outcome
from grader.judge.solution_baseline import SolutionBaseline
from grader.model.bundle import Question
from grader.model.grades import Grade, GradeStatus, QuestionScore


@pytest.mark.parametrize(
    ("first_outcome", "expected_failures", "expected_run_count"),
    [
        (Outcome.PASSED, [{}, {}, {}], 1),
        (Outcome.RAISED, [{"c": "why"}] * 3, 1),
        (Outcome.TIMED_OUT, [{"c": "why"}, {}, {}], 2),
    ],
)
def test_find_failures_caches_all_but_a_transient_failure(
    first_outcome, expected_failures, expected_run_count
):
    check, runs = Check("c", "Title", CheckKind.FUNCTION, True, []), []

    def score_solution(names):
        runs.append(names)
        result = check.make_result(first_outcome if len(runs) == 1 else Outcome.PASSED, "why")
        return Grade("", "", GradeStatus.GRADED, 1, [QuestionScore("q", 1, results=[result])])

    baseline = SolutionBaseline([Question("q", 1, checks=[check])], score_solution)
    assert [baseline.find_failures({"q"}) for _ in range(3)] == expected_failures
    assert len(runs) == expected_run_count
