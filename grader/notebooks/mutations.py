"""Find the globals that each top-level statement mutates, directly or through calls and aliases.

An object is identified by a global name that refers to it. In a function, `.x` identifies the
argument for the parameter `x`. Callees are matched by name, so the result is an approximation.
"""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from . import known_calls
from .symbol_index import (
    Function,
    SymbolIndex,
    find_declared_globals,
    list_stored_names,
    walk_executed,
)

_ObjectsByName = dict[str, set[str]]


@dataclass(frozen=True)
class Mutations:
    """The global names whose objects one statement mutates."""

    known: set[str]  # by a store, a mutating call, or a method call whose result is discarded
    possible: set[str]  # those, and the operands of calls whose effects are unknown
    has_assertion: bool  # whether the statement runs `assert` or a call such as `assert_equal`


def find_mutations(statements: Sequence[ast.stmt]) -> list[Mutations]:
    """Return the mutations of each of `statements`, which form one program."""
    index = SymbolIndex(statements)
    known = _analyze_program(index, include_possible=False)
    possible = _analyze_program(index, include_possible=True)
    return [
        Mutations(first.mutated, first.mutated | second.mutated, first.has_assertion)
        for first, second in zip(known, possible, strict=True)
    ]


@dataclass
class _Effects:
    """The effects of executing a statement, or of calling a function."""

    mutated: set[str] = field(default_factory=set)
    returned: set[str] = field(default_factory=set)
    has_assertion: bool = False


def _analyze_program(index: SymbolIndex, include_possible: bool) -> list[_Effects]:
    """Return the effects of each top-level statement."""
    summaries = {function: _Effects() for function in index.list_functions()}
    previous_summaries = None
    while summaries != previous_summaries:  # a function's effects include those of its callees
        previous_summaries = dict(summaries)
        for function in summaries:
            scope = _Scope(index, summaries, include_possible, is_top_level=False)
            summaries[function] = scope.analyze_function(function)
    scope = _Scope(index, summaries, include_possible, is_top_level=True)
    return [scope.analyze_statements([statement]) for statement in index.statements]


