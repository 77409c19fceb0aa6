"""Find definitions in `solutions/`, with the helpers, imports and mutations that they depend on."""

import ast
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import GraderError
from ...notebooks.dependencies import find_dependencies
from ...notebooks.mutations import Mutations, find_mutations
from .python_module import Definition, PythonModule

PACKAGE = "solutions"


@dataclass
class Scope:
    """What a program already contains, so that a slice added to it can omit that."""

    names: set[str] = field(default_factory=set)
    definitions: set[Definition] = field(default_factory=set)

    def add_definitions(self, definitions: Iterable[Definition]) -> None:
        for definition in definitions:
            self.definitions.add(definition)
            self.names |= definition.binds


class SolutionModules:
    """The modules of the nearest `solutions/` directory in or above `assignment_directory`."""

    def __init__(self, assignment_directory: Path) -> None:
        parents = (assignment_directory, *assignment_directory.resolve().parents)
        self.directory = next((p / PACKAGE for p in parents if (p / PACKAGE).is_dir()), None)
        self._modules: dict[str, PythonModule] = {}  # by dotted name
        self._import_closures: dict[PythonModule, list[PythonModule]] = {}
        self._mutations: dict[PythonModule, list[Mutations]] = {}

    def find_definition(self, qualified_name: str, location: str) -> Definition:
        """Return the statement that binds `module.name`. Errors are reported at `location`."""
        module_name, _, name = qualified_name.removeprefix(f"{PACKAGE}.").rpartition(".")
        if not module_name:
            raise GraderError(
                f"{location}: write {qualified_name!r} with its module, "
                f"as `module.{qualified_name}`."
            )
        module = self._require_module(module_name, location)
        bindings = module.find_bindings(name)
        if len(bindings) != 1 or bindings[0].is_import:
            raise GraderError(
                f"{location}: {module.path} must define `{name}` in exactly one statement."
            )
        return bindings[0]

    def slice_definitions(
        self, roots: Sequence[Definition], scope: Scope | None = None
    ) -> list[Definition]:
        """Return `roots` and their dependencies outside `scope`, in an order that can be run.

        An import from `solutions` is replaced by the definitions that it refers to.
        """
        outer = scope or Scope()

        def list_direct_dependencies(definition: Definition) -> list[Definition]:
            if target := self.resolve_import(definition):
                return self._find_statements(*target, outer)
            names = sorted(definition.uses)
            return [d for n in names for d in self._find_statements(definition.module, n, outer)]

        mutators = [m for d in roots for n in d.binds for m in self._find_mutators(d.module, n)]
        mutators = [mutator for mutator in mutators if mutator not in outer.definitions]
        definitions = find_dependencies([*roots, *mutators], list_direct_dependencies)
        if self.is_order_sensitive(definitions):
            definitions = self.sort_by_execution(definitions)
        return sorted(self._inline_imports(definitions), key=lambda d: not d.is_import)

    def list_modules(self) -> list[PythonModule]:
        """Return the modules in use and those that they import, each after its imports."""
        return find_dependencies(list(self._modules.values()), self._list_imported_modules)

    def get_mutations(self, definition: Definition) -> Mutations:
        return self._analyze_mutations(definition.module)[definition.index]

    def is_order_sensitive(self, definitions: Sequence[Definition]) -> bool:
        """Return whether any of `definitions` mutates an object, or rebinds another's name."""
        counts = Counter(name for d in definitions if not d.is_import for name in d.binds)
        is_rebinding = any(count > 1 for count in counts.values())
        return is_rebinding or any(self.get_mutations(d).possible for d in definitions)

    def sort_by_execution(self, definitions: Sequence[Definition]) -> list[Definition]:
        """Return `definitions` in the order in which importing their modules runs them."""
        modules = [*self.list_modules(), *(definition.module for definition in definitions)]
        return sorted(definitions, key=lambda d: (modules.index(d.module), d.index))

    def resolve_import(self, definition: Definition) -> tuple[PythonModule, str] | None:
        """Return the module and name of an import from `solutions`; None for other statements."""
        if not (module_name := self._get_imported_module_name(definition)):
            return None
        node = definition.node
        if isinstance(node, ast.ImportFrom) and node.module not in (None, PACKAGE):
            module = self._require_module(module_name, definition.location)
            if module.find_bindings(node.names[0].name):
                return module, node.names[0].name
        raise GraderError(
            f"{definition.location}: import names that exist, "
            "as `from solutions.module import name`."
        )

    def _find_statements(self, module: PythonModule, name: str, scope: Scope) -> list[Definition]:
        """Return the statements outside `scope` that determine the value of `name` in `module`."""
        bindings = module.find_bindings(name)
        if name in scope.names:
            # Its mutations accompany its definition, but a notebook's own imports have none.
            if not any(d.is_import and not self.resolve_import(d) for d in bindings):
                return []
            bindings = []
        mutators = self._find_mutators(module, name)
        return bindings + [mutator for mutator in mutators if mutator not in scope.definitions]

    def _find_mutators(self, module: PythonModule, name: str) -> list[Definition]:
        """Return the statements that may mutate `name`, in `module` and in its importers."""
        candidates = dict.fromkeys([module, *self.list_modules()])
        importers = [other for other in candidates if module in self._get_closure(other)]
        return [
            definition
            for importer in importers
            for definition in importer.definitions
            if name in self.get_mutations(definition).possible
        ]

    def _analyze_mutations(self, module: PythonModule) -> list[Mutations]:
        """Return the mutations of each definition of `module`, after the modules it imports."""
        if module not in self._mutations:
            statements = [
                _make_alias_statement(d) if self._get_imported_module_name(d) else d.node
                for imported in self._get_closure(module)
                for d in imported.definitions
            ]
            start = len(statements) - len(module.definitions)
            self._mutations[module] = find_mutations(statements)[start:]
        return self._mutations[module]

    def _get_closure(self, module: PythonModule) -> list[PythonModule]:
        """Return the modules that `module` imports, directly or not, followed by `module`."""
        if module not in self._import_closures:
            self._import_closures[module] = find_dependencies([module], self._list_imported_modules)
        return self._import_closures[module]

    def _list_imported_modules(self, module: PythonModule) -> list[PythonModule]:
        names = filter(None, map(self._get_imported_module_name, module.definitions))
        return [imported for name in names if (imported := self._load_module(name))]

    def _get_imported_module_name(self, definition: Definition) -> str | None:
        """Return the module of `solutions` that `definition` imports, or imports a name from."""
        is_in_package = self.directory and definition.module.path.is_relative_to(self.directory)
        match definition.node:
            case ast.Import([alias]) if alias.name.partition(".")[0] == PACKAGE:
                return alias.name.partition(".")[2] or "__init__"
            case ast.ImportFrom(module, [alias], level) if level and is_in_package:
                return module or alias.name
            case ast.ImportFrom(str(module), [alias], 0) if module.partition(".")[0] == PACKAGE:
                return module.partition(".")[2] or alias.name
        return None

    def _inline_imports(self, definitions: Iterable[Definition]) -> list[Definition]:
        """Remove repeated imports, and those from `solutions`, whose aliases become assignments."""
        inlined, import_texts = [], set()
        for definition in definitions:
            if definition.is_import:
                if definition.text in import_texts:
                    continue
                import_texts.add(definition.text)
            if not self._get_imported_module_name(definition):
                inlined.append(definition)
            elif isinstance(node := _make_alias_statement(definition), ast.Assign):
                inlined.append(replace(definition, node=node, text=ast.unparse(node)))
        return inlined

    def _require_module(self, name: str, location: str) -> PythonModule:
        if self.directory is None:
            raise GraderError(f"{location}: there is no solutions/ directory in or above this one.")
        if not (module := self._load_module(name)):
            raise GraderError(f"{location}: there is no {_get_module_path(self.directory, name)}.")
        return module

    def _load_module(self, name: str) -> PythonModule | None:
        if self.directory and name not in self._modules:
            path = _get_module_path(self.directory, name)
            if path.is_file():
                self._modules[name] = PythonModule(path)
        return self._modules.get(name)


def _get_module_path(directory: Path, dotted_name: str) -> Path:
    return directory / f"{dotted_name.replace('.', '/')}.py"


def _make_alias_statement(definition: Definition) -> ast.stmt:
    """Return `y = x` for the import `from module import x as y`, and `pass` for any other."""
    match definition.node:
        case ast.ImportFrom(_, [ast.alias(name, str(alias))]):
            return ast.copy_location(ast.parse(f"{alias} = {name}").body[0], definition.node)
    return ast.Pass()
