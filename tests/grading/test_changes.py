"""What a regrade reports as changed."""

from click.testing import CliRunner

from grader.cli import main
from tests.support.homework import HITS, WRONG_HITS
from tests.support.submissions import NotebookEditor


def test_regrade_lists_only_the_students_whose_points_changed(markdown_homework, tmp_path):
    def save(name, is_correct):
        editor = NotebookEditor(markdown_homework.solution)
        if not is_correct:
            editor.write(HITS, WRONG_HITS)
        editor.save(tmp_path / f"class/{name}.ipynb")

    def run_grade():
        arguments = [markdown_homework.bundle, tmp_path / "class", "-o", tmp_path / "out"]
        return CliRunner().invoke(main, ["grade", *map(str, arguments)]).stdout

    save("ada", is_correct=True)
    save("bo", is_correct=False)
    assert "Changed" not in run_grade()
    save("bo", is_correct=True)
    save("cy", is_correct=True)
    assert "Changed 1 grade: bo 2 / 3 -> 3 / 3 hits Grades:" in " ".join(run_grade().split())
    assert "Changed" not in run_grade()
