"""Identify the names of a question that hold a value, which a student could guess."""

import ast
import functools

from ..model.bundle import Manifest, Question
from ..notebooks.statements import parse_cell


def list_fixed_answers(question: Question, manifest: Manifest) -> list[str]:
    """Return the question's variables, and its functions whose solution returns only a literal."""
    cells = [c for c in manifest.solution if c.is_code and c.question == question.name]
    constants = {name for cell in cells for name in _find_constant_functions(cell.source)}
    return question.variables + [name for name in question.functions if name in constants]


@functools.lru_cache(maxsize=1024)
def _find_constant_functions(source: str) -> list[str]:
    """Return the functions in `source` that take no argument and use no name."""
    return [
        node.name
        for node in ast.parse(parse_cell(source).python).body
        if isinstance(node, ast.FunctionDef)
        and not any(isinstance(child, ast.arg) for child in ast.walk(node.args))
        and not any(isinstance(child, ast.Name) for part in node.body for child in ast.walk(part))
    ]
