"""Load an Otter autograder zip as a bundle. It has tests and files, but no solution or handout."""

import ast
import builtins
import contextlib
import doctest
import hashlib
import json
import re
import sys
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from ..errors import GraderError, UnreadableSubmission
from ..model.bundle import Bundle, EarlierTests, Manifest, Question
from ..model.bundle_file import read_bundle
from ..model.paths import is_unsafe_path
from ..model.submission import SubmissionSource
from ..notebooks.dependencies import slice_statements
from ..notebooks.name_analysis import analyze_names, find_imported_modules
from ..notebooks.statements import list_statements
from ..submissions.selection import load_notebook_submission
from .inline_tests import InlineTest
from .kernel_features import (
    enable_history,
    join_author_code,
    reads_notebook_file,
    require_earlier_tests,
)
from .otter_settings import apply_otter_settings

# In a test, `np` is numpy, whatever the student has bound to that name.
_CONVENTIONAL_IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "math": "import math",
    "torch": "import torch",
    "otter": "import otter",
}
_PACKAGES_BY_DISTRIBUTION = {
    "scikit_learn": "sklearn",
    "scikit_image": "skimage",
    "pillow": "PIL",
    "pyyaml": "yaml",
}
_OTTER_DEFAULT_PACKAGES = {
    *("datascience", "matplotlib", "numpy", "pandas", "scipy", "seaborn", "sklearn")
}
_ASSERTION_BUILTINS = {"abs", "all", "any", "callable", "hasattr", "isinstance", "len", "round"}
_IMPORTED_MODULE = re.compile(r"^(?:import|from) +([\w.]+)", re.MULTILINE)
# Importing such a submodule may run a program, as `numpy.f2py.__main__` does.
_NON_LIBRARY_SUBMODULE = re.compile(r"\.(_|(conftest|setup|tests?)\b)")
_NOTEBOOK_NAME = re.compile(r"[\"'](\w[\w .-]*\.ipynb)[\"']")
_SAMPLE_SIZE = 12  # submissions


def load_bundle(path: Path) -> tuple[Bundle, str]:
    """Read a bundle or an Otter autograder zip. Return it with its digest."""
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if "manifest.json" not in names and {"run_otter.py", "otter_config.json"} & set(names):
            entries = {name: archive.read(name) for name in names if not name.endswith("/")}
            return _convert_otter_zip(path, entries), hashlib.sha256(path.read_bytes()).hexdigest()
    return read_bundle(path)


