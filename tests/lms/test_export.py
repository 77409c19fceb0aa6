"""`grader export`, from each LMS's download to its gradebook."""

import tempfile
import zipfile

import pytest
from click.testing import CliRunner

import grader
from grader.cli import main
from grader.discovery.timestamps import parse_timestamp
from grader.model.submission import SubmissionMetadata
from tests.support.files import make_zip, write_tree
from tests.support.homework import ANSWERS, HITS, WRONG_HITS
from tests.support.lms import (
    CANVAS_GRADEBOOK,
    CANVAS_TEMPLATE,
    export_grades,
    store_grades,
    write_file,
)
from tests.support.submissions import NotebookEditor

TIMESTAMPED_METADATA = {
    "a": SubmissionMetadata(
        "Gradescope", ["a@example.edu"], parse_timestamp("2027-03-01 23:30 UTC")
    )
}


@pytest.fixture(scope="module")
def submission_files(markdown_homework):
    """Notebooks that score 3 and 2 points, and one that scores 3 with the module `tools`."""
    solution = markdown_homework.solution
    return {
        "correct": NotebookEditor(solution).json(),
        "incorrect": NotebookEditor(solution).write(HITS, WRONG_HITS).json(),
        "importing": NotebookEditor(solution).write(HITS, "from tools import hits").json(),
        "tools": f"import numpy as np\n{ANSWERS['hits']}".encode(),
    }


