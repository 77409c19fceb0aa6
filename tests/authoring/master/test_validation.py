import re

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

import grader
from grader.authoring.master.validation import validate_master
from grader.authoring.readers.otter_master import read_master_notebook
from tests.support.files import write_tree
from tests.support.masters import (
    MARKED_SOLUTION,
    TEST,
    add_test_config,
    make_question,
    write_master,
)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            [
                new_raw_cell("# BEGIN SOLUTION"),
                new_code_cell("x = 1"),
                new_raw_cell("# END SOLUTION"),
            ],
            "cell 1: .*outside any question",
        ),
        (
            [new_code_cell("# HIDDEN\nassert x"), make_question("q", MARKED_SOLUTION)],
            "cell 1: .*outside a tests block",
        ),
        (make_question("q", "# BEGIN SOLUTION\nx = 1"), "cell 4, line 1.*closes"),
        (make_question("q", "x = 1\n# END SOLUTION"), "cell 4, line 2.*opens"),
        (
            make_question("q", MARKED_SOLUTION, add_test_config("hidden:true")),
            "cell 7: .*space after each colon",
        ),
        (
            make_question(
                "q", MARKED_SOLUTION, add_test_config("hidden: true").replace("BEGIN", "BEGN")
            ),
            "cell 7: .*not be read",
        ),
        (make_question("q", MARKED_SOLUTION, TEST, config="points: [1, 2]"), "cell 1: the points"),
        (
            [make_question("q", MARKED_SOLUTION), make_question("q", MARKED_SOLUTION)],
            "cell 7: the name 'q' is already used",
        ),
        (
            [*make_question("q", MARKED_SOLUTION)[:2], new_raw_cell("# BEGIN SOLUTOIN")],
            "cell 3: .*misspelled",
        ),
        (
            [*make_question("q", MARKED_SOLUTION)[:2], new_code_cell("# BEGIN TESTS\nassert f()")],
            "cell 3: .*only in a raw cell",
        ),
        (
            [
                new_raw_cell("# ASSIGNMENT CONFIG\nfiles: [gone.csv]"),
                make_question("q", MARKED_SOLUTION),
            ],
            "cell 1: there is no",
        ),
        (
            [
                new_raw_cell("# ASSIGNMENT CONFIG\nfiles: [hw.ipynb]"),
                make_question("q", MARKED_SOLUTION),
            ],
            "holds solutions",
        ),
        (
            [
                make_question("q", "area = 3.14159 * radius * radius / 2  # SOLUTION"),
                new_code_cell("area = 3.14159*radius*radius/2"),
            ],
            "cell 7: this reveals the solution of q",
        ),
        (
            [
                *make_question("q", new_markdown_cell("Because."), config="manual: true")[:-1],
                *map(new_raw_cell, ["# BEGIN PROMPT", "# END PROMPT", "# END QUESTION"]),
            ],
            "cell 6: a question has one prompt block, before its solution",
        ),
        (
            [make_question("q", MARKED_SOLUTION), new_code_cell("# HIDDEN\nisclose(f(), 60417)")],
            "cell 7: .*outside a tests",
        ),
        (
            [
                make_question("q", "def f(r):\n    return 3.14159 * r * r / 2 + 60417  # SOLUTION"),
                new_code_cell("def f(r):\n    return 3.14159 * r * r / 2 + 60417"),
            ],
            "cell 7: this reveals the solution of q",
        ),
        (
            [new_code_cell("# hidden test case\nassert x"), make_question("q", MARKED_SOLUTION)],
            "cell 1: .*outside a tests",
        ),
        (
            [*make_question("q", MARKED_SOLUTION)[:2], new_raw_cell("# BEGIN TESTS\nhidden: true")],
            "cell 3: a block cannot",
        ),
        (
            [*make_question("q", MARKED_SOLUTION)[:2], new_raw_cell("# BEGIN HIDDEN TESTS")],
            "cell 3: a block cannot",
        ),
    ],
)
def test_validation_reports_an_authoring_error_at_its_cell(build_statically, cells, message):
    with pytest.raises(grader.GraderError, match=message):
        build_statically(*cells)


@pytest.mark.parametrize(
    "cell",
    [
        new_code_cell(
            "# The hidden tests use other data\n# the test config\nroots = [1, 2]  # solutions"
        ),
        new_code_cell("# HIDDEN LAYER\nwidth = 2  # the solution to x = 2"),
        new_markdown_cell("## CLOSED-FORM SOLUTION\n# Solution\nSee the solution."),
        new_markdown_cell("# Begin questions"),
        new_markdown_cell("# Assignment config"),
    ],
)
def test_validation_accepts_text_that_only_mentions_a_marker(build_statically, cell):
    handout, _, warnings = build_statically(cell, make_question("q", MARKED_SOLUTION, TEST))
    assert (handout.startswith(cell.source), warnings) == (True, [])


