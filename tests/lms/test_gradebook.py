"""Selection of the assignment's column in a gradebook."""

import pytest

from tests.support.lms import export_grades


@pytest.mark.parametrize(
    ("columns", "options", "expected_header"),
    [
        ("Quiz (1),Week 2: HW (2)", {}, "Week 2: HW (2)"),
        ("HW again (1),HW (2)", {}, "HW (2)"),
        ("Homework (1),Current Score", {}, "Homework (1)"),
        ("HW (1),HW (2)", {"column": "2"}, "HW (2)"),
    ],
)
def test_select_column_finds_the_assignment(tmp_path, columns, options, expected_header):
    assert (
        export_grades(tmp_path, f"Student,ID,{columns}\nA,11,,\n", **options).column
        == expected_header
    )
