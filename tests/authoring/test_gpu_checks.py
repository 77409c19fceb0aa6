import pytest

import grader
from tests.support.files import write_tree
from tests.support.homework import TRAINING_SOURCE


def test_build_verifies_a_gpu_check_at_its_position_in_the_notebook(tmp_path):
    source = TRAINING_SOURCE | {
        "assignment.md": TRAINING_SOURCE["assignment.md"] + "```python\nwidth = 3\n```\n",
        "hidden_checks.py": TRAINING_SOURCE["hidden_checks.py"] + "        assert student.width\n",
    }
    with pytest.raises(grader.GraderError, match="`width` is not defined"):
        grader.build(write_tree(tmp_path / "hw", source), tmp_path / "dist")
