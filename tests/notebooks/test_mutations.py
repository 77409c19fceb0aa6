import ast

import pytest

from grader.notebooks.mutations import find_mutations

IMPORTS = "import numpy as np, random, torch\nimport matplotlib.pyplot as plt\n"
REGISTER = "def register(f):\n    R.append(f)\n    return f\n"
COUNTER = "class C:\n    def __init__(self):\n        self.n = 0\n    def bump(self):\n        self.n += 1\n    def peek(self):\n        return self.n\n"


def find_last_mutations(source):
    return find_mutations(ast.parse(IMPORTS + source).body)[-1]


@pytest.mark.parametrize(
    ("source", "mutated"),
    [
        ("x[0] = y.z = 1", "x y"),
        ("x.a[0] = 1", "x"),
        ("del x[0]", "x"),
        ("x.append(y)", "x"),
        ("x.push(y)", "x"),
        ("last = x.pop()", "x"),
        ("[x.append(i) for i in range(3)]", "x"),
        ("for v in d:\n    x.rows.append(1)", "x"),
        ("a = generator.normal(size=3)", "generator"),
        ("y = x.mul_(2)", "x"),
        ("y = table.dropna(inplace=True)", "table"),
        ("shuffle(x)", "x"),
        ("np.random.shuffle(x)", "x"),
        ("torch.nn.init.zeros_(x)", "x"),
        ("y = np.add(a, b, out=x)", "x"),
        ("np.random.seed(0)", "np"),
        ("from random import seed\nseed(0)", "random seed"),
        ("from helpers import TABLE\nTABLE.append(1)", "TABLE"),
        ("y = x\ny.append(1)", "x y"),
        ("y = np.asarray(x)[:2]\ny[0] = 1", "x y"),
        ("y = x\ny = z\ny.append(1)", "y z"),
        ("for row in x:\n    row.append(1)", "row x"),
        ("def get():\n    return x\nget().append(1)", "x"),
        ("def fill(a, b):\n    b[0] = a[0]\ny = fill(z, x)", "x"),
        ("def fill(a, b):\n    b[0] = a[0]\nfill(b=x, a=z)", "x"),
        ("def fill(a=x):\n    a[0] = 1\nfill()", "x"),
        ("n = 0\ndef count():\n    global n\n    n += 1\ncount()", "n"),
        ("def f():\n    g()\ndef g():\n    x.clear()\n    f()\nf()", "x"),
        ("add = lambda v: x.append(v)\nadd(1)", "x"),
        (REGISTER + "@register\ndef f(): pass", "R"),
        (REGISTER + "list(map(register, names))", "R"),
        ("def tag(n):\n    def add(f):\n        R[n] = f\n    return add\n@tag(1)\nclass C: pass", "R"),
        ("@f.register\ndef _(v: int): pass", "f"),
        ("class C:\n    def __init__(self):\n        C.count += 1\nc = C()", "C"),
        ("class B:\n    def __init_subclass__(cls):\n        R.append(cls)\nclass C(B): pass", "R"),
        (COUNTER + "c = C()\nn = c.bump()", "c"),
    ],
)  # fmt: skip
def test_find_mutations_finds_known_mutations(source, mutated):
    mutations = find_last_mutations(source)
    assert mutations.known == mutations.possible == set(mutated.split())


@pytest.mark.parametrize(
    ("source", "mutated"),
    [
        ("normalize(x)", "x"),
        ("value = x.advance()", "x"),
        ("def scale(a):\n    a *= 2\nscale(x)", "x"),
        ("optimizer = torch.optim.SGD(x.parameters())\noptimizer.step()", "x"),
        (REGISTER + "add = partial(register, 1)\nadd()", "R"),
    ],
)
def test_find_mutations_finds_possible_mutations(source, mutated):
    mutations = find_last_mutations(source)
    assert mutations.possible - mutations.known == set(mutated.split())


@pytest.mark.parametrize(
    "source",
    [
        "print(x)",
        "x.head()",
        "mean = x.mean(axis=0)",
        "y = np.append(x, 1)",
        "y = normalize(x)",
        "assert_equal(x, 3)",
        "np.testing.assert_allclose(x, 3)",
        "plt.plot(x, x.cumsum())",
        "axes = plt.subplots(2)[1]\nfor ax, image in zip(axes, x):\n    ax.set_title(image)",
        "def draw(a):\n    _, ax = plt.subplots()\n    ax.bar(a, a)\n    plt.legend(a)\ndraw(x)",
        "def f():\n    x.append(1)",
        "def f(a):\n    a = a.copy()\n    a[0] = 1\nf(x)",
        "def f():\n    x = []\n    x.append(1)\nf()",
        "n = 3\nconfigure(n)",
        COUNTER + "c = C()\nc.peek()",
    ],
)
def test_find_mutations_ignores_reads_plots_and_assertions(source):
    assert find_last_mutations(source).possible == set()
