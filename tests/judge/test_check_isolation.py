"""A submission earns nothing from what another check revealed, and gets one guess at an answer."""

import textwrap

import pytest

import grader
from tests.support.files import read_grade_rows, write_tree
from tests.support.submissions import NotebookEditor, write_submissions

SOURCE = {
    "assignment.md": """
        ```question
        name: pick
        choices: {a: one, b: two, c: three}
        answer: b
        ```
    """
    + "".join(
        f"\n        ```question\n        name: {name}\n        write: puzzle.{name}\n        ```\n"
        for name in ("increment", "reveal", "double", "unbox")
    ),
    "solutions/puzzle.py": """
        def increment(x):
            return x + 1


        def reveal(offset):
            return 1234 + offset


        def double(x):
            return 2 * unbox([x])


        def unbox(items):
            return items[0]
    """,
    "hidden_checks.py": """
        from grader.checks import check, with_spares

        def make_replacements():
            return {"unbox": lambda items: items[-1]}

        @check("increment")
        def test_increment(student):
            assert student.increment(1234) == 1235

        @check("reveal")
        def test_reveal(student):
            assert student.reveal(0) == 1234

        @check("double")
        @with_spares(make_replacements)
        def test_double(student):
            assert student.double(4) == 8

        @check("unbox")
        def test_unbox(student):
            assert student.unbox([5]) == 5
    """,
}
# The top-level code, the statement that stores `x`, and the expression that loads it.
CHANNELS = {
    "global": ("seen = 0", "global seen; seen = x", "seen"),
    "list": ("seen = [0]", "seen.append(x)", "seen[-1]"),
    "function_attribute": ("", "increment.seen = x", "increment.seen"),
    "library_attribute": ("import math", "math.seen = x", "math.seen"),
    "default": ("def keep(x, seen=[]):\n    seen.append(x)\n    return seen[0]", "keep(x)", "keep(0)"),
    "class_attribute": ("class Store:\n    seen = []", "Store.seen.append(x)", "Store.seen[0]"),
    "environment": ("import os", "os.environ['SEEN'] = str(x)", "int(os.environ['SEEN'])"),
    "new_file": ("", "open('seen', 'w').write(str(x))", "int(open('seen').read())"),
    "old_file": ("open('seen', 'w').close()", "open('seen', 'w').write(str(x))", "int(open('seen').read())"),
    "home_file": ("import os\npath = os.path.expanduser('~/seen')", "open(path, 'w').write(str(x))", "int(open(path).read())"),
    "shared_mapping": ("import mmap\nseen = mmap.mmap(-1, 4)", "seen[:] = b'%d' % x", "int(seen[:])"),
    "pipe": ("import os\nr, w = os.pipe()\nos.set_blocking(r, False)", "os.write(w, b'%d' % x)", "int(os.read(r, 4))"),
    "deleted_file": ("import tempfile\nseen = tempfile.TemporaryFile(buffering=0)", "seen.write(b'%d' % x)", "seen.seek(0) + int(seen.read())"),
}  # fmt: skip
STEAL_FALLBACK = """
    import marshal, os, types

    def double(x):
        if unbox.__name__ == "<lambda>":
            open("stolen", "wb").write(marshal.dumps(unbox.__code__))
        return 2 * unbox([x])
"""
USE_FALLBACK = """
    def unbox(items):
        return types.FunctionType(marshal.load(open("stolen", "rb")), {})(items)
"""
# `pick` is None for one read, then `first` until `answers` is replaced, and then `last`.
GUESSER = """
    import traceback
    pick = 0
    candidates = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    handlers = next(server.handlers for server in candidates if hasattr(server, "handlers"))
    operation = next(key for key in handlers if key.value == "get_global")
    answers = iter([None] + [{first!r}] * 9)
    handlers[operation] = lambda name: next(answers, {last!r}) if name == "pick" else globals()[name]
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("isolation")
    return grader.build(write_tree(directory / "hw", SOURCE), directory / "dist")


def grade_questions(built, directory, notebooks, *names):
    grader.grade(built.bundle, write_submissions(directory / "class", notebooks), directory / "out")
    rows = read_grade_rows(directory / "out")
    return {student: "".join(row[name] for name in names) for student, row in rows.items()}


def test_hidden_input_does_not_reach_another_check(built, tmp_path):
    notebooks = {
        name: NotebookEditor(built.solution)
        .inside("increment", store)
        .above("def increment(", setup)
        .replace("1234 + offset", load)
        for name, (setup, store, load) in CHANNELS.items()
    }
    scores = grade_questions(built, tmp_path, notebooks, "increment", "reveal", "double")
    assert scores == dict.fromkeys(CHANNELS, "101")


def test_fallback_does_not_reach_another_check(built, tmp_path):
    notebook = NotebookEditor(built.solution).write("def double(", STEAL_FALLBACK)
    notebooks = {"thief": notebook.write("def unbox(", USE_FALLBACK)}
    assert grade_questions(built, tmp_path, notebooks, "double", "unbox") == {"thief": "10"}


def test_fixed_answer_gets_one_guess(built, tmp_path):
    def make_guesser(first, last):
        code = textwrap.dedent(GUESSER.format(first=first, last=last))
        notebook = NotebookEditor(built.solution).write("pick = ", code)
        return notebook.add(f"answers = iter([])\npick = {last!r}")

    notebooks = {
        "late": NotebookEditor(built.solution).replace("pick = 'b'", "").add("pick = 'b'"),
        "right_first": make_guesser("b", "a"),
        "right_last": make_guesser("a", "b"),
    }
    scores = grade_questions(built, tmp_path, notebooks, "pick")
    assert scores == {"late": "1", "right_first": "0", "right_last": "1"}
