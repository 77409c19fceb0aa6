"""Solutions of earlier versions of a handout, graded with the corrected bundle."""

import re

import pytest

import grader
from tests.support.causes import PICK, WEIGHT, read_verdicts, write_physics_homework
from tests.support.submissions import NotebookEditor, write_submissions

CURRENT = {
    "def weight(mass)": "def weight(mass, factor=1)",
    "mass * GRAVITY": "factor * mass * GRAVITY",
}
EARLIER_VERSIONS = {
    "constant": CURRENT | {"9.81": "9.18"},
    "name": CURRENT
    | {
        "weight": "heft",
        "load =": "burden =",
        "physics.load": "physics.burden",
        "student.load": "student.burden",
        "reference.load": "reference.burden",
    },
    "default": CURRENT | {"factor=1": "factor=2"},
}


def remove_version_comment(editor):
    """Release 1 wrote no such comment."""
    editor.cells[0]["source"] = re.sub("# Version: .*\n", "", editor.cells[0]["source"], count=1)
    return editor


CASES = {
    "constant": ({}, "constant", lambda nb: nb),
    "constant_release_1": ({}, "constant", remove_version_comment),
    "constant_release_1_hedged": ({"pick": "other-handout"}, "constant", lambda nb: remove_version_comment(nb).write(PICK, "pick = 'ab'[GRAVITY < 9.5]")),
    "constant_wrong": ({"weight": "lost"}, "constant", lambda nb: nb.replace("* GRAVITY", "/ GRAVITY")),
    "constant_hedged": ({"pick": "other-handout"}, "constant", lambda nb: nb.write(PICK, "pick = 'ab'[GRAVITY < 9.5]")),
    "name": ({}, "name", lambda nb: nb),
    "name_release_1": ({}, "name", remove_version_comment),
    "name_with_helper": ({}, "name", lambda nb: nb.above("def heft", "def check_mass(mass):\n    return mass > 0")),
    "name_wrong": ({"weight": "lost"}, "name", lambda nb: nb.replace("* GRAVITY", "/ GRAVITY")),
    "default": ({"weight": "other-handout"}, "default", lambda nb: nb),
    "default_blank": ({"weight": "lost"}, "default", lambda nb: nb.write(WEIGHT, "def weight(mass, factor=2):\n    ...")),
}  # fmt: skip


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    directory = tmp_path_factory.mktemp("versions")
    builds = {
        name: grader.build(
            write_physics_homework(directory / name, **edits), directory / name / "dist"
        )
        for name, edits in {"current": CURRENT, **EARLIER_VERSIONS}.items()
    }
    notebooks = {
        name: edit(NotebookEditor(builds[version].solution))
        for name, (_, version, edit) in CASES.items()
    }
    submissions = write_submissions(directory / "class", notebooks)
    grader.grade(builds["current"].bundle, submissions, directory / "out")
    return read_verdicts(directory / "out")


@pytest.mark.parametrize("case", CASES)
def test_grade_gives_the_expected_verdicts(verdicts, case):
    assert verdicts[case] == CASES[case][0]
