import grader
from tests.support.homework import MSE, write_crashing_bundle
from tests.support.submissions import NotebookEditor, write_submissions


def test_local_executor_limits_a_judge_crash_to_one_submission(markdown_homework, tmp_path):
    bundle = write_crashing_bundle(markdown_homework, tmp_path / "bundle.zip")
    notebooks = {
        "a": NotebookEditor(markdown_homework.solution).add("crash = 1", before=MSE),
        "b": NotebookEditor(markdown_homework.solution),
    }
    submissions = write_submissions(tmp_path / "class", notebooks)
    grades = grader.grade(bundle, submissions, tmp_path / "out", jobs=1).grades
    assert [(grade.status, grade.total, grade.pending) for grade in grades] == [
        ("grader fault", None, 3),
        ("graded", 3, 0),
    ]
