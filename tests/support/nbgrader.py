"""Build nbgrader source notebooks cell by cell."""

from nbformat.v4 import new_code_cell


def add_metadata(cell, grade_id, points=None, **flags):
    flags = {
        "grade": points is not None and "task" not in flags,
        "solution": False,
        "locked": False,
    } | flags
    cell.metadata["nbgrader"] = {"schema_version": 3, "grade_id": grade_id, **flags} | (
        {} if points is None else {"points": points}
    )
    return cell


def format_hidden_tests(source):
    return f"\n### BEGIN HIDDEN TESTS\n{source}\n### END HIDDEN TESTS"


def make_answer_cell(grade_id, source):
    return add_metadata(new_code_cell(source), grade_id, solution=True)


def make_test_cell(grade_id, source, points=1):
    return add_metadata(new_code_cell(source), grade_id, points, locked=True)
