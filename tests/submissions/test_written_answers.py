import grader
from tests.support.files import write_tree
from tests.support.submissions import NotebookEditor


def test_written_answer_of_an_unrelated_script_excludes_the_setup_cell(example, tmp_path):
    """The script is graded because it defines one of the assignment's names."""
    setup = NotebookEditor(example.student).cells[0]["source"].replace(" for smoothing", "")
    write_tree(tmp_path, {"other.py": f"{setup}\ndef moving_average():\n    pass".encode()})
    (grade,) = grader.grade(example.bundle, tmp_path / "other.py", tmp_path / "out").grades
    assert (grade.total, grade.pending) == (0, 2)
    assert "no points" in (tmp_path / "out/report.html").read_text()
    assert "b64decode" not in grade.question_scores[-1].answer
