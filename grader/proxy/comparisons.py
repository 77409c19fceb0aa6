"""Evaluate operators on proxies so that a student's special methods cannot decide an assertion.

`result == expected` or `result - expected` would hand `expected` to the student's code, which could
answer as it likes. Unless the test is about that operator, the object is first converted to plain
data, without knowledge of the operand, and the operator is applied here.
"""

import contextlib
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..core.errors import CheckFailure
from .plain_data import encode_immutable, find_plain_base
from .protocol import Operation
from .proxies import Peer, get_info, is_mirror, is_proxy
from .special_methods import BINARY_OPERATORS, COMPARISONS, GUARDED_METHODS

# Without a solution to learn from, only these are assumed to take an expected value.
VERDICT_OPERATIONS = {
    *(COMPARISONS - {"__contains__"}),
    *("__sub__", "__rsub__", "__truediv__", "__rtruediv__"),
    *GUARDED_METHODS,
}


@dataclass(frozen=True)
class GuardPolicy:
    """Which operators and methods may be *delegated*: evaluated by the student's code."""

    is_solution: bool = False  # all of them
    solution_features: Collection[str] | None = None  # those that the solution needed, if known


class ComparisonGuard:
    """Adds to `features` the name of each delegated operation, or "conversion"."""

    def __init__(self, peer: Peer, policy: GuardPolicy, features: set[str]) -> None:
        self.named_classes: list[type] = []  # mirrors that the test refers to by name
        self._peer, self._policy, self._features = peer, policy, features
        self._verified: set[tuple[type, str]] = set()  # by `_reject_constant_answer`

    def apply_operator(self, proxy: Any, name: str, operand: Any) -> Any:
        def delegate() -> Any:
            return self._peer.request(Operation.CALL_SPECIAL, proxy, name, (operand,), ())

        if name in get_info(type(proxy)).plain_methods:
            if is_proxy(operand) and name in get_info(type(operand)).plain_methods:
                operand = self.fetch_plain_data(operand)
            return getattr(self.fetch_plain_data(proxy), name)(operand)
        self._reject_constant_answer(proxy, "__eq__")
        if name == "__contains__":
            self._reject_constant_answer(proxy, name)
        if self._can_delegate(proxy, name, [operand]):
            return delegate()
        try:
            value = self.fetch_plain_data(proxy)
        except TypeError:
            if name == "__contains__":
                raise
            return NotImplemented
        if name != "__contains__" and {type(value), type(operand)} == {list, tuple}:
            value = type(operand)(value)
        result = BINARY_OPERATORS[name](value, operand)
        # The student's class must agree, or a value of the wrong type would pass.
        return delegate() if name in COMPARISONS and _is_all_true(result) else result

    def call_method(
        self, proxy: Any, name: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """Call `method`, which is the attribute `name` of `proxy`, or that of its plain data."""
        info = get_info(type(proxy))
        if info.library_class is type(sys):  # a function of a module
            return method(*args, **kwargs)
        self._reject_constant_answer(proxy, "__eq__")
        is_plain = info.library_class is not None and info.library_class is find_plain_base(
            info.library_class
        )
        if not is_plain and self._can_delegate(proxy, name, [*args, *kwargs.values()]):
            return method(*args, **kwargs)
        return getattr(self.fetch_plain_data(proxy), name)(*args, **kwargs)

    def fetch_plain_data(self, proxy: Any) -> Any:
        """Return a copy of the plain data that `proxy` represents, or raise `TypeError`."""
        value = self._peer.request(Operation.CONVERT, proxy)
        if is_proxy(value) or is_mirror(value):
            raise TypeError(f"a {type(value).__name__} is not plain data")
        return value

    def _can_delegate(self, proxy: Any, name: str, operands: list[Any]) -> bool:
        if all(is_proxy(operand) for operand in operands):  # the student's code knows them anyway
            return True
        if self._policy.is_solution:
            can_delegate = True
        elif self._policy.solution_features is not None:
            can_delegate = name in self._policy.solution_features
        else:
            can_delegate = (
                name not in VERDICT_OPERATIONS
                or any(type.__instancecheck__(cls, proxy) for cls in self.named_classes)
                or not any(map(_is_plain_data, operands))
            )
        self._features.add(name if can_delegate else "conversion")
        return can_delegate

    def _reject_constant_answer(self, proxy: Any, name: str) -> None:
        """Fail if the operator `name` of the proxy's class is true for an unrelated operand."""
        mirror, info = type(proxy), get_info(type(proxy))
        if (
            name not in info.special_methods - info.plain_methods
            or (mirror, name) in self._verified
        ):
            return
        answer = None
        with contextlib.suppress(Exception):
            answer = self._peer.request(Operation.TRY_UNRELATED, proxy, name)
        if answer is True:
            verb = "compares equal to" if name == "__eq__" else "contains"
            raise CheckFailure(f"The result is a {mirror.__name__} that {verb} any value.")
        self._verified.add((mirror, name))


def _is_plain_data(value: Any) -> bool:
    if value is None or find_plain_base(type(value)) is not None:
        return True
    return encode_immutable(value) is not None


def _is_all_true(result: Any) -> bool:
    if type(result) is bool or is_proxy(result):
        return result is True
    return (
        bool(sys.modules["numpy"].asarray(result).all()) if hasattr(result, "__array__") else False
    )
