from types import SimpleNamespace

from grader.core.outcomes import Outcome
from grader.execution.session import SHARED_SNAPSHOT
from grader.gradescope.checkpoints import CheckpointingExecutor
from grader.model.grades import GradeStatus


def run_checks(manifest, outcomes_by_question, remaining_fraction):
    """Return the saved grades, after checks whose outcomes depend only on their question."""
    inner = SimpleNamespace(
        run_check=lambda question, check, *_: check.make_result(outcomes_by_question[question.name])
    )
    limits = SimpleNamespace(remaining_fraction=remaining_fraction, exceeded=set())
    grades = []
    executor = CheckpointingExecutor(inner, manifest, limits, grades.append)
    for question in manifest.questions:
        for check in question.checks:
            executor.run_check(question, check, SHARED_SNAPSHOT)
    return grades


OUTCOMES = {"hits": Outcome.TIMED_OUT, "rescale": Outcome.PASSED, "mse": Outcome.PASSED}


def test_executor_saves_an_incomplete_grade_after_each_check(markdown_homework):
    grades = run_checks(markdown_homework.manifest, OUTCOMES, remaining_fraction=1)
    assert [grade.total for grade in grades] == [0, 0, 0, 1, 1, 2]
    assert {grade.status for grade in grades} == {GradeStatus.INCOMPLETE}


def test_question_that_timed_out_leaves_half_the_time_to_the_others(markdown_homework):
    grade = run_checks(markdown_homework.manifest, OUTCOMES, remaining_fraction=0.4)[-1]
    outcomes = [result.outcome for result in grade.question_scores[0].results]
    assert (outcomes, grade.total) == ([Outcome.TIMED_OUT, Outcome.NOT_RUN], 2)
