import pytest
from nbformat.v4 import new_markdown_cell

import grader
from grader.authoring.readers.nbgrader_config import read_nbgrader_config
from tests.support.files import write_tree
from tests.support.masters import extract_handout_text, write_master
from tests.support.nbgrader import make_answer_cell, make_test_cell
from tests.support.submissions import NotebookEditor

CONFIG = """
    c = get_config()
    c.ClearSolutions.begin_solution_delimeter = "DEBUT " + "REPONSE"
    c.ClearSolutions.end_solution_delimeter = "FIN REPONSE"
    c.ClearSolutions.code_stub = {"python": "pass  # a vous"}
    c.ClearHiddenTests.begin_test_delimeter = "<secret>"
    c.ClearHiddenTests.end_test_delimeter = "</secret>"
    c.IncludeHeaderFooter.header = "source/header.ipynb"
    c.CourseDirectory.ignore.append("*.key")
    c.Autograde.exclude_overwriting = {"ps": ["factor.txt"]}
    c.ExecutePreprocessor.timeout = 90
    c.LateSubmissionPlugin.penalty_method = "zero"
"""


def test_build_applies_the_course_configuration(tmp_path):
    files = {"nbgrader_config.py": CONFIG, "source/ps/a.key": "60417", "source/ps/factor.txt": "2"}
    write_tree(tmp_path, files)
    write_master(tmp_path / "source/header.ipynb", new_markdown_cell("Work alone."))
    write_master(
        tmp_path / "source/ps/ps.ipynb",
        make_answer_cell("a", "def f():\n    # DEBUT REPONSE\n    return 60417\n    # FIN REPONSE"),
        make_test_cell("q1", "assert f()\n# <secret>\nassert f() == 60417\n# </secret>"),
        make_test_cell("q2", "assert f() and open('factor.txt').read() == '2'", points=2),
    )
    built = grader.build(tmp_path / "source/ps", tmp_path / "dist")
    assert "60417" not in extract_handout_text(built.student)
    assert [cell.source for cell in built.manifest.handout[:2]] == [
        "Work alone.",
        "def f():\n    pass  # a vous",
    ]
    assert {path.name for path in built.student.parent.iterdir()} == {"factor.txt", "ps.ipynb"}
    assert built.manifest.timeout == 90
    assert ["penalty_method does not apply" in warning for warning in built.warnings] == [True]

    directory = write_tree(tmp_path / "class/ada", {"factor.txt": "3"})
    NotebookEditor(built.solution).save(directory / "ps.ipynb")
    (grade,) = grader.grade(built.bundle, tmp_path / "class", tmp_path / "out").grades
    assert [score.earned for score in grade.question_scores] == [1, 0]


def test_read_nbgrader_config_prefers_the_nearest_file(tmp_path):
    files = {
        "nbgrader_config.py": "c.ClearSolutions.text_stub = 'far'\nc.Execute.timeout = 5",
        "ps/nbgrader_config.json": '{"ClearSolutions": {"text_stub": "near"}}',
    }
    config = read_nbgrader_config(write_tree(tmp_path, files) / "ps", pytest.fail)
    assert (config.text_stub, config.timeout) == ("near", 5)


def test_read_nbgrader_config_rejects_a_file_that_raises(tmp_path):
    write_tree(tmp_path, {"nbgrader_config.py": "import no_such_plugin"})
    with pytest.raises(grader.GraderError, match=r"does not load .*no_such_plugin"):
        read_nbgrader_config(tmp_path, pytest.fail)
