"""Detection and parsing of each LMS's download layout."""

import pytest

from grader.discovery.timestamps import parse_timestamp
from tests.support.files import make_zip, write_tree
from tests.support.lms import read_class, write_file

GRADESCOPE_METADATA = """
submission_1:
  :submitters:
  - {":name": Student A, ":sid": '007', ":email": a@example.edu}
  - {":name": Student A, ":sid": '', ":email": b@example.edu}
  :created_at: 2027-03-01 10:00:00.123456000 -08:00
submission_2:
  :submitters:
  - {":name": Student A, ":sid": '007', ":email": a@example.edu}
  :created_at: 2027-03-01 17:00:00.000000000 Z
"""
LATEST_FILES = {"hw.ipynb": "new"}
TIMESTAMP_FILE = {"timestamp.txt": "2027-03-01 18:00:00.123456 UTC"}
LAYOUTS = {
    "canvas": (
        {"é_1_9_hw.ipynb": "old", "é_LATE_1_10_hw-1.ipynb": "new", "b_2_11_hw.ipynb": "old", "b_2_12_hw-2.ipynb": "new", "LATE_anon_a1B2c_13_hw.ipynb": "new", "emailed.ipynb": "x"},
        {"é_1": {"hw.ipynb": "new"}, "b_2": LATEST_FILES, "anon_a1B2c": LATEST_FILES, "emailed": {"emailed.ipynb": "x"}},
    ),
    "numbered files": (
        {"a_1_1_part-1.ipynb": "1", "a_1_2_part-2.ipynb": "2", "a_1_3_x-1.csv": "3", "b_2_4_hw.ipynb": "new"},
        {"a_1": {"part-1.ipynb": "1", "part-2.ipynb": "2", "x-1.csv": "3", "x.csv": "3"}, "b_2": LATEST_FILES},
    ),
    "a file name that imitates another student's": (
        {"a_1_1_hw.ipynb": "new", "b_2_2_x_a_attempt_2099-01-01-00-00-00_hw.py": "x"},
        {"a_1": LATEST_FILES, "b_2": {"x_a_attempt_2099-01-01-00-00-00_hw.py": "x"}},
    ),
    "blackboard without text files": (
        {"A_b_c_attempt_2027-03-01-10-00-00_hw.ipynb": "new", "A_b_d_e_attempt_2027-03-01-10-00-00_hw.ipynb": "new"},
        {"c": LATEST_FILES, "d_e": LATEST_FILES},
    ),
    "gradescope": (
        {"assignment_5_export/submission_metadata.yml": GRADESCOPE_METADATA, "assignment_5_export/submission_1/hw.ipynb": "new", "assignment_5_export/submission_2/hw.ipynb": "old"},
        {"a@example.edu": LATEST_FILES, "b@example.edu": LATEST_FILES},
    ),
    "nbgrader": (
        {f"submitted/{directory}/{name}": text for directory, student_files in {"a/hw": LATEST_FILES, "a/hw2": {"hw.ipynb": "other"}, "b/hw": LATEST_FILES, "c/hw2": LATEST_FILES}.items() for name, text in (student_files | TIMESTAMP_FILE).items()},
        {"a": LATEST_FILES | TIMESTAMP_FILE, "b": LATEST_FILES | TIMESTAMP_FILE},
    ),
    "nbgrader without timestamps": (
        {"submitted/a/hw/hw.ipynb": "new", "submitted/a/hw2/hw.ipynb": "other"},
        {"a": LATEST_FILES},
    ),
    "nbgrader, where most students submitted only another assignment": (
        {f"submitted/{path}/p.ipynb": "new" for path in ("a/hw", "b/hw0", "c/hw2", "d/quiz", "e/quiz", "f/HW", "g/hw final")} | {"submitted/h/exam/other.ipynb": ""},
        {student: {"p.ipynb": "new"} for student in "afg"},
    ),
    "moodle groups": (
        {"Team 1_7_assignsubmission_file/hw.ipynb": "new", "Default group_assignsubmission_file/hw.ipynb": "new"},
        {"Team 1_7": LATEST_FILES, "Default group": LATEST_FILES},
    ),
    "brightspace directories": (
        {"5-90 - Student A - Sep 20, 2027 1035 AM/hw.ipynb": "old", "5-90 - Student A - Sep 20, 2027 1035 AM/tools.py": "kept", "5-90 - Student A - Sep 20, 2027 120 PM/hw (1).ipynb": "new", "5-90 - Student A - Oct 1, 2027 1205 AM/report.pdf": "x", "6-90 - Student A - September 9, 2027 6_31 p.m./hw.ipynb": "new", "index.html": ""},
        {"Student A_5": {"hw (1).ipynb": "new", "tools.py": "kept", "report.pdf": "x"}, "Student A_6": LATEST_FILES},
    ),
    "brightspace files": (
        {"5-90 - b1 B-C - Sep 20, 2027 1205 AM - hw.ipynb": "old", "5-90 - b1 B-C - Sep 20, 2027 120 AM - hw.ipynb": "new", "5-90 - b1 B-C - Sep 20, 2027 120 AM - a - b.py": "x", "index.html": ""},
        {"b1 B-C_5": {"hw.ipynb": "new", "a - b.py": "x"}},
    ),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parse_download_gives_the_same_result_zipped_or_extracted(tmp_path, layout):
    tree, expected = LAYOUTS[layout]
    extracted = read_class(write_tree(tmp_path / "extracted", tree))
    assert {student: student_files for student, (student_files, _) in extracted.items()} == expected
    wrapped = {f"Download/{name}": text for name, text in tree.items()} | {"__MACOSX/x": ""}
    assert read_class(write_file(tmp_path / "a.zip", make_zip(tree))) == extracted
    assert (
        read_class(write_tree(tmp_path / "in", {"a.zip": make_zip(wrapped), "gradebook.csv": ""}))
        == extracted
    )
    if layout in ("gradescope", "nbgrader"):
        assert {metadata.time for _, metadata in extracted.values()} == {
            parse_timestamp(*TIMESTAMP_FILE.values())
        }


@pytest.mark.parametrize(
    "student_files",
    [
        {"hw_1_2_final.ipynb": ""},
        {"hw.ipynb": "", "loss_1_10_a.png": "", "gain_2_10_a.png": ""},
        {"project/hw.ipynb": "", "project/logs/timestamp.txt": ""},
        {"hw.ipynb": "", "submission_metadata.yml": "["},
    ],
)
def test_parse_download_ignores_similar_names_within_one_submission(tmp_path, student_files):
    tree = {"a.zip": make_zip(student_files), "b_2027_03_01.ipynb": "", "c_2027_03_01.ipynb": ""}
    write_tree(write_tree(tmp_path, tree) / "d", student_files)
    assert list(read_class(tmp_path)) == ["a", "b_2027_03_01", "c_2027_03_01", "d"]


def test_nbgrader_gives_no_row_to_an_empty_directory(tmp_path):
    submitted = write_tree(tmp_path / "submitted", {"a/hw/hw.ipynb": "new"})
    for path in ("b", "c", "d/hw"):
        (submitted / path).mkdir(parents=True)
    assert list(read_class(submitted)) == ["a"]
