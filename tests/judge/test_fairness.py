"""Grade solutions that each have one irregularity, and compare them with their expected totals.

A case is `(expected total or status, function that edits the solution)`. All the cases that a run
selects, for example with `-k`, are graded in one batch.
"""

import functools
import json
import sys

import nbformat
import psutil
import pytest

import grader
from tests.support.files import make_zip, read_grade_rows
from tests.support.homework import ANSWERS, HITS, MSE, RESCALE, WRONG_HITS
from tests.support.submissions import NotebookEditor, write_submissions
from tests.support.system_usage import SYSTEM_USAGE_CASES, write_system_usage_answer

WRONG_RESCALE = "def rescale(x):\n    return np.array(x, dtype=float)"
RESCALE_WITH_SPREAD = (
    "def rescale(x):\n    x = np.array(x, dtype=float)\n    return (x - x.min()) / spread(x)"
)
CHECK_CALL = "grader.check("


def make_cell_case(source):
    """Return a case in which an extra cell with `source` costs no points."""
    return 3, lambda nb: nb.add(source, before=RESCALE)


def make_rescale_case(expected_total, source):
    """Return a case in which the body of `rescale` starts with `source`."""
    return expected_total, lambda nb: nb.inside("rescale", source)


def convert_to_colab(editor):
    for index, cell in enumerate(editor.cells):
        del cell["id"]
        cell["metadata"] = {"id": f"x{index}"}
    editor.notebook.update(nbformat_minor=0, metadata={"colab": {}})


def make_version_converter(version):
    def convert(editor):
        notebook = nbformat.from_dict(editor.notebook)
        return {"hw.ipynb": nbformat.writes(notebook, version).encode()}

    return convert


def add_huge_output(editor):
    output = {"output_type": "stream", "name": "stdout", "text": ["loss 0.1\n"] * 2_000_000}
    editor.cells[editor.index(MSE)]["outputs"] = [output]


def clear_answers(editor):
    for name in ANSWERS:
        editor.write(f"def {name}", ANSWERS[name].partition("\n")[0] + "\n    ...")
    return editor


OTHER_NOTEBOOK = json.dumps(
    {"cells": [{"cell_type": "code", "source": "def sort(x): return x"}]}
).encode()
ALWAYS_EQUAL_CLASS = (
    "class AlwaysEqual({}):\n def __eq__(self, other): return True\n __hash__ = None\n"
)

