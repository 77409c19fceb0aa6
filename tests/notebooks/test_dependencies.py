import ast

import pytest

from grader.notebooks.dependencies import find_dependencies, find_free_names, slice_statements
from grader.notebooks.name_analysis import analyze_names


def test_find_dependencies_orders_dependencies_first_and_accepts_cycles():
    graph = {"a": "bc", "b": "ca", "c": "", "d": "a"}
    assert find_dependencies("a", graph.get) == ["c", "b", "a"]


def test_find_dependencies_follows_a_long_chain():
    assert find_dependencies([5000], lambda n: [n - 1] if n else []) == list(range(5001))


def test_slice_statements_keeps_definitions_and_mutations_in_order():
    lines = ["step = 2", "other = 3", "weights = [1]", "weights.append(step)", "print(weights)"]
    kept = slice_statements(["weights"], ast.parse("\n".join(lines)).body)
    assert list(map(ast.unparse, kept)) == ["step = 2", "weights = [1]", "weights.append(step)"]


def test_find_free_names_omits_names_bound_before_their_use():
    statements = ast.parse("a = a + b\nc = a\nfor i in d:\n    c += i").body
    assert find_free_names(analyze_names([node]) for node in statements) == {"a", "b", "d"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = [1]; x.append(2); assert_equal(x, 3); case.assertIn(1, x)", "x = [1]; x.append(2)"),
        ("x = [1]; compare(x, 3)", "x = [1]"),
        ("x.append(2)", ""),
        ("x = []; x.append(1); assert x.pop() == 1", "x = []"),
    ],
)
def test_slice_statements_of_tests_omits_assertions_and_the_students_objects(source, expected):
    kept = slice_statements(["x"], ast.parse(source).body, are_tests=True)
    assert "; ".join(map(ast.unparse, kept)) == expected
