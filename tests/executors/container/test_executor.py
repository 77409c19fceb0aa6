"""Grade a class in real containers."""

import pytest

import grader
from grader.executors.container import executor
from grader.executors.container.engine import find_engine
from tests.support.containers import get_image_names, write_profile_without_landlock
from tests.support.files import read_grade_rows
from tests.support.homework import HITS, WRONG_HITS
from tests.support.submissions import NotebookEditor, write_submissions

pytestmark = pytest.mark.container

DENIED_STATEMENTS = [
    "open('../../judge/hidden_checks.py')",
    "open('/proc/1/environ').read()",
    "__import__('socket').socket()",
]
NOTE_PATHS = ["note", "/tmp/note", "/var/tmp/note", "/dev/shm/note", "/opt/grader/note"]


@pytest.fixture(autouse=True)
def require_base_image():
    get_image_names("GRADER_BASE_IMAGE")


def test_container_gives_the_grades_of_the_host_and_builds_its_image_once(
    markdown_homework, tmp_path, monkeypatch
):
    solution = markdown_homework.solution
    submissions = {
        "correct": NotebookEditor(solution).add("import pandas, matplotlib.pyplot"),
        "wrong": NotebookEditor(solution).write(HITS, WRONG_HITS),
        "crash": NotebookEditor(solution).inside("mse", "__import__('os')._exit(1)"),
        "loop": NotebookEditor(solution).inside("mse", "while True: pass"),
        "blank": NotebookEditor(markdown_homework.student),
        "truncated": {"hw.ipynb": b"{"},
    }
    arguments = markdown_homework.bundle, write_submissions(tmp_path / "class", submissions)
    grader.grade(*arguments, tmp_path / "host", timeout=2)
    grader.grade(*arguments, tmp_path / "container", timeout=2, container=True)
    rows = read_grade_rows(tmp_path / "container")
    assert rows == read_grade_rows(tmp_path / "host")
    assert [rows[name]["total"] for name in submissions] == ["3", "2", "2", "2", "0", ""]

    monkeypatch.setattr("landlockpy.supported", lambda: False)  # selects a container by default
    descriptions = []
    graded = grader.grade(
        *arguments,
        tmp_path / "container",
        timeout=2,
        progress=lambda description, *_: descriptions.append(description),
    )
    assert graded.fresh == 0
    assert not [text for text in descriptions if "image" in text]
    assert find_engine().run_command("ps", "--quiet", "--filter", "label=grader.run") == ""


@pytest.mark.parametrize("has_landlock", [True, False])
def test_submission_is_confined_from_the_bundle_and_from_later_submissions(
    markdown_homework, tmp_path, monkeypatch, has_landlock
):
    if not has_landlock:
        options = (*executor._RUN_OPTIONS, write_profile_without_landlock(tmp_path))
        monkeypatch.setattr(executor, "_RUN_OPTIONS", options)
    first = f"""
        import os, subprocess
        subprocess.run(['touch', *{NOTE_PATHS!r}])
        assert os.path.exists('note')
        subprocess.Popen(['sleep', '7777'], start_new_session=True)
        assert os.getuid() == {0 if has_landlock else 65534}
        for statement in {DENIED_STATEMENTS!r}:
            try:
                eval(statement)
            except PermissionError:
                continue
            raise AssertionError(statement)
    """
    second = f"""
        import glob, os, subprocess
        assert not subprocess.run(['ls', *{NOTE_PATHS!r}], capture_output=True).stdout
        assert os.path.isdir('../../judge')
        assert not any(os.path.exists(f'../../{{index}}/work/note') for index in range(20))
        for path in glob.glob('/proc/[0-9]*/cmdline'):
            assert '7777' not in open(path).read()
    """
    submissions = {
        name: NotebookEditor(markdown_homework.solution).inside("hits", source)
        for name, source in (("a", first), ("b", second))
    }
    directory = write_submissions(tmp_path / "class", submissions)
    graded = grader.grade(
        markdown_homework.bundle, directory, tmp_path / "out", jobs=1, container=True
    )
    assert [grade.total for grade in graded.grades] == [3, 3]