def run_cli(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_zip_texts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_export_of_a_canvas_download(markdown_homework, submission_files, tmp_path):
    download = {
        "astudent_11_501_hw-1.ipynb": submission_files["importing"],
        "astudent_11_502_tools-1.py": submission_files["tools"],
        "astudent_LATE_12_503_hw.ipynb": submission_files["incorrect"],
        "cstudent_13_link.html": b"<a>",
        "estudent_15_504_hw.ipynb": submission_files["correct"],
    }
    results, output_path = tmp_path / "out", tmp_path / "filled.csv"
    download_path = write_file(tmp_path / "a.zip", make_zip(download))
    stdout = run_cli("grade", markdown_homework.bundle, download_path, "-o", results)
    assert "Layout: Canvas (4)." in stdout
    gradebook = write_file(tmp_path / "gradebook.csv", CANVAS_GRADEBOOK)
    stdout = run_cli("export", results, gradebook, "-o", output_path, "--late-penalty", 10)
    assert output_path.read_text() == CANVAS_TEMPLATE.format(3, 1.7, "")
    for line in (
        "missing     D, Student (14)",
        "unmatched   estudent_15",
        "unreadable  cstudent_13",
    ):
        assert line in stdout
    pages = read_zip_texts(tmp_path / "filled-feedback.zip")
    assert set(pages) == {
        "astudent_11_502_feedback.html",
        "astudent_12_503_feedback.html",
        "cstudent_13.html",
    }
    assert "0.3 of 2 points deducted" in pages["astudent_12_503_feedback.html"]
    assert "The gradebook has 1.7." in pages["astudent_12_503_feedback.html"]

    extracted = write_tree(tmp_path / "extracted", download)
    assert grader.grade(markdown_homework.bundle, extracted, results).fresh == 0
    (extracted / "astudent_LATE_12_503_hw.ipynb").rename(extracted / "renamed_12_503_hw.ipynb")
    assert grader.grade(markdown_homework.bundle, extracted, results).fresh == 1
    assert grader.export(results, gradebook, output_path, late_penalty=10).filled == {
        "astudent_11": 3,
        "astudent_12": 2,
    }


def test_export_of_a_blackboard_download(markdown_homework, submission_files, tmp_path):
    download = {
        "Set_1_s_a_attempt_2027-03-01-10-00-00.txt": "Name: Student A (s_a)\r\n",
        "Set_1_s_a_attempt_2027-03-01-10-00-00_hw.ipynb": submission_files["correct"],
        "Set_1_s_a_attempt_2027-03-03-00-10-00.txt": "Name: Student A (s_a)\r\n",
        "Set_1_s_a_attempt_2027-03-03-00-10-00_hw.ipynb": submission_files["incorrect"],
        "Set_1_s_b_attempt_2027-03-01-23-59-59_hw.ipynb": submission_files["importing"],
        "Set_1_s_b_attempt_2027-03-01-23-59-59_tools.py": submission_files["tools"],
    }
    text = (
        '\ufeff"Last Name"\t"Username"\t"hw [Total Pts: 3 Score] |8"\t"Set_1 [Total Pts: 30 Score] |9"\r\n'
        '"A"\t"s_a"\t""\t"{}"\r\n"Bé"\t"S_B"\t""\t"{}"\r\n"C"\t"a"\t""\t""\r\n'
    )
    gradebook = write_file(
        tmp_path / "gc.xls", text.format("Needs Grading", "").encode("utf-16-le")
    )
    results, output_path = tmp_path / "out", tmp_path / "filled.xls"
    grader.grade(
        markdown_homework.bundle,
        write_file(tmp_path / "g.zip", make_zip(download)),
        results,
        jobs=1,
    )
    with pytest.raises(grader.GraderError, match=r"out of 30.*--scale"):
        grader.export(results, gradebook, output_path)
    options = ["--scale", "--due", "2027-03-01 23:59", "--daily-penalty", 10]
    run_cli("export", results, gradebook, "-o", output_path, *options)
    assert output_path.read_bytes() == text.format(14, 30).encode("utf-16-le")
    options += ["--extension", "s_a=2027-03-02 23:59"]
    run_cli("export", results, gradebook, "-o", output_path, *options)
    assert output_path.read_bytes() == text.format(17, 30).encode("utf-16-le")


def test_export_of_a_moodle_download(markdown_homework, submission_files, tmp_path):
    isolation_probe = (
        f"import glob\nassert not glob.glob({tempfile.gettempdir()!r} + '/grader-download-*/*/*')"
    )
    download = {
        "Student A_21_assignsubmission_file_/hw.ipynb": submission_files["importing"],
        "Student A_21_assignsubmission_file_/tools.py": submission_files["tools"],
        "Student A_21_assignsubmission_onlinetext_/onlinetext.html": "Hello",
        "Student A_22_assignsubmission_file/hw.zip": make_zip(
            {"hw.ipynb": submission_files["incorrect"]}
        ),
        "Student C_23_assignsubmission_file_hw.ipynb": NotebookEditor(markdown_homework.solution)
        .inside("hits", isolation_probe)
        .json(),
        "Student D_24_assignsubmission_file/../../hw.ipynb": submission_files["correct"],
    }
    text = (
        "\ufeffIdentifier,Full name,Grade,Maximum Grade,Grade can be changed,Last modified (submission)\n"
        'Participant 21,Student A,{},3.00,Yes,"Monday, 1 March 2027, 11:59 PM"\n'
        'Participant 22,Student A,{},3.00,Yes,"Tuesday, March 2, 2027, 12:00 AM"\n'
        'Participant 23,Student C,,3.00,No,"Monday, 1 March 2027, 9:00 AM"\n'
        'Participant 24,Student D,,3.00,Yes,"Monday, 1 March 2027, 9:00 AM"\n'
    )
    results, output_path = tmp_path / "out", tmp_path / "filled.csv"
    graded = grader.grade(
        markdown_homework.bundle,
        write_file(tmp_path / "m.zip", make_zip(download)),
        results,
        jobs=1,
    )
    assert [grade.total for grade in graded.grades] == [3, 2, 3, None]
    gradebook = write_file(tmp_path / "gradebook.csv", text.format("", ""))
    exported = grader.export(
        results, gradebook, output_path, due="2027-03-01 23:59", late_penalty=50
    )
    assert output_path.read_text() == text.format(3, 0.5)
    assert [skipped.reason for skipped in exported.untouched] == ["locked", "unreadable"]
    assert "Student A_22_assignsubmission_file_feedback.html" in read_zip_texts(exported.feedback)


def test_export_of_a_brightspace_download(markdown_homework, submission_files, tmp_path):
    late_attempt = "5-90 - Student A - Mar 2, 2027 120 AM"
    download = {
        "5-90 - Student A - Mar 1, 2027 1035 PM/tools.py": submission_files["tools"],
        "5-90 - Student A - Mar 1, 2027 1035 PM/hw.ipynb": submission_files["incorrect"],
        f"{late_attempt}/hw.ipynb": submission_files["importing"],
        "6-90 - Student B - Mar 1, 2027 1159 PM/hw.ipynb": submission_files["incorrect"],
        "index.html": "",
    }
    text = (
        "OrgDefinedId,Username,Last Name,First Name,HW Points Grade <Numeric MaxPoints:3 Weight:10>,End-of-Line Indicator\r\n"
        "#6,#a,A,Student,{},#\r\n#5,#b,B,Student,{},#\r\n"
    )
    results, output_path = tmp_path / "out", tmp_path / "filled.csv"
    download_path = write_file(tmp_path / "d.zip", make_zip(download))
    arguments = markdown_homework.bundle, download_path, "-o", results, "--jobs", 1
    assert "Layout: Brightspace (2)." in run_cli("grade", *arguments, "--layout", "brightspace")
    gradebook = write_file(tmp_path / "gradebook.csv", text.format("", ""))
    options = "--due", "2027-03-01 23:59", "--late-penalty", 10
    stdout = run_cli("export", results, gradebook, "-o", output_path, *options)
    assert "Matched 2 of the students by their unique full names" in stdout
    assert output_path.read_bytes() == text.format(2.7, 2).encode()
    assert f"{late_attempt}/feedback.html" in read_zip_texts(tmp_path / "filled-feedback.zip")


TERM_TEMPLATE = (
    "Student,ID,SIS Login ID,hw1 (1),Set two (2),hw3 (3)\n"
    "Points Possible,,,3,3,3\nA,11,a@example.edu,{}\nB,12,b@example.edu,,,\n"
)


@pytest.fixture
def term_arguments(tmp_path):
    """Two results directories and a gradebook whose first row lacks its last cells."""
    directories = [
        store_grades(tmp_path / name, TIMESTAMPED_METADATA, name) for name in ("hw2", "hw1")
    ]
    return directories, write_file(tmp_path / "term.csv", TERM_TEMPLATE.format(""))


def test_export_fills_one_gradebook_from_several_directories(term_arguments, tmp_path):
    directories, gradebook = term_arguments
    output_path = tmp_path / "filled.csv"
    arguments = [*directories, gradebook, "-o", output_path, "--column", "hw2=Set two"]
    arguments += ["--daily-penalty", 10, "--timezone", "UTC", "--due", "hw1=2027-02-27 23:59"]
    arguments += ["--due", "hw2=2027-02-01 23:59", "--extension", "hw1/b@example.edu=waived"]
    stdout = run_cli("export", *arguments, "--extension", "hw2/a=2027-03-01 12:00")
    assert output_path.read_text() == TERM_TEMPLATE.format("1.9,2.2")
    assert "hw2: Filled in 1 grade for Canvas, in the column Set two (2)." in stdout
    assert "has 1.9." in read_zip_texts(tmp_path / "filled-hw1-feedback.zip")["a.html"]

    due = {"hw1": "waived", "hw2": "2027-03-01 00:00 UTC"}
    exports = grader.export(
        directories, gradebook, output_path, column={"hw2": "2"}, due=due, late_penalty=50
    )
    assert [(e.assignment, e.filled) for e in exports] == [("hw2", {"a": 1}), ("hw1", {"a": 2.5})]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "hw2: In the gradebook, 3 columns could be"),
        ({"column": {"hw2": "hw1"}}, "hw2 and hw1 both select the column"),
        ({"column": {"hw9": "2"}}, "'hw9' in place of NAME=VALUE"),
        ({"due": "2027-03-01 23:59"}, "in place of NAME=VALUE"),
        ({"extensions": {"a": "waived"}}, "names no assignment"),
    ],
)
def test_export_of_several_directories_rejects_ambiguous_options(
    term_arguments, tmp_path, options, message
):
    with pytest.raises(grader.GraderError, match=message):
        grader.export(*term_arguments, tmp_path / "filled.csv", **options)
    assert not list(tmp_path.glob("filled*"))