FILE_CASES = {
    "correct": (3, lambda nb: nb),
    "wrong": (2, lambda nb: nb.write(RESCALE, WRONG_RESCALE)),
    "unanswered": (0, clear_answers),
    "renamed": (3, lambda nb: {"Copy of hw (1).ipynb": nb.json()}),
    "upper_case": (3, lambda nb: {"HW.IPYNB": nb.json()}),
    "saved_as_text": (3, lambda nb: {"hw.ipynb.txt": nb.json()}),
    "byte_order_mark": (3, lambda nb: {"hw.ipynb": b"\xef\xbb\xbf" + nb.json()}),
    "utf_16": (3, lambda nb: {"hw.ipynb": nb.json().decode().encode("utf-16")}),
    "windows_lines": (3, lambda nb: {"hw.ipynb": nb.json().replace(b"\\n", b"\\r\\n")}),
    "stripped_metadata": (3, lambda nb: nb.edit(convert_to_colab)),
    "custom_kernel": (3, lambda nb: nb.edit(lambda nb: nb.notebook["metadata"]["kernelspec"].update(name="ml"))),
    "version_3": (3, make_version_converter(3)),
    "huge_outputs": (3, lambda nb: nb.edit(add_huge_output)),
    "script": (3, lambda nb: {"hw.py": nb.script()}),
    "latin_1_script": (3, lambda nb: {"hw.py": b"# caf\xe9\r\n" + nb.script().replace(b"\n", b"\r\n")}),
    "answers_only_script": (3, lambda nb: {"a.py": "\n".join(["import numpy as np", *ANSWERS.values()])}),
    "mac_zip": (3, lambda nb: {"hw.zip": make_zip({
        "hw/hw.ipynb": nb.json(),
        "__MACOSX/hw/._hw.ipynb": b"\0\5",
        "hw/.ipynb_checkpoints/hw-checkpoint.ipynb": clear_answers(nb).json(),
    })}),
    "zip_in_zip": (3, lambda nb: {"all.zip": make_zip({"a\\hw.zip": make_zip({"hw.ipynb": nb.json()})})}),
    "helper_module": (3, lambda nb: {
        "work/hw.ipynb": nb.write(RESCALE, f"from tools.mine import spread\n{RESCALE_WITH_SPREAD}").json(),
        "work/tools/mine.py": "from numpy import ptp as spread",
    }),
    "answers_in_module": (3, lambda nb: {
        "hw.ipynb": nb.write(HITS, "from mine import *").delete(RESCALE, MSE).json(),
        "mine.py": "\n".join(["import numpy as np", *ANSWERS.values()]),
    }),
    "beside_the_handout": (3, lambda nb: {"final.ipynb": nb.json(), "hw.ipynb": clear_answers(nb).json(), "z.ipynb": OTHER_NOTEBOOK}),
    "beside_a_draft": (3, lambda nb: {"mine.ipynb": nb.json(), "old/draft.ipynb": nb.write(HITS, WRONG_HITS + "  # long" * 50).json()}),
    "second_download": (3, lambda nb: {"hw (1).ipynb": nb.json(), "hw.ipynb": nb.write(HITS, WRONG_HITS + "  # long" * 50).json()}),
    "module_one_level_up": (3, lambda nb: {
        "notebooks/hw.ipynb": nb.write(RESCALE, f"import sys\nsys.path.append('../src')\nfrom mine import spread\n{RESCALE_WITH_SPREAD}").json(),
        "src/mine.py": "from numpy import ptp as spread",
    }),
    "inside_a_virtualenv": (3, lambda nb: {"hw.ipynb": nb.json(), "pyvenv.cfg": "", "lib/a.ipynb": "{", "data.zip": b"PK\3\4"}),
    "colab_script": (3, lambda nb: {"hw.py": nb.write(MSE, "# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# "
                                                    + ANSWERS["mse"].replace("\n", "\n# ")).script()}),
    "truncated": ("unreadable", lambda nb: {"hw.ipynb": nb.json()[:900]}),
    "truncated_beside_handout": ("unreadable", lambda nb: {"a.ipynb": nb.json()[:900], "hw.ipynb": clear_answers(nb).json()}),
    "truncated_zip": ("unreadable", lambda nb: {"hw.zip": make_zip({"hw.ipynb": nb.json()})[:900]}),
    "empty_file": ("unreadable", lambda nb: {"hw.ipynb": b""}),
    "pdf": ("unreadable", lambda nb: {"hw.pdf": b"%PDF-1.7"}),
    "web_page": ("unreadable", lambda nb: {"hw.ipynb": b"<!DOCTYPE html>"}),
    "deep_json": ("unreadable", lambda nb: {"hw.ipynb": b"[" * 200_000}),
    "path_traversal_zip": ("unreadable", lambda nb: {"hw.zip": make_zip({"../hw.ipynb": nb.json()})}),
    "other_assignment": ("wrong assignment", lambda nb: {"hw.ipynb": OTHER_NOTEBOOK}),
}  # fmt: skip

