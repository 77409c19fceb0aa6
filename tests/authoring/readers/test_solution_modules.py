"""Statements that mutate a global reach the reference, the solution and the given cells."""

import pytest

import grader
from grader.authoring.readers.markdown import read_markdown_source
from grader.judge.check_loader import load_reference
from tests.support.files import write_tree
from tests.support.masters import extract_handout_text
from tests.support.submissions import NotebookEditor

TOTAL = "\ndef total():\n    return sum(W)\n"
QUESTION = "```question\nname: q\nwrite: m.total\n```\n"
ADD = "def add(x):\n    W.append(x)\n"


def format_given(*names):
    return "```given\n" + "\n".join(names) + "\n```\n"


def read_source(tmp_path, markdown, **modules):
    files = {f"solutions/{name}.py": code for name, code in modules.items()}
    return read_markdown_source(write_tree(tmp_path, files | {"assignment.md": markdown}))


def compute_totals(source):
    """Return the value of `total()` in the reference and in the solution notebook."""
    cells = [c.source for c in source.cells if c.is_code and "grader.check" not in c.source]
    programs = source.build_reference({}), "\n".join(cells)
    return [load_reference(program)["total"]() for program in programs]


@pytest.mark.parametrize(
    "statements",
    [
        "W = [1]\nW.append(2)",
        "W = [1]; W.append(2)",
        "W = [1, 2, 4]\nlast = W.pop()",
        "W = [1]\nfor i in (1, 1):\n    W.append(i)",
        "W = [1, 2, 4]\ndel W[2]",
        "import heapq\nW = [1]\nheapq.heappush(W, 2)",
        "import operator\nW = [1]\noperator.iadd(W, [2])",
        "def grow(items):\n    items += [2]\nW = [1]\nresult = grow(W)",
        "D = {'w': [1, 0]}\nD['w'][1] = 2\nW = D['w']",
        "W = [1]\nalias = W\nalias.append(2)",
        f"W = [1]\n{ADD}add(2)",
        "def load():\n    global W\n    W = [1, 2]\nload()",
        "W = [1]\ndef register(f):\n    W.append(f())\n@register\ndef two():\n    return 2",
        "class Item:\n    def __init__(self):\n        W.append(2)\nW = [1]\nitem = Item()",
        "V = [1]\nN = len(V)\nV.append(1)\nW = [N, len(V)]",
        "V = [1]\nN = len(V)\nV = V + [1]\nW = [N, len(V)]",
        "import random\nrandom.seed(5)\nW = [random.randrange(100) - 76]",
        "W = [1, 2]\nif __name__ == '__main__':\n    W.append(4)",
        "from solutions.base import W\nW.append(2)",
        "from solutions.base import W as V\nV.append(2)\nfrom solutions.base import W",
        "from solutions.base import W, add\nadd(2)",
        "import solutions.plugin\nfrom solutions.base import W",
    ],
)
def test_slice_definitions_includes_mutations_in_order(tmp_path, statements):
    modules = {"base": f"W = [1]\n{ADD}", "plugin": "from solutions.base import add\nadd(2)"}
    source = read_source(tmp_path, QUESTION, m=statements + TOTAL, **modules)
    assert compute_totals(source) == [3, 3]
    source.verify_reference({})


def test_slice_definitions_omits_statements_that_only_read(tmp_path):
    reads = "OTHER_ANSWER = max(W)\nplt.plot(W)\nassert_equal(W, [1, 2])\nprint(W)\nW.copy()"
    imports = "import matplotlib.pyplot as plt\nfrom numpy.testing import assert_equal"
    source = read_source(tmp_path, QUESTION, m=f"{imports}\nW = [1, 2]\n{reads}{TOTAL}")
    assert source.build_reference({}) == f"W = [1, 2]\n\n{TOTAL.rstrip()}"


@pytest.mark.parametrize(
    ("statements", "names"),
    [
        ("W = [1]\nW.append(2)", "m.W"),
        ("W = [1, 0]\nfor i in (0, 1):\n    W[i] = i + 1", "m.W"),
        (f"W = [1]\n{ADD}add(2)", "m.add m.W"),
        ("import random\nrandom.seed(5)\nW = [random.randrange(100) - 76]", "m.W"),
    ],
)
def test_given_cell_includes_mutations_once(tmp_path, statements, names):
    markdown = "```python\nimport random\n```\n" + format_given(*names.split()) + QUESTION
    source = read_source(tmp_path, markdown, m=statements + TOTAL)
    given_code = "\n".join(cell.source for cell in source.cells[:2])
    assert sum(load_reference(given_code)["W"]) == 3
    assert compute_totals(source) == [3, 3]


