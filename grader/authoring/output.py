"""The values that a build returns from its worker process."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.bundle import Bundle
from ..model.bundle_file import HANDOUT_DIRECTORY as HANDOUT_DIRECTORY
from ..model.bundle_file import SOLUTION_DIRECTORY as SOLUTION_DIRECTORY
from ..variants import VariantKind

BUNDLE_FILE = "bundle.zip"


@dataclass(frozen=True)
class Variant:
    """A declaration of mistakes.py or alternatives.py, as a replacement of `old` by `new`."""

    kind: VariantKind
    question: str
    target: str  # the name of the definition that it changes
    old: str
    new: str
    explanation: str  # a mistake's hint, or the reason why a mutant is equivalent
    location: str

    def apply(self, program: str) -> str:
        """Return `program`, which is the reference or a solution cell, with the replacement."""
        return re.sub(rf"(?m)^{re.escape(self.old)}$", lambda _: self.new, program)


@dataclass(frozen=True)
class BuildOutput:
    name: str
    files: dict[str, bytes]  # by path relative to the assignment's output directory
    bundle: Bundle
    variants: list[Variant]
    warnings: list[str]
    gradescope_needs: str
    executable_paths: Sequence[str] = ()  # among `files`
