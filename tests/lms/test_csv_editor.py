"""An export preserves every byte of a gradebook outside the edited cells."""

import pytest

from tests.support.lms import export_grades


@pytest.mark.parametrize(
    ("text", "encoding", "value"),
    [
        ("Student;ID;hw (1)\r\nPoints Possible;;3,00\r\nÉ;11;{}\r\n;;\r\n", "cp1252", "2,5"),
        ("sep=;\nStudent;ID;hw (1);x (2)\nPoints Possible;;3;1.5\nA;11;{};", "utf-8-sig", "2.5"),
        ('Grades\r\rStudent,ID,hw (1)\rPoints Possible,,"3,00"\r\r"A ""B""\nC", 11 ,{}\r', "utf-8", '"2,5"'),
        ("\ufeffstudent\tid\tHW (1)\nÉ\t11\t{}", "utf-16-be", "2.5"),
    ],
)  # fmt: skip
def test_replace_cells_preserves_encoding_separator_and_quoting(tmp_path, text, encoding, value):
    exported = export_grades(tmp_path, text.format("").encode(encoding))
    assert exported.gradebook.read_bytes() == text.format(value).encode(encoding)


def test_replace_cells_pads_a_short_row(tmp_path):
    text = "Student,ID,Section,hw (1)\nA,11{}\n"
    assert export_grades(tmp_path, text.format("")).gradebook.read_text() == text.format(",,2.5")
