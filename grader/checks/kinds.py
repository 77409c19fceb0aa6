"""Map each kind of check to the function that implements it. Register a new kind here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import builtin, submitted
from .model import Check, CheckKind

_BUILTIN_FUNCTIONS: dict[CheckKind, Callable[..., Any]] = {
    CheckKind.ANSWER_FORM: builtin.check_answer_form,
    CheckKind.ANSWER_KEY: builtin.check_answer_key,
    CheckKind.IMPORTED_TEST: builtin.run_imported_test,
    CheckKind.ARTIFACT_FORM: submitted.check_artifact_form,
}


def get_check_function(
    check: Check, load_function: Callable[[str, str], Callable[..., Any]]
) -> Callable[..., Any]:
    """Return the function to call for each case.

    `load_function(module_name, function_name)` imports an author's `@check` function.
    """
    if check.kind is CheckKind.FUNCTION:
        return load_function(check.module, check.function)
    return _BUILTIN_FUNCTIONS[check.kind]
