"""Start grading runs, and observe their processes and results."""

import sqlite3
import sys
import time
from contextlib import closing

import psutil

from grader.execution.limits import Limits
from grader.executors.worker_process import WorkerProcess
from grader.judge.judge import Judge
from grader.judge.settings import JudgeSettings
from grader.model.bundle_file import read_bundle
from grader.model.submission import SubmissionSource
from grader.storage.database import open_database

DEFAULT_LIMITS = Limits(20, 4 << 30)


def grade_with_settings(built, notebook_path, limits=DEFAULT_LIMITS, **settings):
    """Return the grade of one notebook from a judge with these `JudgeSettings`."""
    bundle, _ = read_bundle(built.bundle)
    with WorkerProcess(Judge, bundle, JudgeSettings(limits, **settings)) as worker:
        return worker.apply(Judge.grade, SubmissionSource("a", [notebook_path]))


def make_grade_command(built, submissions, output_directory, *options):
    arguments = built.bundle, submissions, "-o", output_directory, *options
    return [sys.executable, "-m", "grader", "grade", *arguments]


def count_stored_grades(output_directory):
    """Return the number of grades in results.db, without waiting for a run that is writing it."""
    uri = f"file:{output_directory}/results.db?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return connection.execute("SELECT count(*) FROM results").fetchone()[0]
    except sqlite3.Error:
        return 0


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_outcomes(output_directory):
    """Return by student the outcome and the device of each check of the first question."""
    with open_database(output_directory) as database:
        return {
            grade.student: [(r.outcome, r.device) for r in grade.question_scores[0].results]
            for grade in database.list_grades()
        }
