"""`python -m benchmarks [NAME...] [--master NOTEBOOK]`: run the named benchmarks, or all."""

import argparse
import functools
import json
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import grader

from . import homework
from .runners import (
    JOB_COUNT,
    measure_peak_memory,
    read_totals,
    run_python,
    run_timed_jobs,
    split_among_jobs,
    time_grader,
    time_nbgrader,
    time_otter,
    time_python,
)

CLASS_SIZE = 200
PEER_CLASS_SIZE = 16  # Otter and nbgrader take constant time per submission, so fewer suffice
ASSIGNMENTS = sorted((Path(__file__).parents[1] / "assignments").glob("[0-9]*"))
TRAINING_ASSIGNMENT_NUMBERS = "12", "14", "15"  # among the slowest to grade

# Prints the mean seconds to run a solution and its checks in one process, without a sandbox.
_BASELINE_SCRIPT = """
import sys, time
from pathlib import Path
from grader.rpc.local import LocalRpcClient
from grader.model.bundle_file import read_bundle
from grader.judge.judge import Judge
from grader.judge.settings import JudgeSettings
from grader.execution.limits import Limits
judge = Judge(read_bundle(Path(sys.argv[1]))[0], JudgeSettings(Limits(600, 1 << 40)))
sources = [c.source for c in judge.manifest.solution if c.is_code and c.role in ("given", "answer")]
def time_solution():
    start, namespace = time.perf_counter(), {"__name__": "__main__"}
    for source in sources:
        exec(source, namespace)
    for question in judge.manifest.questions:
        for check in [check for check in question.checks if not check.gpu_only]:
            assert judge.suite.create_run(question, check, LocalRpcClient(namespace)).run().passed
    return time.perf_counter() - start
time_solution()
print([sum(time_solution() for _ in range(5)) / 5, []])
judge.close()
"""
# Prints the seconds of the setup cell and of each self-check. Skips the cells with the given ids.
_SELF_CHECK_SCRIPT = """
import json, sys, time
seconds, namespace = {}, {"__name__": "__main__"}
import IPython, matplotlib; matplotlib.use("Agg")
for cell in json.load(open(sys.argv[1]))["cells"]:
    if cell["cell_type"] != "code" or cell["id"] in sys.argv[2:]:
        continue
    source = "".join(cell["source"])
    is_self_check = source.startswith("grader.check")
    start = time.perf_counter()
    exec(source + "._repr_html_()" if is_self_check else source, namespace)
    if is_self_check or cell["id"] == "grader-setup":
        seconds[source.split('"')[1] if is_self_check else "set-up"] = time.perf_counter() - start
print(json.dumps(seconds))
"""


def benchmark_homework(library: str, directory: Path) -> Iterator[str]:
    """Compare the throughput of grader, Otter and nbgrader on the homework for `library`."""
    bundle, expected_totals = _prepare_homework(library, directory, CLASS_SIZE)
    grader_seconds = time_grader(bundle, directory / "class", directory / "out")
    assert read_totals(directory / "out") == expected_totals
    yield _format_throughput(grader_seconds)

    autograder_zip = _run_otter_assign(directory / "hw.ipynb", directory / "otter")
    paths = [directory / f"otter-class/{index}.ipynb" for index in range(PEER_CLASS_SIZE)]
    for index, path in enumerate(paths):
        homework.write_submission(library, directory / "otter/student/hw.ipynb", index, path)
    otter_seconds, totals = time_otter(autograder_zip, paths)
    assert totals == expected_totals[:PEER_CLASS_SIZE]
    yield _format_comparison("Otter", otter_seconds, grader_seconds)

    students = list(map(str, range(PEER_CLASS_SIZE)))
    courses = [directory / f"course{index}" for index in range(JOB_COUNT)]
    for course, batch in zip(courses, split_among_jobs(students), strict=True):
        homework.write_nbgrader_source(library, course / "source/hw/hw.ipynb")
        run_python("-m", "nbgrader", "generate_assignment", "hw", cwd=course)
        for student in batch:
            path = course / f"submitted/{student}/hw/hw.ipynb"
            homework.write_submission(library, course / "release/hw/hw.ipynb", int(student), path)
    nbgrader_seconds, totals = time_nbgrader(courses, students)
    assert totals == expected_totals[:PEER_CLASS_SIZE]
    yield _format_comparison("nbgrader", nbgrader_seconds, grader_seconds)


