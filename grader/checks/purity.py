"""Check that a function does not modify its arguments."""

from __future__ import annotations

from typing import Any

from ..core.comparison import assert_close
from ..core.errors import CheckFailure
from ..core.library_types import is_instance
from ..rpc.client import Handle
from ..rpc.proxies import observe


def assert_unchanged(function: Handle, *args: Any, **kwargs: Any) -> Any:
    """Return `function(*args, **kwargs)`. Fail the check if the call modifies an argument.

    Functions, handles and random number generators among the arguments are not compared.
    """
    result, final_values = observe(function, *args, **kwargs)
    names = [f"argument {index + 1}" for index in range(len(args))] + [f"`{k}`" for k in kwargs]
    for name, initial, final in zip(names, (*args, *kwargs.values()), final_values, strict=True):
        is_generator = is_instance(initial, "numpy.random", "Generator")
        if callable(initial) or isinstance(initial, Handle) or is_generator:
            continue
        try:
            assert_close(final, initial, rtol=0, atol=0)
        except CheckFailure as failure:
            message = (
                f"The call changed {name}, which belongs to the caller. Work on a copy: "
                "`x -= y` and `x[i] = y` modify `x` in place, while `x = x - y` makes a new array."
            )
            raise CheckFailure(message, failure.expected, failure.actual) from None
    return result
