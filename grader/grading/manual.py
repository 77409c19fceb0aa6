"""`grader.mark`, `grader.settle` and `grader.remove`: the changes that staff make to results."""

from collections.abc import Collection
from pathlib import Path

from ..errors import GraderError
from ..model.grades import Component
from ..reports.outputs import delete_feedback_pages, write_outputs
from ..storage.database import open_database, require_results_directory
from ..storage.manual_scores import split_points
from ..storage.settlements import HeldAnswer, group_by_cause, settle_cause


def mark(
    results: str | Path, student: str, question: str, points: float, comment: str = ""
) -> None:
    """Set a student's `points` for `question`, and rewrite the outputs in the directory `results`.

    The score survives a regrade. If the written answer changes, it is pending again, with a note.
    Overriding an automatic score requires the reason as `comment`.
    """
    directory = require_results_directory(results)
    with open_database(directory) as database:
        grades = database.list_automatic_grades(student)
        scores = {score.question: score for grade in grades for score in grade.question_scores}
        if question not in scores:
            raise GraderError(
                f"{directory} has no question {question!r} for a student {student!r}."
            )
        if not 0 <= points <= scores[question].possible:
            raise GraderError(
                f"{question} is out of {scores[question].possible:g}, so {points} is not a valid "
                "score."
            )
        manual_scores = split_points(scores[question], points, comment)
        override = manual_scores.get(Component.AUTOMATIC)
        if override and override.points is not None and not comment.strip():
            raise GraderError(
                f"This overrides the automatic score of {question}. Give the reason as `comment`."
            )
        for component, manual_score in manual_scores.items():
            database.set_manual_score(student, question, component, manual_score)
        write_outputs(database, directory)


def list_causes(results: str | Path) -> dict[str, list[HeldAnswer]]:
    """Return by cause the answers in the directory `results` whose points wait for `settle`."""
    with open_database(require_results_directory(results)) as database:
        return group_by_cause(database.list_grades())


def settle(
    results: str | Path, cause: str, *, award: bool, comment: str, questions: Collection[str] = ()
) -> list[HeldAnswer]:
    """Award the points that are pending for `cause`, or confirm their loss. Return those answers.

    `cause` is a key of `list_causes`, or its part before the colon for every subject. `questions`
    defaults to all. Students see `comment`. The decision survives a regrade of unchanged work.
    """
    if not comment.strip():
        raise GraderError("Give the reason for this decision as `comment`. Students see it.")
    directory = require_results_directory(results)
    with open_database(directory) as database:
        names = [questions] if isinstance(questions, str) else questions
        if not (settled := settle_cause(database, cause, award, comment, names)):
            scope = f" of {', '.join(names)}" if names else ""
            causes = ", ".join(group_by_cause(database.list_grades())) or "none"
            raise GraderError(f"No points{scope} depend on {cause!r}. Pending causes: {causes}.")
        write_outputs(database, directory)
    return settled


def remove(results: str | Path, students: str | Collection[str]) -> None:
    """Remove the rows and feedback pages of `students` from the directory `results`.

    Their manual scores are kept, and apply again if the same work is graded there later.
    """
    directory = require_results_directory(results)
    names = [students] if isinstance(students, str) else list(students)
    with open_database(directory) as database:
        current_students = database.get_current_result_ids()
        if unknown := [name for name in names if name not in current_students]:
            raise GraderError(
                f"{directory} has no student {unknown[0]!r}. Use the name in grades.csv."
            )
        delete_feedback_pages(database, directory, names)
        database.remove_students(names)
        write_outputs(database, directory)
