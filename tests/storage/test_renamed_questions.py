"""Manual scores follow a renamed question."""

import pytest

import grader
from grader.model.grades import Component, Grade, GradeStatus, ManualScore, QuestionScore
from grader.storage.database import open_database
from grader.storage.work_digest import compute_work_digest
from tests.support.submissions import NotebookEditor


def make_grade(student, answers):
    scores = [
        QuestionScore(name, 2, pending=0 if answer is None else 2, manual_points=2, answer=answer)
        for name, answer in answers.items()
    ]
    return Grade(student, "hw.ipynb", GradeStatus.GRADED, 2 * len(scores), scores)


@pytest.mark.parametrize(
    ("before", "after", "expected_points", "expected_note"),
    [
        ({"q1": "x", "q2": "y"}, {"new": "x", "q2": "y"}, {"new": 1, "q2": 2}, ""),
        ({"q1": "x", "q2": "y"}, {"q1": "z", "q2": "x", "q3": "y"}, {"q2": 1, "q3": 2}, ""),
        ({"q1": "x", "q2": "y"}, {"q2": "x", "q1": "y"}, {"q2": 1, "q1": 2}, ""),
        ({"q1": "x", "q2": "x"}, {"a": "x", "b": "x"}, {"a": 1, "b": 2}, ""),
        ({"q1": None, "q2": None}, {"a": None, "b": None}, {"a": 1, "b": 2}, ""),
        ({"q1": "x", "q2": "y"}, {"new": "z", "q2": "y"}, {"q2": 2}, "new changed after"),
        ({"q1": "x", "q2": "y"}, {"q2": "y"}, {"q2": 2}, "q1 was scored 1"),
        ({"q1": "x", "q2": "x"}, {"q2": "x"}, {"q2": 2}, "q1 was scored 1"),
        ({"q1": "x", "q2": "y"}, {"q1": "y", "q2": "x"}, {}, "q1 changed after"),
    ],
)
def test_scores_and_rubric_follow_the_work(before, after, expected_points, expected_note, tmp_path):
    with open_database(tmp_path) as database:
        for item_id, name in enumerate(before, 1):
            database.set_rubric_item(item_id, name, "Item", item_id)
        for student in ("ada", "bo"):
            database.add_grade(grade := make_grade(student, before), "first", "bundle")
            for item_id, score in enumerate(grade.question_scores, 1):
                digest = compute_work_digest(score, Component.WRITTEN)
                manual_score = ManualScore(item_ids=[item_id], work_digest=digest)
                database.set_manual_score(student, score.question, Component.WRITTEN, manual_score)
        for student in ("ada", "bo"):
            database.add_grade(make_grade(student, after), "second", "bundle")
        for grade in database.list_grades():
            points = {s.question: s.earned for s in grade.question_scores if s.earned}
            assert points == expected_points
            assert expected_note in " ".join(grade.staff_notes)
            assert bool(expected_note) == bool(grade.staff_notes)
        rubric = {item.question: item.points for item in database.get_rubric().values()}
        assert expected_points.items() <= rubric.items()

        database.reuse_grades({"ada": "first", "bo": "first"})
        assert [grade.total for grade in database.list_grades()] == [3, 3]


def test_score_of_a_deleted_question_does_not_move_to_a_blank_one(tmp_path):
    with open_database(tmp_path) as database:
        database.add_grade(grade := make_grade("ada", {"q1": "x", "q2": None}), "first", "bundle")
        digest = compute_work_digest(grade.question_scores[0], Component.WRITTEN)
        database.set_manual_score(
            "ada", "q1", Component.WRITTEN, ManualScore(points=2, work_digest=digest)
        )
        database.add_grade(make_grade("ada", {"q2": "x"}), "second", "bundle")
        (regrade,) = database.list_grades()
    assert (regrade.total, regrade.pending) == (0, 2)
    assert "q1 was scored 2" in regrade.staff_notes[0]


def test_regrade_after_renaming_keeps_a_written_score_and_an_override(example, tmp_path):
    notebook = NotebookEditor(example.solution).save(tmp_path / "class/ada.ipynb")
    output = tmp_path / "out"
    grader.grade(example.bundle, notebook, output)
    first_name = example.manifest.questions[0].name
    grader.mark(output, "ada", "choosing", 1.5, "Nearly.")
    grader.mark(output, "ada", first_name, 0.5, "Copied.")
    (expected,) = grader.grade(example.bundle, notebook, output).grades

    source = grader.new(tmp_path / "smoothing")
    for path in [source / "assignment.md", *source.glob("*.py")]:
        text = path.read_text()
        for name in ("choosing", first_name):
            text = text.replace(f"name: {name}", f"name: q_{name}")
            text = text.replace(f'check("{name}"', f'check("q_{name}"')
        path.write_text(text)
    graded = grader.grade(grader.build(source, tmp_path / "dist").bundle, notebook, output)
    (grade,) = graded.grades
    comments = {score.question: score.comment for score in grade.question_scores if score.comment}
    assert comments == {f"q_{first_name}": "Copied.", "q_choosing": "Nearly."}
    assert (grade.total, grade.pending, graded.changes) == (expected.total, 0, [])