@dataclass
class _Scope:
    """Follows the statements of the module or of one function, and tracks their aliases."""

    index: SymbolIndex
    summaries: Mapping[Function, _Effects]
    include_possible: bool
    is_top_level: bool
    aliases: _ObjectsByName = field(default_factory=dict)

    def analyze_function(self, function: Function) -> _Effects:
        self.aliases = {name: set() for name in list_stored_names(function)}
        rebound = find_declared_globals(function) & self.aliases.keys()
        self.aliases |= {name: {name} for name in rebound}
        self.aliases |= {name: {f".{name}"} for name in _list_parameters(function)}
        effects = self.analyze_statements(function.body)
        # Summaries only grow, so the iteration over recursive functions terminates.
        effects.mutated |= rebound | self.summaries[function].mutated
        effects.returned |= self.summaries[function].returned
        effects.has_assertion |= self.summaries[function].has_assertion
        return effects

    def analyze_statements(self, statements: Iterable[ast.stmt]) -> _Effects:
        effects = _Effects()
        for statement in statements:
            nodes = list(walk_executed(statement) if self.is_top_level else ast.walk(statement))
            is_assignment = isinstance(statement, (ast.Assign, ast.AnnAssign))
            for node in nodes[1:] if is_assignment else nodes:
                self._bind_aliases(node, is_conditional=node is not statement)
            self._add_effects(nodes, effects)
            if self.is_top_level:
                effects.mutated |= {n for m in effects.mutated for n in self.aliases.get(m, ())}
            if is_assignment:  # its value was evaluated with the previous bindings
                self._bind_aliases(statement, is_conditional=False)
        return effects

    def _add_effects(self, nodes: list[ast.AST], effects: _Effects) -> None:
        discarded = {node.value for node in nodes if isinstance(node, ast.Expr)}
        assigned = {node.value for node in nodes if isinstance(node, (ast.Assign, ast.AnnAssign))}
        for node in nodes:
            match node:
                case ast.Attribute(owner, _, context) | ast.Subscript(owner, _, context):
                    if not isinstance(context, ast.Load):
                        effects.mutated |= self._find_objects(owner)
                case ast.AugAssign(ast.Name() as target) if self.include_possible:
                    effects.mutated |= self._find_objects(target)
                case ast.Return(ast.expr() as value):
                    effects.returned |= self._find_objects(value)
                case ast.Assert():
                    effects.has_assertion = True
                case ast.Call():
                    self._add_call_effects(node, node in discarded, node in assigned, effects)

    def _bind_aliases(self, node: ast.AST, is_conditional: bool) -> None:
        """If `node` binds variables, record the objects that they refer to."""
        match node:
            case ast.Assign(targets, value):
                pass
            case (
                ast.AnnAssign(target, _, ast.expr() as value)
                | ast.NamedExpr(target, value)
                | ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.withitem(value, ast.expr() as target)
            ):
                targets = [target]
            case _:
                return
        objects = self._find_objects(value) - self.index.modules
        for name in [name for target in targets for name in list_stored_names(target)]:
            retained = self.aliases.get(name, set()) if is_conditional else set()
            self.aliases[name] = objects | retained | ({name} if self.is_top_level else set())

    def _find_objects(self, *nodes: ast.expr) -> set[str]:
        """Return the objects with which the values of `nodes` may share state."""
        objects: set[str] = set()
        for node in nodes:
            match node:
                case ast.Name(name):
                    objects |= self.aliases.get(name, {name}) - self.index.constants
                case ast.Attribute(value, name) if name not in known_calls.METADATA_ATTRIBUTES:
                    objects |= self._find_objects(value)
                case ast.Subscript(value) | ast.Starred(value):
                    objects |= self._find_objects(value)
                case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items) | ast.BoolOp(_, items):
                    objects |= self._find_objects(*items)
                case ast.IfExp(_, first, second):
                    objects |= self._find_objects(first, second)
                case ast.Call():
                    objects |= self._find_result_objects(node)
        return objects

    def _find_result_objects(self, call: ast.Call) -> set[str]:
        name, receivers = self._split_callee(call)
        if self._is_plotting(name, receivers):
            return {known_calls.FIGURE}
        objects = set()
        for function, arguments in self._resolve_call(call, name, receivers):
            objects |= _substitute_arguments(self.summaries[function].returned, arguments)
        may_wrap_arguments = self.include_possible and name[:1].isupper()  # `SGD(parameters)`
        if name in known_calls.VIEW_CALLS or may_wrap_arguments:
            objects |= (receivers - self.index.modules) | self._find_objects(*call.args)
        return objects

    def _add_call_effects(
        self, call: ast.Call, is_discarded: bool, is_assigned: bool, effects: _Effects
    ) -> None:
        name, receivers = self._split_callee(call)
        callees = self._resolve_call(call, name, receivers)
        for function, arguments in [*callees, *((f, {}) for f in self._list_callbacks(call))]:
            effects.mutated |= _substitute_arguments(self.summaries[function].mutated, arguments)
            effects.has_assertion |= self.summaries[function].has_assertion
        if (callees and isinstance(call.func, ast.Name)) or self._is_plotting(name, receivers):
            return
        if known_calls.is_assertion(name) and not callees:
            effects.has_assertion = True
            return
        effects.mutated |= self._find_library_mutations(call, name, receivers, is_discarded)
        if callees or known_calls.is_read_only(name):
            return
        receivers -= self.index.packages.keys()
        if receivers and is_discarded:
            effects.mutated |= receivers
        elif self.include_possible and is_discarded:
            effects.mutated |= self._find_objects(*_list_arguments(call))
        elif self.include_possible and is_assigned and self.is_top_level:
            effects.mutated |= receivers

    def _find_library_mutations(
        self, call: ast.Call, name: str, receivers: set[str], is_discarded: bool
    ) -> set[str]:
        """Return the objects that `call` mutates according to `known_calls` and its keywords."""
        packages = self.index.packages
        is_function = isinstance(call.func, ast.Name) or bool(receivers & packages.keys())
        if is_function and name in known_calls.SEED_FUNCTIONS:
            seeded = {packages.get(root) for root in receivers | {name}}
            return {imported for imported, package in packages.items() if package in seeded}
        mutated = self._find_objects(*(k.value for k in call.keywords if k.arg == "out"))
        if name in known_calls.ARGUMENT_MUTATORS or (is_function and known_calls.is_in_place(name)):
            mutated |= self._find_objects(*call.args[:1])
        if is_function:  # an imported `TABLE.append(x)` mutates; `np.append(x, y)` does not
            is_mutating = is_discarded and not self._is_module_function(call)
            is_mutating = is_mutating and name in known_calls.CONTAINER_METHODS
        else:
            is_mutating = known_calls.is_mutating_method(name)
            is_mutating = is_mutating or any(k.arg == "inplace" for k in call.keywords)
        return mutated | receivers if is_mutating else mutated

    def _split_callee(self, call: ast.Call) -> tuple[str, set[str]]:
        """Return the name of the called function or method, and the objects of its receiver."""
        if isinstance(call.func, ast.Attribute):
            return call.func.attr, self._find_objects(call.func.value)
        return call.func.id if isinstance(call.func, ast.Name) else "", set()

    def _resolve_call(
        self, call: ast.Call, name: str, receivers: set[str]
    ) -> list[tuple[Function, _ObjectsByName]]:
        """Return each of the program's functions that `call` may run, with its arguments."""
        if isinstance(call.func, ast.Attribute):
            functions = []
            methods = [] if self._is_module_function(call) else self.index.methods.get(name, [])
        else:
            functions = self.index.functions.get(name, [])
            methods = self.index.constructors.get(name, [])
        return [(f, self._bind_arguments(f, call, [])) for f in functions] + [
            (method, self._bind_arguments(method, call, [receivers])) for method in methods
        ]

    def _bind_arguments(
        self, function: Function, call: ast.Call, implicit_arguments: list[set[str]]
    ) -> _ObjectsByName:
        """Return the objects that `call` passes to each parameter of `function`."""
        parameters = _list_parameters(function)
        values = [*implicit_arguments, *map(self._find_objects, call.args)]
        keywords = {keyword.arg: self._find_objects(keyword.value) for keyword in call.keywords}
        is_unpacked = None in keywords or any(isinstance(a, ast.Starred) for a in call.args)
        if is_unpacked or function.args.vararg or function.args.kwarg:
            return dict.fromkeys(parameters, set().union(*values, *keywords.values()))
        positional = [*function.args.posonlyargs, *function.args.args]
        defaults = zip(reversed(positional), reversed(function.args.defaults), strict=False)
        arguments = {parameter.arg: self._find_objects(value) for parameter, value in defaults}
        arguments |= dict(zip(parameters, values, strict=False))
        return arguments | {name: objects for name, objects in keywords.items() if name}

    def _list_callbacks(self, call: ast.Call) -> list[Function]:
        """Return the functions that `call` receives as arguments, or may run indirectly."""
        names = [value.id for value in _list_arguments(call) if isinstance(value, ast.Name)]
        callbacks = [function for name in names for function in self.index.functions.get(name, ())]
        if self.include_possible and isinstance(call.func, (ast.Name, ast.Subscript)):
            for name in self._find_objects(call.func):
                callbacks += self.index.indirect_callees.get(name, ())
        return callbacks

    def _is_module_function(self, call: ast.Call) -> bool:
        match call.func:
            case ast.Attribute(ast.Name(name)):
                return name in self.index.modules
        return False

    def _is_plotting(self, name: str, receivers: set[str]) -> bool:
        packages = {self.index.packages.get(root) for root in receivers or {name}}
        return known_calls.FIGURE in receivers or bool(packages & known_calls.PLOTTING_PACKAGES)


def _substitute_arguments(objects: set[str], arguments: _ObjectsByName) -> set[str]:
    """Translate the `objects` in a function's effects to the objects of its caller."""
    translated = (arguments.get(o[1:], set()) if o.startswith(".") else {o} for o in objects)
    return set().union(*translated)


def _list_parameters(function: Function) -> list[str]:
    signature = function.args
    parameters = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs]
    return [p.arg for p in (*parameters, signature.vararg, signature.kwarg) if p]


def _list_arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]
