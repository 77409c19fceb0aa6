"""Build Otter master notebooks, and grade submissions with the result."""

import textwrap

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

import grader
from grader.judge.check_loader import load_reference
from tests.support.files import read_grade_rows, write_tree
from tests.support.masters import (
    MARKED_SOLUTION,
    extract_handout_text,
    make_executed_cell,
    make_question,
    write_master,
)
from tests.support.submissions import NotebookEditor, write_submissions


def test_master_supports_every_kind_of_question(tmp_path):
    (tmp_path / "data.txt").write_text("4")
    (tmp_path / "key.txt").write_text("60417")
    config = """# ASSIGNMENT CONFIG
files: [data.txt]
autograder_files: [key.txt]
solutions_pdf: true
seed: {variable: seed, autograder_value: 7, student_value: 1}"""
    master = write_master(
        tmp_path / "hw.ipynb",
        new_markdown_cell(f"Welcome.\n```otter\n{config}\n```"),
        new_code_cell("import numpy as np\nseed = 7"),
        make_question(
            "value",
            "n = np.int64(open('data.txt').read())  # SOLUTION",
            make_executed_cell("n == 4", "True"),
            make_executed_cell("# HIDDEN\nn", "4"),
        ),
        make_question(
            "secret", MARKED_SOLUTION, "# HIDDEN\nassert f() == int(open('key.txt').read())"
        ),
        make_question("seeded", "z = seed * 2  # SOLUTION", "# HIDDEN\nassert z == 14"),
        make_question("free", "u = 1  # SOLUTION", "assert u is not None"),
        make_question(
            "essay", new_markdown_cell("Because of 60417."), config="points: 2\nmanual: true"
        ),
        new_markdown_cell("The end."),
    )
    built = grader.build(master, tmp_path / "dist")
    assert sorted(path.name for path in built.student.parent.iterdir()) == ["data.txt", "hw.ipynb"]
    assert "60417" not in extract_handout_text(built.student)
    assert len(built.warnings) == 2
    assert "solutions_pdf" in built.warnings[0]
    assert "the unanswered handout passes" in built.warnings[1]

    def solve_handout():
        notebook = (
            NotebookEditor(built.student)
            .replace("n = ...", "n = np.int64(4)")
            .replace("z = ...", "z = seed * 2")
        )
        return notebook.write("def f", "def f():\n    print('thinking')\n    return 60417")

    submissions = {
        "right": solve_handout().write("Type your answer", "Because."),
        "answers_below": solve_handout().add("Because.", "The end.", kind=new_markdown_cell),
        "answers_at_the_end": solve_handout().add("Because.", kind=new_markdown_cell),
        "summed_too_early": solve_handout()
        .replace("z = seed * 2", "z = 0\nfor v in parts:\n    z += v\nz = z * 2")
        .add("parts = [3, 4]"),
        "checks_again_later": solve_handout().add("z = 1\ngrader.check('seeded')"),
        "reads_the_key": solve_handout().write(
            "def f", "key = int(open('key.txt').read())\nf = lambda: key"
        ),
        "tries_twice": solve_handout().replace("z = seed * 2", "z = 13").add("z = 14"),
        "answers_late": solve_handout().replace("z = seed * 2", "z = ...").add("z = 14"),
        "computed_too_early": solve_handout()
        .replace("z = seed * 2", "z = twice(seed)")
        .add("twice = lambda x: 2 * x"),
    }
    grader.grade(built.bundle, write_submissions(tmp_path / "class", submissions), tmp_path / "out")
    assert {
        name: (row["total"], row["pending"])
        for name, row in read_grade_rows(tmp_path / "out").items()
    } == {
        "right": ("4", "2"),
        "answers_below": ("4", "2"),
        "answers_at_the_end": ("4", "2"),
        "summed_too_early": ("4", "0"),
        "checks_again_later": ("4", "0"),
        "reads_the_key": ("3", "0"),
        "tries_twice": ("3", "1"),
        "answers_late": ("4", "0"),
        "computed_too_early": ("4", "0"),
    }


def test_master_supports_tests_written_as_functions(tmp_path):
    test = "def test_f(f, env):\n    assert f() == 60417 and 'f' in env\n\ntest_f(f, globals())"
    config = new_raw_cell("# ASSIGNMENT CONFIG\ntests:\n  ok_format: false")
    built = grader.build(
        write_master(tmp_path / "hw.ipynb", config, make_question("q", MARKED_SOLUTION, test)),
        tmp_path,
    )
    graded = grader.grade(built.bundle, [built.student, built.solution], tmp_path / "out")
    assert {grade.student: grade.total for grade in graded.grades} == {"solution": 1, "student": 0}


def test_master_may_be_unexecuted_and_initialize_otter_itself(tmp_path):
    config = "# ASSIGNMENT CONFIG\ninit_cell: false\nruns_on: colab\nplugins: [x]\ngenerate: {pdf: true, token: t}\nold_key: 1"
    plugin = "# BEGIN PLUGIN\n# plugin: x\n# END PLUGIN\ngrader.export()"
    cells = [
        new_raw_cell(config),
        new_code_cell("import otter\ngrader = otter.Notebook()"),
        new_code_cell(plugin),
    ]
    cells += make_question(
        "q", "f = lambda x: 2 * x  # SOLUTION", "f(1) == 2", "# HIDDEN\nf(21)", config="points: 2"
    )
    built = grader.build(write_master(tmp_path / "hw.ipynb", cells), tmp_path / "dist")
    assert [warning.partition(": ")[2] for warning in built.warnings] == [
        "these settings do not apply: runs_on, plugins, old_key."
    ]
    notebook = (
        NotebookEditor(built.student).write("f = ...", "f = lambda x: 2").save(tmp_path / "a.ipynb")
    )
    assert grader.grade(built.bundle, notebook, tmp_path / "out").grades[0].total == 1

    cells[-3] = new_code_cell("f(1) == 3")
    with pytest.raises(grader.GraderError, match="the solution fails q"):
        grader.build(write_master(tmp_path / "hw.ipynb", cells), tmp_path / "dist")


def test_reference_includes_mutations_but_no_plots(tmp_path):
    setup = """
        import matplotlib.pyplot as plt
        WEIGHTS = [1]
        WEIGHTS.append(2)
        def register(weight):
            WEIGHTS.append(weight)
        if __name__ == "__main__":
            register(4)
        figure, ax = plt.subplots()
        ax.plot(WEIGHTS)
        plt.plot(WEIGHTS)
        print(WEIGHTS)
        unused = 0
    """
    checks = """
        from grader.checks import check

        @check("q")
        def test_total(student, reference):
            "Equals reference.unused."
            assert student.total() == getattr(reference, "total")() == 7
    """
    write_tree(tmp_path / "hw", {"hidden_checks.py": checks})
    question = make_question(
        "q", "def total():\n    return sum(WEIGHTS)  # SOLUTION", "assert total()"
    )
    master = write_master(tmp_path / "hw/hw.ipynb", new_code_cell(textwrap.dedent(setup)), question)
    reference = grader.build(master, tmp_path / "dist").manifest.reference
    assert load_reference(reference)["total"]() == 7
    assert [word for word in ("plt", "plot", "print", "unused") if word in reference] == []
