"""Run Otter and nbgrader, and read our scores for comparison with theirs."""

import os
import subprocess
import sys

from tests.support.files import read_grade_rows


def run_python(*arguments, cwd):
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"  # for nbgrader's alembic
    process = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def read_question_scores(directory):
    """Return each student's scores for the questions whose names start with q."""
    return [
        {k: float(v) for k, v in row.items() if k[0] == "q"}
        for row in read_grade_rows(directory).values()
    ]