@pytest.mark.parametrize(
    ("statements", "markdown", "message"),
    [
        (f"W = [1]\n{ADD}add(2)", format_given("m.W"), "line 2: given code depends on `add`"),
        ("W = [1, 2]\nlast = W.pop()", format_given("m.W"), "line 2: given code depends on `last`"),
        ("import tools\nW = [1]\ntools.compare(W, 60417)", format_given("m.W"), "line 3: this statement may modify `W`"),
        ("W = [1]\nN = len(W)\nW.append(2)", format_given("m.W") + format_given("m.N"), "line 3 modifies `W`, and .*line 2 reads it"),
        ("W = [1]\ndef size():\n    return len(W)", QUESTION + format_given("m.size"), "line 1: given code depends on `W`"),
    ],
)  # fmt: skip
def test_given_cell_is_rejected_if_it_would_differ_or_leak(tmp_path, statements, markdown, message):
    with pytest.raises(grader.GraderError, match=f"m.py, {message}"):
        read_source(tmp_path, markdown, m=statements + TOTAL)


@pytest.mark.parametrize(
    ("statements", "name"),
    [
        ("W = [1]\nadd = W.append\nadd(2)", "W"),
        ("W = [1]\nunrelated = missing()\nexec('W.append(2)')", "W"),
        ("from solutions.base import W\nrows = sorted([W])\nrows[0].append(2)", "W"),
        ("class C: items = [1]; __init__ = lambda self: self.items.append(2)\nW = C.items\nC()", "C"),
        ("def make(n): return lambda: n.append(1) or n\nf = make([])\nf()\nW = f()[:]", "f"),
    ],
)  # fmt: skip
def test_verify_reference_rejects_an_untraced_mutation(tmp_path, statements, name):
    source = read_source(tmp_path, QUESTION, m=statements + TOTAL, base="W = [1]")
    with pytest.raises(grader.GraderError, match=f"m.py, line 3: this statement modifies `{name}`"):
        source.verify_reference({})


def test_verify_reference_accepts_reads_of_library_objects(tmp_path):
    module = """
        import dataclasses, numpy as np, torch

        @dataclasses.dataclass
        class Point:
            x: int
            size = property(lambda self: 1)

        W = [np.ones(2), torch.ones(2), torch.nn.Linear(2, 2), Point(1), np.random.default_rng(0)]
        OTHER_ANSWER = float(W[0].sum()), W[2](W[1]).sum(), Point(2).size, repr(W)

        def total():
            return len(W)
    """
    read_source(tmp_path, QUESTION, m=module).verify_reference({})


def test_build_verifies_the_reference(tmp_path):
    files = {
        "assignment.md": QUESTION,
        "solutions/m.py": f"W = [1]\nlist(map(W.append, [2])){TOTAL}",
        "hidden_checks.py": "from grader.checks import check\n@check('q')\ndef test_q(student):\n    assert student.total()",
    }
    with pytest.raises(grader.GraderError, match="line 2: this statement modifies `W`"):
        grader.build(write_tree(tmp_path / "hw", files), tmp_path / "dist")


def test_correct_answers_pass_when_the_modules_mutate_globals(tmp_path):
    checks = """
        from grader.checks import check

        SCALES = []
        SCALES.append(1)

        @check("q")
        def test_total(student, reference):
            assert student.total() == SCALES[0] * reference.total()

        @check("values")
        def test_values(student):
            assert len(student.V) == 2
    """
    files = {
        "assignment.md": QUESTION + "```question\nname: values\nwrite: m.V\n```\n",
        "solutions/m.py": f"W = [1]\nW.append(60417)\nV = [1]\nV.append(60417){TOTAL}",
        "public_checks.py": checks,
    }
    built = grader.build(write_tree(tmp_path / "hw", files), tmp_path / "dist")
    assert "60417" not in extract_handout_text(built.student)
    notebook = NotebookEditor(built.student).write("def total", "def total():\n    return 60418")
    submission = notebook.write("V = ...", "V = [1, 60417]").save(tmp_path / "a.ipynb")
    assert grader.grade(built.bundle, submission, tmp_path / "out").grades[0].total == 2
