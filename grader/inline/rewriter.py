"""Compile an imported test so that it records each value that it evaluates."""

from __future__ import annotations

import ast
import marshal
from types import CodeType
from typing import Any, NamedTuple

TEST_FILENAME = "<test>"
# The globals that the compiled code needs: see `recorder.ValueRecorder.helpers`.
RECORDER_NAME, BUILTINS_NAME, RESOLVER_NAME = "_record_value_", "_builtins_", "_resolve_class_"

_RECORDED_NODES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp)

_code_cache: dict[tuple[Any, ...], tuple[CodeType, ...]] = {}


class ShadowedBuiltins(NamedTuple):
    """The builtins that a notebook has rebound, and for which the test needs the originals."""

    names: frozenset[str] = frozenset()
    callees: frozenset[str] = frozenset()  # only where the test calls them


def compile_test(source: str, form: str, shadowed: ShadowedBuiltins) -> tuple[CodeType, ...]:
    """Return the code of each statement of `source`.

    The last expression of a "shared" test returns its value. That of another test displays it.
    """
    key = source, form, *shadowed
    if key not in _code_cache:
        body = ast.fix_missing_locations(_Rewriter(shadowed).visit(ast.parse(source))).body
        _code_cache[key] = tuple(_compile_statement(s, form, s is body[-1]) for s in body)
    return _code_cache[key]


def export_code(sources: list[str], form: str) -> bytes:
    """Compile `sources` once for many processes, each of which passes the result to `load_code`."""
    shadowed = ShadowedBuiltins()
    return marshal.dumps({(s, form, *shadowed): compile_test(s, form, shadowed) for s in sources})


def load_code(trusted_data: bytes) -> None:
    _code_cache.update(marshal.loads(trusted_data))


def _compile_statement(statement: ast.stmt, form: str, is_last: bool) -> CodeType:
    if is_last and form == "shared" and isinstance(statement, ast.Expr):
        return compile(ast.Expression(statement.value), TEST_FILENAME, "eval")
    if form == "doctest" or (is_last and isinstance(statement, ast.Expr)):
        return compile(ast.Interactive([statement]), TEST_FILENAME, "single")
    return compile(ast.Module([statement], []), TEST_FILENAME, "exec")


class _Rewriter(ast.NodeTransformer):
    def __init__(self, shadowed: ShadowedBuiltins) -> None:
        self._shadowed = shadowed
        self._callees: set[ast.expr] = set()

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.pattern, ast.JoinedStr, ast.arguments)):
            return node
        if isinstance(node, ast.Compare):
            return self._rewrite_comparison(node)
        is_load = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not (isinstance(node, _RECORDED_NODES) and is_load):
            return self.generic_visit(node)
        if isinstance(node, ast.Call):
            self._callees.add(node.func)
        if isinstance(node, ast.Name) and self._needs_original_builtin(node):
            original = ast.Attribute(ast.Name(BUILTINS_NAME, ast.Load()), node.id, ast.Load())
            return ast.copy_location(original, node)
        source = ast.Constant(ast.unparse(node))
        return _call_helper(RECORDER_NAME, self.generic_visit(node), source)

    def _rewrite_comparison(self, node: ast.Compare) -> ast.Compare:
        """The type of a proxy equals the class that it mirrors, but `is` needs the class itself."""
        self.generic_visit(node)
        is_identity = all(isinstance(op, (ast.Is, ast.IsNot)) for op in node.ops)
        if is_identity and not isinstance(node.comparators[0], ast.Constant):
            node.left = _call_helper(RESOLVER_NAME, node.left)
            node.comparators = [_call_helper(RESOLVER_NAME, c) for c in node.comparators]
        return node

    def _needs_original_builtin(self, node: ast.Name) -> bool:
        is_callee = node in self._callees and node.id in self._shadowed.callees
        return is_callee or node.id in self._shadowed.names


def _call_helper(name: str, *arguments: Any) -> ast.Call:
    call = ast.Call(ast.Name(name, ast.Load()), list(arguments), [])
    return ast.copy_location(call, arguments[0])
