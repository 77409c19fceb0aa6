"""Find the constructs with which one statement could keep a value from one call to the next.

`submissions.statelessness` combines the results for a whole program. Whatever is not known to be
harmless counts as state, because a false positive only costs time.
"""

import ast
import functools
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

_REFLECTIVE_NAME = re.compile(
    r"exec|compile|getattr|setattr|delattr|globals|locals|vars|get_ipython|classmethod|breakpoint"
    r"|sys|os|builtins|ctypes\w*|importlib|inspect|types|gc|\w*pickle\w*|weights_only|partial\w*"
    r"|\w*hook\w*|register_(?!buffer|parameter)\w*|seterrcall|(?:f|gi|cr|ag|tb)_(?:"
    r"frame|back|globals|locals|builtins|code)|__(?!(?:init|call|name|len|getitem)__)\w+__"
)
_HARMLESS_DECORATOR = re.compile(
    r"staticmethod|property|(dataclasses\.)?dataclass(\(.*\))?|torch\.no_grad\(\)"
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass(frozen=True)
class GlobalUse:
    """A global name with the attributes that follow it, such as `np`, `linalg`, `norm`."""

    path: tuple[str, ...]
    is_consumed: bool  # it is called, subclassed or given to `isinstance`, and so not stored


@dataclass
class StateUsage:
    is_reflective: bool = False  # it can reach or change objects that it does not name
    has_state: bool = False  # a mutable default or class attribute, or an unknown decorator
    has_closure: bool = False  # it defines a class, closure or generator, which can hold values
    sets_own_attribute: bool = False  # as in `self.x = ...`
    sets_other_attribute: bool = False
    imports: list[tuple[str, str]] = field(default_factory=list)  # alias and dotted path
    assigned_names: set[str] = field(default_factory=set)  # globals, other than by an import
    uses: set[GlobalUse] = field(default_factory=set)
    deferred_uses: set[GlobalUse] = field(default_factory=set)  # by its functions and classes
    is_class: bool = False
    is_constant: bool = False  # it assigns an immutable value, if its `uses` are immutable


@functools.lru_cache(maxsize=2048)  # most cells are identical across a class
def analyze_cell_state(python: str) -> list[StateUsage]:
    """Return the usage of each top-level statement of the valid source `python`."""
    lines = python.split("\n")
    with warnings.catch_warnings(action="ignore"):
        return [_analyze_statement(node, lines) for node in ast.parse(python).body]


def _analyze_statement(node: ast.stmt, lines: list[str]) -> StateUsage:
    first_line = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    source = "\n".join(lines[first_line - 1 : node.end_lineno])
    try:
        visitor = _Visitor(symtable.symtable(source, "<statement>", "exec"))
        visitor.visit(node)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return StateUsage(is_reflective=True)
    usage = visitor.usage
    usage.is_class = isinstance(node, ast.ClassDef)
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
        usage.is_constant = _is_immutable(node.value)
    return usage


class _Visitor(ast.NodeVisitor):
    def __init__(self, table: symtable.SymbolTable) -> None:
        assigned = {s.get_name() for s in table.get_symbols() if s.is_assigned()}
        self.usage = StateUsage(assigned_names=assigned)
        # A name that is global in any scope of the statement counts as global in all of them.
        self._global_names = {
            symbol.get_name()
            for scope in _list_scopes(table)
            for symbol in scope.get_symbols()
            if symbol.is_global() or symbol.is_imported()
        }
        self._depth = 0  # of nested functions and classes
        self._self_name: str | None = None

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._visit_path(node, is_consumed=False)
        elif node.id == self._self_name:
            self.usage.sets_other_attribute = True

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Load):
            self._visit_path(node, is_consumed=False)
            return
        if isinstance(node.value, ast.Name) and node.value.id == self._self_name:
            self.usage.sets_own_attribute = True
        else:
            self.usage.sets_other_attribute = True
        self._check_name(node.attr)
        self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        self._visit_path(node.func, is_consumed=True)
        name = getattr(node.func, "id", "")
        for index, argument in enumerate(node.args):
            if (name, index) in (("isinstance", 1), ("super", 0)):
                for item in getattr(argument, "elts", [argument]):
                    self._visit_path(item, is_consumed=True)
            else:
                self.visit(argument)
        for keyword in node.keywords:
            self._check_name(keyword.arg or "")
            self.visit(keyword.value)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            package = alias.name.partition(".")[0]
            self._add_import(alias.asname or package, alias.name if alias.asname else package)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            self.usage.is_reflective |= alias.name == "*" or node.level > 0
            self._add_import(alias.asname or alias.name, f"{node.module}.{alias.name}")

    def visit_Global(self, node: ast.Global) -> None:
        self.usage.is_reflective = True

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom | ast.Await) -> None:
        self.usage.has_closure = True
        self.generic_visit(node)

    visit_YieldFrom = visit_Await = visit_Yield

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        for child in filter(None, [node.target, node.value]):
            self.visit(child)
        self._visit_annotation(node.annotation)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.usage.has_closure = True
        self.usage.is_reflective |= bool(node.keywords)  # a metaclass
        self._visit_decorators(node)
        self._depth += 1
        for base in node.bases:
            self._visit_path(base, is_consumed=True)
        for child in node.body:
            if isinstance(child, ast.FunctionDef):
                self._visit_function(child, is_method=not _is_static(child))
                continue
            is_simple = isinstance(child, (ast.Assign, ast.AnnAssign, ast.Expr, ast.Pass))
            value = getattr(child, "value", None)
            self.usage.has_state |= not (is_simple and (value is None or _is_immutable(value)))
            self.visit(child)
        self._depth -= 1

    def _visit_function(self, node: _Function, is_method: bool = False) -> None:
        arguments, outer_self_name = node.args, self._self_name
        parameters = [child for child in ast.walk(arguments) if isinstance(child, ast.arg)]
        self.usage.has_closure |= self._depth > 0 or isinstance(node, ast.Lambda)
        self._depth += 1
        for default in filter(None, arguments.defaults + arguments.kw_defaults):
            self.usage.has_state |= not _is_immutable(default)
            self.visit(default)
        for annotation in [getattr(node, "returns", None), *(p.annotation for p in parameters)]:
            self._visit_annotation(annotation)
        if is_method and parameters:
            self._self_name = next((p.arg for p in arguments.posonlyargs + arguments.args), None)
        elif self._self_name in [parameter.arg for parameter in parameters]:
            self._self_name = None
        if isinstance(node, ast.Lambda):
            self.visit(node.body)
        else:
            self._visit_decorators(node)
            for child in node.body:
                self.visit(child)
        self._depth, self._self_name = self._depth - 1, outer_self_name

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _visit_function

    def _visit_decorators(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> None:
        for decorator in node.decorator_list:
            self.usage.has_state |= not _HARMLESS_DECORATOR.fullmatch(ast.unparse(decorator))
            self._visit_path(decorator, is_consumed=True)

    def _visit_annotation(self, annotation: ast.expr | None) -> None:
        """An annotation's value is unreachable, so only a call or an assignment in it matters."""
        for node in ast.walk(annotation) if annotation else ():
            self.usage.is_reflective |= isinstance(node, (ast.Call, ast.NamedExpr))

    def _visit_path(self, node: ast.expr, is_consumed: bool) -> None:
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            self._check_name(node.attr)
            attributes.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            self.visit(node)
        elif node.id in self._global_names:
            self._check_name(node.id)
            use = GlobalUse((node.id, *attributes), is_consumed)
            self.usage.uses.add(use)
            if self._depth:
                self.usage.deferred_uses.add(use)

    def _add_import(self, alias: str, path: str) -> None:
        for name in path.removeprefix("__future__").split("."):
            self._check_name(name)
        self.usage.imports.append((alias, path))

    def _check_name(self, name: str) -> None:
        self.usage.is_reflective |= bool(_REFLECTIVE_NAME.fullmatch(name))


def _list_scopes(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _list_scopes(child)


def _is_static(function: ast.FunctionDef) -> bool:
    return any(getattr(node, "id", "") == "staticmethod" for node in function.decorator_list)


def _is_immutable(node: ast.expr) -> bool:
    """Return whether `node` is immutable, provided that the globals which it names are."""
    allowed = ast.Constant, ast.Name, ast.Attribute, ast.Tuple, ast.BinOp, ast.UnaryOp
    return all(isinstance(n, allowed) for n in ast.walk(node) if isinstance(n, ast.expr))
