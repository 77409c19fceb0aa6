"""Decide whether a program's functions are unable to keep a value from one call to the next.

The hidden checks of such a program can share a process. Otherwise each needs its own fork, which
costs more than most checks. Files are not considered here, because the judge always restores them.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from ..model.bundle import Question
from ..notebooks.dependencies import find_dependencies
from ..notebooks.state_analysis import GlobalUse, StateUsage, analyze_cell_state
from ..notebooks.statements import list_statements
from .program import Program, Step

# The modules whose functions graded code may call, with their classes and ufuncs.
_PURE_MODULE = re.compile(
    r"(math|cmath|itertools|collections|copy|dataclasses|typing|abc|re|string|heapq|bisect|random"
    r"|statistics|fractions|pandas|(scipy|sklearn)(\.[a-z_]+)?"
    r"|numpy(\.(linalg|random|fft|lib\.stride_tricks|add|multiply|maximum|minimum|logaddexp))?"
    r"|torch(\.(nn(\.(functional|init|utils))?|optim(\.lr_scheduler)?|autograd|linalg|fft|func"
    r"|special|distributions|utils\.data))?)(\.[A-Z][a-z]\w*)?"
)
# The other packages that top-level code may import.
_OTHER_PACKAGE = re.compile(
    r"__future__|matplotlib|mpl_toolkits|seaborn|tqdm|otter|time|warnings|pathlib|json|csv|PIL"
)
# The members of pure modules that read or write a library's global settings.
_SETTING = re.compile(r"_(?!_init__).*|[gs]et(_|err|state|buf).*|.*option.*|eval|use_.*|.*_context")
_IMMUTABLE_MEMBER = re.compile(
    r"pi|e|tau|inf|nan|newaxis|ndarray|(u?int|b?float|complex)\d*|bool_?|long|double|half"
)
# The members that are known to be functions or classes, and so are not containers.
_CALLABLE_MEMBER = re.compile(r"[A-Z][a-z]\w*|relu|gelu|sigmoid|tanh|sin|cos|exp|mean|median|sum")
_IMMUTABLE_BUILTINS = set(dir(builtins)) - {"type", "eval", "help", "exit", "quit", "input", "_"}
_IMMUTABLE_BUILTINS -= {"copyright", "credits", "license"}  # instances that accept attributes


def is_stateless(
    program: Program, questions: Iterable[Question], file_names: Iterable[str]
) -> bool:
    """Return whether no check of `questions` can affect a later one through `program`'s memory.

    `file_names` are those in the working directory, where one could shadow a library.
    """
    # A check reads the answers, and may read the handout's given code.
    entry_names = {name for q in questions for name in q.names + q.test_globals}
    given_cells = [cell for cell in program.alignment.handout if cell.role == "given"]
    entry_names.update(name for s in list_statements(given_cells) for name in s.names.binds)
    state = _ProgramState(
        [s for s in program.steps if not (s.statement.syntax_error or s.statement.is_check_call)]
    )
    local_modules = {re.split(r"[/.]", name)[0] for name in file_names}
    return state.is_analyzable(local_modules) and state.is_stateless_from(entry_names)


class _ProgramState:
    def __init__(self, steps: list[Step]) -> None:
        statements = [step.statement for step in steps]
        self._usages = [analyze_cell_state(s.cell_source)[s.statement.index] for s in steps]
        self._import_paths: dict[str, set[str]] = defaultdict(set)  # by alias
        self._definitions: dict[str, list[StateUsage]] = defaultdict(list)  # by name
        self._assignments: dict[str, list[StateUsage]] = defaultdict(list)
        self._all_statements: dict[str, list[StateUsage]] = defaultdict(list)
        for statement, usage in zip(statements, self._usages, strict=True):
            for alias, path in usage.imports:
                self._import_paths[alias].add(path)
            is_definition = statement.is_definition and len(usage.assigned_names) == 1
            for name in usage.assigned_names:
                (self._definitions if is_definition else self._assignments)[name].append(usage)
            for name in usage.assigned_names | statement.names.binds | statement.names.alters:
                self._all_statements[name].append(usage)

    def is_analyzable(self, local_modules: set[str]) -> bool:
        """Return whether functions, classes and libraries stay as their source defines them."""
        packages = {p.partition(".")[0] for paths in self._import_paths.values() for p in paths}
        if packages & local_modules or any(usage.is_reflective for usage in self._usages):
            return False
        if not all(
            _OTHER_PACKAGE.fullmatch(name) or _PURE_MODULE.fullmatch(name) for name in packages
        ):
            return False
        uses = {use for usage in self._usages for use in usage.uses}
        if any(use.path[0] == "eval" for use in uses):
            return False
        if any(usage.sets_other_attribute for usage in self._usages):
            return not any(map(self._exposes_shared_object, uses))
        if any(usage.sets_own_attribute for usage in self._usages):  # `C.method(np)` sets `np.x`
            return not any(map(self._exposes_class, uses))
        return True

    def is_stateless_from(self, entry_names: Collection[str]) -> bool:
        """Return whether the code that is reachable from `entry_names` touches no mutable state."""

        def get_used_names(name: str) -> set[str]:
            usages = self._all_statements.get(name, [])
            return {use.path[0] for usage in usages for use in usage.uses}

        names = list(find_dependencies(entry_names, get_used_names))
        for usage in (usage for name in names for usage in self._all_statements.get(name, [])):
            if usage.has_state or not all(map(self._is_immutable, usage.deferred_uses)):
                return False
        # An instance or a closure that top-level code created outlives each check.
        variables = [name for name in entry_names if name in self._assignments]
        return not any(
            usage.has_closure
            for name in find_dependencies(variables, get_used_names)
            for usage in self._all_statements.get(name, [])
        )

    def _is_immutable(self, use: GlobalUse) -> bool:
        """Return whether `use` gives a function no access to a container that outlives the call."""
        name, *attributes = use.path
        for path in self._import_paths.get(name, ()):
            module, _, member = ".".join([path, *attributes]).rpartition(".")
            if not _PURE_MODULE.fullmatch(module) or _SETTING.fullmatch(member):
                return False
            is_known = _IMMUTABLE_MEMBER.fullmatch(member) or _CALLABLE_MEMBER.fullmatch(member)
            if not (use.is_consumed or is_known):
                return False
        if not all(map(self._is_constant, self._assignments.get(name, ()))):
            return False
        is_bound = any(
            name in n for n in (self._import_paths, self._definitions, self._assignments)
        )
        return is_bound or name in _IMMUTABLE_BUILTINS

    def _is_constant(self, usage: StateUsage) -> bool:
        return usage.is_constant and all(
            use.path[0] not in self._assignments and self._is_immutable(use) for use in usage.uses
        )

    def _exposes_shared_object(self, use: GlobalUse) -> bool:
        """Return whether `use` could put a module, class or function in a variable."""
        name = use.path[0]
        if name in self._import_paths:
            return not (use.is_consumed or _IMMUTABLE_MEMBER.fullmatch(use.path[-1]))
        return self._exposes_class(use) or (name in self._definitions and not use.is_consumed)

    def _exposes_class(self, use: GlobalUse) -> bool:
        is_class = any(usage.is_class for usage in self._definitions.get(use.path[0], ()))
        return use.path[0] == "type" or (is_class and (len(use.path) > 1 or not use.is_consumed))
