"""An imported test sees what it sees in a kernel. Each question has a right and a wrong answer."""

import pytest
from nbformat.v4 import new_code_cell, new_raw_cell

import grader
from tests.support.files import write_tree
from tests.support.masters import extract_handout_text, make_question, write_master
from tests.support.nbgrader import format_hidden_tests, make_answer_cell, make_test_cell
from tests.support.submissions import NotebookEditor, write_submissions

COURSE_FILES = {
    "checker.py": "def check_even(n):\n    assert n % 2 == 0\ndef halve(n):\n    return 0",
    "report.py": "def summarize():\n    return open('out.txt').read()",
    "verdicts.py": "def check_odd(n):\n    assert n % 2",
    "scaling.py": """
        def load_ipython_extension(shell):
            shell.register_magic_function(lambda line: 2 * int(line), magic_name="twice")
    """,
}
FILE_HELPERS = """import os, report
from verdicts import *
def save(text):
    with open('out.txt', 'w') as file:
        file.write(text)
def load():
    return open('out.txt').read()"""
# By question: the right answer, a wrong answer, and the test.
NBGRADER_CASES = {
    "star": ("even = 2", "even = 3", "from checker import *\ncheck_even(even)"),
    "star_later": ("other = 4", "other = 5", "check_even(other)"),
    "given_star": ("odd = 1", "odd = 2\ncheck_odd = print", "check_odd(odd)"),
    "value": ("6 * 7", "6 * 8", "assert _ == 42"),
    "inputs": ("root = 9 ** 0.5", "import math\nroot = 3", "assert root == 3 and 'math' not in In[-2]"),
    "capture": ("%%capture out\nprint('hi')", "%%capture out\nprint('ho')", "assert out.stdout == 'hi\\n'"),
    "test_capture": ("def greet():\n    print('hey')", "greet = None", "%%capture printed\ngreet()"),
    "test_capture_later": ("word = 'hey'", "word = 'ho'", "assert printed.stdout.split() == [word]"),
    "extension": ("%load_ext scaling\nn = %twice 4", "%load_ext scaling\nn = %twice 5", "assert n == 8"),
    "notebook": ("tag = 1  # remark", "tag = 1", "assert tag and '# rem' + 'ark' in open('ps.ipynb').read()"),
    "module_reads": ("save('draft')", "save('rough')", "assert report.summarize() == 'draft'"),
    "module_written": ("%%writefile own.py\nN = 1", "%%writefile own.py\nN = 3", "import own\nassert own.N == 1"),
    "module_rewritten": ("%%writefile own.py\nN = 22", "%%writefile own.py\nN = 33", "assert '22' in open('own.py').read()"),
    "file_text": ("save('first')", "save('1st')", "assert open('out.txt').read() == 'first'"),
    "file_rewritten": ("save('other')", "save('else')", "assert load() == 'other'\nos.remove('out.txt')" + format_hidden_tests("assert load")),
    "file_absent": ("os.makedirs('logs')", "os.makedirs('logs/old')", "assert os.listdir('logs') == []"),
    "file_created": ("save('last')\nos.mkdir('logs/new')", "save('final')", "assert load() == 'last'"),
    "push": ("stack = [1]", "stack = [1]", "stack.append(2)\nassert stack"),
    "effect": ("top = stack[-1]", "top = stack[0]", "assert top == 2"),
    "hidden_push": ("queue = [1]", "queue = [1]", "assert queue" + format_hidden_tests("queue.append(60417)")),
    "hidden_effect": ("last = queue[-1]", "last = queue[0]", "assert last > 1"),
}  # fmt: skip


def grade_notebooks(built, notebooks, directory):
    """Return by student the names of the questions that lose points."""
    submissions = write_submissions(directory / "class", notebooks)
    grades = grader.grade(built.bundle, submissions, directory / "out", jobs=1).grades
    assert [grade.staff_notes for grade in grades] == [[]] * len(grades)
    names = [question.name for question in built.manifest.questions]
    return {
        grade.student: {
            n for n, s in zip(names, grade.question_scores, strict=True) if not s.earned
        }
        for grade in grades
    }


@pytest.fixture(scope="module")
def nbgrader_homework(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    cells = [new_code_cell("print('a syntax error on purpose'"), new_code_cell(FILE_HELPERS)]
    for name, (answer, _, test) in NBGRADER_CASES.items():
        cells += [make_answer_cell(f"{name}_answer", answer), make_test_cell(name, test)]
    write_master(write_tree(directory / "ps", COURSE_FILES) / "ps.ipynb", cells)
    return grader.build(directory / "ps", directory / "dist")


def test_nbgrader_tests_see_the_state_of_a_kernel(nbgrader_homework, tmp_path):
    right, wrong = (NotebookEditor(nbgrader_homework.solution) for _ in range(2))
    for answer, wrong_answer, _ in NBGRADER_CASES.values():
        wrong.write(answer, wrong_answer)
    assert grade_notebooks(nbgrader_homework, {"right": right, "wrong": wrong}, tmp_path) == {
        "right": set(),
        "wrong": NBGRADER_CASES.keys() - {"push", "hidden_push"},
    }


def test_a_test_that_needs_a_hidden_one_is_hidden(nbgrader_homework):
    assert "60417" not in extract_handout_text(nbgrader_homework.student)
    assert any("so it is hidden too" in warning for warning in nbgrader_homework.warnings)


def test_otter_tests_see_earlier_tests_otter_utils_and_student_files(tmp_path):
    write_tree(tmp_path, {"data/n.txt": "5", "own.py": "LIMIT = 60417"})
    read_test = "with otter.utils.chdir('data'):\n    n = read()\nassert n == 5"
    master = write_master(
        tmp_path / "hw.ipynb",
        new_raw_cell("# ASSIGNMENT CONFIG\nfiles: [data]\nstudent_files: [own.py]"),
        make_question(
            "setup",
            "def double(x):\n    return 2 * x  # SOLUTION",
            "result = double(2)\nassert result",
            "assert result == 4",
            config="all_or_nothing: true",
        ),
        make_question("utils", "read = lambda: int(open('n.txt').read())  # SOLUTION", read_test),
        make_question("module", "v = 1  # SOLUTION", "import own\nassert own.LIMIT > v"),
    )
    built = grader.build(master, tmp_path / "dist")
    assert not (built.student.parent / "own.py").exists()
    notebooks = {
        "no_file": NotebookEditor(built.solution),
        "wrong": NotebookEditor(built.solution).replace("2 * x", "3 * x").replace("int(", "str("),
    }
    assert grade_notebooks(built, notebooks, tmp_path) == {
        "no_file": {"module"},
        "wrong": {"setup", "utils", "module"},
    }
