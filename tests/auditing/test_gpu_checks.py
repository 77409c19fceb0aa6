import pytest

import grader
from tests.support.files import write_tree
from tests.support.homework import TRAINING_SOURCE


@pytest.mark.cuda
def test_audit_runs_gpu_checks_only_on_a_gpu(tmp_path):
    mistakes = """
        from grader.variants import mistake

        mistake("train", "X, y = torch", "device = 'cpu'; X, y = torch", hint="Use `device`.")
    """
    source = write_tree(tmp_path / "hw", TRAINING_SOURCE | {"mistakes.py": mistakes})
    assert "loses no points" in grader.audit(source, seeds=1).text()
    report = grader.audit(source, seeds=1, device="cuda")
    assert (report.mistakes, report.random_checks, report.false_failures) == (1, 2, 0)
    assert "loses no points" not in report.text()
