import contextlib

import psutil
import pytest

import grader
from grader.execution.isolation import Isolation
from grader.execution.launcher import create_launcher
from tests.support.runs import is_alive, wait_until
from tests.support.submissions import NotebookEditor, write_submissions


def kill_fork_servers():
    """Kill the fork servers that descend from this process, but not their sandboxes."""
    descendants = psutil.Process().children(recursive=True)
    forks = []
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            if "run_fork_server" in " ".join(process.cmdline()):
                forks.append((process, process.ppid()))
    servers = [process for process, parent in forks if parent not in {p.pid for p, _ in forks}]
    for server in servers:
        server.kill()
    return len(servers)


def test_release_sandbox_cleans_up_after_the_fork_server_died():
    with contextlib.closing(create_launcher(Isolation())) as launcher:
        sandbox = launcher.start_sandbox({"data.txt": b"1"}, 1 << 20, {})
        process = psutil.Process(sandbox.pid)
        process.parent().kill()
        replacement = launcher.start_sandbox({}, 1 << 20, {})
        launcher.release_sandbox(sandbox)
        wait_until(lambda: not is_alive(process))
        assert not sandbox.directory.exists()
        assert launcher.list_processes(replacement)
    assert not launcher.root.exists()


@pytest.mark.parametrize("kill_after", [1, 3])
def test_grade_survives_the_death_of_a_fork_server(kill_after, master_homework, tmp_path):
    class_ = {f"s{n}": NotebookEditor(master_homework.solution) for n in range(8)}
    kill_counts = []

    def report_progress(description, completed, total):
        if (description, completed) == ("grading", kill_after):
            kill_counts.append(kill_fork_servers())

    submissions = write_submissions(tmp_path / "class", class_)
    graded = grader.grade(
        master_homework.bundle, submissions, tmp_path / "out", jobs=1, progress=report_progress
    )
    assert kill_counts == [1]
    assert [(grade.status, grade.total) for grade in graded.grades] == [("graded", 3)] * 8
