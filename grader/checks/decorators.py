"""Declare a check, and report partial credit or a leaderboard value from inside one."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from ..core.errors import CheckFailure
from .model import get_current_result

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    """The arguments of `@check`, which it stores as the function's `declaration` attribute."""

    question: str
    weight: float | None
    hint: str
    gpu_only: bool


def check(
    question: str, *, weight: float | None = None, hint: str = "", gpu_only: bool = False
) -> Callable[[Function], Function]:
    """Declare a function as a check of `question`. The first line of its docstring is its title.

    The question's points are divided in proportion to `weight`. The default is 1, or 0 for a
    `gpu_only` check and for a public check of a question that has hidden checks. `hint` is shown
    when the check fails.
    """
    if not isinstance(question, str):
        raise TypeError('@check needs the name of its question: @check("name")')
    if weight is not None and not 0 <= weight < math.inf:
        raise ValueError(f"weight must be a finite number of at least 0, not {weight!r}")

    def attach_declaration(function: Function) -> Function:
        vars(function)["declaration"] = Declaration(question, weight, hint, gpu_only)
        return function

    return attach_declaration


class PartialCredit(CheckFailure):
    """A case earns `fraction` of the check's points.

    `is_literal` is true if the message is a constant of the author's, and so reveals no input.
    """

    def __init__(self, fraction: float, message: str, is_literal: bool = False) -> None:
        super().__init__(message)
        self.fraction, self.is_literal = fraction, is_literal


def partial_credit(fraction: float, message: str) -> NoReturn:
    """End the current case with `fraction` of the points. A check earns its lowest fraction.

    In a hidden check, students see `message` only if it is a string literal in the caller.
    """
    if not 0 <= fraction < 1:
        raise ValueError(f"fraction must be at least 0 and less than 1, not {fraction!r}")
    raise PartialCredit(float(fraction), message, message in sys._getframe(1).f_code.co_consts)


def leaderboard(
    name: str, value: float, *, lowest_first: bool = False, private: bool = False
) -> None:
    """Post `value` to the column `name` of leaderboard.csv and of Gradescope's leaderboard.

    The highest value ranks first, unless `lowest_first` is true. A `private` value is for staff.
    """
    result = get_current_result()
    entries = result.private_leaderboard if private else result.leaderboard
    entries.append((name, float(value), "asc" if lowest_first else "desc"))
