from grader.reports.grades_csv import format_header


def test_format_header_distinguishes_a_question_from_a_fixed_column():
    assert format_header(["q1", "total"]).startswith("student,file,q1,total [question],total,")
