"""Run and time grader, Otter and nbgrader, each with two single-threaded jobs."""

import contextlib
import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import psutil

JOB_COUNT = 2

_ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
# Otter and nbgrader run in their fastest form: through their APIs, timed after their imports.
_OTTER_SCRIPT = """
import json, sys, time
from otter.api import grade_submission
start = time.perf_counter()
totals = [grade_submission(path, sys.argv[1], quiet=True).total for path in sys.argv[2:]]
print(json.dumps([time.perf_counter() - start, totals]))
"""
_NBGRADER_SCRIPT = """
import json, sys, time
from nbgrader.apps import NbGraderAPI
api, start = NbGraderAPI(), time.perf_counter()
assert all(api.autograde("hw", student)["success"] for student in sys.argv[1:])
seconds = time.perf_counter() - start
print(json.dumps([seconds, [api.get_submission("hw", s)["score"] for s in sys.argv[1:]]]))
"""

T = TypeVar("T")
Job = tuple[list[object], Path | None]  # Python's arguments and the working directory


def run_python(*arguments: object, cwd: Path | None = None) -> str:
    """Run Python with `arguments`, and return its standard output."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, cwd=cwd, env=_ENVIRONMENT, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return process.stdout


def time_python(*arguments: object) -> float:
    """Run Python with `arguments`, and return the wall-clock seconds."""
    start = time.perf_counter()
    run_python(*arguments)
    return time.perf_counter() - start


def time_grader(bundle: Path, submissions: Path, output_directory: Path, *options: object) -> float:
    """Return the seconds of a whole `grader grade` command, including start-up and reports."""
    arguments = bundle, submissions, "-o", output_directory, "--jobs", JOB_COUNT, *options
    return time_python("-m", "grader", "grade", *arguments)


def read_totals(output_directory: Path) -> list[float]:
    with open(output_directory / "grades.csv", encoding="utf-8", newline="") as file:
        return [float(row["total"]) for row in csv.DictReader(file)]


def time_otter(autograder_zip: Path, paths: list[Path]) -> tuple[float, list[float]]:
    """Return the seconds to grade the submissions at `paths`, and their totals."""
    return run_timed_jobs(
        [(["-c", _OTTER_SCRIPT, autograder_zip, *batch], None) for batch in split_among_jobs(paths)]
    )


def time_nbgrader(courses: list[Path], students: list[str]) -> tuple[float, list[float]]:
    """Return the seconds to grade `students`, and their totals.

    `courses` has a directory for each job, so that the jobs do not contend for one database.
    """
    pairs = zip(split_among_jobs(students), courses, strict=True)
    return run_timed_jobs([(["-c", _NBGRADER_SCRIPT, *batch], course) for batch, course in pairs])


def split_among_jobs(items: list[T]) -> list[list[T]]:
    batch_size = len(items) // JOB_COUNT
    return [items[index * batch_size : (index + 1) * batch_size] for index in range(JOB_COUNT)]


def measure_peak_memory(function: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """Return the result of calling `function`, and the peak memory of its subprocesses in MB.

    The memory is their total proportional set size, which counts a shared page once.
    """
    peak_bytes = 0
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(function, *arguments)
        while not future.done():
            with contextlib.suppress(psutil.Error):
                processes = psutil.Process().children(recursive=True)
                peak_bytes = max(peak_bytes, sum(p.memory_full_info().pss for p in processes))
            time.sleep(0.1)
    return future.result(), peak_bytes / 2**20


def run_timed_jobs(jobs: list[Job]) -> tuple[float, list[float]]:
    """Run `jobs` in parallel, and return their mean seconds and their concatenated totals.

    The last line that each job prints is `[seconds, totals]` in JSON.
    """
    with ThreadPoolExecutor(len(jobs)) as executor:
        outputs = executor.map(lambda job: run_python(*job[0], cwd=job[1]), jobs)
        results = [json.loads(output.splitlines()[-1]) for output in outputs]
    mean_seconds = sum(seconds for seconds, _ in results) / len(results)
    return mean_seconds, [total for _, totals in results for total in totals]
