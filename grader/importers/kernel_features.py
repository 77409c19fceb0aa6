"""Detect what imported tests need of a kernel, beyond the student's variables."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..checks.model import Check
from ..core import codec
from ..model.bundle import EarlierTests, Manifest, Question
from ..notebooks.history import has_history_name
from .inline_tests import parse_test

_HISTORY_ACCESS = re.compile(
    r"user_ns|history_manager|run_line_magic\('hist|[\"'](In|Out|_ih?)[\"']"
)
_NOTEBOOK_ACCESS = re.compile(r"ipynb|nbimporter|importnb")
_IPYTHON_SHELL = "IPython.core.interactiveshell"


def read_test(check: Check) -> dict[str, Any]:
    """Return the stored test of the imported `check`."""
    return codec.decode(check.cases[0])["test"]


def list_test_sources(manifest: Manifest) -> list[str]:
    checks = [check for question in manifest.questions for check in question.checks]
    return [read_test(check)["source"] for check in checks if check.is_imported]


def join_author_code(manifest: Manifest, files: Mapping[str, bytes]) -> str:
    """Return the tests and the modules among `files`, or nothing if there is no imported test."""
    sources = list_test_sources(manifest)
    modules = [
        data.decode(errors="replace") for name, data in files.items() if name.endswith(".py")
    ]
    return "\n".join([*sources, *modules]) if sources else ""


def reads_notebook_file(code: str) -> bool:
    return bool(_NOTEBOOK_ACCESS.search(code))


def enable_history(manifest: Manifest, code: str, notebook_names: Iterable[str] = ()) -> None:
    """Keep IPython's history if the author's `code` or one of `notebook_names` needs it."""
    names = [name for question in manifest.questions for name in question.test_globals]
    if has_history_name([*names, *notebook_names]) or _HISTORY_ACCESS.search(code):
        manifest.needs_history = True
    if manifest.needs_history or "get_ipython" in names:
        manifest.modules = sorted({*manifest.modules, _IPYTHON_SHELL})


def require_earlier_tests(
    question: Question, questions: list[Question], tests: EarlierTests
) -> None:
    """Check `question` after these `tests` of the earlier `questions` have had their effects."""
    question.earlier_tests = tests
    for other in questions:
        checks = [check for check in other.checks if check.is_imported]
        public = [check for check in checks if not check.hidden]
        other.public_tests = other.public_tests or "\n".join(map(_format_effects, public))
        whole = checks[-1:] if other.shares_namespace else checks  # nbgrader's has the visible part
        other.all_tests = other.all_tests or "\n".join(map(_format_effects, whole))
    for check in question.checks:
        if check.is_imported and question.shares_namespace:  # the earlier tests define its names
            case = codec.decode(check.cases[0])
            case["test"]["source"] = _get_own_source(check)
            check.cases, check.setup_length = [codec.encode(case)], 0
        # The student's code could repeat a hidden test in the feedback of a public one.
        check.hidden |= tests is EarlierTests.ALL


def _get_own_source(check: Check) -> str:
    body = ast.parse(read_test(check)["source"]).body
    return ast.unparse(ast.Module(body[check.setup_length :], []))


def _format_effects(check: Check) -> str:
    """Return code that has the effects of the imported `check` when it runs in the notebook."""
    test = read_test(check)
    if test["form"] == "shared":
        return _get_own_source(check)
    tree = parse_test(test["form"], test["source"])
    lines = [*test["imports"], ast.unparse(tree)]
    if test["form"] == "function" and isinstance(function := tree.body[-1], ast.FunctionDef):
        names = [parameter.arg for parameter in function.args.args]
        arguments = ["globals()" if n == "env" else f"globals().get({n!r})" for n in names]
        lines.append(f"{function.name}({', '.join(arguments)})")
    source = "\n".join(lines)
    return f"exec({source!r}, dict(globals()))"
