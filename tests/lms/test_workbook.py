"""Gradebooks that were saved as .xlsx."""

import io

import openpyxl
import pytest

import grader
from grader.lms import workbook
from tests.support.lms import export_grades

ROWS = [
    ["Spring term"],
    [],
    ["Student", "ID", "hw (1)", "Total"],
    ["Points Possible", None, 3.0],
    ["@A", 11.0, None, "=C5*2"],
]


def make_workbook(gradebook_count=1):
    document = openpyxl.Workbook()
    document.active.append(["Notes"])
    for _ in range(gradebook_count):
        sheet = document.create_sheet("Grades")
        for row in ROWS:
            sheet.append(row)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_workbook_is_exported_as_the_csv_that_an_lms_imports(tmp_path):
    assert export_grades(tmp_path, make_workbook()).gradebook.read_text() == (
        "Student,ID,hw (1),Total\nPoints Possible,,3,\n'@A,11,2.5,\n"
    )


def test_a_workbook_keeps_its_other_cells_and_sheets(tmp_path):
    exported = export_grades(tmp_path, make_workbook(), output="filled.xlsx")
    notes, grades = openpyxl.load_workbook(exported.gradebook)
    assert [*notes.values] == [("Notes",)]
    assert [*grades.values][-1] == ("@A", 11, 2.5, "=C5*2")
    assert "cannot import .xlsx" in exported.warnings[0]


def test_an_ambiguous_damaged_or_oversized_workbook_is_rejected(tmp_path, monkeypatch):
    with pytest.raises(grader.GraderError, match="a gradebook in 2 sheets"):
        export_grades(tmp_path, make_workbook(gradebook_count=2))
    with pytest.raises(grader.GraderError, match="is damaged"):
        export_grades(tmp_path, make_workbook()[:-100])
    monkeypatch.setattr(workbook, "_MAX_CELLS", 5)
    with pytest.raises(grader.GraderError, match="over 5 cells"):
        export_grades(tmp_path, make_workbook())
