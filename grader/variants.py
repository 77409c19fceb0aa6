"""The declarations for an author's mistakes.py and alternatives.py. See docs/authoring.md."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

Definition = TypeVar("Definition")

DECLARATIONS_ATTRIBUTE = "__variants__"  # the list of declarations in an author's module


class VariantKind(Enum):
    MISTAKE = auto()
    ALTERNATIVE = auto()
    EQUIVALENT = auto()


@dataclass
class VariantDeclaration:
    """An edit of `target` or, if it is used as a decorator, a definition that replaces `target`."""

    kind: VariantKind
    target: str
    old: str | None
    new: str | None
    explanation: str  # a mistake's hint, or the reason why a mutant is equivalent
    line_number: int
    definition_name: str | None = None

    def __call__(self, definition: Definition) -> Definition:
        self.definition_name = getattr(definition, "__name__", None)
        return definition


def mistake(
    target: str, old: str | None = None, new: str | None = None, *, hint: str
) -> Callable[[Definition], Definition]:
    """Declare a wrong version of `target`. A student whose output matches it is shown `hint`.

    Pass the text `old` of the reference and its replacement `new`, or decorate a definition.
    """
    return _add_declaration(VariantKind.MISTAKE, target, old, new, hint)


def alternative(
    target: str, old: str | None = None, new: str | None = None
) -> Callable[[Definition], Definition]:
    """Declare another correct version of `target`, which must pass every check.

    Pass the text `old` of the reference and its replacement `new`, or decorate a definition.
    """
    return _add_declaration(VariantKind.ALTERNATIVE, target, old, new, "")


def equivalent(target: str, old: str, new: str, *, reason: str) -> None:
    """Declare that the mutant of `target` with `old` replaced by `new` is correct, for `reason`."""
    _add_declaration(VariantKind.EQUIVALENT, target, old, new, reason)


def _add_declaration(
    kind: VariantKind, target: str, old: str | None, new: str | None, explanation: str
) -> VariantDeclaration:
    """Append a declaration to the list in the author's module, two frames up."""
    author_frame = sys._getframe(2)
    declaration = VariantDeclaration(kind, target, old, new, explanation, author_frame.f_lineno)
    author_frame.f_globals.setdefault(DECLARATIONS_ATTRIBUTE, []).append(declaration)
    return declaration
