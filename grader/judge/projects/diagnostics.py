"""Explain how a project ran: notes for the student, and flags and interventions for staff."""

import ast
import functools
import platform
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from ...checks.model import Check, CheckResult
from ...core.outcomes import Outcome
from ...model.bundle import Bundle, Question
from ...model.grades import QuestionScore
from ...model.interventions import Intervention, InterventionKind
from ...model.submission import Submission
from ...notebooks.statements import Statement, parse_cell
from ...sandbox.incidents import Incident, IncidentKind, parse_report
from ..imported.introspection import find_introspection
from ..interventions import interpret_incident
from .definitions import decode_source, parse_source
from .pytest_executor import PytestExecutor

# Code that imports one of these can change how an in-process test is run or reported.
_RUNNER_PACKAGES = {"pytest", "_pytest", "pluggy", "unittest", "hypothesis", "conftest", "mock"}
_COMPILED_SUFFIXES = (".pyc", ".so")  # Python imports these, and they have no source to search


class ProjectDiagnostics:
    """`files` are the editable files that were graded."""

    def __init__(
        self,
        submission: Submission,
        files: Mapping[str, bytes],
        bundle: Bundle,
        tests: PytestExecutor,
    ) -> None:
        self._submission, self._files, self._bundle, self._tests = submission, files, bundle, tests

    def get_errors(self, question: Question) -> list[str]:
        return []  # each test's result has its own

    def get_notes(self) -> list[str]:
        return self._submission.notes

    def get_review_flags(self) -> list[str]:
        flags = list(self._submission.review_flags)
        if self._tests.is_forged:
            flags.append("The code tampers with the test runner: a decoy test passed.")
        if self._tests.has_in_process_pass and (location := self._find_introspection()):
            flags.append(
                f"Tests passed in the student's process, where {location} could have reached "
                "them. Review the code."
            )
        return flags

    def find_interventions(self, question: Question, score: QuestionScore) -> list[Intervention]:
        return [
            Intervention(found.kind, found.subject, found.detail, check.hidden)
            for check, result in zip(question.checks, score.results, strict=True)
            if result.failed
            for found in self._explain_failure(question, check, result)
        ]

    def _explain_failure(
        self, question: Question, check: Check, result: CheckResult
    ) -> Iterator[Intervention]:
        incidents, may_have_syntax_error = list(result.incidents), result.outcome is Outcome.RAISED
        file_name = ""
        if verdict := self._tests.verdicts.get(check.name):
            if verdict.passes_in_process:
                yield Intervention(InterventionKind.ISOLATED_TEST, question.name)
                return
            if report := verdict.result.report:
                incidents = parse_report(report.incidents.encode())
                may_have_syntax_error = report.has_syntax_error
                file_name = report.missing_file
        if may_have_syntax_error and self._newer_syntax_path:
            detail = f"{self._newer_syntax_path}, Python {platform.python_version()}"
            yield Intervention(InterventionKind.NEWER_SYNTAX, detail=detail)
        yield from filter(None, (self._interpret_incident(i, file_name) for i in incidents))

    def _interpret_incident(self, incident: Incident, file_name: str) -> Intervention | None:
        """`file_name` is that of a missing file, or empty if it is unknown."""
        if incident.kind is IncidentKind.MISSING_FILE:
            paths = self._submission.omitted_paths
            path = next((p for p in paths if file_name in ("", *PurePosixPath(p).parts)), None)
            detail = f"`{path}` is too large, or is not editable"
            return (
                Intervention(InterventionKind.DENIED_PATH, "omitted file", detail) if path else None
            )
        is_import_error = incident.kind is IncidentKind.MISSING_MODULE
        if is_import_error and incident.subject.partition(".")[0] in self._project_modules:
            return None
        return interpret_incident(incident)

    @functools.cached_property
    def _project_modules(self) -> set[str]:
        """The names of the top-level modules and packages that the graded files provide."""
        project = self._bundle.manifest.get_project()
        return {
            path.relative_to(root).parts[0].removesuffix(".py")
            for path in map(PurePosixPath, {*self._files, *self._bundle.files})
            for root in project.import_paths
            if path.suffix == ".py" and path.is_relative_to(root)
        }

    @functools.cached_property
    def _changed_sources(self) -> dict[str, str]:
        return {
            path: decode_source(content)
            for path, content in self._files.items()
            if path.endswith(".py") and content != self._bundle.manifest.starter_files.get(path)
        }

    @functools.cached_property
    def _newer_syntax_path(self) -> str:
        for path, source in self._changed_sources.items():
            statements = [] if parse_source(source) else parse_cell(source).statements
            if any(statement.may_need_newer_python for statement in statements):
                return path
        return ""

    def _find_introspection(self) -> str:
        """Return the first expression of the student's that may reach the runner, with its file."""
        for path, source in self._changed_sources.items():
            starter = decode_source(self._bundle.manifest.starter_files.get(path, b""))
            given_sources = {statement.source for statement in parse_cell(starter).statements}
            statements = parse_cell(source).statements
            own = [s for s in statements if s.source not in given_sources]
            imports = [statement for statement in statements if statement.is_import]
            if expression := find_introspection(own, imports) or _find_interference(own):
                return f"`{expression}` in {path}"
        starter_files = self._bundle.manifest.starter_files
        for path, content in self._files.items():
            if path.endswith(_COMPILED_SUFFIXES) and content != starter_files.get(path):
                return f"the compiled module {path}"
        return ""


def _find_interference(statements: list[Statement]) -> str:
    trees = filter(None, (parse_source(statement.source) for statement in statements))
    nodes = (node for tree in trees for node in ast.walk(tree) if _can_interfere(node))
    return next((ast.unparse(node).partition("\n")[0][:80] for node in nodes), "")


def _can_interfere(node: ast.AST) -> bool:
    """Return whether `node` imports a part of the suite, or may make any comparison true."""
    match node:
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            names = [getattr(node, "module", None) or "", *(alias.name for alias in aliases)]
            parts = {part for name in names for part in name.split(".")}
            return any(part in _RUNNER_PACKAGES or part.startswith("test_") for part in parts)
        case ast.FunctionDef("__eq__"):
            returns = [child for child in ast.walk(node) if isinstance(child, ast.Return)]
            return {ast.unparse(child) for child in returns} == {"return True"}
        case ast.Constant("__eq__") | ast.Name("__eq__"):
            return True
    return False
