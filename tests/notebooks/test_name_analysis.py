import ast

import pytest

from grader.notebooks.name_analysis import analyze_names


@pytest.mark.parametrize(
    ("source", "binds", "uses"),
    [
        ("def f():\n    return [x for x in x]", "f", "x"),
        ("def f():\n    a = [(y := v) for v in d]\n    return y", "f", "d"),
        ("match p:\n    case (a, b): pass", "a b", "p"),
        ("[last := v for v in d]", "last", "d"),
        ("table = {k: g(v) for k, v in d}", "table", "d g"),
        ("def top(a, b=c):\n    return a + b + e", "top", "c e"),
        ("def f():\n    global n\n    n += 1", "f", "n"),
        ("def f():\n    n = 0\n    def g():\n        return n", "f", ""),
        (
            "class A(B):\n    k = k\n    def m(self):\n        return super().m(z)",
            "A",
            "B k super z",
        ),
        ("import a.b, c as d\nfrom e import f", "a d f", ""),
        ("n += 1", "n", "n"),
        ("del n", "", "n"),
        ("x = await f()", "x", "f"),
        ("def f(a, a):\n    pass", "f", ""),
    ],
)
def test_analyze_names_follows_python_scopes(source, binds, uses):
    usage = analyze_names(ast.parse(source).body)
    assert (usage.binds, usage.uses) == (set(binds.split()), set(uses.split()))


@pytest.mark.parametrize(
    ("source", "alters"),
    [
        ("x[0] = y.z = 1", "x y"),
        ("x.a[0] = 1", ""),
        ("for v in d:\n    x.rows.append(1)", ""),
        ("shuffle(x)", ""),
        ("print(x)", ""),
    ],
)
def test_analyze_names_finds_direct_stores(source, alters):
    assert analyze_names(ast.parse(source).body).alters == set(alters.split())
