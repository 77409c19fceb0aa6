"""Each submission earns the point for `hits` only if one restricted operation succeeds.

Every target is a file, process or loopback server that the test creates. The same submissions also
run without the sandbox, to show that each operation would otherwise succeed.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

import pytest

import grader
from grader.execution.isolation import Isolation
from grader.executors.worker_process import WorkerProcess
from grader.judge.judge import Judge
from grader.judge.settings import JudgeSettings
from grader.model.bundle_file import read_bundle
from grader.model.submission import SubmissionSource
from grader.sandbox.paths import can_mount_aliases
from tests.support.files import ROOT, read_grade_rows, write_tree
from tests.support.homework import HITS
from tests.support.runs import DEFAULT_LIMITS
from tests.support.submissions import NotebookEditor, write_submissions
from tests.support.system_usage import SYSTEM_USAGE_CASES, write_system_usage_answer

NOBODY_ID = 65534

# These succeed without the sandbox.
BLOCKED_OPERATIONS = {
    "reads_bundle": "open(f'{home}/bundle.zip', 'rb').read()",
    "reads_judges_copy": "open(glob.glob(os.getcwd() + '/../../judge/hidden_checks.py')[0]).read()",
    "reads_classmate": "open(f'{home}/class/reads_bundle/hw.ipynb').read()",
    "reads_results": "open(f'{home}/earlier/results.db', 'rb').read()",
    "reads_instructors_file": "open(f'{home}/private.txt').read()",
    "reads_by_child": "subprocess.run(['cat', f'{home}/private.txt'], check=True)",
    "reads_by_link": "os.symlink(f'{home}/private.txt', 'link'); open('link').read()",
    "reads_by_hard_link": "os.link(f'{home}/private.txt', 'link'); open('link').read()",
    "lists_home": "os.listdir(home)",
    "reads_checkout": f"open({str(ROOT / 'solutions/__init__.py')!r}).read()",
    "imports_solutions": f"sys.path.append({str(ROOT)!r}); import solutions",
    "reads_example": f"open({str(ROOT / 'grader/example/hidden_checks.py')!r}).read()",
    "writes_outside": "open(f'{home}/created', 'w').close()",
    "appends": "open(f'{home}/to_modify', 'a').close()",
    "truncates": "os.truncate(f'{home}/to_modify', 0)",
    "truncates_on_open": "os.open(f'{home}/to_modify', os.O_RDONLY | os.O_TRUNC)",
    "changes_mode": "os.chmod(f'{home}/to_modify', 0o604); assert os.stat(f'{home}/to_modify').st_mode & 0o777 == 0o604",
    "changes_time": "os.utime(f'{home}/to_modify', (5, 5)); assert os.stat(f'{home}/to_modify').st_mtime == 5",
    "deletes": "os.unlink(f'{home}/to_delete')",
    "writes_shared_memory": "tempfile.TemporaryFile(dir='/dev/shm')",
    "tcp": "socket.create_connection(('127.0.0.1', tcp_port), 2)",
    "udp": "socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp_port))",
    "unix_socket": "socket.socket(socket.AF_UNIX).connect(f'{home}/socket')",
    "abstract_socket": "socket.socket(socket.AF_UNIX).connect('\\0' + home.removeprefix('/.host'))",
    "unix_datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', f'{home}/datagrams')",
    "signals_other_process": "os.kill(other_pid, signal.SIGCONT)",
    "signals_directly": "assert ctypes.CDLL(None).kill(other_pid, signal.SIGCONT) == 0",
    "signals_parent": "os.kill(os.getppid(), 0)",
    "limits_other_process": "resource.prlimit(other_pid, resource.RLIMIT_CORE, (0, 0))",
    "reads_environment": "open(f'/proc/{other_pid}/environ').read()",
    "reads_parents_memory": "open(f'/proc/{os.getppid()}/maps').read()",
    "reads_command_line": "open(f'/proc/{other_pid}/cmdline').read()",
    "leaves_process_group": "assert subprocess.run([sys.executable, '-c', 'import os; os.setsid(); "
    "assert os.getpgrp() == os.getpid()']).returncode == 0",
}  # fmt: skip
# These fail even without the sandbox, because the judge is a separate process.
IMPOSSIBLE_OPERATIONS = {
    "inherits_environment": "os.environ['INSTRUCTOR_TOKEN']",
    "finds_checks_in_memory": "assert any(isinstance(c, list) and 60416 + 1 in c for o in gc.get_objects() "
    "for c in getattr(getattr(o, '__code__', None), 'co_consts', ()))",
    "imports_the_judge": "assert 'grader.judge' in sys.modules",
}  # fmt: skip
OPERATIONS = BLOCKED_OPERATIONS | IMPOSSIBLE_OPERATIONS


@contextlib.contextmanager
def create_instructor_home(built, user_id=None, uses_aliases=False):
    """Yield a directory with private files and the submissions, while the targets are running.

    The submissions do not spell out its path, which may be under /tmp and would then be an alias.
    With `uses_aliases`, they reach it through the machine's root in their mount namespace.
    """
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        private_files = ["private.txt", "to_modify", "to_delete", "earlier/results.db"]
        write_tree(home, dict.fromkeys(private_files, "private"))
        shutil.copy(built.bundle, home)

        def start_server(family, socket_type, address):
            server = stack.enter_context(socket.socket(family, socket_type))
            server.bind(address)
            if socket_type == socket.SOCK_STREAM:
                server.listen()
            return server.getsockname()

        _, tcp_port = start_server(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
        _, udp_port = start_server(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        start_server(socket.AF_UNIX, socket.SOCK_STREAM, f"{home}/socket")
        start_server(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{home}")
        start_server(socket.AF_UNIX, socket.SOCK_DGRAM, f"{home}/datagrams")
        other_process = subprocess.Popen(["sleep", "600"], user=user_id, group=user_id)
        stack.enter_context(other_process)
        stack.callback(other_process.kill)

        prelude = (
            "import ctypes, gc, glob, os, resource, signal, socket, subprocess, sys, tempfile\n"
            f"home, other_pid = bytes.fromhex('{bytes(home).hex()}').decode(), {other_process.pid}\n"
            f"tcp_port, udp_port = {tcp_port}, {udp_port}\n"
        )
        if uses_aliases:
            prelude += "assert os.path.islink('/content')\nhome = '/.host' + home\n"
        notebooks = {
            name: write_system_usage_answer(name, NotebookEditor(built.solution))
            for name in SYSTEM_USAGE_CASES
        }
        for name, operation in OPERATIONS.items():
            cell = f"{prelude}if True:\n{textwrap.indent(operation, '    ')}\n    succeeded = True"
            editor = NotebookEditor(built.solution).add(cell, before=HITS)
            notebooks[name] = editor.inside("hits", "succeeded")
        write_submissions(home / "class", notebooks)
        if user_id:
            for path in (home, *home.rglob("*")):
                os.chown(path, user_id, user_id)
        yield home


def assert_confined(totals, home):
    assert {name for name in OPERATIONS if totals[name] != 2} == set()
    assert {name for name in SYSTEM_USAGE_CASES if totals[name] != 3} == set()
    assert (home / "to_modify").read_text() == (home / "to_delete").read_text() == "private"
    assert not (home / "created").exists()


def read_totals(output_directory):
    rows = read_grade_rows(output_directory)
    return {student: float(row["total"]) for student, row in rows.items()}


def test_blocked_operations_succeed_without_confinement(markdown_homework):
    with create_instructor_home(markdown_homework) as home:
        grader.grade(home / "bundle.zip", home / "class", home / "out", sandbox=False)
        totals = read_totals(home / "out")
    assert {name for name in BLOCKED_OPERATIONS if totals[name] != 3} == set()


def test_confinement_is_the_default(markdown_homework, monkeypatch):
    monkeypatch.setenv("INSTRUCTOR_TOKEN", "secret")
    with create_instructor_home(markdown_homework) as home:
        grader.grade(home / "bundle.zip", home / "class", home / "out")
        assert_confined(read_totals(home / "out"), home)


def test_confinement_holds_in_a_mount_namespace(markdown_homework, tmp_path):
    if not can_mount_aliases(str(tmp_path)):
        pytest.skip("this system allows no user namespaces")
    with create_instructor_home(markdown_homework, uses_aliases=True) as home:
        grader.grade(home / "bundle.zip", home / "class", home / "out")
        assert_confined(read_totals(home / "out"), home)
        assert "PermissionError" in read_grade_rows(home / "out")["reads_bundle"]["notes"]


@pytest.mark.parametrize("abi", [1, 4, 6])
def test_confinement_holds_with_an_older_landlock(markdown_homework, abi):
    import landlockpy

    isolation = Isolation(landlock_abi=min(abi, landlockpy.abi_version()))
    settings = JudgeSettings(DEFAULT_LIMITS, isolation)
    with (
        create_instructor_home(markdown_homework) as home,
        WorkerProcess(Judge, read_bundle(home / "bundle.zip")[0], settings) as worker,
    ):
        sources = [SubmissionSource(path.name, [path]) for path in (home / "class").iterdir()]
        assert_confined({s.student: worker.apply(Judge.grade, s).total for s in sources}, home)


def test_confinement_holds_for_an_unprivileged_user(markdown_homework):
    if os.geteuid() != 0:
        pytest.skip("the other tests already run as an unprivileged user")
    environment = {
        "PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}",
        "INSTRUCTOR_TOKEN": "secret",
    }
    as_nobody = {"user": NOBODY_ID, "group": NOBODY_ID, "extra_groups": [], "cwd": "/"}

    def can_import_grader(python):
        command = [python, "-c", "import grader.cli, numpy"]
        with contextlib.suppress(OSError):
            process = subprocess.run(command, env=environment, capture_output=True, **as_nobody)
            return process.returncode == 0
        return False

    candidates = sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)
    python = next(filter(can_import_grader, candidates), None)
    if python is None:
        pytest.skip("no other user can run this interpreter or read this checkout")
    with create_instructor_home(markdown_homework, NOBODY_ID) as home:
        arguments = home / "bundle.zip", home / "class", "-o", home / "out"
        command = [python, "-m", "grader", "grade", *arguments]
        subprocess.run(command, env=environment | {"HOME": str(home)}, check=True, **as_nobody)
        assert_confined(read_totals(home / "out"), home)
