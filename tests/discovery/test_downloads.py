"""Selection of attempts from LMS downloads, and their extraction."""

import os
import subprocess
import sys

import pytest

import grader
from grader.discovery import downloads
from grader.submissions import files
from tests.support.files import make_zip, write_tree
from tests.support.lms import read_class, write_file
from tests.support.runs import wait_until

LATEST_FILES = {"hw.ipynb": "new"}


def test_open_class_selects_the_later_download_or_rejects_an_unknown_order(tmp_path):
    first = write_tree(tmp_path / "1", {"a_1_1_hw.ipynb": "old", "b_2_2_hw.ipynb": "new"})
    second = write_tree(tmp_path / "2", {"a_LATE_1_3_hw.ipynb": "new", "b_2_2_hw.ipynb": "new"})
    assert [
        (student_files, metadata.late)
        for student_files, metadata in read_class(second, first).values()
    ] == [(LATEST_FILES, True), (LATEST_FILES, False)]
    moodle = [
        write_file(tmp_path / name, make_zip({"A_1_assignsubmission_file/hw.ipynb": name}))
        for name in ("1.zip", "2.zip")
    ]
    with pytest.raises(grader.GraderError, match="which is the later"):
        read_class(*moodle)


def test_open_class_isolates_an_invalid_file_and_rejects_an_invalid_download(tmp_path, monkeypatch):
    data = bytearray(
        make_zip({"a_1_1_hw.ipynb": "big", "b_2_2_hw.ipynb": "bad", "c_3_3_hw.ipynb": "new"})
    )
    size_offset = data.index(b"PK\1\2") + 24
    data[size_offset : size_offset + 4] = (files.MAX_BYTES + 1).to_bytes(4, "little")
    data[data.index(b"b_2_2_hw.ipynb") + 15] ^= 0xFF
    oversized, corrupt, valid = (
        student_files
        for student_files, _ in read_class(write_file(tmp_path / "a.zip", bytes(data))).values()
    )
    assert "more than 500 MB" in oversized
    assert "cannot be read" in corrupt
    assert valid == LATEST_FILES
    with pytest.raises(grader.GraderError, match="is damaged or truncated"):
        read_class(write_file(tmp_path / "truncated.zip", bytes(data[:100])))
    monkeypatch.setattr(downloads, "MAX_DOWNLOAD_BYTES", 5)
    with pytest.raises(grader.GraderError, match="extracts to more than"):
        read_class(tmp_path / "a.zip")


def test_extraction_directory_is_removed_after_the_process_is_killed(tmp_path):
    download = write_file(tmp_path / "a.zip", make_zip({"a_1_1_hw.ipynb": ""}))
    (temporary_directory := tmp_path / "tmp").mkdir()
    script = (
        "import os, pathlib, sys; from grader.discovery.downloads import open_class\n"
        "with open_class([pathlib.Path(sys.argv[1])], 'hw', []) as (source,):\n"
        "    print(*source.paths[0].iterdir(), flush=True); os._exit(9)"
    )
    environment = os.environ | {"TMPDIR": str(temporary_directory)}
    process = subprocess.run(
        [sys.executable, "-c", script, download], env=environment, capture_output=True, text=True
    )
    assert process.stdout.startswith(str(temporary_directory))
    wait_until(lambda: not list(temporary_directory.iterdir()))