def test_export_rejects_two_directories_of_one_assignment_or_one_worksheet(
    term_arguments, tmp_path
):
    directories, gradebook = term_arguments
    duplicate = store_grades(tmp_path / "other", TIMESTAMPED_METADATA, "hw1")
    with pytest.raises(grader.GraderError, match="both hold results of hw1"):
        grader.export([*directories, duplicate], gradebook, tmp_path / "filled.csv")
    write_file(gradebook, "Identifier,Grade\nParticipant 1,")
    with pytest.raises(grader.GraderError, match="its own worksheet"):
        grader.export(directories, gradebook, tmp_path / "filled.csv")


@pytest.mark.parametrize(
    ("gradebook", "options", "message"),
    [
        ("Student,ID,HW 1 (1),HW 2 (2)\nA,11,,", {}, "2 columns could be hw's. Give --column"),
        ("Student,ID,HW quiz (1),Set 2 (2)\nA,11,3,", {}, "no column is clearly"),
        ("Student,ID,Midterm (1)\nA,11,3", {}, "no column is clearly"),
        ("Student,ID,hw (1)\nA, B,11,3", {}, "Line 2"),
        ('Student,ID,hw (1)\nPoints Possible,,"1,000"\nA,11,', {}, "not a plain number"),
        ("Student,ID,hw (1)\nA,11,", {"scale": True}, "no maximum to scale to"),
        ("Identifier,Grade\nParticipant 11,", {}, "never by name"),
        (make_zip({"xl/workbook.xml": ""}), {}, "save it as CSV"),
        (CANVAS_GRADEBOOK, {"output": "gradebook.csv"}, "Choose another output path"),
        (CANVAS_GRADEBOOK, {"due": "2027-03-01 23:59"}, "only a late flag"),
        (CANVAS_GRADEBOOK, {"due": "01/03/2027 23:59"}, "invalid or ambiguous deadline"),
        (CANVAS_GRADEBOOK, {"due": "2027-03-01 23:59 CST"}, "invalid or ambiguous deadline"),
        (CANVAS_GRADEBOOK, {"extensions": {"b": "waived"}}, "matches 0"),
        (CANVAS_GRADEBOOK, {"extensions": {"a": "2027-03-01 23:59"}}, "needs --due"),
        (CANVAS_GRADEBOOK, {"matches": {"b": "11"}}, "who has no result"),
        (CANVAS_GRADEBOOK, {"matches": {"a": "99"}}, "identifier of 0 rows"),
        (CANVAS_GRADEBOOK, {"output": "filled.xlsx"}, "not a workbook"),
        ("Name,Number,hw (10)\nA,11,", {}, "not a supported gradebook"),
        (
            CANVAS_GRADEBOOK,
            {"metadata_by_student": TIMESTAMPED_METADATA, "late_penalty": 10},
            "Add --due",
        ),
        (
            CANVAS_GRADEBOOK,
            {"metadata_by_student": TIMESTAMPED_METADATA, "due": "2027-03-01 23:59"},
            "--timezone",
        ),
    ],
)
def test_export_rejects_invalid_or_ambiguous_input(tmp_path, gradebook, options, message):
    with pytest.raises(grader.GraderError, match=message):
        export_grades(tmp_path, gradebook, **options)
    assert not list(tmp_path.glob("filled*"))