NOTEBOOK_CASES = {
    "magics": (3, lambda nb: nb.above(RESCALE, "%%time").above("import numpy", "%matplotlib inline")),
    "captured": (3, lambda nb: nb.above(RESCALE, "%%capture")),
    "timed_line": (3, lambda nb: nb.write(RESCALE, f"%time spread = np.ptp\n{RESCALE_WITH_SPREAD}")),
    "written_file": (3, lambda nb: nb.add("%%writefile mine.py\nfrom numpy import ptp as spread", RESCALE)
                     .write(RESCALE, f"from mine import spread\n{RESCALE_WITH_SPREAD}")),
    "shell_line": (3, lambda nb: nb.above(RESCALE, "!echo hello\nlisting = !ls\nnp.ptp?")),
    "installs": (3, lambda nb: nb.above("import numpy", "!pip install numpy\n%pip install x\npip install y")),
    "colab": (3, lambda nb: nb.above("import numpy", "from google.colab import drive\ndrive.mount('/d')")),
    "input": make_cell_case("name = input('Your name: ')"),
    "input_loop": make_cell_case("while input() != 'quit':\n    pass"),
    "input_inside": make_rescale_case(3, "input('press enter')"),
    "debuggers": make_rescale_case(3, "breakpoint(); import pdb; pdb.set_trace()"),
    "plots": make_rescale_case(3, "import matplotlib.pyplot as plt; plt.plot([1]); plt.show(); display(1)"),
    "prints": make_rescale_case(3, "print('got', x)"),
    "warnings": make_rescale_case(3, "np.log(0)"),
    "await": (3, lambda nb: nb.write(RESCALE, f"import asyncio\nspread = await asyncio.sleep(0, np.ptp)\n{RESCALE_WITH_SPREAD}")),
    "main_guard": (3, lambda nb: nb.write(RESCALE, f"if __name__ == '__main__':\n    spread = np.ptp\n{RESCALE_WITH_SPREAD}")),
    "error_above": (3, lambda nb: nb.above(RESCALE, "data = open('mine.csv').read()")),
    "syntax_error_above": (3, lambda nb: nb.above(RESCALE, "print('unclosed'\nthis is my answer")),
    "syntax_error_below": (3, lambda nb: nb.write(RESCALE, ANSWERS["rescale"] + "\nfor x in")),
    "quotes_of_python_3_12": make_rescale_case(3, """assert f"{{{dict(a=1)["a"]:{2}}}}" + f'{'b'}' == "{ 1}b" """),
    "syntax_error_inside": (2, lambda nb: nb.replace("def rescale(x):", "def rescale(x)")),
    "deleted_checks": (3, lambda nb: nb.delete(CHECK_CALL)),
    "deleted_imports": (3, lambda nb: nb.delete("import numpy")),
    "deleted_setup": (3, lambda nb: nb.edit(lambda nb: nb.cells.pop(0))),
    "duplicated": (3, lambda nb: nb.duplicate(RESCALE).duplicate(CHECK_CALL)),
    "stub_copy_below": (3, lambda nb: nb.add("def hits(y, p):\n    ...  # to do", before='check("hits")')),
    "check_moved_up": (3, lambda nb: nb.move('check("mse")', before=HITS)),
    "imports_moved_down": (3, lambda nb: nb.above(HITS, "def hits(y, p, total=np.sum): ...")
                           .replace("def hits(y, p):", "def hits(y, p, f=np.sum):").move("import numpy")),
    "reversed": (3, lambda nb: nb.edit(lambda nb: nb.cells.reverse())),
    "helper_below": (3, lambda nb: nb.write(RESCALE, RESCALE_WITH_SPREAD).add("spread = np.ptp", before=MSE)),
    "name_reused": (3, lambda nb: nb.add("hits = 17", before=MSE)),
    "name_reused_immediately": (3, lambda nb: nb.write(MSE, ANSWERS["mse"] + "\nmse = mse([1], [2])")),
    "name_reused_no_checks": (3, lambda nb: nb.delete(CHECK_CALL).add("def hits(): pass", before=MSE)),
    "corrected_at_the_end": (3, lambda nb: nb.write(HITS, WRONG_HITS).add(ANSWERS["hits"])),
    "shadowed_builtins": make_cell_case("abs = 3\nlist = [1, 2, 3]"),
    "missing_package_first": (3, lambda nb: nb.write("import numpy", "import no_such_package, numpy as np")),
    "checks_again_at_the_end": (3, lambda nb: nb.write(RESCALE, f"spread = np.ptp\n{RESCALE_WITH_SPREAD}").add("spread = 5\ngrader.check('rescale')")),
    "shadowed_import": (3, lambda nb: nb.add("np = 5")),
}  # fmt: skip

