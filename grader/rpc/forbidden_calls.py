"""Fail a check when the student's code calls a library function that the question forbids."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType, GetSetDescriptorType, MethodType, ModuleType
from typing import Any

from ..core.errors import CheckFailure
from ..core.source_lines import format_line
from .patching import call_after_imports, replace_attribute
from .student_code import StudentCode

# Appended to the name of a class or module, it also forbids the use of existing instances.
INSTANCES_SUFFIX = ".*"
# By the name of the special method, without its underscores.
OPERATOR_SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^", "neg": "-", "invert": "~"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=", "abs": "abs()"},
}


class CallPolicy:
    """The callables that the student's code must not call during one check. Libraries still may.

    `names` are dotted paths, and a module's name forbids all its public callables.
    """

    def __init__(self, student_code: StudentCode, names: list[str]) -> None:
        self.names = set(names)
        self.student_code = student_code
        self.library_instances: dict[int, Any] = {}  # by id: those created during this check

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Return the result of `function`, or raise `CheckFailure` if it makes a forbidden call."""
        with ExitStack() as stack:
            patcher = _Patcher(self, function, stack)
            result = function(*args, **kwargs)
        if patcher.violations:  # the student's code caught the exception
            raise patcher.violations[0]
        return result


class _Patcher:
    """Replaces forbidden callables with guards for a call of `function`, until `stack` closes."""

    def __init__(self, policy: CallPolicy, function: Any, stack: ExitStack) -> None:
        self.violations: list[CheckFailure] = []
        self._policy, self._stack, self._is_active = policy, stack, True
        self._unpatched_names = {n for n in policy.names if not n.endswith(INSTANCES_SUFFIX)}
        self._guards: dict[int, Any] = {}  # by the id of the original
        self._originals: dict[int, Any] = {}  # by the id of the guard
        # References that are already bound, so that patching cannot intercept their calls.
        if policy.student_code.owns_scope(getattr(function, "__globals__", {})):
            keyword_defaults = (function.__kwdefaults__ or {}).values()
            self._bound_aliases = (*(function.__defaults__ or ()), *keyword_defaults)
        else:
            self._bound_aliases = function, getattr(function, "func", None)
        stack.callback(self._deactivate)
        self._patch_imported_names()
        if self._unpatched_names:
            call_after_imports(stack, self._patch_imported_names)

    def _deactivate(self) -> None:
        self._is_active = False  # a module that was imported during the call may keep a guard
        self._replace_aliases(self._originals)

    def _patch_imported_names(self) -> None:
        for name in sorted(self._unpatched_names):
            has_instances = name + INSTANCES_SUFFIX in self._policy.names
            if module := sys.modules.get(name):
                self._unpatched_names.discard(name)
                for attribute in _list_public_callables(module):
                    self._patch_callable(module, attribute, f"{name}.{attribute}", has_instances)
                continue
            owner_path, _, attribute = name.rpartition(".")
            owner = _get_imported_object(owner_path)
            if owner is not None and _has_member(owner, attribute, name):
                self._unpatched_names.discard(name)
                for exporter in [*_find_reexporters(owner, attribute, owner_path), owner]:
                    self._patch_callable(exporter, attribute, name, has_instances)
        self._replace_aliases(self._guards)

    def _patch_callable(self, owner: Any, attribute: str, name: str, has_instances: bool) -> None:
        original = getattr(owner, attribute)
        if any(original is alias for alias in self._bound_aliases):
            raise _make_violation(name)
        if isinstance(original, type):
            if hasattr(original.__init__, "__code__"):  # type: ignore[misc]
                self._patch_class(original, name, has_instances)
            return
        if isinstance(original, (property, GetSetDescriptorType)):  # such as `ndarray.T`
            guard: Any = property(self._make_guard(original.__get__, name))
        else:
            guard = self._make_guard(original, name)
            self._guards[id(original)], self._originals[id(guard)] = guard, original
        if isinstance(owner, type) and isinstance(original, MethodType):  # a class method
            guard = staticmethod(guard)
        replace_attribute(self._stack, owner, attribute, guard)

    def _patch_class(self, class_: Any, name: str, has_instances: bool) -> None:
        """Guard the constructor and, if `has_instances`, the methods of older instances."""
        constructor, get_attribute = class_.__init__, class_.__getattribute__
        library_instances = self._policy.library_instances
        # A container, such as a `Pipeline` or a `Sequential`, calls a model for the student.
        is_model = hasattr(class_, "get_params") or hasattr(class_, "forward")

        @functools.wraps(constructor)
        def construct_if_allowed(instance: Any, /, *args: Any, **kwargs: Any) -> None:
            self._reject_student_call(name, sys._getframe(1))
            if has_instances:
                library_instances[id(instance)] = instance
            constructor(instance, *args, **kwargs)

        def get_attribute_if_allowed(instance: Any, attribute: str) -> Any:
            value = get_attribute(instance, attribute)
            is_method = type(value) is MethodType and not attribute.startswith("_")
            if is_method and id(instance) not in library_instances:
                self._reject_student_call(name, sys._getframe(1), is_indirect=is_model)
            return value

        replace_attribute(self._stack, class_, "__init__", construct_if_allowed)
        if has_instances:
            if any(isinstance(getattr(a, "__self__", a), class_) for a in self._bound_aliases):
                raise _make_violation(name)
            replace_attribute(self._stack, class_, "__getattribute__", get_attribute_if_allowed)

    def _make_guard(self, original: Any, name: str) -> Any:
        """Return a wrapper of `original` that rejects calls from the student's code."""

        def call_if_allowed(*args: Any, **kwargs: Any) -> Any:
            self._reject_student_call(name, sys._getframe(1))
            return original(*args, **kwargs)

        if inspect.isroutine(original):
            return functools.wraps(original)(call_if_allowed)

        class GuardedObject:
            """Guards a callable object and its methods, such as `numpy.maximum.reduce`."""

            __call__ = staticmethod(call_if_allowed)

            def __getattr__(_, attribute: str) -> Any:
                value = getattr(original, attribute)
                return self._make_guard(value, name) if inspect.isroutine(value) else value

        return GuardedObject()

    def _reject_student_call(self, name: str, caller: FrameType, is_indirect: bool = False) -> None:
        """Raise if `caller` is the student's code or, with `is_indirect`, was called by it."""
        frame: FrameType | None = caller
        while frame and self._is_active:
            if self._policy.student_code.owns_scope(frame.f_globals):
                line = format_line(frame.f_code, frame.f_lineno)
                self.violations.append(_make_violation(name, line))
                raise self.violations[0]
            is_outermost = frame.f_code is CallPolicy.call.__code__
            frame = frame.f_back if is_indirect and not is_outermost else None

    def _replace_aliases(self, replacements: dict[int, Callable[..., Any]]) -> None:
        """Rebind each of the student's globals whose id, or whose function's, is a key."""
        for scope in self._policy.student_code.list_scopes():
            for alias, value in list(scope.items()):
                if id(value) in replacements:
                    scope[alias] = replacements[id(value)]
                elif type(value) is functools.partial and id(value.func) in replacements:
                    function = replacements[id(value.func)]
                    scope[alias] = functools.partial(function, *value.args, **value.keywords)


