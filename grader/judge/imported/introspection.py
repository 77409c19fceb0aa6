"""Find a student's code that can decide the verdict of a test in the same process."""

import ast
import contextlib
import re
from collections.abc import Sequence

from ...inline.rewriter import BUILTINS_NAME, RECORDER_NAME, RESOLVER_NAME
from ...notebooks.statements import Statement

_NAMES = frozenset(
    [
        "_getframe",
        "_current_frames",
        "currentframe",
        "f_back",
        "f_globals",
        "f_locals",
        "tb_frame",
        "gi_frame",
        "get_objects",
        "get_referrers",
        "get_referents",
        "settrace",
        "setprofile",
        "addaudithook",
        "displayhook",
        "__subclasses__",
        "__globals__",
        "__builtins__",
        "__import__",
        "import_module",
        "resolve_name",
        "ctypes",
        "linecache",
        "extract_stack",
        "format_stack",
        "walk_stack",
        BUILTINS_NAME,
        RECORDER_NAME,
        RESOLVER_NAME,
    ]
)
_BUILTIN_NAMES = ("exec", "eval", "globals")
_MODULE_ATTRIBUTES = {"sys.modules", "sys.*", "inspect.stack", "os.write", "os.read"}
_RUNNER_PACKAGES = ("grader", "socket", "builtins", "__main__")
_COMPARISON = re.compile(
    r"__(?:eq|ne|[lg][te]|r?sub|contains|(?:array|torch)_(?:function|ufunc))__"
)


def find_introspection(statements: Sequence[Statement], imports: Sequence[Statement]) -> str:
    """Return the first expression in `statements` that may reach the runner or patch a module.

    `imports` are those of the whole program. The result is empty if there is no such expression.
    """
    modules = {
        alias.asname or alias.name.partition(".")[0]: alias.name
        for node in _list_nodes([*imports, *statements])
        if isinstance(node, (ast.Import, ast.ImportFrom))
        for alias in node.names
    }
    nodes = _list_nodes(statements)
    # `"google.colab" in sys.modules` is common, and reaches nothing.
    searched = {node.comparators[0] for node in nodes if isinstance(node, ast.Compare)}
    searched |= {  # as does `model.modules()`
        node.func
        for node in nodes
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "modules"
    }
    found = (node for node in nodes if node not in searched and _is_introspection(node, modules))
    return next((ast.unparse(node)[:80] for node in found), "")


def find_added_comparison(statements: Sequence[Statement], solution: Sequence[Statement]) -> str:
    """Return a special method in `statements` that can decide an assertion, or "".

    Methods that `solution` also has are part of the assignment.
    """
    names, expected_names = (
        {name for statement in program for name in _COMPARISON.findall(statement.source)}
        for program in (statements, solution)
    )
    return min(names - expected_names, default="")


def find_redefinition(statements: Sequence[Statement], names: set[str]) -> str:
    """Return the first line of a statement that binds or alters one of `names`, or ""."""
    found = (s for s in statements if names & (s.names.binds | s.names.alters))
    return next((statement.first_line[:80] for statement in found), "")


def _list_nodes(statements: Sequence[Statement]) -> list[ast.AST]:
    nodes: list[ast.AST] = []
    for statement in statements:
        with contextlib.suppress(SyntaxError, RecursionError):
            nodes += ast.walk(ast.parse(statement.source))
    return nodes


def _is_introspection(node: ast.AST, modules: dict[str, str]) -> bool:
    """`modules` maps the names that imports bind to what they import."""
    match node:
        case ast.Name(name):
            return name in _BUILTIN_NAMES or name in _NAMES
        case ast.Constant(str(text)):
            return text in _NAMES or text.startswith("grader.")
        case ast.ImportFrom(str(module), aliases):
            is_attribute = any(f"{module}.{a.name}" in _MODULE_ATTRIBUTES for a in aliases)
            return is_attribute or module.partition(".")[0] in _RUNNER_PACKAGES
        case ast.alias(name):
            return name in _NAMES or name.partition(".")[0] in _RUNNER_PACKAGES
        case ast.Attribute(owner, name, ast.Load()):
            owner_name = modules.get(owner.id, "") if isinstance(owner, ast.Name) else ""
            return (
                name in _NAMES or name == "modules" or f"{owner_name}.{name}" in _MODULE_ATTRIBUTES
            )
        case ast.Attribute(owner, name):
            is_option = "options" in ast.unparse(owner)  # as in `pd.options.display.width = 80`
            return name == "__code__" or (_get_root_name(owner) in modules and not is_option)
        case ast.Call(ast.Name("setattr" | "getattr" | "vars"), [owner, *_]):
            return _get_root_name(owner) in modules
    return False


def _get_root_name(node: ast.AST) -> str:
    return ast.unparse(node).partition(".")[0]
