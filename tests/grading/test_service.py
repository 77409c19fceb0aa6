import contextlib

import grader
from grader.execution.limits import Limits
from grader.executors.local import LocalExecutor
from grader.grading.service import GradingService
from grader.judge.settings import JudgeSettings
from grader.model.bundle_file import read_bundle
from grader.model.submission import SubmissionSource
from grader.storage.database import open_database
from tests.support.homework import HITS
from tests.support.submissions import NotebookEditor, write_submissions


def test_service_grades_and_stores_submissions_one_at_a_time(master_homework, tmp_path):
    bundle, digest = read_bundle(master_homework.bundle)
    settings = JudgeSettings(Limits(20, 4 << 30))
    with contextlib.closing(LocalExecutor(bundle, settings, jobs=1)) as executor:
        service = GradingService(bundle.manifest, digest, settings, executor)
        for path, expected_total in ((master_homework.student, 0), (master_homework.solution, 3)):
            job = service.submit(SubmissionSource("ann", [path]))
            with open_database(tmp_path) as database:
                assert service.store_grade(job, database).total == expected_total
                assert [grade.total for grade in database.list_grades()] == [expected_total]


def test_grade_reuses_a_grade_that_has_a_review_flag(markdown_homework, tmp_path):
    versions = {
        f"v{n}.ipynb": NotebookEditor(markdown_homework.solution).add(f"n = {n}", HITS).json()
        for n in (1, 2)
    }
    submissions = write_submissions(tmp_path / "class", {"ann": versions, "bob": versions})
    runs = [grader.grade(markdown_homework.bundle, submissions, tmp_path / "out") for _ in range(2)]
    assert [run.fresh for run in runs] == [2, 0]
    assert all(grade.staff_notes for run in runs for grade in run.grades)
