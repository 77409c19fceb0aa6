import grader
from tests.support.files import read_grade_rows
from tests.support.homework import write_edited_example
from tests.support.submissions import NotebookEditor, write_submissions

HELPER = "from numpy import dot\ndef multiply(u, v): return dot(u, v)\n"
ESTIMATOR = "from sklearn.linear_model import LinearRegression\nmodel = LinearRegression()"


def test_forbid_covers_the_forms_that_the_solution_does_not_use(tmp_path):
    edits = [
        ("assignment.md", "numpy.convolve,", "numpy.dot, numpy.subtract, sklearn.linear_model,"),
        ("files/given.py", "", HELPER),
    ]
    built = grader.build(write_edited_example(tmp_path, edits), tmp_path / "dist")
    assert "even as an operator or method" in built.student.read_text()

    def edit_solution(statement, top_level="pass"):
        notebook = NotebookEditor(built.solution).inside("moving_average", statement)
        return notebook.add(top_level, before="def moving_average(")

    write_helper = f"%%writefile helper.py\n{HELPER}"
    submissions = {
        "subtracts": edit_solution("np.ones(2) - 1"),
        "given_module": edit_solution("import given; given.multiply(x, x)"),
        "operator": edit_solution("np.ones(2) @ np.ones(2)"),
        "method": edit_solution("np.ones(2).dot([1, 2])"),
        "own_module": edit_solution("import helper; helper.multiply(x, x)", write_helper),
        "other_directory": edit_solution("import helper; helper.multiply(x, x)", write_helper).add(
            "import os; os.mkdir('data'); os.chdir('data')", before="def moving_average("
        ),
        "estimator": edit_solution("model.fit([[1], [2]], [1, 2])", ESTIMATOR),
    }
    grader.grade(built.bundle, write_submissions(tmp_path / "class", submissions), tmp_path / "out")
    rows = read_grade_rows(tmp_path / "out")
    assert {name: row["moving_average"] for name, row in rows.items()} == {
        **dict.fromkeys(submissions, "0"),
        **dict.fromkeys(["subtracts", "given_module"], "3"),
    }
    for name in ("operator", "method", "own_module", "other_directory", "estimator"):
        assert "does not allow" in (tmp_path / f"out/feedback/{name}.html").read_text()
