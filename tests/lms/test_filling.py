"""Filling a gradebook from grades and deadlines in memory, without a results directory."""

from datetime import UTC, datetime

from grader.lms.filling import AssignmentGrades, fill_columns, format_cells
from grader.lms.gradebook_file import parse_gradebook_file
from grader.lms.late_policy import LatePolicy
from grader.model.grades import Grade, GradeStatus, QuestionScore
from grader.model.submission import SubmissionMetadata


def make_grade(student):
    metadata = SubmissionMetadata("nbgrader", [student], datetime(2027, 3, 3, tzinfo=UTC))
    return Grade(
        student, "", GradeStatus.GRADED, 10, [QuestionScore("q", 10, 8)], metadata=metadata
    )


def test_fill_columns_applies_each_assignments_deadlines():
    template = "Username,Last Name,hw1 [Total Pts: 10] |1,hw2 [Total Pts: 10] |2\na,A,{}\nb,B,{}\n"
    file = parse_gradebook_file(template.format(",", ",").encode(), "upload")
    due, extended = (datetime(2027, 3, day, tzinfo=UTC) for day in (1, 2))
    assignments = [
        AssignmentGrades(
            name,
            [make_grade("a"), make_grade("b")],
            LatePolicy(due, daily_penalty=10, extensions=extensions),
        )
        for name, extensions in {"hw1": {"a": extended}, "hw2": {"b": None}}.items()
    ]
    values = format_cells(file.gradebook, fill_columns(file.gradebook, assignments), ".")
    assert file.encode(values, as_workbook=False).decode() == template.format("7,6", "6,8")
