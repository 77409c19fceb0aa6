"""A graded class that the tests of `grader review` share."""

import shutil

import pytest

import grader
from grader.storage.database import open_database
from tests.support.review import FIRST_STUDENT, SECOND_STUDENT, THIRD_STUDENT, attach_plot
from tests.support.submissions import NotebookEditor

UNTRUSTED_ANSWER = """I am Student-One. **Hold out** readings, and minimise $\\sum_i e_i^2$.

<script>window.ran = 1</script><img src=x onerror="window.ran = 1"> ![gone](elsewhere.png)"""


@pytest.fixture(scope="session")
def review_template(example, tmp_path_factory):
    """A directory with three submissions in class/, and their results in out/."""
    directory = tmp_path_factory.mktemp("review")
    editor = (
        NotebookEditor(example.solution)
        .write("Leave each", UNTRUSTED_ANSWER)
        .replace(" / window", "")
    )
    attach_plot(editor.inside("moving_average", f"owner = '{FIRST_STUDENT}'"), "red").save(
        directory / f"class/{FIRST_STUDENT}.ipynb"
    )
    NotebookEditor(example.solution).write("Leave each", "By eye.").save(
        directory / f"class/{SECOND_STUDENT}.ipynb"
    )
    NotebookEditor(example.student).save(directory / f"class/{THIRD_STUDENT}.ipynb")
    grader.grade(example.bundle, directory / "class", directory / "out")
    with open_database(directory / "out") as database:
        database.set_assignment(example.manifest)
    return directory


@pytest.fixture
def review_results(review_template, tmp_path):
    return shutil.copytree(review_template, tmp_path / "copy") / "out"
