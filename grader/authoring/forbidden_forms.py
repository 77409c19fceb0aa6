"""List the other ways to call a forbidden function: as a method, an operator or an instance."""

import importlib
import importlib.util
import inspect
from collections.abc import Collection

from ..rpc.forbidden_calls import INSTANCES_SUFFIX

_NUMPY_CLASSES = ("numpy.ndarray", "pandas.Series", "pandas.DataFrame")
# The classes whose methods mirror the functions of a module, or the methods of a class.
_CLASSES_BY_OWNER = {
    **dict.fromkeys(("numpy", "numpy.linalg", "numpy.ndarray"), _NUMPY_CLASSES),
    **dict.fromkeys(
        ("torch", "torch.linalg", "torch.special", "torch.nn.functional", "torch.Tensor"),
        ("torch.Tensor",),
    ),
    "pandas": _NUMPY_CLASSES[1:],
}
# Names of one operation.
_SYNONYMS = [
    set(names.split())
    for names in (
        *("max amax", "min amin", "round around", "abs absolute", "clip clamp", "inv inverse"),
        *("pinv pinverse", "sigmoid expit", "corrcoef corr", "transpose T", "conj conjugate"),
        *("sub subtract", "mul multiply", "div divide true_divide", "pow power", "neg negative"),
    )
]
# The functions that each operator computes, by the name of its special method.
_FUNCTIONS_BY_OPERATOR = {
    "matmul": "matmul dot mm bmm mv",
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "mod remainder",
    "pow": "pow",
    "neg": "neg",
    "abs": "abs",
    "and": "bitwise_and logical_and",
    "or": "bitwise_or logical_or",
    "xor": "bitwise_xor logical_xor",
    "invert": "invert bitwise_not logical_not",
    "lt": "lt less",
    "le": "le less_equal",
    "gt": "gt greater",
    "ge": "ge greater_equal",
    "eq": "eq equal",
    "ne": "ne not_equal",
}


def list_forms(forbidden_names: Collection[str]) -> list[list[str]]:
    """Return the methods and operators that compute `forbidden_names`, as dotted paths.

    Each inner list is one spelling, such as `.dot()` or `@`, on every class that has it.
    """
    paths_by_spelling: dict[str, set[str]] = {}
    for name in forbidden_names:
        owner, _, function = name.rpartition(".")
        methods = next((names for names in _SYNONYMS if function in names), {function})
        spellings = {method: [method, f"{method}_"] for method in methods}  # `_`: in place
        for operator, functions in _FUNCTIONS_BY_OPERATOR.items():
            if methods.intersection(functions.split()):
                spellings[f"__{operator}__"] = [f"__{p}{operator}__" for p in ("", "r", "i")]
        for class_path in _CLASSES_BY_OWNER.get(owner, ()):
            for spelling, attributes in spellings.items():
                paths = {f"{class_path}.{a}" for a in attributes if _has_method(class_path, a)}
                paths_by_spelling.setdefault(spelling, set()).update(paths)
    forms = (sorted(paths - set(forbidden_names)) for paths in paths_by_spelling.values())
    return sorted(filter(None, forms))


def list_instance_forms(forbidden_names: Collection[str]) -> list[list[str]]:
    """Return the patterns that forbid existing instances of the classes in `forbidden_names`."""
    return [[name + INSTANCES_SUFFIX] for name in forbidden_names]


def _has_method(class_path: str, attribute: str) -> bool:
    package, _, class_name = class_path.partition(".")
    if not importlib.util.find_spec(package):
        return False
    class_ = getattr(importlib.import_module(package), class_name)
    is_defined = any(attribute in vars(base) for base in class_.__mro__)
    return is_defined and (attribute == "T" or inspect.isroutine(getattr(class_, attribute)))
