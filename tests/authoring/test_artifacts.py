import pickle
from fractions import Fraction

import pytest

import grader
from grader.authoring.artifacts import parse_artifacts
from grader.model.bundle import Artifact
from tests.support.files import write_tree

CHECK = """
import pickle
from grader.checks import check

@check("q")
def test_file(submitted, reference):
    assert pickle.loads(submitted["model.pkl"].read_bytes())
"""


def test_size_and_names_are_validated():
    assert parse_artifacts(["a.pt"], "1.5 gb", "here") == [Artifact("a.pt", 3 << 29)]
    for names, size in (
        (["a.pt"], "2"),
        (["a.pt"], "21 GB"),
        (["out/a.pt"], "1 MB"),
        (["a.py"], "1 MB"),
    ):
        with pytest.raises(grader.GraderError, match="here: `"):
            parse_artifacts(names, size, "here")


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("public_checks.py", "cannot take both `submitted` and `reference`"),
        ("hidden_checks.py", "could run a student's code in the judge"),
    ],
)
def test_check_that_could_leak_fails_the_build(tmp_path, module, expected):
    files = {
        "assignment.md": "```question\nname: q\nsubmit: model.pkl\n```\n",
        "solution_files/model.pkl": pickle.dumps(Fraction(1, 3)),
        module: CHECK,
    }
    with pytest.raises(grader.GraderError, match=expected):
        grader.build(write_tree(tmp_path / "hw", files), tmp_path / "dist")
