import os
import subprocess

from tests.support.files import read_grade_rows
from tests.support.runs import make_grade_command
from tests.support.submissions import NotebookEditor, write_submissions

MARKUP = "<script>alert(1)</script>\x1b[2J"
STUDENTS = [
    *("=HYPERLINK(1)", "<img src=x>", "a;@b", "\x1b[2J"),
    *("Ann", "ann", "con", os.fsdecode(b"\xff")),
]


def test_outputs_escape_student_names_and_messages(master_homework, tmp_path):
    editor = NotebookEditor(master_homework.solution)
    editor.inside("hits", f"raise ValueError({MARKUP!r} + '\\ud800')")
    editor.add(f"raise ValueError({MARKUP!r})")
    submissions = write_submissions(tmp_path / "class", dict.fromkeys(STUDENTS, editor))
    command = make_grade_command(master_homework, submissions, tmp_path / "out")
    process = subprocess.run(command, capture_output=True, check=True)
    assert b"\x1b" not in process.stdout + process.stderr
    assert {"'=HYPERLINK(1)", "a;'@b", "Ann", "ann"} < set(read_grade_rows(tmp_path / "out"))
    pages = list((tmp_path / "out/feedback").iterdir())
    assert len({page.name.casefold() for page in pages}) == len(STUDENTS)
    for page in [*pages, tmp_path / "out/report.html"]:
        assert "&lt;script&gt;" in page.read_text()
        assert "<script" not in page.read_text()
        assert "<img src=x" not in page.read_text()
