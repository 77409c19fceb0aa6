"""The checks that the build generates, for fixed answers and for imported tests.

Bundles store each case as keyword arguments, so the parameter names of `run_imported_test`,
`check_answer_form` and `check_answer_key` are part of the bundle format.
"""

from __future__ import annotations

import numbers
from typing import Any, Literal

from ..core.comparison import assert_close
from ..core.errors import CheckFailure
from ..core.formatting import format_value
from ..rpc.client import Handle
from ..rpc.proxies import Namespace
from .decorators import PartialCredit

# Bundles store these values. "choice" is one label, and "choices" is a list of labels.
AnswerForm = Literal["choice", "choices", "truth", "number", "text", "list"]

# The accepted types of each form that has no labels, and their description.
_TYPES_BY_FORM: dict[AnswerForm, tuple[Any, str]] = {
    "truth": (bool, "True or False"),
    "number": (numbers.Real, "a number"),
    "text": (str, "a string"),
    "list": ((list, tuple), "a list or a tuple"),
}


def run_imported_test(
    student: Namespace, judge_files: dict[str, bytes], test: dict[str, Any], out_of: float
) -> None:
    """Run `test`, the keyword arguments of `inline.runner.execute_test`, in the student's process.

    The judge replaces this function: see `judge.imported.runner`.
    """
    result = student._client.run_imported_test({**test, "files": judge_files})
    award_partial_credit(test, result, out_of)


def award_partial_credit(test: dict[str, Any], result: Any, out_of: float) -> None:
    """As in nbgrader, a test whose last value is a number below `out_of` earns that many points."""
    if test["form"] != "shared":
        return
    value, output = result
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and 0 <= float(value) < out_of:
        message = f"The test gave {format_value(value)} of {out_of:g} points.\n{output}"
        raise PartialCredit(float(value) / out_of, message.strip())


def check_answer_form(student: Namespace, name: str, form: AnswerForm, choices: list[str]) -> Any:
    """Return the normalized value of the student's variable `name`. Fail unless it has `form`.

    `choices` are the valid labels. This check is public, so it never receives the key.
    """
    value = getattr(student, name)
    # A method of the student's object could give another answer each time.
    is_array = not isinstance(value, Handle) and hasattr(value, "tolist")
    answer = value.tolist() if is_array else value
    if form in ("choice", "choices"):
        is_collection = isinstance(answer, (list, tuple, set, frozenset))
        labels = set(map(_normalize_label, answer if is_collection else [answer]))
        is_valid = labels <= set(map(_normalize_label, choices))
        if is_valid and (form == "choices" or len(labels) == 1):
            return labels
        options = ", ".join(f'"{choice}"' for choice in choices)
        description = f"one of {options}" if form == "choice" else f"a list of any of {options}"
    else:
        accepted_types, description = _TYPES_BY_FORM[form]
        if isinstance(answer, accepted_types) and isinstance(answer, bool) == (form == "truth"):
            return _normalize_answer(answer)
    raise CheckFailure(f"`{name}` should be {description}.", actual=format_value(value))


def check_answer_key(
    student: Namespace,
    name: str,
    form: AnswerForm,
    choices: list[str],
    key: Any,
    tolerance: float | None,
) -> None:
    """Fail unless the student's variable `name` equals `key` within the relative `tolerance`."""
    answer = check_answer_form(student, name, form, choices)
    if choices:
        key = set(map(_normalize_label, key if isinstance(key, list) else [key]))
    items = key if isinstance(key, list) else [key]
    # Allow for round-off, but never so much that 0 passes for a tiny key.
    smallest = min((abs(x) for x in items if isinstance(x, (int, float)) and x), default=1)
    atol = 1e-9 * min(smallest, 1)
    assert_close(answer, _normalize_answer(key), rtol=tolerance, atol=atol, name=f"`{name}`")


def _normalize_label(label: Any) -> str:
    """Return `label` without letter case, extra whitespace or punctuation: "(B)" gives "b"."""
    return " ".join(str(label).split()).strip("().").casefold()


def _normalize_answer(value: Any) -> Any:
    """Return `value` with tuples as lists, and strings without whitespace or letter case."""
    if isinstance(value, (list, tuple)):
        return [_normalize_answer(item) for item in value]
    return "".join(value.split()).casefold() if isinstance(value, str) else value
