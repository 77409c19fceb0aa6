"""Convert nbgrader's `### AUTOTEST` lines to assertions on the solution's values.

Each line first becomes a placeholder call. The build runs the test on the solution to record the
values, and then replaces the placeholders by assertions from the templates in autotests.yml.
"""

import ast
import hashlib
import re
from pathlib import Path
from typing import Any

import yaml

from ..model import SourceCell
from ..source_files import read_source_text
from .nbgrader_config import NbgraderConfig

# For each snippet and each of its placeholders: the expression, its value and a failure message.
RecordedValues = dict[str, list[list[tuple[str, str, str]]]]

_DIRECTIVE = r"(?m)^([ \t]*)#+[ \t]*({hashed}[ \t]+)?{autotest}(?!\w)(.*)"
_PLACEHOLDER = "_autotest_"
_RULE_KEYS = ("setup", "dispatch", "normalize", "templates")
# The parameter `uses` is never called. It makes the snippet's names visible to static analysis.
_RECORDER = r"""
_recorded_ = {}

def _autotest_(snippet, hashed, rules, scope, uses):
    def render(template, text):
        return __import__("re").sub(r"\{\{ *snippet *\}\}", lambda _: text, template)

    type_name = str(eval(render(rules["dispatch"], snippet), scope))
    type_name = type_name.removeprefix("<class '").removesuffix("'>")
    records = []
    for template in rules["templates"].get(type_name) or rules["templates"]["default"]:
        test = render(rules.get("normalize") or "{{snippet}}", render(template["test"], snippet))
        records.append((test, str(eval(test, scope)), render(template["fail"], snippet)))
    _recorded_.setdefault(snippet, []).append(records)
"""


def insert_placeholders(
    text: str, cell: SourceCell, notebook_path: Path, config: NbgraderConfig
) -> str:
    """Return `text`, from `cell`, with a placeholder call for each snippet of each directive."""

    def format_placeholders(directive: re.Match[str]) -> str:
        indent, is_hashed = directive[1], bool(directive[2])
        snippets = filter(None, map(str.strip, directive[3].split(";")))
        rules = _read_rules(cell, notebook_path, config.autotest_file)
        scope = "{**globals(), **locals()}"
        calls = [
            f"{_PLACEHOLDER}({snippet!r}, {is_hashed}, {rules!r}, {scope}, lambda: ({snippet}))"
            for snippet in snippets
        ]
        return "\n".join(indent + line for line in [*rules.get("setup", "").split("\n"), *calls])

    hashed, autotest = re.escape(config.hashed_delimiter), re.escape(config.autotest_delimiter)
    return re.sub(_DIRECTIVE.format(hashed=hashed, autotest=autotest), format_placeholders, text)


def build_recorder(source: str) -> str | None:
    """Return a test that evaluates to `RecordedValues`; None if `source` has no placeholder."""
    return f"{_RECORDER}\n{source}\n_recorded_" if _PLACEHOLDER in source else None


def replace_placeholders(source: str, recorded_values: RecordedValues) -> str:
    """Return `source` with each placeholder replaced by assertions on `recorded_values`."""
    return ast.unparse(_PlaceholderReplacer(recorded_values).visit(ast.parse(source)))


class _PlaceholderReplacer(ast.NodeTransformer):
    def __init__(self, recorded_values: RecordedValues) -> None:
        self._records = {snippet: iter(records) for snippet, records in recorded_values.items()}

    def visit_Expr(self, node: ast.Expr) -> ast.stmt | list[ast.stmt]:
        match node.value:
            case ast.Call(
                ast.Name(name), [ast.Constant(str(snippet)), ast.Constant(is_hashed), *_]
            ) if name == _PLACEHOLDER:
                pass
            case _:
                return node
        lines = []
        for expression, value, message in next(self._records.get(snippet, iter(())), ()):
            if is_hashed:
                expression = f"__import__('hashlib').sha256(str({expression}).encode()).hexdigest()"
                value = hashlib.sha256(value.encode()).hexdigest()
            lines.append(f"assert str({expression}) == {value!r}, {message!r}")
        return ast.parse("\n".join(lines) or "pass").body


def _read_rules(cell: SourceCell, notebook_path: Path, file_name: str) -> dict[str, Any]:
    """Return the Python rules of the nearest `file_name` above `notebook_path` that has any."""
    for directory in notebook_path.parents:
        if (path := directory / file_name).is_file():
            kernels = yaml.safe_load(read_source_text(path))
            python_rules = [rules for name, rules in kernels.items() if name.startswith("python")]
            if python_rules and (rules := python_rules[0]):
                return {key: rules[key] for key in _RULE_KEYS if key in rules}
    raise cell.make_error(
        f"AUTOTEST needs a file {file_name} with Python templates, in or above this directory."
    )