def benchmark_master(master: Path, directory: Path) -> Iterator[str]:
    """Compare the throughput of grader and Otter on correct answers to an Otter `master`."""
    built = grader.build(master, directory / "dist")
    homework.write_solution_copies(built.solution, directory / "class", CLASS_SIZE)
    grader_seconds = time_grader(built.bundle, directory / "class", directory / "out")
    yield _format_throughput(grader_seconds)
    autograder_zip = _run_otter_assign(master.resolve(), directory / "otter")
    solution = directory / "otter/autograder" / master.name
    paths = homework.write_solution_copies(solution, directory / "otter-class", PEER_CLASS_SIZE)
    otter_seconds, totals = time_otter(autograder_zip, paths)
    assert {round(total, 3) for total in totals} == set(read_totals(directory / "out"))
    yield _format_comparison("Otter", otter_seconds, grader_seconds)


def benchmark_cold_start(directory: Path) -> Iterator[str]:
    """Compare the time and memory to grade one submission in a new process, as Gradescope does."""
    bundle, _ = _prepare_homework("torch", directory, 1)
    shutil.unpack_archive(bundle, directory / "gradescope/source")
    shutil.copytree(directory / "class", directory / "gradescope/submission")
    (directory / "gradescope/results").mkdir()
    autograder_zip = _run_otter_assign(directory / "hw.ipynb", directory / "otter")
    otter_submission = directory / "otter-submission.ipynb"
    homework.write_submission("torch", directory / "otter/student/hw.ipynb", 0, otter_submission)
    commands = {
        "grader on Gradescope": ["grader.gradescope.run", directory / "gradescope", "540"],
        "otter run": ["otter", "run", "-a", autograder_zip, "-o", directory, otter_submission],
    }
    for name, command in commands.items():
        seconds = statistics.median(time_python("-m", *command) for _ in range(3))
        _, peak_megabytes = measure_peak_memory(run_python, "-m", *command)
        yield f"{name}: {seconds:.1f} s, {peak_megabytes:.0f} MB"


def benchmark_training(directory: Path) -> Iterator[str]:
    """Measure the overhead of grading, relative to running the solution and checks directly."""
    for source in [path for path in ASSIGNMENTS if path.name[:2] in TRAINING_ASSIGNMENT_NUMBERS]:
        built, run_directory = grader.build(source, directory), directory / source.name
        seconds_by_size = {}
        for size in (4, 24):  # the difference excludes start-up, as the baseline does
            submissions = run_directory / f"class{size}"
            homework.write_solution_copies(built.solution, submissions, size)
            seconds_by_size[size] = time_grader(
                built.bundle, submissions, run_directory / f"out{size}"
            )
        seconds = (seconds_by_size[24] - seconds_by_size[4]) * JOB_COUNT / 20
        baseline, _ = run_timed_jobs([(["-c", _BASELINE_SCRIPT, built.bundle], None)] * JOB_COUNT)
        yield (
            f"{source.name}: {seconds:.2f} s per submission; baseline {baseline:.2f} s: "
            f"{seconds / baseline - 1:+.0%}"
        )


def benchmark_course(directory: Path) -> Iterator[str]:
    """Measure the grading time and the self-check latency of each assignment of the course."""
    for source in ASSIGNMENTS:
        built, run_directory = grader.build(source, directory), directory / source.name
        training_questions = {
            question.name
            for question in built.manifest.questions
            if any("device" in check.fixtures for check in question.checks)
        }
        class_size = 20 if training_questions else 100
        homework.write_solution_copies(built.solution, run_directory / "class", class_size)
        seconds = time_grader(built.bundle, run_directory / "class", run_directory / "out")
        demo_ids = [cell.id for cell in built.manifest.solution if cell.role == "demo"]
        output = run_python("-c", _SELF_CHECK_SCRIPT, built.solution, *demo_ids)
        latencies = json.loads(output.splitlines()[-1])
        setup_latency = latencies.pop("set-up")
        max_latency = max(latencies[name] for name in latencies.keys() - training_questions)
        yield (
            f"{source.name}: {seconds * JOB_COUNT / class_size:.2f} core-seconds per submission in "
            f"a class of {class_size}; setup cell {setup_latency:.3f} s; slowest self-check "
            f"without training {max_latency:.3f} s"
        )


