"""Run a project's suite on the solution, as plain pytest would, to learn its tests and imports."""

import contextlib
import importlib.util
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...errors import GraderError
from ...execution.launcher import Launcher
from ...execution.limits import Limits, ResourceUsage, SandboxFault
from ...execution.pytest_run import ProjectFiles, PytestRun
from ...judge.projects.definitions import decode_source, parse_source
from ...judge.projects.pytest_executor import create_process_config
from ...model.bundle import Bundle
from ...model.project import Project, get_test_path, is_pytest_file, is_test_file
from ...notebooks.name_analysis import find_imported_modules
from ...sandbox.projects import messages
from ...sandbox.projects.messages import Imports, Role, TestReport, TestRequest, TestStatus
from ..assignment_config import CONFIG_FILE, AssignmentConfig
from ..model import Warn
from .questions import Selection, is_selected, select_tests

_SESSION_MODULE = f"{messages.__package__}.isolated_session"
_MAX_LISTED_TESTS = 5


@dataclass(frozen=True)
class Exploration:
    selection: Selection  # without the tests that the solution skips
    test_ids: list[str]  # of `selection`, in collection order
    imports: Imports


def explore_suite(
    launcher: Launcher,
    limits: Limits,
    bundle: Bundle,
    config: AssignmentConfig,
    directory: Path,
    warn: Warn,
) -> Exploration:
    """Raise `GraderError` unless the solution passes or skips every test of every question."""
    project = bundle.manifest.get_project()
    files = ProjectFiles(bundle.files, bundle.manifest.solution_files, bundle.judge_files)
    test_id = ""
    passed_ids: list[str] = []
    skipped_ids: list[str] = []
    with contextlib.closing(PytestRun(launcher, limits, ResourceUsage())) as run:
        try:
            run.start(files, create_process_config(project, Role.IN_PROCESS))
            tests = _collect_tests(run, project, config, directory, warn)
            selection = select_tests(config.questions, tests, str(directory / CONFIG_FILE))
            selected_ids = {test.test_id for _, matched in selection for test in matched}
            for test_id in [test.test_id for test in tests if test.test_id in selected_ids]:
                report = run.run_test(TestRequest(test_id, None))
                if report.status in (TestStatus.FAILED, TestStatus.RAISED):
                    raise GraderError(f"The solution fails {test_id}.\n{format_report(report)}")
                (passed_ids if report.status is TestStatus.PASSED else skipped_ids).append(test_id)
            imports = run.describe_imports()
        except SandboxFault as fault:
            raise GraderError(
                f"The solution fails {test_id or run.collected_path or 'to load'}: {fault}"
            ) from None
    if unused_ids := [test.test_id for test in tests if test.test_id not in selected_ids]:
        warn(f"These tests are in no question, and are not graded: {format_tests(unused_ids)}.")
    collected_paths = {get_test_path(test.test_id) for test in tests}
    if paths := sorted(set(filter(is_test_file, bundle.judge_files)) - collected_paths):
        warn(f"pytest collects no test from {format_tests(paths)}. Is it outside `testpaths`?")
    if skipped_ids:
        warn(
            "The solution skips these tests or is expected to fail them, so they are not graded: "
            f"{format_tests(skipped_ids)}."
        )
    return Exploration(_keep_tests(selection, set(passed_ids), config), passed_ids, imports)


