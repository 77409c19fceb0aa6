import pytest

import grader
from tests.support.masters import MARKED_SOLUTION, make_question, write_master


def test_verify_handout_rejects_an_unmarked_solution_that_earns_every_point(tmp_path):
    master = write_master(
        tmp_path / "hw.ipynb", make_question("q", "x = 60417", "assert x == 60417")
    )
    with pytest.raises(grader.GraderError, match="cell 4: students would get this whole cell"):
        grader.build(master, tmp_path / "dist")


def test_verify_solution_rejects_a_failing_solution_and_nothing_is_written(tmp_path):
    master = write_master(
        tmp_path / "hw.ipynb", make_question("q", MARKED_SOLUTION, "assert f() == 1")
    )
    with pytest.raises(grader.GraderError, match=r"hw.ipynb, cell 7: the solution fails q"):
        grader.build(master, tmp_path / "dist")
    assert not (tmp_path / "dist").exists()
