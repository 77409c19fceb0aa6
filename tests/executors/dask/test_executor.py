import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import grader
from grader.submissions.files import MAX_BYTES
from tests.support.files import make_zip, read_grade_rows, write_tree
from tests.support.homework import MSE, write_crashing_bundle, write_random_class
from tests.support.runs import (
    count_stored_grades,
    is_alive,
    make_grade_command,
    read_outcomes,
    wait_until,
)
from tests.support.submissions import NotebookEditor, write_submissions


def write_irregular_submissions(built, directory):
    """Write 7 submissions whose files are difficult to send to a worker."""
    solution = NotebookEditor(built.solution).json()
    with_import = NotebookEditor(built.solution).inside("hits", "import tools").json()
    submissions = {
        "helper": {"hw.ipynb": with_import, "tools.py": ""},
        "zipped": {"a.zip": make_zip({"hw.ipynb": solution})},
        "damaged": {"hw.ipynb": "{"},
        "huge": {"hw.ipynb": solution, "weights.bin": ""},
        os.fsdecode(b"\xff"): {os.fsdecode(b"\xfe.ipynb"): solution},
    }
    write_submissions(directory, submissions)
    os.truncate(directory / "huge/weights.bin", MAX_BYTES + 1)
    (directory / "empty").mkdir()
    (directory / "link.ipynb").symlink_to(built.solution)


def test_dask_executor_matches_local_grades_after_client_and_worker_are_killed(
    cluster, markdown_homework, tmp_path
):
    cluster.add_worker("to_kill")
    bundle, output = markdown_homework.bundle, tmp_path / "out"
    submissions = write_random_class(markdown_homework, tmp_path / "class", 40)
    write_irregular_submissions(markdown_homework, submissions)
    grader.grade(bundle, submissions, tmp_path / "local", jobs=1)
    cluster.wait_for_workers("default", "to_kill")

    client_process = subprocess.Popen(
        make_grade_command(markdown_homework, submissions, output, "--cluster", cluster.address)
    )
    wait_until(lambda: count_stored_grades(output) >= 5 or client_process.poll() is not None)
    client_process.kill()
    client_process.wait()
    cluster.wait_for_cleanup()
    stored_count, orphans = count_stored_grades(output), []

    def kill_worker(description, completed, total):
        if completed == stored_count + 8:
            orphans.extend(cluster.list_descendants("to_kill"))
            cluster.kill_process("to_kill")

    graded = grader.grade(
        bundle, submissions, output, cluster=cluster.address, progress=kill_worker
    )
    assert orphans
    assert graded.fresh == 47 - stored_count
    assert (output / "grades.csv").read_bytes() == (tmp_path / "local/grades.csv").read_bytes()
    assert "more than 500 MB" in read_grade_rows(output)["huge"]["notes"]
    cluster.wait_for_cleanup()
    wait_until(lambda: not any(map(is_alive, orphans)))


def test_dask_executor_stops_on_interrupt_while_the_scheduler_is_unresponsive(
    cluster, markdown_homework, tmp_path
):
    submissions = write_random_class(markdown_homework, tmp_path / "class", 40)
    scheduler = cluster.processes["scheduler"]
    watchdog = threading.Timer(60, scheduler.send_signal, [signal.SIGCONT])

    def interrupt(description, completed, total):
        if completed == 1:
            scheduler.send_signal(signal.SIGSTOP)
            watchdog.start()
            time.sleep(1.5)  # until the dispatcher polls the scheduler
            raise KeyboardInterrupt

    bundle, output = markdown_homework.bundle, tmp_path / "out"
    try:
        with pytest.raises(KeyboardInterrupt):
            grader.grade(bundle, submissions, output, cluster=cluster.address, progress=interrupt)
        assert psutil.Process(scheduler.pid).status() == psutil.STATUS_STOPPED
    finally:
        watchdog.cancel()
        scheduler.send_signal(signal.SIGCONT)
    cluster.wait_for_cleanup()


def test_dask_executor_hides_the_workers_files_from_a_submission(
    cluster, markdown_homework, tmp_path
):
    # The TLS key is among the libraries, which a submission can otherwise read.
    libraries = write_tree(tmp_path / "site-packages", {"worker.key": "key", "open.txt": "open"})

    def configure_tls_key(dask_worker, directory=str(libraries)):
        sys.path.append(directory)
        dask_worker.security.tls_worker_key = f"{directory}/worker.key"

    cluster.client.run(configure_tls_key)
    assert_files_are_denied = f"""
        import os
        assert open({str(libraries / "open.txt")!r}).read() == "open"
        from grader.sandbox.paths import get_host_path
        root = os.path.dirname(os.path.dirname(os.getcwd()))
        host_root = get_host_path("/").rstrip("/")  # this code mentions /tmp, so it has its own
        root = root.removeprefix(host_root)
        assert root.startswith({str(cluster.temporary_directory)!r})
        for path in (
            {str(libraries / "worker.key")!r},
            root + "/judge/hidden_checks.py",
            root + "/payload/0/hw.ipynb",
            root,
            {str(cluster.temporary_directory)!r},
            {str(markdown_homework.bundle)!r},
        ):
            try:
                os.open(host_root + path, os.O_RDONLY)
            except PermissionError:
                continue
            raise AssertionError(path)
    """
    editor = NotebookEditor(markdown_homework.solution).inside("hits", assert_files_are_denied)
    submissions = write_submissions(tmp_path / "class", {"a": editor})
    for sandbox, expected_total in ((True, 3), (False, 2)):
        options = {"cluster": cluster.address, "sandbox": sandbox}
        graded = grader.grade(markdown_homework.bundle, submissions, tmp_path / "out", **options)
        assert graded.grades[0].total == expected_total


def test_dask_executor_limits_a_judge_crash_to_one_submission(cluster, markdown_homework, tmp_path):
    bundle = write_crashing_bundle(markdown_homework, tmp_path / "bundle.zip")
    notebooks = {
        "a": NotebookEditor(markdown_homework.solution).above(MSE, "crash = 1"),
        "b": NotebookEditor(markdown_homework.solution),
    }
    submissions = write_submissions(tmp_path / "class", notebooks)
    grades = grader.grade(bundle, submissions, tmp_path / "out", cluster=cluster.address).grades
    assert [(g.status, g.total) for g in grades] == [("grader fault", None), ("graded", 3)]


@pytest.mark.cuda
def test_dask_executor_grades_on_the_workers_gpu(cluster, training_homework, tmp_path):
    bundle, solution = training_homework.bundle, training_homework.solution
    grader.grade(bundle, solution, tmp_path / "out", cluster=cluster.address)
    assert list(read_outcomes(tmp_path / "out").values()) == [[("passed", "cuda")] * 2]
