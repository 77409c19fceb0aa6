"""The scoring passes, against an in-memory runtime and check executor."""

from collections import defaultdict

import pytest

from grader.checks.model import Check, CheckKind
from grader.core.outcomes import Outcome
from grader.execution.session import SnapshotKey
from grader.judge.runtime import StudentWork
from grader.judge.scoring import ScoringInputs, score_submission
from grader.model.bundle import Question
from grader.model.interventions import Intervention, InterventionKind

PASSED, WRONG = Outcome.PASSED, Outcome.WRONG


class FakeSubmission:
    """Acts as the runtime, its diagnostics and the check executor, and logs every call.

    `get_outcome(check_name, is_final_snapshot, substituted_names)` decides each check.
    """

    def __init__(
        self, get_outcome, dependencies=(), final_snapshots=(), answers=(), interventions=()
    ):
        self.get_outcome, self.final_snapshots = get_outcome, final_snapshots
        self.dependencies, self.answers = defaultdict(set, dependencies), dict(answers)
        self.interventions = defaultdict(list, interventions)
        self.log = []

    def start(self):
        self.log.append("start")

    def close(self):
        self.log.append("close")

    def select_snapshots(self, question):
        final = [SnapshotKey(question.name, True)] if question.name in self.final_snapshots else []
        return [SnapshotKey(question.name), *final]

    def run_check(self, question, check, snapshot, substituted_names=()):
        self.log.append(check.name)
        outcome = self.get_outcome(check.name, snapshot.is_final, list(substituted_names))
        return check.make_result(outcome, f"run {len(self.log)}")

    def get_dependencies(self, question):
        return {*question.names, *self.dependencies[question.name]}

    def get_student_work(self, question):
        return StudentWork("code", self.answers.get(question.name))

    def capture_diagnostics(self):
        self.log.append("diagnostics")
        return self

    def get_errors(self, question):
        return [f"error in {question.name}"]

    def get_notes(self):
        return []

    def get_review_flags(self):
        return []

    def find_interventions(self, question, score):
        return self.interventions[question.name]


def make_question(name, **fields):
    """Return a question with a public check of 1 point and a hidden check of 2 points."""
    checks = [
        Check(f"{name}.{title}", title, CheckKind.FUNCTION, title == "hidden", [], points)
        for title, points in (("public", 1), ("hidden", 2))
    ]
    return Question(name, 3, functions=[name], checks=checks, **fields)


def score(submission, *questions, **options):
    return score_submission(ScoringInputs(questions, submission, submission, **options))


def list_points(grade):
    return [(score.earned, score.pending) for score in grade.question_scores]


def test_score_submission_finishes_visible_work_before_any_hidden_check():
    submission = FakeSubmission(lambda *_: PASSED)
    grade = score(submission, make_question("f"), make_question("g"))
    expected = ["start", "f.public", "g.public", "diagnostics", "f.hidden", "g.hidden", "close"]
    assert submission.log[: len(expected)] == expected
    assert (grade.total, grade.status) == (6, "graded")


