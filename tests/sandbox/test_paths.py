"""Each submission earns the point for `hits` only if its code works under a path alias."""

import os
import textwrap
import uuid

import pytest

from grader.execution.isolation import Isolation
from grader.executors.worker_process import WorkerProcess
from grader.judge.judge import Judge
from grader.judge.settings import JudgeSettings
from grader.model.bundle_file import read_bundle
from grader.model.submission import SubmissionSource
from grader.sandbox.paths import can_mount_aliases
from tests.support.files import write_tree
from tests.support.runs import DEFAULT_LIMITS
from tests.support.submissions import NotebookEditor

NAME = f"test-{uuid.uuid4().hex}"
PRELUDE = "import glob, gzip, os, pathlib, shutil, sqlite3, subprocess, sys, tarfile"
# `path` is a new name in one of the directories.
OPERATIONS = """
    assert not os.path.exists(path), 'another submission wrote it'
    os.makedirs(path + '/a')
    np.save(path + '/a/w.npy', 1); assert np.load(path + '/a/w.npy') == 1
    np.savetxt(path + '/w.txt', [2]); assert np.loadtxt(path + '/w.txt') == 2
    np.savez(path + '/w.npz', w=3); assert np.load(path + '/w.npz')['w'] == 3
    file = pathlib.Path(path) / 'text'; file.write_text('4'); assert file.resolve().read_text() == '4'
    shutil.copy2(file, path + '/copy'); os.rename(path + '/copy', path + '/moved')
    assert glob.glob(path + '/mov*') == [path + '/moved']
    with gzip.open(path + '/z.gz', 'wb') as stream: stream.write(b'5')
    with tarfile.open(path + '/t.tar', 'w') as archive: archive.add(file)
    sqlite3.connect(path + '/db').execute('create table t (x)'); assert os.path.getsize(path + '/db')
    assert subprocess.check_output(['cat', file]) == b'4'
    os.system(f'echo 6 >{path}/shell'); assert open(path + '/shell').read() == '6\\n'
    pathlib.Path(path, 'mine.py').write_text('x = 7'); sys.path.append(path); import mine
    os.chdir(path); assert open('text').read() == '4'; os.chdir('..')
    shutil.copytree(path, path + '-copy'); shutil.rmtree(path)
    assert subprocess.run([sys.executable, '-c', 'import numpy']).returncode == 0
"""
DIRECTORIES = {
    "content": "'/content'",
    "kaggle": "'/kaggle/working'",
    "temporary": "'/tmp'",
    "joined": "os.path.join(os.sep, 'tmp')",
    "home": "os.path.expanduser('~')",
}
# Only a mount namespace reaches code that no wrapper sees.
NATIVE_OPERATIONS = """
    import ctypes
    assert ctypes.CDLL(None).mkdir(path.encode(), 0o700) == 0
    pathlib.Path('script.sh').write_text(f'echo 8 > {path}/file')
    subprocess.run(['sh', 'script.sh']); assert open(path + '/file').read() == '8\\n'
"""


def grade_operations(built, directory, operations, isolation):
    """Return the error message of each directory in which `operations` fail, on two runs."""
    errors = {}
    settings = JudgeSettings(DEFAULT_LIMITS, isolation)
    with WorkerProcess(Judge, read_bundle(built.bundle)[0], settings) as worker:
        for name, expression in [*DIRECTORIES.items(), *DIRECTORIES.items()]:
            body = f"{PRELUDE}\npath = {expression} + '/{NAME}'\n{textwrap.dedent(operations)}"
            source = f"def run():\n{textwrap.indent(body, '    ')}\n    return True\nworks = run()"
            editor = NotebookEditor(built.solution).add(source, "def hits").inside("hits", "works")
            path = write_tree(directory / name, {"hw.ipynb": editor.json()})
            grade = worker.apply(Judge.grade, SubmissionSource(name, [path]))
            if grade.total != 3:
                errors[name] = grade.notes
    assert not [
        d for d in ("/tmp", "/content", "/kaggle/working") if os.path.exists(f"{d}/{NAME}-copy")
    ]
    return errors


@pytest.mark.parametrize("use_namespaces", [True, False])
def test_aliases_are_writable_and_private(markdown_homework, tmp_path, use_namespaces):
    isolation = Isolation(use_namespaces=use_namespaces)
    assert grade_operations(markdown_homework, tmp_path, OPERATIONS, isolation) == {}


def test_mount_aliases_covers_native_code_and_scripts(markdown_homework, tmp_path):
    if not can_mount_aliases(str(tmp_path)):
        pytest.skip("this system allows no user namespaces")
    assert grade_operations(markdown_homework, tmp_path, NATIVE_OPERATIONS, Isolation()) == {}
