"""Redaction of students' names."""

import pytest

from grader.reviewing.anonymization import Anonymizer


@pytest.mark.parametrize(
    ("student", "signature"),
    [("doejane", "Jane Doe"), ("doejane", "DOE, Jane"), ("vanderbergli", "Li van der Berg")],
)
def test_redact_text_matches_a_name_that_canvas_concatenated(student, signature):
    anonymizer = Anonymizer()
    anonymizer.enabled = True
    redacted = anonymizer.redact_text([f"{student}_1001"], f"A doe is a deer. - {signature}")
    assert redacted == "A doe is a deer. - [name]"
