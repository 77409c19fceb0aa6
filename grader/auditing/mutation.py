"""Generate mutants: small, plausible changes to the lines that students write."""

import ast
import difflib
from collections.abc import Iterator
from typing import NamedTuple

from ..authoring.private_lines import find_private_line_ranges
from ..notebooks.statements import parse_cell

# The text of each operator, and its replacement.
_OPERATOR_REPLACEMENTS: dict[type, tuple[str, str]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "*"),
    ast.Mod: ("%", "//"),
    ast.Pow: ("**", "*"),
    ast.MatMult: ("@", "*"),
    ast.BitAnd: ("&", "|"),
    ast.BitOr: ("|", "&"),
    ast.Lt: ("<", ">="),
    ast.LtE: ("<=", ">"),
    ast.Gt: (">", "<="),
    ast.GtE: (">=", "<"),
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
    ast.And: ("and", "or"),
    ast.Or: ("or", "and"),
}
_FUNCTION_PAIRS = (
    *(("sum", "mean"), ("min", "max"), ("argmin", "argmax"), ("minimum", "maximum")),
    *(("zeros", "ones"), ("zeros_like", "ones_like"), ("sin", "cos"), ("exp", "log")),
    *(("floor", "ceil"), ("any", "all"), ("std", "var")),
)
_FUNCTION_REPLACEMENTS = dict(_FUNCTION_PAIRS) | {b: a for a, b in _FUNCTION_PAIRS}
_REPLACEABLE_BUILTINS = ("min", "max", "any", "all")
_REMOVABLE_CALLS = {"abs", "sqrt", "sign", "sort", "sorted", "reversed", "copy", "cumsum"}


class _Edit(NamedTuple):
    """Replaces the bytes from `start` to `end` by `text`."""

    start: int
    end: int
    text: str


def generate_mutants(solution: str, stub: str) -> list[str]:
    """Return variants of the cell `solution`, each with one change to a line that `stub` lacks."""
    python = parse_cell(solution).python
    lines, python_lines = solution.split("\n"), python.split("\n")
    mutable_line_numbers = {
        index + 1
        for indices in find_private_line_ranges(solution, stub)
        for index in indices
        if python_lines[index : index + 1] == [lines[index]]  # the line has no IPython magic
    }
    source = _SourceText(solution)
    mutants = [
        source.apply_edit(edit)
        for node in _walk_mutable_nodes(ast.parse(python))
        if getattr(node, "lineno", None) in mutable_line_numbers
        for edit in _list_edits(node, source)
    ]
    return [
        mutant
        for mutant in dict.fromkeys(mutants)
        if mutant != solution and not any(s.syntax_error for s in parse_cell(mutant).statements)
    ]


def format_diff(solution: str, mutant: str) -> str:
    """Return the removed and the added lines, without context or indentation."""
    lines = difflib.unified_diff(solution.split("\n"), mutant.split("\n"), n=0, lineterm="")
    return "\n".join(f"{line[0]} {line[1:].strip()}" for line in list(lines)[2:] if line[0] != "@")


class _SourceText:
    """Source code addressed by UTF-8 byte offsets, in which `ast` counts its columns."""

    def __init__(self, source: str) -> None:
        self._data = source.encode()
        newlines = [offset for offset, byte in enumerate(self._data) if byte == ord("\n")]
        self._line_offsets = [0, *(offset + 1 for offset in newlines)]

    def get_start(self, node: ast.expr | ast.stmt) -> int:
        return self._line_offsets[node.lineno - 1] + node.col_offset

    def get_end(self, node: ast.expr | ast.stmt) -> int:
        return self._line_offsets[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def get_text(self, node: ast.expr) -> str:
        return self._data[self.get_start(node) : self.get_end(node)].decode()

    def format_operand(self, node: ast.expr) -> str:
        """Return the text of `node`, in parentheses unless it binds tighter than any operator."""
        is_primary = isinstance(node, (ast.Name, ast.Call, ast.Attribute, ast.Subscript))
        return self.get_text(node) if is_primary else f"({self.get_text(node)})"

    def make_replacement(self, node: ast.expr | ast.stmt, text: str) -> _Edit:
        return _Edit(self.get_start(node), self.get_end(node), text)

    def make_operator_edits(
        self, left: ast.expr, operator: ast.AST, right: ast.expr
    ) -> list[_Edit]:
        if type(operator) not in _OPERATOR_REPLACEMENTS:
            return []
        old, new = _OPERATOR_REPLACEMENTS[type(operator)]
        start, end = self.get_end(left), self.get_start(right)
        return [_Edit(start, end, self._data[start:end].decode().replace(old, new, 1))]

    def apply_edit(self, edit: _Edit) -> str:
        return (self._data[: edit.start] + edit.text.encode() + self._data[edit.end :]).decode()


def _walk_mutable_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` and its descendants, except annotations, messages and input validation."""
    is_zip_strict = isinstance(node, ast.keyword) and node.arg == "strict"
    if not (is_zip_strict or isinstance(node, (ast.Raise, ast.Assert, ast.JoinedStr))):
        yield node
        annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
        for child in ast.iter_child_nodes(node):
            if child not in annotations:
                yield from _walk_mutable_nodes(child)


def _list_edits(node: ast.AST, source: _SourceText) -> Iterator[_Edit]:
    match node:
        case (
            ast.BinOp(left, operator, right)
            | ast.Compare(left, [operator, *_], [right, *_])
            | ast.BoolOp(operator, [left, right, *_])
        ):
            yield from source.make_operator_edits(left, operator, right)
        case ast.AugAssign(target, operator, value):
            yield from source.make_operator_edits(target, operator, value)
            yield _Edit(
                source.get_end(target), source.get_end(node), f" = {source.get_text(value)}"
            )
        case ast.UnaryOp(ast.USub() | ast.Not() | ast.Invert(), operand):
            if not isinstance(operand, ast.Constant):
                yield source.make_replacement(node, source.format_operand(operand))
        case ast.Constant(bool(value)):
            yield source.make_replacement(node, str(not value))
        case ast.Constant(int(value) | float(value)):
            yield source.make_replacement(node, repr(value + 1))
        case ast.Attribute(owner, "T"):
            yield source.make_replacement(node, source.format_operand(owner))
        case ast.Expr(ast.Call()) | ast.Assign([ast.Subscript()]) | ast.Break() | ast.Continue():
            yield source.make_replacement(node, "pass")
        case ast.Call(ast.Name(name) | ast.Attribute(_, name) as function, arguments):
            is_attribute = isinstance(function, ast.Attribute)
            if name in _FUNCTION_REPLACEMENTS and (is_attribute or name in _REPLACEABLE_BUILTINS):
                end = source.get_end(function)
                yield _Edit(end - len(name), end, _FUNCTION_REPLACEMENTS[name])
            argument = arguments[0] if arguments else getattr(function, "value", None)
            if name in _REMOVABLE_CALLS and argument:
                yield source.make_replacement(node, source.format_operand(argument))
