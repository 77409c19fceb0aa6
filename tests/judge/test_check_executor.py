"""The choice of a device for each check. Tests marked `cuda` need a GPU."""

import pytest

import grader
from tests.support.files import read_grade_rows
from tests.support.runs import grade_with_settings, read_outcomes
from tests.support.submissions import NotebookEditor, write_submissions


def test_check_executor_falls_back_to_the_cpu_if_the_gpu_fails(training_homework, tmp_path):
    settings = {"gpus": ("no-such-gpu",), "gpu_lock_directory": tmp_path}
    grade = grade_with_settings(training_homework, training_homework.solution, **settings)
    assert (grade.total, grade.pending) == (2, 1)
    assert grade.question_scores[0].results[0].device == "cpu"


@pytest.mark.cuda
def test_check_executor_resolves_pending_checks_on_a_gpu(training_homework, tmp_path):
    def open_solution():
        return NotebookEditor(training_homework.solution)

    def add_gpu_statement(source):
        return open_solution().inside("train", f"if device == 'cuda': {source}")

    notebooks = {f"correct{index}": open_solution() for index in range(6)} | {
        "stays_on_cpu": open_solution().replace(".to(device)", ""),
        "allocates_half_the_gpu": add_gpu_statement(
            "torch.empty(torch.cuda.mem_get_info()[1] // 2, dtype=torch.uint8, device=device)"
        ),
        "device_fault": add_gpu_statement(
            "torch.ones(2, device=device)[torch.tensor([9], device=device)].item()"
        ),
    }
    submissions, output = write_submissions(tmp_path / "class", notebooks), tmp_path / "out"
    grader.grade(training_homework.bundle, submissions, output, device="cpu")
    assert {row["pending"] for row in read_grade_rows(output).values()} == {"1"}
    grader.grade(training_homework.bundle, submissions, output, device="cuda", jobs=6)
    assert {row["pending"] for row in read_grade_rows(output).values()} == {"0"}
    for student, (learning_result, (outcome, device)) in read_outcomes(output).items():
        is_correct = student.startswith("correct")
        assert learning_result == ("passed", "cuda" if is_correct else "cpu")
        assert (outcome == "passed", device) == (is_correct, "cuda")
