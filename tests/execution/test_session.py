from grader.execution.isolation import Isolation
from tests.support.runs import grade_with_settings
from tests.support.submissions import NotebookEditor


def test_session_leaves_checks_pending_after_too_many_restarts(master_homework, tmp_path):
    editor = NotebookEditor(master_homework.solution).add("import os\n" + "os._exit(1)\n" * 110)
    grade = grade_with_settings(master_homework, editor.save(tmp_path / "a.ipynb"))
    assert (grade.status, grade.total, grade.pending) == ("incomplete", 0, 3)
    assert "budget" in grade.notes[-1]


def test_session_isolates_checks_on_a_platform_without_fork(master_homework, tmp_path):
    editor = NotebookEditor(master_homework.solution).inside("rescale", "import os; os._exit(1)")
    notebook = editor.add("hits = 5").save(tmp_path / "a.ipynb")
    isolation = Isolation(confined=False, fork=False)
    assert grade_with_settings(master_homework, notebook, isolation=isolation).total == 2
