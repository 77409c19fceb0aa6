"""`grader.mark`, and what a regrade does to manual scores."""

import pytest
from click.testing import CliRunner

import grader
from grader.cli import main
from tests.support.files import read_grade_rows, write_tree
from tests.support.runs import count_stored_grades
from tests.support.submissions import NotebookEditor


def test_mark_requires_a_reason_to_override_an_automatic_score(markdown_homework, tmp_path):
    grader.grade(markdown_homework.bundle, markdown_homework.solution, tmp_path)
    with pytest.raises(grader.GraderError, match="Give the reason"):
        grader.mark(tmp_path, "solution", "hits", 0)
    grader.mark(tmp_path, "solution", "hits", 0, "Copied.")
    assert read_grade_rows(tmp_path)["solution"]["total"] == "2"


def test_regrade_runs_changed_submissions_and_keeps_scores_of_unchanged_answers(example, tmp_path):
    submissions, output = tmp_path / "class", tmp_path / "out"
    for name in ("a", "b", "c"):
        NotebookEditor(example.solution).save(submissions / f"{name}.ipynb")
    assert grader.grade(example.bundle, submissions, output).fresh == 3
    grader.mark(output, "a", "choosing", 1.5, "Nearly.")
    grader.mark(output, "b", "choosing", 2)
    with pytest.raises(grader.GraderError, match="out of 2"):
        grader.mark(output, "b", "choosing", 3)
    assert grader.grade(example.bundle, submissions, output).fresh == 0

    NotebookEditor(example.solution).replace("= 'b'", "= 'a'").save(submissions / "a.ipynb")
    rewritten = NotebookEditor(example.solution).write("Leave each", "On second thoughts.")
    rewritten.save(submissions / "b.ipynb")
    (submissions / "c.ipynb").rename(submissions / "late.ipynb")
    assert grader.grade(example.bundle, submissions, output).fresh == 3
    rows = read_grade_rows(output)
    assert {student: (row["total"], row["pending"]) for student, row in rows.items()} == {
        "a": ("8.5", "0"),
        "b": ("8", "2"),
        "c": ("8", "2"),
        "late": ("8", "2"),
    }
    assert "changed after it was scored 2" in rows["b"]["notes"]
    assert "Nearly." in (output / "feedback/a.html").read_text()
    assert count_stored_grades(output) == 6


def test_regrade_keeps_a_written_score_after_the_handout_is_edited(tmp_path):
    source = grader.new(tmp_path / "smoothing") / "assignment.md"
    source.write_text(text := f"{source.read_text()}\nThat is all.\n")
    built = grader.build(source.parent, tmp_path / "dist")
    notebook = NotebookEditor(built.solution).save(tmp_path / "class/a.ipynb")
    grader.grade(built.bundle, notebook, tmp_path / "out")
    NotebookEditor(built.student).save(tmp_path / "class/unanswered.ipynb")
    grader.mark(tmp_path / "out", "a", "choosing", 2)

    source.write_text("```python\nimport math\n```\n\n" + text.replace("is all.", "is all!"))
    rebuilt = grader.build(source.parent, tmp_path / "dist")
    grades = grader.grade(rebuilt.bundle, notebook.parent, tmp_path / "out").grades
    assert [(grade.total, grade.pending) for grade in grades] == [(10, 0), (0, 0)]


def test_mark_scores_a_pdf_until_its_content_changes(example, tmp_path):
    submissions, output = tmp_path / "class", tmp_path / "out"
    write_tree(submissions, {"ada.pdf": b"%PDF-1.4 first", "bo/hw.ipynb": b"{ truncated"})
    grader.grade(example.bundle, submissions, output)

    def read_row():
        row = read_grade_rows(output)["ada"]
        return row["status"], row["total"], row["pending"]

    assert read_row() == ("unreadable", "", "0")
    grader.mark(output, "ada", "choosing", 1.5)
    assert read_row() == ("incomplete", "1.5", "8")
    for question in example.manifest.questions:
        if question.points:
            grader.mark(output, "ada", question.name, 0, "No code was submitted.")
    grader.grade(example.bundle, submissions, output, timeout=30)
    assert read_row() == ("graded", "1.5", "0")
    assert read_grade_rows(output)["bo"]["status"] == "unreadable"

    write_tree(submissions, {"ada.pdf": b"%PDF-1.4 second"})
    grader.grade(example.bundle, submissions, output)
    assert read_row() == ("unreadable", "", "0")
    assert "choosing changed after it was scored 1.5" in read_grade_rows(output)["ada"]["notes"]


def test_remove_deletes_a_row_and_its_page_but_keeps_manual_scores(markdown_homework, tmp_path):
    submissions, output = tmp_path / "class", tmp_path / "out"
    for name in ("ada", "bo"):
        NotebookEditor(markdown_homework.solution).save(submissions / f"{name}.ipynb")
    grader.grade(markdown_homework.bundle, submissions, output)
    grader.mark(output, "bo", "hits", 0, "Copied.")
    with pytest.raises(grader.GraderError, match="no student 'cy'"):
        grader.remove(output, ["ada", "cy"])
    assert CliRunner().invoke(main, ["remove", str(output), "bo"]).exit_code == 0
    assert list(read_grade_rows(output)) == ["ada"]
    assert [page.name for page in (output / "feedback").iterdir()] == ["ada.html"]

    grader.grade(markdown_homework.bundle, submissions, output)
    assert read_grade_rows(output)["bo"]["total"] == "2"
    grader.remove(output, ["ada", "bo"])
    assert read_grade_rows(output) == {}
