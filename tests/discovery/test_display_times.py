"""Times as an LMS displays them in each language."""

import pytest

from grader.discovery.display_times import parse_display_time


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Monday, 1 March 2027, 12:05 AM", "2027-03-01 00:05"),
        ("Extension granted until: Monday, March 1, 2027, 11:59 PM", "2027-03-01 23:59"),
        ("Montag, 1. März 2027, 23:59", "2027-03-01 23:59"),
        ("Montag, 1. Ma\u0308rz 2027, 23:59", "2027-03-01 23:59"),
        ("segunda-feira, 1 de março de 2027 às 23:59", "2027-03-01 23:59"),
        ("astelehena, 2027(e)ko martxoaren 1(e)an, 23:59(e)tan", "2027-03-01 23:59"),
        ("понеділок 1 березня 2027 23:59 PM", "2027-03-01 23:59"),
        ("Δευτέρα, 1 Μαρτίου 2027, 11:59 μμ", "2027-03-01 23:59"),
        ("2027年 03月 1日(月曜日) 23:59", "2027-03-01 23:59"),
        ("월요일, 1 11월 2027, 11:59 PM", "2027-11-01 23:59"),
        ("Dydd Mawrth, 13 Ebrill 2027, 23:59", "2027-04-13 23:59"),
        ("środa, 3 listopada 2027, 10:00", "2027-11-03 10:00"),
        ("nedjelja, 3. listopada 2027., 10:00", "2027-10-03 10:00"),
        ("2027-03-01 23:59:00", "2027-03-01 23:59"),
        ("3 listopada 2027, 10:00", None),
        ("01/03/2027 23:59", None),
        ("Monday, 31 February 2027, 9:00 AM", None),
        ("-", None),
    ],
)
def test_parse_display_time(text, expected):
    time = parse_display_time(text)
    assert (time and f"{time:%Y-%m-%d %H:%M}") == expected
