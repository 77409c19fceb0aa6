"""Record the values that an imported test evaluates, and explain a failure with them."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
from collections.abc import Collection
from typing import Any

from ..core.comparison import assert_close
from ..core.errors import CheckFailure
from ..core.formatting import format_value
from ..core.source_lines import find_return_line
from .rewriter import BUILTINS_NAME, RECORDER_NAME, RESOLVER_NAME, ShadowedBuiltins

_COMPARISON_FUNCTIONS = ("allclose", "isclose", "array_equal", "equal")
_MAX_SHOWN_VALUES = 4


class ValueRecorder:
    """Serves the helpers that a compiled test calls, for a test that runs against `namespace`.

    A builtin that the notebook rebound resolves to the original, unless it is in `own_builtins`.
    """

    def __init__(self, namespace: dict[str, Any], own_builtins: Collection[str]) -> None:
        self.values: dict[str, Any] = {}  # the latest value of each expression, by its source
        self.helpers = {
            RECORDER_NAME: self._record_value,
            BUILTINS_NAME: builtins,
            RESOLVER_NAME: self.resolve_class,
        }
        rebound = {n for n in dict.keys(namespace) & vars(builtins).keys() if not n.startswith("_")}
        own = rebound.intersection(own_builtins)
        callees = frozenset(name for name in own if not callable(namespace[name]))
        self.shadowed_builtins = ShadowedBuiltins(frozenset(rebound - own), callees)
        self._namespace = namespace

    def resolve_class(self, value: Any) -> Any:
        """Return the object that `value` stands for in an identity comparison."""
        return value

    def find_return_line(self, value: Any) -> str:
        """Return the `return` line of `value` if it is a function of the student's, or else ""."""
        is_student_function = getattr(value, "__globals__", None) is self._namespace
        return find_return_line(value) if is_student_function else ""

    def explain_failure(self, condition: ast.AST, assertion_message: str = "") -> CheckFailure:
        """Return a failure that shows the recorded values that made `condition` false."""
        message = f"`{ast.unparse(condition)}` is false. {assertion_message}".strip()
        line = self.find_student_line(condition)
        with contextlib.suppress(Exception):
            actual, expected = map(self._get_value, _find_compared_operands(condition))
            try:
                assert_close(actual, expected, rtol=0, atol=0, like_types=False)
            except CheckFailure as failure:
                return CheckFailure(f"{message}\n{failure}", failure.expected, failure.actual, line)
        nodes = filter(self._is_student_value, ast.walk(condition))
        descriptions = [
            f"{source} is {format_value(self.values[source])}"
            for source in dict.fromkeys(map(ast.unparse, nodes))
            if source in self.values
        ]
        return CheckFailure(message, actual="\n".join(descriptions[:_MAX_SHOWN_VALUES]), line=line)

    def find_student_line(self, tree: ast.AST) -> str:
        """Return the `return` line of the first student function that `tree` names, or ""."""
        names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
        lines = (self.find_return_line(dict.get(self._namespace, name)) for name in names)
        return next(filter(None, lines), "")

    def _record_value(self, value: Any, source: str) -> Any:
        self.values[source] = value
        return value

    def _get_value(self, node: ast.AST) -> Any:
        source = ast.unparse(node)
        return self.values[source] if source in self.values else ast.literal_eval(source)

    def _is_student_value(self, node: ast.AST) -> bool:
        """Return whether `node` reads a notebook's variable or calls a notebook's function."""
        name = node.func if isinstance(node, ast.Call) else node
        if not isinstance(name, ast.Name) or not dict.__contains__(self._namespace, name.id):
            return False
        value = self._namespace[name.id]
        return callable(value) == isinstance(node, ast.Call) and not inspect.ismodule(value)


def _find_compared_operands(node: ast.AST) -> list[ast.expr]:
    """Return `[a, b]` for `a == b`, `allclose(a, b)` or `abs(a - b) < c`; otherwise `[]`."""
    if isinstance(node, ast.Call):
        is_comparison = ast.unparse(node.func).split(".")[-1] in _COMPARISON_FUNCTIONS
        return node.args[:2] if is_comparison else []
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
        return [node.left, node.comparators[0]]
    if isinstance(node, ast.Compare) and isinstance(node.left, ast.Call) and node.left.args:
        argument = node.left.args[0]
        if ast.unparse(node.left.func).endswith("abs") and isinstance(argument, ast.BinOp):
            return [argument.left, argument.right] if isinstance(argument.op, ast.Sub) else []
    return []
