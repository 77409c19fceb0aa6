"""Late penalties across time zones, with extensions."""

import pytest

from grader.discovery.timestamps import parse_timestamp
from grader.model.submission import SubmissionMetadata
from tests.support.lms import CANVAS_GRADEBOOK, export_grades


@pytest.mark.parametrize(
    ("time", "options", "points"),
    [
        ("2027-03-01 23:30 UTC", {"timezone": "Europe/London"}, 2.5),
        ("2027-03-01 23:30 UTC", {"timezone": "Europe/Paris"}, 2.05),
        ("2027-03-01 15:30 America/Los_Angeles", {"due": "2027-02-28 23:00 +00:00"}, 1.75),
        ("2027-04-01 00:00", {}, 0),
        ("2027-04-01 00:00", {"extensions": {"11": "waived"}}, 2.5),
        ("2027-10-31 02:30", {"due": "2027-10-31 01:00 UTC", "timezone": "Europe/Paris"}, None),
    ],
)
def test_compute_penalty_applies_the_deadline_time_zone_and_extensions(
    tmp_path, time, options, points
):
    metadata_by_student = {
        "a": SubmissionMetadata("nbgrader", ["a@example.edu"], parse_timestamp(time)),
        "c@example.edu": None,
    }
    options = {"due": "2027-03-01 23:59", "late_penalty": 5, "daily_penalty": 10} | options
    exported = export_grades(tmp_path, CANVAS_GRADEBOOK, metadata_by_student, **options)
    assert exported.filled.get("a") == points
    assert ("c@example.edu", "undecided") in [
        (skipped.student, skipped.reason) for skipped in exported.untouched
    ]