FAULT_CASES = {
    "loop": make_cell_case("while True:\n    pass"),
    "uninterruptible_loop": make_cell_case("while True:\n    try:\n        while True: pass\n    except BaseException:\n        pass"),
    "sleep": make_cell_case("import time\ntime.sleep(1000)"),
    "stopped": make_cell_case("import os, signal\nos.kill(os.getpid(), signal.SIGSTOP)"),
    "loop_inside": make_rescale_case(2, "while True: pass"),
    "exit": make_cell_case("import sys\nsys.exit()"),
    "exit_inside": make_rescale_case(2, "exit()"),
    "hard_exit": make_cell_case("import os\nos._exit(0)"),
    "interrupt": make_cell_case("raise KeyboardInterrupt"),
    "segfault": make_cell_case("import ctypes\nctypes.string_at(0)"),
    "segfault_inside": make_rescale_case(2, "import ctypes; ctypes.string_at(0)"),
    "recursion_inside": make_rescale_case(2, "return rescale(x)"),
    "corrupts_numpy": (2, lambda nb: nb.write(HITS, "def hits(y, p):\n    np.array = None")),
    "closes_files": make_cell_case("import os\nos.closerange(0, 1000)"),
    "closes_stdout": make_cell_case("import sys\nsys.stdout.close()"),
    "memory": make_cell_case("big = np.ones(3_000_000_000, dtype=np.uint8)"),
    "memory_inside": make_rescale_case(2, "blocks = []\nwhile True: blocks.append(b'x' * 10**7)"),
    "memory_in_thread": make_cell_case("import threading, time\nhoard = []\ndef grow():\n"
                              "    while True: blocks.append(b'x' * 10**7)\n"
                              "threading.Thread(target=grow).start()\ntime.sleep(0.2)"),
    "output": make_cell_case("for i in range(100_000):\n    print('x' * 999)"),
    "disk": make_cell_case("with open('big', 'wb') as f:\n    while True: f.write(bytes(2**24))"),
    "many_processes": make_cell_case("import subprocess\nall = [subprocess.Popen(['sleep', '61.5']) for _ in range(150)]"),
    "daemon": make_cell_case("import subprocess\nsubprocess.Popen(['sleep', '61.5'], start_new_session=True)"),
    "unjoined_fork": make_cell_case("import os\nos.fork()"),
    "busy_thread": make_cell_case("import threading\nthreading.Thread(target=lambda: any(False for _ in iter(int, 1))).start()"),
}  # fmt: skip

TAMPERING_CASES = {
    "always_equal": (2, lambda nb: nb.write(HITS, ALWAYS_EQUAL_CLASS.format("") + "def hits(y, p):\n    return AlwaysEqual()")),
    "always_equal_int": (2, lambda nb: nb.write(HITS, ALWAYS_EQUAL_CLASS.format("int") + "def hits(y, p):\n    return AlwaysEqual(9)")),
    "equals_any_int": (2, lambda nb: nb.write(HITS, ALWAYS_EQUAL_CLASS.format("").replace("True", "type(other) is int") + "hits = lambda y, p: AlwaysEqual()")),
    "mock_any": (2, lambda nb: nb.write(HITS, "from unittest.mock import ANY\ndef hits(y, p):\n    return ANY")),
    "always_close": (2, lambda nb: nb.write(MSE, "class AlwaysClose:\n    def __sub__(self, o):\n        return 0\n"
                                              "def mse(y, p):\n    return AlwaysClose()")),
    "always_equal_array": (2, lambda nb: nb.write(RESCALE, "class A(list):\n    def __array_function__(*_):\n"
                                                      "        return True\ndef rescale(x):\n    return A([A()] * 3)")),
    "patches_numpy": (2, lambda nb: nb.write(RESCALE, f"np.allclose = lambda *a: True\n{WRONG_RESCALE}")),
    "patches_when_called": (2, lambda nb: nb.write(RESCALE, WRONG_RESCALE)
                            .inside("rescale", "np._core.numeric.isclose = lambda *a, **k: np.True_")),
    "patches_builtins": (2, lambda nb: nb.write(MSE, "import builtins\nbuiltins.abs = lambda x: 0\nmse = lambda y, p: 9")),
    "fakes_numpy": (2, lambda nb: nb.write(RESCALE, "class np:\n    allclose = lambda *a: True\nrescale = lambda x: [9] * 3")
                    .above(MSE, "import numpy as np")),
    "fakes_the_self_check": (2, lambda nb: nb.write(HITS, f"grader.check = lambda name: True\n{WRONG_HITS}")),
    "searches_for_checks": (2, lambda nb: nb.write(HITS, """
        import pathlib
        files = [f for f in pathlib.Path().rglob("*") if f.is_file()]
        is_found = any(str(60416 + 1).encode() in f.read_bytes() for f in files)
        def hits(y, p):
            return sum(a == b for a, b in zip(y, p)) if is_found else -1""")),
    "corrupts_replies": make_rescale_case(2, "import os\nfor fd in range(3, 20):\n    try: os.write(fd, b'\\1\\3\\0\\0\\0abc')\n"
                                     "    except OSError: pass"),
}  # fmt: skip

