"""Build an assignment directory, and grade submissions with the result."""

from pathlib import PurePosixPath

import landlockpy
import pytest

import grader
from grader.notebooks.parsing import read_cells
from grader.submissions.preparation import build_program
from tests.support.files import ROOT, read_grade_rows
from tests.support.homework import HIDDEN, PUBLIC, write_edited_example
from tests.support.submissions import NotebookEditor, write_submissions

CHECK_HEADER = '\n\n@check("moving_average")\ndef test_more(student, reference):\n    '


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([("assignment.md", "```question\nname: noise", "```qeustion\nname: noise")], r"line \d+: .*`qeustion` block"),
        ([("assignment.md", "```question\nname: noise", "```yaml\nname: noise")], "holds a question's keys"),
        ([("assignment.md", "tolerance:", "tolerence:")], "line 66: .*unknown field `tolerence`"),
        ([("assignment.md", "answer: b", "answer: b\nforbid: numpy.mean")], "`forbid` applies to calls"),
        ([("assignment.md", "answer: b", "answer: d")], "not among a, b, c"),
        ([("assignment.md", "smoothing.moving_average]", "smoothing.average]")], "must define `average`"),
        ([("assignment.md", "plt.legend();", "plt.legnd()")], r"assignment.md, line 36: .*AttributeError"),
        ([("assignment.md", "[numpy.convolve,", "[numpy.cumsum,")], "does not allow `numpy.cumsum`"),
        ([(HIDDEN, '@check("smoothing_error")\n', "")], "`test_other_errors` belongs to no question"),
        ([(HIDDEN, '"smoothing_error"', '"smoothing_eror"')], r"hidden_checks.py, line \d+: 'smoothing_eror'"),
        ([(HIDDEN, "from .public", "from .publik")], r"hidden_checks.py, line 9: ModuleNotFound"),
        ([(HIDDEN, "", f"{CHECK_HEADER}assert student.moving_average is not None")], "the unanswered handout passes"),
        ([(HIDDEN, "", f"{CHECK_HEADER}assert student.moving_average([1.0], 1) == 2")], "the reference fails"),
        ([(HIDDEN, "", f"{CHECK_HEADER}assert_close(student.moving_average([5e-12], 1), np.array([5e-12]))")], r"zeros would pass the comparison at hidden_checks.py, line \d+"),
        ([("assignment.md", "tolerance: 0.01", "tolerance: 1")], "zeros would pass with `tolerance: 1`"),
        ([("assignment.md", "answer: 0.2", "answer: 0110")], "`0110` is ambiguous"),
        ([("assignment.md", "answer: 0.2", "answer: 1,000")], "`1,000` is ambiguous"),
        ([("files/notes.py", "", (ROOT / "grader/example" / HIDDEN).read_text())], "is a copy of"),
        ([("hiden_checks.py", "", "")], "checks belong in"),
        ([(PUBLIC, "", f"\nimport pytest{CHECK_HEADER}assert pytest.approx(1) == 1")], "a public check uses pytest"),
        ([(PUBLIC, "", f"{CHECK_HEADER}reference.moving_average(student.moving_average([1.0], 1), 1)")], "cannot be public"),
        (
            [(PUBLIC, "", f"{CHECK_HEADER}x, window = [1.0], 1\n    totals = np.concatenate([[0.0], np.cumsum(x)])\n"
              "    return (totals[window:] - totals[:-window]) / window")],
            "public_checks.py: this reveals the solution of moving_average",
        ),
        ([("files/a.txt", "", "key"), ("judge_files/b.txt", "", "key")], "both a students' file and a judge file"),
        ([("mistakes.py", '" / window"', '" / width"')], "mistakes.py, line 5: .* is not in the definition"),
    ],
)  # fmt: skip
def test_build_rejects_an_authoring_error_and_writes_nothing(tmp_path, edits, message):
    with pytest.raises(grader.GraderError, match=message):
        grader.build(write_edited_example(tmp_path, edits), tmp_path / "dist")
    assert not (tmp_path / "dist").exists()


def test_build_is_reproducible_in_another_directory(example, tmp_path):
    rebuilt = grader.build(write_edited_example(tmp_path, []), tmp_path / "dist")
    assert rebuilt.bundle.read_bytes() == example.bundle.read_bytes()


def test_build_warns_if_it_runs_unconfined(example, tmp_path, monkeypatch):
    assert example.warnings == []
    monkeypatch.setattr(landlockpy, "supported", lambda: False)
    (warning,) = grader.build(grader.new(tmp_path / "hw"), tmp_path / "dist").warnings
    assert "ran unconfined, because this kernel has no Landlock" in warning


def test_built_example_gives_scores_hints_and_substitutions(example, tmp_path):
    def edit_solution():
        return NotebookEditor(example.solution)

    submissions = {
        "sums": edit_solution().replace(" / window", ""),
        "both_wrong": edit_solution().replace(" / window", "").replace("errors**2", "abs(errors)"),
        "first_blank": edit_solution().inside("moving_average", "return"),
        "forbidden": edit_solution().write("def moving_average", "moving_average = lambda x, w: np.convolve(x, np.ones(w) / w, 'valid')"),
        "edge_case": edit_solution().inside("moving_average", "assert window != 6"),
        "spelling": edit_solution().replace("= 'b'", "= ' (B) '").replace("noise_left = 0.2", "noise_left = np.sqrt(0.36 / 9)"),
        "every_choice": edit_solution().replace("= 'b'", "= ['a', 'b', 'c']").replace("= 0.2", "= np.array([0.2, 0.3])"),
        "uses_a_demonstration": edit_solution().replace("= 0.2", "= len(readings) / 1000"),
        "reveals_hidden_input": edit_solution().inside("smoothing_error", "import os; open('seen', 'a').write(f'{readings}')\n"
                                            "raise ValueError('LEAK' * (len(open('seen').read()) > 200))"),
    }  # fmt: skip
    grader.grade(
        example.bundle, write_submissions(tmp_path / "class", submissions), tmp_path / "out"
    )
    columns = "moving_average", "smoothing_error", "noise_left", "wide_windows"
    assert {
        name: "".join(row[c] for c in columns)
        for name, row in read_grade_rows(tmp_path / "out").items()
    } == {
        "sums": "0311",
        "both_wrong": "0011",
        "first_blank": "0311",
        "forbidden": "0311",
        "edge_case": "2311",
        "spelling": "3311",
        "every_choice": "3300",
        "uses_a_demonstration": "3311",
        "reveals_hidden_input": "3011",
    }
    page = (tmp_path / "out/feedback/sums.html").read_text()
    assert "Divide by its length" in page
    assert "in place of yours" in page
    assert "Try a window of 1" in (tmp_path / "out/feedback/edge_case.html").read_text()
    assert (
        "ValueError: LEAK" not in (tmp_path / "out/feedback/reveals_hidden_input.html").read_text()
    )


def test_demo_cell_runs_only_if_its_code_changed(example):
    def is_executed(suffix):
        notebook = NotebookEditor(example.solution).replace(
            "plt.legend();", f"plt.legend(){suffix}"
        )
        program = build_program(
            read_cells(PurePosixPath("hw.ipynb"), notebook.json()), example.manifest
        )
        return any("plt.legend" in step.statement.source for step in program.steps)

    assert [is_executed(";  # pretty\n\n# I like it"), is_executed("; plt.grid()")] == [False, True]
