"""Grade small classes on three assignments, and check properties of every course source."""

import re

import pytest

import grader
from grader.authoring.readers.markdown import read_markdown_source
from tests.support.files import ROOT, read_grade_rows
from tests.support.submissions import NotebookEditor, write_submissions

# An edit of the solution, and the only question that it must cost points.
MISTAKES = {
    "01-foundations": (
        "def squared_loss",
        "def squared_loss(*args):\n    return 0.0",
        "squared_loss",
    ),
    "02-least-squares": (
        "def ridge",
        "def ridge(X, y, penalty):\n    return np.ones(X.shape[1]), 1.0",
        "ridge",
    ),
    "12-backprop": ("optimiser.step()", None, "train"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_correct_partly_correct_and_unanswered_submissions_get_their_scores(name, tmp_path):
    built = grader.build(ROOT / "assignments" / name, tmp_path / "dist")
    old, new, question = MISTAKES[name]
    partly_correct = (
        NotebookEditor(built.solution).write(old, new)
        if new
        else NotebookEditor(built.solution).replace(old, "pass")
    )
    submissions = {
        "right": NotebookEditor(built.solution),
        "partly": partly_correct,
        "blank": NotebookEditor(built.student),
    }
    grader.grade(
        built.bundle,
        write_submissions(tmp_path / "class", submissions),
        tmp_path / "out",
        device="cpu",
    )
    rows = read_grade_rows(tmp_path / "out")

    questions = built.manifest.questions
    assert float(rows["right"]["total"]) == sum(q.points for q in questions)
    assert float(rows["right"]["pending"]) == sum(q.manual_points for q in questions)
    assert (rows["blank"]["total"], rows["blank"]["pending"]) == ("0", "0")
    assert [q.name for q in questions if rows["partly"][q.name] != rows["right"][q.name]] == [
        question
    ]
    if question == "ridge":
        assert "choose_penalty: Checked with our `ridge`" in rows["partly"]["notes"]
    if question == "train":
        page = (tmp_path / "out/feedback/partly.html").read_text()
        assert "The weights never changed" in page
        assert "Training loss by step" in page


@pytest.fixture(scope="module")
def sources():
    return [read_markdown_source(path) for path in sorted((ROOT / "assignments").glob("[0-9]*"))]


def test_no_solution_notebook_contains_a_later_answer(sources):
    released_text, earlier_answers, leaked_locations = "", set(), []
    for source in sources:
        answers = {d.text: d.location for d in source.student_definitions}
        leaked_locations += [
            answers[text] for text in answers.keys() - earlier_answers if text in released_text
        ]
        released_text += "".join(cell.source for cell in source.cells)
        earlier_answers |= answers.keys()
    assert leaked_locations == []


def test_no_handout_contains_another_assignments_answer(sources):
    answer_texts = {d.text for source in sources for d in source.student_definitions}
    assert [
        d.location for source in sources for d in source.given_definitions if d.text in answer_texts
    ] == []


def test_no_line_of_a_formula_starts_like_a_list_item(sources):
    texts = [cell.source for s in sources for cell in s.cells if cell.cell_type == "markdown"]
    formulas = [formula for text in texts for formula in text.split("$$")[1::2]]
    assert formulas and [f for f in formulas if re.search(r"\n *[-+*] ", f)] == []