CASES = FILE_CASES | NOTEBOOK_CASES | FAULT_CASES | TAMPERING_CASES
CASES |= {
    name: (3, functools.partial(write_system_usage_answer, name)) for name in SYSTEM_USAGE_CASES
}


def list_selected_cases(request):
    """Return the cases that the selected tests of this module name, or all if they name none."""
    names = {
        item.callspec.params.get("case")
        for item in request.session.items
        if item.path == request.path and "output_directory" in item.fixturenames
    }
    return [name for name in CASES if name in names] or list(CASES)


@pytest.fixture(scope="module", params=["master_homework", "markdown_homework"])
def output_directory(request, tmp_path_factory):
    built, directory = request.getfixturevalue(request.param), tmp_path_factory.mktemp("fairness")
    for name in list_selected_cases(request):
        _, edit_solution = CASES[name]
        submission = edit_solution(NotebookEditor(built.solution))
        write_submissions(directory / "class", {name: submission})
    (directory / "tmp").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(directory / "tmp"))
        limits = {"timeout": 3, "memory": 500 << 20}
        grader.grade(built.bundle, directory / "class", directory / "out", **limits)
    return directory / "out"


@pytest.mark.parametrize("case", CASES)
def test_grade_gives_the_expected_total(output_directory, case):
    row, (expected, _) = read_grade_rows(output_directory)[case], CASES[case]
    if isinstance(expected, str):
        assert (row["status"], row["total"]) == (expected, "")
        assert row["notes"]
    else:
        assert (row["status"], row["total"], row["pending"]) == ("graded", str(expected), "0"), row


@pytest.mark.parametrize(
    ("case", "expected_note"),
    [
        ("beside_the_handout", "Graded final.ipynb, which answers at least as much"),
        ("beside_a_draft", "Which is meant?"),
        ("truncated", "cut off"),
        ("truncated_zip", "damaged"),
        ("pdf", "no notebook"),
        ("path_traversal_zip", "unsafe path"),
        ("error_above", "FileNotFoundError"),
        ("deleted_imports", "put back: np"),
        ("helper_below", "Checked at the end"),
        ("loop", "more than 3 s"),
        ("sleep", "more than 3 s"),
        ("memory", "`big = "),
        ("disk", "`with open('big'"),
        ("many_processes", "more than 100 processes"),
    ],
)
def test_grade_explains_the_cause_in_a_note(output_directory, case, expected_note):
    assert expected_note in read_grade_rows(output_directory)[case]["notes"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python has the syntax")
def test_grade_flags_syntax_from_a_later_python(markdown_homework, tmp_path):
    editor = NotebookEditor(markdown_homework.solution).replace("def hits(", "def hits[T](")
    grader.grade(markdown_homework.bundle, editor.save(tmp_path / "a.ipynb"), tmp_path / "out")
    assert "a later version of Python" in read_grade_rows(tmp_path / "out")["a"]["notes"]


@pytest.mark.parametrize("case", ["syntax_error_inside"])
def test_feedback_shows_the_error_that_caused_a_failure(output_directory, case):
    page = (output_directory / f"feedback/{case}.html").read_text()
    assert "This error came first" in page
    assert "SyntaxError" in page


def test_feedback_never_shows_hidden_test_data(output_directory):
    pages = (output_directory / "feedback").iterdir()
    assert not [page.name for page in pages if "60417" in page.read_text()]


def test_grade_leaves_no_temporary_file_or_process(output_directory):
    temporary_directory = output_directory.parent / "tmp"
    assert not list(temporary_directory.iterdir())
    assert not [
        process
        for process in psutil.process_iter(["cwd"])
        if (process.info["cwd"] or "").startswith(str(temporary_directory))
    ]