def test_score_submission_closes_the_runtime_after_an_error():
    submission = FakeSubmission(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        score(submission, make_question("f"))
    assert submission.log[-1] == "close"


@pytest.mark.parametrize(
    ("passing_snapshots", "expected_total", "hidden_run_count", "note_count"),
    [({False, True}, 3, 1, 0), ({True}, 3, 2, 1), (set(), 0, 2, 0)],
)
def test_run_hidden_checks_uses_the_final_snapshot_only_after_a_failure(
    passing_snapshots, expected_total, hidden_run_count, note_count
):
    submission = FakeSubmission(
        lambda name, is_final, _: PASSED if is_final in passing_snapshots else WRONG,
        final_snapshots={"f"},
    )
    grade = score(submission, make_question("f"))
    assert grade.total == expected_total
    assert submission.log.count("f.hidden") == hidden_run_count
    assert len(grade.question_scores[0].notes) == note_count


def test_run_hidden_checks_does_not_combine_passes_from_two_snapshots():
    submission = FakeSubmission(
        lambda name, is_final, _: PASSED if is_final == (name == "f.hidden") else WRONG,
        final_snapshots={"f"},
    )
    assert score(submission, make_question("f")).total == 2


def test_retry_with_substitutions_deducts_once_and_redacts_the_public_result():
    submission = FakeSubmission(
        lambda name, _, substituted: PASSED if substituted == ["f"] else WRONG, {"g": {"f"}}
    )
    grade = score(submission, *map(make_question, "fgh"), substitutable_names={"f", "g", "h"})
    assert list_points(grade) == [(0, 0), (3, 0), (0, 0)]
    assert grade.question_scores[1].results[0].message == ""
    assert submission.log.count("h.hidden") == 1
    assert grade.staff_notes == []


def test_retry_with_substitutions_ignores_a_later_question():
    submission = FakeSubmission(lambda _, __, names: PASSED if names else WRONG, {"f": {"g"}})
    assert score(submission, *map(make_question, "fg"), substitutable_names={"f", "g"}).total == 0


def test_flag_dependent_failures_names_a_dependency_without_a_substitute():
    submission = FakeSubmission(lambda *_: WRONG, {"g": {"f"}})
    grade = score(submission, make_question("f"), make_question("g"))
    assert grade.staff_notes == ["g failed, perhaps only because `f` is wrong."]
    assert grade.question_scores[1].errors == ["error in g"]


def test_void_solution_failures_makes_only_the_shared_failure_pending():
    submission = FakeSubmission(lambda name, *_: PASSED if name.startswith("g") else WRONG)
    causes = {"f.hidden": "no package", "g.hidden": "no package"}
    grade = score(submission, *map(make_question, "fg"), find_solution_failures=lambda _: causes)
    assert list_points(grade) == [(0, 2), (3, 0)]
    assert (grade.status, grade.has_grader_fault) == ("incomplete", True)


@pytest.mark.parametrize(
    ("hidden_outcome", "expected_points", "expected_status"),
    [
        (PASSED, (3, 0), "graded"),
        (WRONG, (0, 0), "graded"),
        (Outcome.NOT_RUN, (0, 3), "incomplete"),
    ],
)
def test_compute_points_applies_all_or_nothing(hidden_outcome, expected_points, expected_status):
    submission = FakeSubmission(lambda name, *_: hidden_outcome if "hidden" in name else PASSED)
    grade = score(submission, make_question("f", all_or_nothing=True))
    assert (list_points(grade), grade.status) == ([expected_points], expected_status)


def test_attach_student_work_leaves_only_a_given_answer_pending():
    questions = [Question(name, 0, manual_points=4, manual=True) for name in ("essay", "blank")]
    grade = score(FakeSubmission(None, answers={"essay": "Because."}), *questions)
    assert list_points(grade) == [(0, 4), (0, 0)]


@pytest.mark.parametrize(
    ("options", "expected_points"), [({}, (1, 2)), ({"all_or_nothing": True}, (0, 3))]
)
def test_hold_intervened_points_holds_only_lost_points_that_depend_on_one(options, expected_points):
    intervention = Intervention(InterventionKind.MISSING_PACKAGE, "xgboost")
    submission = FakeSubmission(
        lambda name, *_: WRONG if name in ("f.hidden", "h.hidden") else PASSED,
        interventions={"f": [intervention, intervention], "g": [intervention]},
    )
    grade = score(submission, make_question("f", **options), *map(make_question, "gh"))
    assert list_points(grade) == [expected_points, (3, 0), (1, 0)]
    assert [score.interventions for score in grade.question_scores] == [[intervention], [], []]


def test_hold_intervened_points_tells_the_student_only_one_kind_from_hidden_checks():
    hidden = [Intervention(kind, "60417", "60417", is_hidden=True) for kind in InterventionKind]
    grade = score(FakeSubmission(lambda *_: WRONG, interventions={"f": hidden}), make_question("f"))
    (intervention,) = grade.question_scores[0].interventions
    assert "60417" not in intervention.student_text
    assert "60417" in intervention.staff_text