def test_export_skips_locked_pending_missing_and_unmatched_students(tmp_path):
    metadata_by_student = {
        "a": SubmissionMetadata("Canvas", ["11"]),
        "c": SubmissionMetadata("Canvas", ["13"]),
        "c@example.edu": None,
        "D, Student": None,
        "14": None,
        "b": SubmissionMetadata("Canvas", ["12"]),
    }
    exported = export_grades(
        tmp_path,
        gradebook := CANVAS_TEMPLATE.format("EX", "1", "2"),
        metadata_by_student,
        pending=0.5,
    )
    assert exported.gradebook.read_text() == gradebook
    assert {skipped.student: skipped.reason for skipped in exported.untouched} == {
        "a": "locked",
        "b": "pending",
        "D, Student (14)": "missing",
    } | dict.fromkeys(["c", "c@example.edu", "D, Student", "14"], "unmatched")


def test_export_warns_of_a_replaced_grade(tmp_path):
    assert export_grades(tmp_path, CANVAS_TEMPLATE.format("1.00", "", "")).warnings == [
        "a: 2.5 replaces 1.00."
    ]


def test_export_reports_a_write_error(tmp_path):
    write_file(tmp_path / "file", "")
    with pytest.raises(
        grader.GraderError, match=r"Cannot write to .*file/exports: Not a directory"
    ):
        export_grades(tmp_path, CANVAS_GRADEBOOK, output="file/exports/filled.csv")
