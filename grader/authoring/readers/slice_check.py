"""Run `solutions/` modules to detect a mutation that static analysis left out of a slice."""

import contextlib
import io
import pickle
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any

from ...errors import GraderError
from ...notebooks.symbol_index import has_call
from .python_module import Definition, PythonModule, format_program
from .solution_modules import SolutionModules

_MODULE_NAME = "_solutions"

_Namespaces = dict[PythonModule, dict[str, Any]]


def reject_untraced_mutations(solutions: SolutionModules, included: Sequence[Definition]) -> None:
    """Raise `GraderError` if a statement outside `included` changes a value that they bind.

    It runs arbitrary statements, which may reconfigure libraries in this process.
    """
    definitions = [d for module in solutions.list_modules() for d in module.definitions]
    omitted_calls = {d for d in definitions if d not in included and has_call(d.node)}
    if not omitted_calls:
        return
    watched = [(d.module, name) for d in included if not d.is_import for name in sorted(d.binds)]
    sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)  # dataclasses look up their module
    namespaces: _Namespaces = {d.module: {"__name__": _MODULE_NAME} for d in definitions}

    def capture_states() -> list[bytes | None]:
        return [_serialize_state(namespaces[module].get(name)) for module, name in watched]

    for definition in definitions:
        before = capture_states() if definition in omitted_calls else None
        # An omitted statement may need a package or a file that this assignment lacks.
        with contextlib.suppress(Exception, SystemExit):
            _execute_definition(definition, solutions, namespaces)
        if before is None:
            continue
        for (_, name), old, new in zip(watched, before, capture_states(), strict=True):
            if old != new:
                raise GraderError(
                    f"{definition.location}: this statement modifies `{name}` in a way that the "
                    f"build cannot trace. Modify `{name}` directly, or assign its final value."
                )


def _execute_definition(
    definition: Definition, solutions: SolutionModules, namespaces: _Namespaces
) -> None:
    namespace = namespaces[definition.module]
    if target := solutions.resolve_import(definition):
        module, name = target
        namespace.update(dict.fromkeys(definition.binds, namespaces[module][name]))
    else:
        exec(format_program([definition]), namespace)


def _serialize_state(value: Any) -> bytes | None:
    """Return bytes that change when `value` is mutated; None if it cannot be pickled."""
    buffer = io.BytesIO()
    try:
        _StatePickler(buffer).dump(value)
    except Exception:
        return None
    return buffer.getvalue()


class _StatePickler(pickle.Pickler):
    """Pickles the modules' own classes and functions by their attributes and closures."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, (type, FunctionType)) or value.__module__ != _MODULE_NAME:
            return NotImplemented
        attributes = {
            name: attribute
            for name, attribute in vars(value).items()
            if not name.startswith(("__", "_abc_")) and not hasattr(type(attribute), "__get__")
        }
        closure = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return list, (), (attributes, closure, getattr(value, "__defaults__", None))
