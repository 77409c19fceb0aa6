"""A graded class that the tests of the reports share."""

import pytest

import grader
from tests.support.similarity import RENAMED_COPY, UNUSUAL_CODE
from tests.support.submissions import NotebookEditor


@pytest.fixture(scope="session")
def report_results(example, tmp_path_factory):
    """The results of 12 students, with shared mistakes, a copied answer and an invalid file."""
    directory = tmp_path_factory.mktemp("report")
    editors = [NotebookEditor(example.solution).replace("= 0.2", "= 0.6") for _ in range(10)]
    for editor in editors[:3]:
        editor.replace(" / window", "")
    for editor in editors[3:5]:
        editor.replace("np.sqrt(np.mean(errors**2))", "np.mean(errors**2)")
    editors[5].replace("np.sqrt(np.mean(errors**2))", "np.mean(abs(errors))")
    editors[6].write("def moving_average", UNUSUAL_CODE)
    editors[7].write("def moving_average", RENAMED_COPY)
    editors[9].replace("noise_left = 0.6", "noise_left = 0.2")
    for number, editor in enumerate([*editors, NotebookEditor(example.student)]):
        editor.save(directory / f"class/s{number:02}.ipynb")
    (directory / "class/s11.ipynb").write_text("{")
    return grader.grade(example.bundle, directory / "class", directory / "out").folder