def add_class_imports(bundle: Bundle, sources: list[SubmissionSource]) -> None:
    """If `bundle` has no solution, preload its requirements that most of `sources` import.

    The fork server imports them unconfined, so one submission can add only a top-level package
    that the bundle lists. A submodule must be public, and imported by several submissions.
    """
    manifest = bundle.manifest
    if manifest.solution or manifest.project:
        return
    import_counts, readable_count = Counter[str](), 0
    for source in sources[:: max(1, len(sources) // _SAMPLE_SIZE)]:
        with contextlib.suppress(UnreadableSubmission):
            cells = load_notebook_submission(source.paths, manifest).cells
            imports = "\n".join(s.source for s in list_statements(cells) if s.is_import)
            import_counts.update(set(_IMPORTED_MODULE.findall(imports)))
            readable_count += 1
    modules, required_packages = set(manifest.modules), _list_required_packages(manifest)
    for name, count in import_counts.items():
        package = name.partition(".")[0]
        if 2 * count > readable_count and package in required_packages:
            is_trusted = count > 1 and not _NON_LIBRARY_SUBMODULE.search(name)
            modules.add(name if is_trusted else package)
    manifest.modules = sorted(modules)


def _list_required_packages(manifest: Manifest) -> set[str]:
    """Return the import names of Otter's default packages and of the zip's requirements."""
    distributions = {name.lower().replace("-", "_") for name in manifest.requirements}
    packages = {_PACKAGES_BY_DISTRIBUTION.get(name, name) for name in distributions}
    return packages | _OTTER_DEFAULT_PACKAGES


def _convert_otter_zip(path: Path, entries: dict[str, bytes]) -> Bundle:
    """Return the bundle for the zip at `path`, whose members are `entries`."""
    config = json.loads(entries.get("otter_config.json", b"{}"))
    has_r_tests = any(name.startswith("tests/") and name.endswith(".R") for name in entries)
    if config.get("lang", "python") != "python" or has_r_tests:
        raise GraderError(f"{path} is for an assignment in R. Only Python can be graded.")
    if unsafe_names := list(filter(is_unsafe_path, entries)):
        raise GraderError(f"{path} holds the unsafe path {unsafe_names[0]!r}.")
    default_name = re.sub(r"-autograder(_[\dT_]+)?$", "", path.stem)
    manifest = Manifest(config.get("assignment_name") or default_name)
    apply_otter_settings(manifest, config)
    modules: set[str] = set()
    tests_by_question: dict[str, list[InlineTest]] = {}
    for name in sorted(entries):
        if not re.fullmatch(r"tests/[^/]+\.py", name) or "__init__" in name:
            continue
        try:
            question, tests = _read_test_file(entries[name].decode("utf-8-sig"))
            _add_tests(question, tests)
        except Exception as error:
            raise GraderError(f"{path}: {name} is not a valid test file: {error!r}") from None
        manifest.questions.append(question)
        tests_by_question[question.name] = tests
        modules = modules.union(*map(_find_test_imports, tests))
    if not manifest.questions:
        raise GraderError(f"{path} has no tests.")
    _link_dependent_questions(manifest.questions, tests_by_question)

    requirements = b"\n".join(entries.get(n, b"") for n in ("environment.yml", "requirements.txt"))
    manifest.requirements = re.findall(r"(?m)^[ -]*([A-Za-z][\w-]*)(?!.*:)", requirements.decode())
    packages = _list_required_packages(manifest) | sys.stdlib_module_names
    manifest.modules = sorted(module for module in modules if module.partition(".")[0] in packages)
    # The zip does not distinguish judge files, and Otter lets submissions read them all.
    files = {
        n.removeprefix("files/"): data for n, data in entries.items() if n.startswith("files/")
    }
    author_code = join_author_code(manifest, files)
    enable_history(manifest, author_code)
    if reads_notebook_file(author_code):
        file_names = _NOTEBOOK_NAME.findall(author_code) or [f"{manifest.name}.ipynb"]
        manifest.notebook_files = {file_names[0]: {}}
    return Bundle(manifest, files)


def _link_dependent_questions(
    questions: list[Question], tests_by_question: dict[str, list[InlineTest]]
) -> None:
    """Give a question the effects of other tests that update one of its variables in place.

    A zip has no solution with which to find out whether it needs them.
    """
    updates = [
        (name, test.hidden, _find_updated_names(test))
        for name, tests in tests_by_question.items()
        for test in tests
    ]
    for question in questions:
        variables = set(question.variables)
        hidden = [h for name, h, names in updates if name != question.name and names & variables]
        if hidden:
            tests = EarlierTests.ALL if any(hidden) else EarlierTests.PUBLIC
            require_earlier_tests(question, questions, tests)


def _find_updated_names(test: InlineTest) -> set[str]:
    """Return each global `x` of a statement such as `x.f()` or `x[0] = 1` that has no output."""
    if test.form == "doctest":
        examples = doctest.DocTestParser().get_examples(test.source)
        tree = ast.parse("".join(example.source for example in examples if not example.want))
    else:
        tree = test.tree
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
                names.add(name)
            case ast.Attribute(ast.Name(name), _, ast.Store()) | ast.Subscript(
                ast.Name(name), _, ast.Store()
            ):
                names.add(name)
    return names & test.names.uses


def _find_test_imports(test: InlineTest) -> set[str]:
    """Return the modules that `test` imports, or uses under a conventional name."""
    implied_imports = "\n".join(_CONVENTIONAL_IMPORTS.get(name, "") for name in test.names.uses)
    return find_imported_modules(test.tree) | find_imported_modules(ast.parse(implied_imports))


def _read_test_file(source: str) -> tuple[Question, list[InlineTest]]:
    """Return the question, still without checks, and the tests of an Otter test file."""
    from otter.test_files import ExceptionTestFile, OKTestFile

    tree = ast.parse(source)
    has_test_functions = "test_case" in source.replace("_test_case", "")
    is_ok_format = "test" in analyze_names(tree.body).binds and not has_test_functions
    if is_ok_format or re.search(r"(?m)^OK_FORMAT *= *True", source):
        namespace: dict[str, Any] = {}
        exec(source, namespace)
        file = OKTestFile.from_spec(namespace["test"])
    else:
        file = ExceptionTestFile.from_string(source)
    tests = []
    for case in file.test_cases:
        is_doctest = isinstance(case.body, str)
        test = InlineTest(
            form="doctest" if is_doctest else "function",
            source=case.body if is_doctest else _extract_test_function(case.body.test_func, tree),
            hidden=case.hidden,
            points=case.points,
            title="" if case.name.startswith(f"{file.name} - ") else case.name,
            hint=case.failure_message or "",
            success_message=case.success_message or "",
        )
        tests.append(test)
    points = round(sum(test.points for test in tests), 9)
    return Question(file.name, points, all_or_nothing=file.all_or_nothing), tests


def _extract_test_function(function: Any, tree: ast.Module) -> str:
    """Return the source of the test `function`, after the statements of `tree` that it uses."""
    line_number = function.__code__.co_firstlineno
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    definition = next(node for node in definitions if (node.end_lineno or 0) >= line_number)
    definition.decorator_list = []
    candidates = [
        node
        for node in tree.body
        if node is not definition and "otter" not in find_imported_modules(node)
    ]
    dependencies = slice_statements(analyze_names([definition]).uses, candidates, are_tests=True)
    return ast.unparse(ast.Module([*dependencies, definition], []))


def _add_tests(question: Question, tests: list[InlineTest]) -> None:
    """Add `tests` to `question` as checks, and infer the names of its answer from their usage."""
    used_names = {name for test in tests for name in test.names.uses} - set(_CONVENTIONAL_IMPORTS)
    calls = [node for test in tests for node in ast.walk(test.tree) if isinstance(node, ast.Call)]
    called_names = {call.func.id for call in calls if isinstance(call.func, ast.Name)}
    question.test_globals = sorted(used_names)
    names = (used_names - set(dir(builtins))) or used_names
    question.functions = sorted(names & called_names)
    question.variables = sorted(names - called_names)
    # An assignment may ask for `sum` or `max`, but not for `list` or `isinstance`.
    builtin_types = {name for name, value in vars(builtins).items() if isinstance(value, type)}
    answer_names = names | (used_names - builtin_types - _ASSERTION_BUILTINS)
    question.checks = [
        test.to_check(question.name, number, _CONVENTIONAL_IMPORTS, answer_names)
        for number, test in enumerate(tests, 1)
    ]