def _make_violation(name: str, line: str = "") -> CheckFailure:
    attribute = name.rpartition(".")[2]
    if attribute.startswith("__"):  # such as `__add__`, `__radd__` or `__iadd__`
        stem = attribute.strip("_")
        name = OPERATOR_SYMBOLS.get(stem) or OPERATOR_SYMBOLS.get(stem[1:], name)
    return CheckFailure(f"This question does not allow `{name}`.", line=line)


def _list_public_callables(module: ModuleType) -> list[str]:
    """Return the names of the callables of `module`, except those of other packages."""
    package, exports = module.__name__.partition(".")[0], vars(module).get("__all__", ())
    return [
        name
        for name, value in list(vars(module).items())
        if callable(value) and not name.startswith("_")
        if name in exports or package in (getattr(value, "__module__", None) or package)
    ]


def _has_member(owner: Any, attribute: str, name: str) -> bool:
    """Return whether `attribute` exists and is no module, without importing a lazy one."""
    is_lazy = isinstance(owner, ModuleType) and attribute not in vars(owner)
    if is_lazy and hasattr(owner, "__path__") and importlib.util.find_spec(name):
        return False
    return hasattr(owner, attribute) and not isinstance(getattr(owner, attribute), ModuleType)


def _find_reexporters(owner: Any, attribute: str, owner_path: str) -> list[Any]:
    """Return the other modules, such as `torch` or `torch.nn.functional`, with this attribute."""
    package = owner_path.partition(".")[0]
    modules = {sys.modules.get(package), sys.modules.get(f"{package}.nn.functional")}
    return [
        module
        for module in modules - {owner, None}
        if vars(module).get(attribute) is getattr(owner, attribute)
    ]


def _get_imported_object(path: str) -> Any:
    """Return the module, or the class in a module, at the dotted `path`; None if not imported."""
    parent_path, _, name = path.rpartition(".")
    return sys.modules.get(path) or getattr(sys.modules.get(parent_path), "__dict__", {}).get(name)
