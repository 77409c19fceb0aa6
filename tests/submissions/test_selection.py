import pytest

from grader.errors import UnreadableSubmission
from grader.model.bundle import Manifest, Question
from grader.submissions.selection import load_notebook_submission
from tests.support.files import make_zip, write_tree
from tests.support.submissions import NotebookEditor


def load(directory, files, manifest):
    return load_notebook_submission([write_tree(directory, files)], manifest)


@pytest.mark.parametrize("zip_name", ["a_export.zip", "hw_export.zip"])
def test_load_compares_a_loose_notebook_with_its_namesake_in_a_zip(
    zip_name, master_homework, tmp_path
):
    solved, blank = (
        NotebookEditor(path).json() for path in (master_homework.solution, master_homework.student)
    )
    older_zip = {"hw.ipynb": solved, zip_name: make_zip({"hw.ipynb": blank, "data.txt": "1"})}
    submission = load(tmp_path / "a", older_zip, master_homework.manifest)
    assert (submission.file, submission.files["data.txt"]) == ("hw.ipynb", b"1")
    newer_zip = {"hw.ipynb": blank, "tools.py": "old = 1"}
    newer_zip[zip_name] = make_zip({"hw.ipynb": solved, "tools.py": "new = 1"})
    submission = load(tmp_path / "b", newer_zip, master_homework.manifest)
    assert submission.file == f"<{zip_name}>/hw.ipynb"
    assert submission.files["tools.py"] == b"new = 1"


@pytest.mark.parametrize("is_zip_newer", [False, True])
def test_load_keeps_the_support_files_of_both_versions(is_zip_newer, master_homework, tmp_path):
    solved, blank = master_homework.solution.read_bytes(), master_homework.student.read_bytes()
    loose, zipped = (blank, solved) if is_zip_newer else (solved, blank)
    archive = make_zip({"hw.ipynb": zipped, "zipped.py": "a = 1", "both.txt": "zipped"})
    files = {"hw.ipynb": loose, "hw.zip": archive, "hw/loose.py": "b = 2", "both.txt": "loose"}
    assert load(tmp_path, files, master_homework.manifest).files == {
        "hw.zip": archive,
        "zipped.py": b"a = 1",
        "hw/loose.py": b"b = 2",
        "both.txt": b"zipped" if is_zip_newer else b"loose",
    }


def test_load_selects_the_later_of_two_exports_and_flags_the_tie(master_homework, tmp_path):
    files = {
        f"hw_2027_01_0{day}.zip": make_zip(
            {"hw.ipynb": NotebookEditor(master_homework.solution).add(f"day = {day}").json()}
        )
        for day in (1, 2)
    }
    submission = load(tmp_path, files, master_homework.manifest)
    assert submission.cells[-1].source == "day = 2"
    assert len(submission.review_flags) == 1


@pytest.mark.parametrize("content", [b"", "x = 1".encode("utf-16")])
def test_load_accepts_a_written_submission_beside_an_unusable_module(
    content, master_homework, tmp_path
):
    manifest = Manifest("hw", [Question("essay", 0, manual_points=1, manual=True)])
    files = {"hw.ipynb": master_homework.student.read_bytes(), "pkg/__init__.py": content}
    submission = load(tmp_path, files, manifest)
    assert submission.file == "hw.ipynb"
    assert len(submission.notes) == bool(content)


def test_load_rejects_a_submission_that_is_only_an_empty_script(master_homework, tmp_path):
    with pytest.raises(UnreadableSubmission, match=r"hw\.py is empty"):
        load(tmp_path, {"hw.py": b""}, master_homework.manifest)