def test_validation_drops_only_cells_with_the_ignore_marker(build_statically):
    cells = (
        new_code_cell("# ignore warnings\nimport warnings"),
        new_markdown_cell("# Ignore the noise"),
        new_code_cell("\n## IGNORE ##\nx = 60417"),
    )
    handout, _, _ = build_statically(*cells, make_question("q", MARKED_SOLUTION, TEST))
    assert handout.startswith("# ignore warnings\nimport warnings\n# Ignore the noise\nNow for q.")


def add_question(cell):
    return [cell, make_question("q", MARKED_SOLUTION, TEST)]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        *[
            (add_question(cell), "cell 1: .*no solution block")
            for cell in (
                new_code_cell("x = 60417  # SOLUTION"),
                new_code_cell("x = 60417  # solution"),
                new_code_cell("x = 60417  # SOLUTOIN"),
                new_code_cell("# BEGIN SOLUTION\nx = 60417\n# END SOLUTION"),
                new_markdown_cell("So:\n### BEGIN SOLUTION\n60417\n### END SOLUTION"),
                new_markdown_cell("So:\n<!-- BEGIN SOLUTION -->\n60417"),
                new_markdown_cell("### BEGIN SOLUTION\n60417\n### END SOLUTION"),
                new_markdown_cell("**SOLUTION:** 60417"),
                new_markdown_cell("=== BEGIN MARK SCHEME ===\n60417"),
            )
        ],
        *[
            (make_question("q", solution), "cell 4, line .*looks like")
            for solution in (
                "x = 60417  # SOLUTON",
                "x = 60417  # soluton",
                "# BEGN SOLUTION\nx = 60417\n# END SOLUTION",
                "y = 1\n# START SOLUTION\nx = 60417\n# STOP SOLUTION",
                "y = 1\n# SOLUTION\nx = 60417",
                "# Solution\nx = 60417",
                "y = 1  # SOLUTION\nx = 60417\n# end solution",
                "# begin solution\nx = 60417",
                "x = 60417\n# end solution\nprint(x)",
                "x = 60417  # SOLUTION\n# end solution",
                "y = 1\n# Solution start\nx = 60417\n# Solution end",
            )
        ],
        (
            make_question(
                "q",
                'try:\n    x = 1\n# BEGIN SOLUTION NO PROMPT\nexcept KeyError:\n    x = 60417\n# END SOLUTION\n""" # BEGIN PROMPT\nexcept ...\n"""; # END PROMPT',
            ),
            "cell 4: in the handout",
        ),
        ([new_code_cell("x = 60417  # SOLUTION")], "has no questions"),
        (add_question(new_code_cell("# IGNORE this draft\nx = 60417")), "cell 1: dropped"),
        (make_question("q", MARKED_SOLUTION, "# only a comment"), "cell 7: this test has no code"),
        (
            make_question("q", MARKED_SOLUTION, TEST, config="pionts: 2"),
            "cell 1: .*Did you mean `points`",
        ),
        (make_question("q", MARKED_SOLUTION, TEST)[:-1], "cell 1: nothing closes"),
        (make_question("q", MARKED_SOLUTION, TEST)[:-2], "cell 6: nothing closes"),
    ],
)
def test_validation_warns_of_an_authoring_error_and_publishes_no_secret(
    build_statically, cells, warning
):
    handout, _, warnings = build_statically(*cells)
    assert "60417" not in handout
    assert re.search(warning, "\n".join(warnings))


@pytest.mark.parametrize("config", ["hiden: true", "Hidden: true", "hidden: ture", "secret: true"])
def test_validation_hides_a_test_whose_visibility_is_misspelled(build_statically, config):
    cells = make_question("q", MARKED_SOLUTION, add_test_config(config))
    _, (question,), (warning,) = build_statically(cells)
    assert [check.hidden for check in question.checks] == [True]
    assert "cell 7" in warning


@pytest.mark.parametrize("create_cell", [new_code_cell, new_markdown_cell])
def test_validation_reads_block_markers_in_other_cell_types(build_statically, create_cell):
    cells = make_question("total", MARKED_SOLUTION, f"# HIDDEN\n{TEST}")
    cells = [create_cell(cell.source) if cell.cell_type == "raw" else cell for cell in cells]
    handout, (question,), warnings = build_statically(cells)
    assert "60417" not in handout
    assert (question.name, [check.hidden for check in question.checks]) == ("total", [True])
    assert ["is read as a raw cell" in warning for warning in warnings] == [True] * 6


def test_validation_keeps_a_setup_cell_that_is_labelled_hidden(build_statically):
    cell = new_code_cell("# HIDDEN\nimport os\nif os.name == 'nt':\n    print(1)")
    handout, _, (warning,) = build_statically(*add_question(cell))
    assert handout.startswith(cell.source)
    assert "students would get this cell" in warning


def test_validation_copies_a_listed_directory_from_above_the_master(tmp_path):
    write_tree(tmp_path, {"data/a.csv": "1", "hw/b.csv": "2"})
    config = new_raw_cell("# ASSIGNMENT CONFIG\nfiles: [../data, ./b.csv]")
    source = read_master_notebook(write_master(tmp_path / "hw/hw.ipynb", *add_question(config)))
    assert sorted(validate_master(source, pytest.fail).files) == ["b.csv", "data/a.csv"]