def record_imports(bundle: Bundle, imports: Imports) -> None:
    """Set the import paths, the student's modules and the modules to preload in the manifest."""
    manifest = bundle.manifest
    project = manifest.get_project()
    editable_paths = {
        PurePosixPath(p) for p in (*bundle.manifest.solution_files, *bundle.manifest.starter_files)
    }
    project.import_paths += [
        root
        for root in imports.import_paths
        if root not in project.import_paths and any(p.is_relative_to(root) for p in editable_paths)
    ]
    project.student_modules = list_student_modules(bundle)
    files = bundle.files | bundle.judge_files | bundle.manifest.solution_files
    trees = [
        parse_source(decode_source(files.get(p, b""))) for p in imports.project_modules.values()
    ]
    imported = {"pytest"}.union(*(find_imported_modules(tree) for tree in trees if tree))
    local_names = {name.partition(".")[0] for name in imports.project_modules} | {"grader"}
    libraries = [
        name
        for name in imports.library_modules
        if name.partition(".")[0] not in local_names and not name.endswith("__main__")
    ]
    installed = {name for name in libraries if "." not in name and _is_installed(name)}
    libraries = [name for name in libraries if name.partition(".")[0] in installed]
    manifest.modules = sorted(imported.intersection(libraries))
    manifest.lazy_modules = [*libraries, _SESSION_MODULE]


def list_student_modules(bundle: Bundle) -> list[str]:
    """Return the largest modules that have editable code, and no part of the test suite."""
    project = bundle.manifest.get_project()
    suite_paths = {*filter(is_pytest_file, {*bundle.files, *bundle.judge_files})}
    suite_paths |= {*map(get_test_path, project.test_ids)}
    suite_directories = {str(d) for path in suite_paths for d in PurePosixPath(path).parents}
    names = set()
    for path in map(
        PurePosixPath, {*bundle.manifest.solution_files, *bundle.manifest.starter_files}
    ):
        roots = [root for root in project.import_paths if path.is_relative_to(root)]
        for root in roots if path.suffix == ".py" else ():
            parts = path.relative_to(root).with_suffix("").parts
            depth = next(
                depth
                for depth in range(1, len(parts) + 1)
                if depth == len(parts)
                or str(PurePosixPath(root, *parts[:depth])) not in suite_directories
            )
            if all(map(str.isidentifier, parts[:depth])) and parts[depth - 1] != "__init__":
                names.add(".".join(parts[:depth]))
    return sorted(names)


def format_report(report: TestReport) -> str:
    return "\n".join(filter(None, [report.statement, report.line, report.message]))


def format_tests(test_ids: Iterable[str]) -> str:
    names = list(test_ids)
    if len(names) > _MAX_LISTED_TESTS:
        names[_MAX_LISTED_TESTS:] = [f"and {len(names) - _MAX_LISTED_TESTS} more"]
    return ", ".join(names)


def _collect_tests(
    run: PytestRun, project: Project, config: AssignmentConfig, directory: Path, warn: Warn
) -> list[messages.CollectedTest]:
    """A file that cannot be collected is an error, unless no question can need it."""
    collection = run.collect_tests([])
    selectors = [selector for question in config.questions for selector in question.tests]
    has_only_selectors = selectors and not any(question.marker for question in config.questions)
    for path, report in collection.errors.items():
        is_needed = any(is_selected(s, path) or is_selected(path, s) for s in selectors)
        is_optional = has_only_selectors and not is_needed and collection.has_session
        if report.status is not TestStatus.SKIPPED and not is_optional:
            raise GraderError(f"pytest cannot collect {directory / path}.\n{format_report(report)}")
        warn(f"{path} is not graded, as pytest does not collect it: {report.message}")
    tests = [t for t in collection.tests if not project.is_editable(get_test_path(t.test_id))]
    if not tests:
        raise GraderError(f"pytest finds no test in {directory}, outside the editable files.")
    return tests


def _keep_tests(
    selection: Selection, test_ids: Collection[str], config: AssignmentConfig
) -> Selection:
    kept = []
    for question, tests in selection:
        remaining = [test for test in tests if test.test_id in test_ids]
        if remaining or not tests:
            kept.append((question, remaining))
        elif question in config.questions:
            raise GraderError(f"The solution skips every test of the question {question.name!r}.")
    return kept


def _is_installed(name: str) -> bool:
    with contextlib.suppress(ImportError, ValueError):
        return importlib.util.find_spec(name) is not None
    return False
