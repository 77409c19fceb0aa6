"""Find the global names that code binds, reads and modifies, and the modules that it imports."""

import ast
import symtable
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_NESTED_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)


@dataclass
class NameUsage:
    binds: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)  # includes the globals that its functions read
    alters: set[str] = field(default_factory=set)  # x in `x[0] = 1` and `x.y = 1`; see `mutations`
    # Names that a compound statement both binds and reads, such as a loop variable.
    self_references: set[str] = field(default_factory=set)


def analyze_names(nodes: Iterable[ast.AST]) -> NameUsage:
    """Return the usage of global names by the top-level statements `nodes`."""
    usage = NameUsage()
    for statement_usage in map(analyze_statement_names, nodes):
        usage.binds |= statement_usage.binds
        usage.uses |= statement_usage.uses
        usage.alters |= statement_usage.alters
        usage.self_references |= statement_usage.self_references
    return usage


def analyze_statement_names(statement: ast.AST, source: str | None = None) -> NameUsage:
    """Like `analyze_names` for one statement. Passing its exact `source` avoids unparsing it."""
    binds, uses = _find_symbols(statement, source)
    self_references = binds & uses if hasattr(statement, "body") else set()
    return NameUsage(binds, uses, _find_altered_names(statement), self_references)


def find_imported_modules(tree: ast.AST) -> set[str]:
    """Return the dotted names of absolute imports. `from a import b` gives both `a` and `a.b`."""
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules |= {node.module} | {f"{node.module}.{alias.name}" for alias in node.names}
    return modules


def _find_symbols(statement: ast.AST, source: str | None) -> tuple[set[str], set[str]]:
    """Return the globals that `statement` binds, and those that it reads."""
    descendants = list(ast.walk(statement))
    names = [node for node in descendants if isinstance(node, ast.Name)]
    stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    try:
        module = _build_symbol_table(source or ast.unparse(statement), descendants)
    except (SyntaxError, RecursionError, ValueError):  # it parses, but has no symbol table
        binds = {statement.name} if hasattr(statement, "name") else stored
        return binds, {name.id for name in names} - stored
    # `symtable` reports `del x` and `x += 1` only as assignments, but both read x.
    deleted = {name.id for name in names if isinstance(name.ctx, ast.Del)}
    targets = [node.target for node in descendants if isinstance(node, ast.AugAssign)]
    also_read = deleted | {target.id for target in targets if isinstance(target, ast.Name)}
    binds, uses = set[str](), set[str]()
    for symbol, binds_at_top_level in _list_global_symbols(module, is_top_level=True):
        name = symbol.get_name()
        if symbol.is_referenced() or name in also_read:
            uses.add(name)
        if binds_at_top_level and name not in deleted - stored:
            binds.add(name)
    return binds, uses - {"__class__"}  # an implicit reference of `super`


def _build_symbol_table(source: str, descendants: list[ast.AST]) -> symtable.SymbolTable:
    with warnings.catch_warnings(action="ignore"):
        if sys.version_info >= (3, 12) and any(
            isinstance(node, _COMPREHENSIONS) for node in descendants
        ):
            source = ast.unparse(_GeneratorRewriter().visit(ast.parse(source)))
        return symtable.symtable(source, "<statement>", "exec")


class _GeneratorRewriter(ast.NodeTransformer):
    """Replace comprehensions by generator expressions, which keep their scope in Python 3.12."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        node = super().generic_visit(node)
        if isinstance(node, ast.DictComp):
            return ast.GeneratorExp(ast.Tuple([node.key, node.value], ast.Load()), node.generators)
        if isinstance(node, (ast.ListComp, ast.SetComp)):
            return ast.GeneratorExp(node.elt, node.generators)
        return node


def _list_global_symbols(
    table: symtable.SymbolTable, is_top_level: bool
) -> Iterator[tuple[symtable.Symbol, bool]]:
    """Yield each symbol that can refer to a global, and whether running the statement binds it."""
    is_function = isinstance(table, symtable.Function)
    for symbol in table.get_symbols():
        # A class body reads the global until it binds the name itself.
        if not (symbol.is_free() or (is_function and symbol.is_local())):
            yield symbol, is_top_level and (symbol.is_assigned() or symbol.is_imported())
    for child in table.get_children():
        is_generator = ".0" in child.get_identifiers()  # its `:=` binds in the enclosing scope
        yield from _list_global_symbols(child, is_top_level and is_generator)


def _find_altered_names(statement: ast.AST) -> set[str]:
    names, stack = set(), [statement]
    while stack:
        node = stack.pop()
        match node:
            case ast.Attribute(ast.Name(name), _, ast.Store()):
                names.add(name)
            case ast.Subscript(ast.Name(name), _, ast.Store()):
                names.add(name)
        if not isinstance(node, _NESTED_SCOPES):
            stack += ast.iter_child_nodes(node)
    return names
