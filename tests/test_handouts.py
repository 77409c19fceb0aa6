"""Handouts in a real kernel, on a machine without this package, and pages in a real browser."""

import subprocess

import numpy as np
import pandas as pd

import grader
from tests.support.files import ROOT, list_code_blocks, write_page_files
from tests.support.kernels import get_student_python, run_in_student_kernel
from tests.support.submissions import NotebookEditor


def shown(outputs, question, kind="text/plain"):
    return outputs[f'grader.check("{question}")'][-1]["data"][kind]


def test_the_students_machine_has_none_of_our_tools():
    probe = "import importlib.util as u, numpy; print(numpy.__version__, [n for n in ('grader', 'otter', 'pytest', 'hypothesis') if u.find_spec(n)])"
    version, found = subprocess.check_output(
        [get_student_python(), "-I", "-c", probe], text=True
    ).split()
    assert (version != np.__version__, found) == (True, "[]")


def test_self_checks_in_a_kernel(example, tmp_path, page):
    work = (
        NotebookEditor(example.solution)
        .replace("truth[window // 2 :]", "truth")
        .replace("= 0.2", "= '<b>x'")
    )
    work.add("[bool(grader.check(name)) for name in grader.questions]")
    outputs = run_in_student_kernel(work, tmp_path)
    assert shown(outputs, "moving_average").startswith(
        "moving_average: the public check passed. 2 hidden checks remain."
    )
    for words in (
        "Call:",
        "Expected:",
        "Actual:",
        "in smoothing_error: return",
        "at the middle of its window",
    ):
        assert words in shown(outputs, "smoothing_error")
    assert "should be a number" in shown(outputs, "noise_left")
    assert list(outputs.values())[-1][0]["data"]["text/plain"] == "[True, False, False, True]"

    page.set_content(shown(outputs, "noise_left", "text/html"))
    assert "'<b>x'" in page.inner_text("body")


def test_a_self_check_cannot_tell_a_right_choice_from_a_wrong_one(example, tmp_path):
    probe = "len({(repr(r), r._repr_html_(), repr(vars(r))) for c in 'abc' for r in [globals().update(wide_windows=c) or grader.check('wide_windows')]})"
    outputs = run_in_student_kernel(NotebookEditor(example.student).add(probe), tmp_path)
    assert outputs[probe][0]["data"]["text/plain"] == "1"
    assert "Is a `return` missing?" in shown(outputs, "moving_average")
    assert "still `...`" in shown(outputs, "noise_left")


def test_otters_tests_climb_the_ladder_too(master_homework, tmp_path):
    work = (
        NotebookEditor(master_homework.solution)
        .replace("/ (x.max() - x.min())", "/ 20")
        .delete("def mse")
    )
    outputs = run_in_student_kernel(work, tmp_path)
    assert "1 hidden check remains" in shown(outputs, "hits")
    assert "The worst is at [2]: expected 1.0, got 0.5" in shown(outputs, "rescale")
    assert "in rescale: return" in shown(outputs, "rescale")
    assert "`mse` is not defined" in shown(outputs, "mse")


def test_the_first_assignment_checks_itself(tmp_path):
    built = grader.build(ROOT / "assignments/01-foundations", tmp_path)
    outputs = run_in_student_kernel(
        NotebookEditor(built.solution).add("bool(grader.check_all())"), tmp_path
    )
    assert not [o for found in outputs.values() for o in found if o["output_type"] == "error"]
    assert "not in this notebook" not in str(outputs)
    assert outputs["bool(grader.check_all())"][0]["data"]["text/plain"] == "True"


def test_the_demos_pages_need_nothing_else(tmp_path, page):
    results = grader.demo(tmp_path).folder
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((results / "report.html").as_uri())
    assert "cut off" in page.inner_text("body")
    page.click("text=off-centre")
    assert "4 / 10" in page.inner_text(".total")
    assert page.is_visible("text=at the middle of its window")
    assert [url.rpartition("/")[2] for url in requests] == ["report.html", "off-centre.html"]


def test_data_frame_example_self_checks_with_another_major_version_of_pandas(tmp_path):
    built = grader.build(write_page_files("docs/data-frames.md", tmp_path) / "sales", tmp_path)
    editor = NotebookEditor(built.solution).add("pd.__version__[0]")
    wrong_source = editor.cells[editor.index("def compute_revenue")]["source"].replace(
        "sum(", "mean("
    )
    wrong_check = "grader.check_all()"
    outputs = run_in_student_kernel(editor.add(wrong_source).add(wrong_check), tmp_path)
    assert outputs["pd.__version__[0]"][0]["data"]["text/plain"] == "'2'" != repr(pd.__version__[0])
    assert "the public check passed" in shown(outputs, "revenue")
    documented_message = dict(list_code_blocks("docs/data-frames.md"))["text"].strip()
    assert documented_message in outputs[wrong_check][0]["data"]["text/plain"]
