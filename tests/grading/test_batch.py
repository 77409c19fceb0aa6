"""`grader grade` on whole classes: interruptions, concurrent runs and invalid input."""

import os
import resource
import signal
import subprocess

import psutil
import pytest

import grader
from tests.support.files import read_grade_rows
from tests.support.homework import HITS, WRONG_HITS, write_modified_bundle, write_random_class
from tests.support.runs import count_stored_grades, is_alive, make_grade_command, wait_until
from tests.support.submissions import NotebookEditor


def test_grade_resumes_after_signals_with_the_same_results(master_homework, tmp_path):
    submissions = write_random_class(master_homework, tmp_path / "class", 500)
    expected_output, output = tmp_path / "uninterrupted", tmp_path / "interrupted"
    grader.grade(master_homework.bundle, submissions, expected_output, jobs=2)
    assert {row["total"] for row in read_grade_rows(expected_output).values()} == {"1", "2", "3"}

    temporary_directory = tmp_path / "tmp"
    temporary_directory.mkdir()

    def interrupt_run(grade_count, signal_number, jobs):
        command = make_grade_command(master_homework, submissions, output, "--jobs", jobs)
        environment = os.environ | {"TMPDIR": str(temporary_directory)}
        process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE)
        wait_until(lambda: count_stored_grades(output) >= grade_count)
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal_number)
        assert b"Traceback" not in process.communicate()[1]
        wait_until(lambda: not list(temporary_directory.iterdir()))
        wait_until(lambda: not any(map(is_alive, descendants)))

    interrupt_run(60, signal.SIGKILL, jobs="1")
    interrupt_run(180, signal.SIGINT, jobs="3")
    interrupt_run(300, signal.SIGKILL, jobs="2")
    assert grader.grade(master_homework.bundle, submissions, output).fresh <= 200
    assert count_stored_grades(output) == 500
    assert (output / "grades.csv").read_bytes() == (expected_output / "grades.csv").read_bytes()


def test_grade_reports_a_write_error_and_resumes(master_homework, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, resource.RLIM_INFINITY))

    submissions = write_random_class(master_homework, tmp_path / "class", 40)
    command = make_grade_command(master_homework, submissions, tmp_path / "out")
    process = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert process.returncode == 1
    assert "the same command to resume" in process.stderr
    assert "Traceback" not in process.stderr
    assert 0 < grader.grade(master_homework.bundle, submissions, tmp_path / "out").fresh < 40
    assert len(read_grade_rows(tmp_path / "out")) == 40


def test_grade_serializes_concurrent_runs_on_one_directory(master_homework, tmp_path):
    submissions = write_random_class(master_homework, tmp_path / "class", 20)
    command = make_grade_command(master_homework, submissions, tmp_path / "out")
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert count_stored_grades(tmp_path / "out") == len(read_grade_rows(tmp_path / "out")) == 20


def test_grade_rejects_a_handout_or_results_of_another_assignment(
    example, master_homework, tmp_path
):
    graded = grader.grade(example.bundle, master_homework.solution, tmp_path)
    assert graded.grades[0].status == "wrong assignment"
    assert "the handout of hw" in graded.grades[0].notes[0]
    with pytest.raises(grader.GraderError, match="holds the results of smoothing"):
        grader.grade(master_homework.bundle, master_homework.solution, tmp_path)


def test_grade_flags_a_different_submission_with_the_same_name(master_homework, tmp_path):
    def grade_and_read_notes(directory_name, editor):
        editor.save(tmp_path / directory_name / "wang.ipynb")
        grader.grade(master_homework.bundle, tmp_path / directory_name, tmp_path / "out")
        return read_grade_rows(tmp_path / "out")["wang"]["notes"]

    assert grade_and_read_notes("a", NotebookEditor(master_homework.student)) == ""
    assert grade_and_read_notes("a", NotebookEditor(master_homework.solution)) == ""
    same_answers = NotebookEditor(master_homework.solution).add("# the same answers")
    assert grade_and_read_notes("moved", same_answers) == ""
    other_answers = NotebookEditor(master_homework.solution).inside("mse", "return 0")
    assert f"from {tmp_path / 'moved'}, which scored 3" in grade_and_read_notes("b", other_answers)


def test_grade_keeps_a_grader_fault_pending_and_retries_it(markdown_homework, tmp_path):
    def break_a_check(bundle):
        bundle.check_files["hidden_checks.py"] += b"    import a_package_that_was_removed\n"

    bundle = write_modified_bundle(markdown_homework, tmp_path / "bundle.zip", break_a_check)
    editor = NotebookEditor(markdown_homework.solution).write(HITS, WRONG_HITS)
    notebook = editor.save(tmp_path / "a.ipynb")
    for _ in range(2):
        assert grader.grade(bundle, notebook, tmp_path / "out").fresh == 1
    row = read_grade_rows(tmp_path / "out")["a"]
    assert (row["total"], row["pending"], row["status"]) == ("1", "1", "incomplete")
    assert "a_package_that_was_removed" in row["notes"]


def test_grade_rejects_a_bundle_that_needs_a_missing_package(markdown_homework, tmp_path):
    def add_module(bundle):
        bundle.manifest.modules.append("no_such.package")

    bundle = write_modified_bundle(markdown_homework, tmp_path / "bundle.zip", add_module)
    with pytest.raises(grader.GraderError, match=r"imports no_such\. Install"):
        grader.grade(bundle, markdown_homework.solution, tmp_path / "out")
