"""The special methods that a proxy forwards."""

import operator
from collections.abc import Callable
from typing import Any

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"


def _spell(names: str, prefix: str = "") -> list[str]:
    return [f"__{prefix}{name}__" for name in names.split()]


def _swap_operands(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda right, left: function(left, right)


COMPARISONS = frozenset(_spell("eq ne lt le gt ge contains"))
# By method name, the operator that applies it to the method's own arguments.
BINARY_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in (*COMPARISONS, *_spell(_ARITHMETIC))},
    **{
        f"__r{name}__": _swap_operands(getattr(operator, f"__{name}__"))
        for name in _ARITHMETIC.split()
    },
}
# Every object has these, so every proxy forwards them.
UNIVERSAL_METHODS = frozenset(_spell("repr str format dir"))
# A proxy has one of these only if the class of its object does.
OPTIONAL_METHODS = frozenset(
    [
        *BINARY_OPERATORS,
        *_spell(_ARITHMETIC, "i"),
        *_spell("divmod rdivmod neg pos abs invert round trunc floor ceil"),
        *_spell("bool int float complex index bytes fspath hash array"),
        *_spell("len getitem setitem delitem iter reversed next call enter exit await"),
    ]
)
# Methods of plain data to which a test would pass an expected value.
GUARDED_METHODS = frozenset(
    [
        "equals",
        "equal",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
        "allclose",
        "isclose",
        "compare",
        "sub",
        "subtract",
        "startswith",
        "endswith",
        "isin",
        "issubset",
        "issuperset",
        "isdisjoint",
        "difference",
        "symmetric_difference",
    ]
)
