"""Replace attributes temporarily, including those of an extension type such as `numpy.ndarray`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_IMMUTABLE_TYPE_FLAG = 1 << 8
_FLAGS_WORD_INDEX = 21  # of `tp_flags` in CPython's `PyTypeObject`


def replace_attribute(stack: ExitStack, owner: Any, attribute: str, replacement: Any) -> None:
    """Set `attribute` of `owner` until `stack` closes."""
    is_own, original = attribute in vars(owner), vars(owner).get(attribute)

    def restore() -> None:
        with _allow_mutation(owner):
            if is_own:
                setattr(owner, attribute, original)
            else:
                delattr(owner, attribute)

    with _allow_mutation(owner):
        setattr(owner, attribute, replacement)
    stack.callback(restore)


def call_after_imports(stack: ExitStack, callback: Callable[[], None]) -> None:
    """Until `stack` closes, call `callback` when the outermost import of a new module ends."""
    # The `import` statement and `importlib.import_module` both load a module with this function.
    bootstrap = vars(importlib)["_bootstrap"]
    find_and_load, depth = bootstrap._find_and_load, 0

    def load_and_notify(*args: Any) -> Any:
        nonlocal depth
        depth += 1
        try:
            module = find_and_load(*args)
            if depth == 1:
                callback()
            return module
        finally:
            depth -= 1

    replace_attribute(stack, bootstrap, "_find_and_load", load_and_notify)


@contextmanager
def _allow_mutation(owner: Any) -> Iterator[None]:
    """Clear the immutability flag of the type `owner` in the block.

    Nothing else intercepts an operator of such a type: a tracer cannot see the operands.
    """
    if not (isinstance(owner, type) and owner.__flags__ & _IMMUTABLE_TYPE_FLAG):
        yield
        return
    import ctypes

    address = id(owner) + _FLAGS_WORD_INDEX * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(address)
    if flags.value != owner.__flags__:
        raise TypeError(f"{owner.__name__} cannot be patched in Python {sys.version}")
    flags.value &= ~_IMMUTABLE_TYPE_FLAG
    try:
        yield
    finally:
        flags.value |= _IMMUTABLE_TYPE_FLAG
