import pytest
from nbformat.v4 import new_code_cell

import grader
from grader.authoring.model import SourceCell
from grader.authoring.readers.nbgrader_regions import HIDDEN_TESTS, SOLUTION, remove_regions


def remove(source, delimiters, stub=None):
    warnings = []
    cell = SourceCell(new_code_cell(source), "cell 1")
    return remove_regions(source, delimiters, cell, warnings.append, stub), len(warnings)


@pytest.mark.parametrize(
    ("source", "expected_text", "warning_count"),
    [
        ("def f():\n### BEGIN SOLUTION\n    return 7\n### END SOLUTION", "def f():\n    ...", 0),
        ("# begin solution\nx = 7\n# end solution\ny = x", "...\ny = x", 0),
        ("### BEGIN SOLUTOIN\nx = 7\n### END SOLUTION\ny = x", "...\ny = x", 1),
        ("x = 7\n### END SOLUTION\ny = x", "...\ny = x", 1),
        ("end = solution\nbegin = solution", "end = solution\nbegin = solution", 0),
    ],
)
def test_remove_regions_replaces_a_solution_by_the_stub(source, expected_text, warning_count):
    assert remove(source, SOLUTION, "...") == (expected_text, warning_count)


@pytest.mark.parametrize(
    "region",
    [
        "### BEGIN HIDDEN TEST\nassert x == 7\n### END HIDDEN TESTS",
        "### BEGIN HIDEN TESTS\nassert x == 7\n### END HIDEN TESTS",
        "### START HIDDEN TESTS\nassert x == 7\n### END HIDDEN TESTS",
    ],
)
def test_remove_regions_hides_tests_between_misspelled_markers(region):
    assert remove(f"assert x\n{region}", HIDDEN_TESTS) == ("assert x", 1)


def test_remove_regions_rejects_an_unclosed_region():
    with pytest.raises(grader.GraderError, match=r"cell 1: .*does not open or close"):
        remove("### BEGIN SOLUTION\nx = 7", SOLUTION)
