"""Index the imports, constants and functions of a program by name. Used by `mutations`."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

Function = ast.FunctionDef | ast.AsyncFunctionDef

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class SymbolIndex:
    def __init__(self, statements: Sequence[ast.stmt]) -> None:
        self.statements = list(map(_convert_lambda, statements))
        self.packages: dict[str, str] = {}  # the top-level package of each imported name
        self.modules: set[str] = set()  # the names bound by `import module`
        self.constants = _find_constants(self.statements)
        self.functions: dict[str, list[Function]] = defaultdict(list)
        self.methods: dict[str, list[Function]] = defaultdict(list)
        self.constructors: dict[str, list[Function]] = {}  # by class name
        # What a call of each global may run, such as `f` after `g = partial(f, 1)`.
        self.indirect_callees: dict[str, list[Function]] = defaultdict(list)
        for statement in self.statements:
            for node in ast.walk(statement):
                if isinstance(node, (ast.Import, ast.ImportFrom)):
                    self._add_import(node)
            self._add_definitions(statement)

    def list_functions(self) -> list[Function]:
        return [f for group in (*self.functions.values(), *self.methods.values()) for f in group]

    def _add_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            module = alias.name if isinstance(node, ast.Import) else node.module or ""
            self.packages[name] = module.partition(".")[0]
            if isinstance(node, ast.Import):
                self.modules.add(name)

    def _add_definitions(self, statement: ast.stmt) -> None:
        bound_names: list[str] = []
        callees: list[Function] = []
        methods: list[Function] = []
        for node in walk_executed(statement):
            if isinstance(node, ast.ClassDef):
                methods += self._add_class(node)
                callees += [method for method in methods if method.name == "__call__"]
                bound_names.append(node.name)
            elif isinstance(node, Function) and node not in methods:
                self.functions[node.name].append(node)
                callees.append(node)
                bound_names.append(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bound_names.append(node.id)
            elif isinstance(node, ast.Name):
                callees += self.indirect_callees.get(node.id, ())
        for name in bound_names:
            self.indirect_callees[name] = list({*self.indirect_callees[name], *callees})

    def _add_class(self, node: ast.ClassDef) -> list[Function]:
        """Index the class `node`, and return its methods."""
        methods = [child for child in node.body if isinstance(child, Function)]
        for method in methods:
            self.methods[method.name].append(method)
        inherited = [f for base in node.bases for f in self.constructors.get(ast.unparse(base), ())]
        self.constructors[node.name] = inherited + [m for m in methods if m.name in _CONSTRUCTORS]
        return methods


def walk_executed(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that executing `node` evaluates, with implicit calls made explicit.

    Function bodies are omitted. The implicit calls are decorators and class creation hooks.
    """
    stack = [node]
    while stack:
        yield (current := stack.pop())
        children: list[ast.AST] = list(ast.iter_child_nodes(current))
        if isinstance(current, Function):
            children = [current.args]
        if isinstance(current, Function | ast.ClassDef):
            hooks = list(current.decorator_list)
            if isinstance(current, ast.ClassDef):
                hooks += [ast.Attribute(b, "__init_subclass__", ast.Load()) for b in current.bases]
                hooks += [k.value for k in current.keywords if k.arg == "metaclass"]
            children += [ast.Call(hook, [], []) for hook in hooks]
        stack += reversed(children)


def has_call(node: ast.AST) -> bool:
    """Return whether executing `node` calls anything, explicitly or implicitly."""
    return any(isinstance(child, ast.Call) for child in walk_executed(node))


def list_stored_names(node: ast.AST) -> list[str]:
    """Return the variables that `node` assigns, in any scope."""
    names = [child for child in ast.walk(node) if isinstance(child, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def find_declared_globals(node: ast.AST) -> set[str]:
    return {n for child in ast.walk(node) if isinstance(child, ast.Global) for n in child.names}


def _convert_lambda(statement: ast.stmt) -> ast.stmt:
    """Replace `name = lambda ...` by the equivalent `def`."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.Lambda(parameters, body)):
            return ast.FunctionDef(name, parameters, [ast.Return(body)], [], None, None)
    return statement


def _find_constants(statements: Sequence[ast.stmt]) -> set[str]:
    """Return the names that are assigned only once, to an immutable literal."""
    counts = Counter(name for statement in statements for name in list_stored_names(statement))
    constants = set()
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant()) if counts[name] == 1:
                constants.add(name)
    return constants