def benchmark_scale(directory: Path) -> Iterator[str]:
    """Measure how time and memory grow with the class, and the time of a fully cached run."""
    for class_size in (250, 1000, 2000):
        run_directory = directory / str(class_size)
        bundle, expected_totals = _prepare_homework("numpy", run_directory, class_size)
        arguments = bundle, run_directory / "class", run_directory / "out"
        seconds, peak_megabytes = measure_peak_memory(time_grader, *arguments)
        assert read_totals(run_directory / "out") == expected_totals
        yield (
            f"{class_size}: {seconds:.1f} s, {peak_megabytes:.0f} MB; "
            f"unchanged rerun: {time_grader(*arguments):.1f} s"
        )


def benchmark_build(directory: Path) -> Iterator[str]:
    """Compare `grader build` with `otter assign`, and measure the start-up of the command line."""
    for library in homework.HOMEWORKS:
        master = homework.write_otter_master(library, directory / f"{library}.ipynb")
        grader_seconds = time_python("-m", "grader", "build", master, "-o", directory / "dist")
        otter_seconds = time_python(
            "-m", "otter", "assign", master, directory / "otter", "--no-pdfs"
        )
        yield f"{library}: grader build {grader_seconds:.1f} s; otter assign {otter_seconds:.1f} s"
    yield f"grader --help: {min(time_python('-m', 'grader', '--help') for _ in range(5)):.3f} s"


# Each function takes an empty directory, and yields lines of results.
BENCHMARKS: dict[str, Callable[[Path], Iterator[str]]] = {
    "torch": functools.partial(benchmark_homework, "torch"),
    "numpy": functools.partial(benchmark_homework, "numpy"),
    "cold": benchmark_cold_start,
    "training": benchmark_training,
    "course": benchmark_course,
    "scale": benchmark_scale,
    "build": benchmark_build,
}


def _prepare_homework(library: str, directory: Path, class_size: int) -> tuple[Path, list[int]]:
    """Write submissions to `directory`/class. Return the bundle and their expected totals."""
    master = homework.write_otter_master(library, directory / "hw.ipynb")
    built = grader.build(master, directory / "dist")
    expected_totals = [
        homework.write_submission(
            library, built.student, index, directory / f"class/s{index:04}.ipynb"
        )
        for index in range(class_size)
    ]
    return built.bundle, expected_totals


def _run_otter_assign(master: Path, output_directory: Path) -> Path:
    """Build `master` with Otter, and return the path of its autograder zip."""
    run_python("-m", "otter", "assign", master, output_directory, "--no-run-tests", "--no-pdfs")
    return next(output_directory.glob("autograder/*.zip"))


def _format_throughput(seconds: float) -> str:
    rate = CLASS_SIZE / seconds
    return f"grader: {CLASS_SIZE} submissions in {seconds:.1f} s, {rate:.1f} per second"


def _format_comparison(peer: str, peer_seconds: float, grader_seconds: float) -> str:
    peer_rate = PEER_CLASS_SIZE / peer_seconds
    speedup = CLASS_SIZE / grader_seconds / peer_rate
    return f"{peer}: {peer_rate:.2f} per second, so grader is {speedup:.1f} times as fast"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--master", type=Path, help="compare with Otter on this master")
    options = parser.parse_args()
    names = options.names or ([] if options.master else BENCHMARKS)
    selected = {name: BENCHMARKS[name] for name in names}
    if options.master:
        selected["master"] = functools.partial(benchmark_master, options.master)
    for name, benchmark in selected.items():
        with tempfile.TemporaryDirectory() as directory_name:
            for line in benchmark(Path(directory_name)):
                print(f"{name:<9}{line}", flush=True)
