"""Format values and their types as short text for failure messages."""

from __future__ import annotations

import itertools
import sys
from typing import Any

from .library_types import is_instance

_MAX_ITEMS, _MAX_DEPTH = 8, 3  # of a list, tuple or dict
_MAX_ARRAY_SIZE = 30  # larger arrays are abbreviated
_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), dict: ("{", "}")}


def format_value(value: Any, max_length: int = 600) -> str:
    """Return an abbreviated `repr` of `value`, truncated after `max_length` characters."""
    text = _format_nested(value, 0)
    return text if len(text) <= max_length else f"{text[:max_length]} ..."


def describe_type(value: Any) -> str:
    """Return the type of `value` with an article, such as "a numpy array"."""
    if value is None:
        return "None"
    if is_instance(value, "numpy", "ndarray"):
        return "a numpy array"
    if is_instance(value, "torch", "Tensor"):
        return "a torch tensor"
    # An RPC handle stores the type name of the object that it refers to.
    name = getattr(value, "__dict__", {}).get("_type_name", type(value).__name__)
    return f"{'an' if name[:1].lower() in 'aeio' else 'a'} {name}"


def _format_nested(value: Any, depth: int) -> str:
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value  # numpy has no bfloat16
        return _format_array(value.numpy(), "tensor")
    if is_instance(value, "numpy", "ndarray"):
        return _format_array(value, "array")
    if is_instance(value, "numpy", "generic"):
        value = value.item()
    if is_instance(value, "numpy.random", "Generator"):
        return "rng"
    if type(value) in (list, tuple, dict) and value:
        return _format_container(value, depth)
    if isinstance(value, float):
        return repr(float(f"{value:.10g}"))
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    if callable(value) and hasattr(value, "__name__"):
        return f"<function {value.__name__}>"
    return repr(value[:1000] if isinstance(value, (str, bytes)) else value)


def _format_container(container: Any, depth: int) -> str:
    opening, closing = _BRACKETS[type(container)]
    if depth > _MAX_DEPTH:
        return f"{opening}...{closing}"
    texts = []
    for item in itertools.islice(container, _MAX_ITEMS):
        texts.append(_format_nested(item, depth + 1))
        if type(container) is dict:
            texts[-1] += f": {_format_nested(container[item], depth + 1)}"
    if len(container) > _MAX_ITEMS:
        texts.append(f"... ({len(container)} items)")
    return opening + ", ".join(texts) + closing


def _format_array(array: Any, type_name: str) -> str:
    if array.ndim > 4:
        return f"{type_name}(shape={array.shape})"
    prefix = f"{type_name}("
    elements = sys.modules["numpy"].array2string(
        array, precision=6, threshold=_MAX_ARRAY_SIZE, edgeitems=2, separator=", ", prefix=prefix
    )
    if array.size > _MAX_ARRAY_SIZE:
        return f"{prefix}{elements}, shape={array.shape})"
    return f"{prefix}{elements})"
