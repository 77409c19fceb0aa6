"""The `Runtime` of a project, and the executor that sends its pytest tests to their sessions."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from ...checks.model import Check, CheckKind, CheckResult
from ...execution.limits import ResourceUsage
from ...execution.session import SnapshotKey
from ...model.bundle import Bundle, Cell, Question
from ...model.interventions import Intervention, InterventionKind
from ...model.project import Project, compute_file_digest, get_test_path, is_pytest_file
from ...model.submission import Submission
from ..check_executor import CheckExecutor
from ..notebook_runtime import NotebookRuntime
from ..runtime import Counterfactual, Runtime, RuntimeContext, StudentWork
from .definitions import Definition, format_answer, list_definitions
from .diagnostics import ProjectDiagnostics
from .pytest_executor import PytestExecutor


class ProjectRuntime(NotebookRuntime):
    """To a `@check` function, a project is a script that imports the student's modules.

    With `uses_other_files`, the student's Python files outside the editable paths count too.
    """

    def __init__(
        self, submission: Submission, context: RuntimeContext, uses_other_files: bool = False
    ) -> None:
        bundle = context.bundle
        self._project, self._project_context = bundle.manifest.get_project(), context
        self._project_submission = submission
        self._other_files = _select_other_files(submission.files, bundle, self._project)
        self.student_files = _add_missing_files(submission.files, bundle, self._project)
        if uses_other_files:
            bundle = replace(bundle, files=bundle.files | self._other_files)
        self.tests = PytestExecutor(self.student_files, replace(context, bundle=bundle))
        script = Submission([Cell("code", bundle.manifest.reference)], files=self.student_files)
        script_bundle = replace(
            bundle, manifest=replace(bundle.manifest, handout=[], solution=[], solution_files={})
        )
        super().__init__(script, replace(context, bundle=script_bundle))

    @property
    def usage(self) -> ResourceUsage:
        return self.tests.usage

    def start(self) -> None:
        """Do nothing: a sandbox starts when a check needs it."""

    def select_snapshots(self, question: Question) -> list[SnapshotKey]:
        return [SnapshotKey(question.name)]

    def list_counterfactuals(self, failed_questions: Sequence[Question]) -> list[Counterfactual]:
        """Find out whether a failure is due to a change outside the editable paths."""
        changed_paths = sorted(self._other_files.keys() & self._project.handout_digests.keys())
        if not (changed_paths or (self._other_files and self.tests.has_incident)):
            return []
        path = (changed_paths or sorted(self._other_files))[0]
        subject = path if changed_paths else "new files"
        intervention = Intervention(InterventionKind.REPLACED_FILE, subject, "not an editable path")

        def create_runtime(questions: Sequence[Question]) -> Runtime:
            context = replace(self._project_context, questions=questions)
            return ProjectRuntime(self._project_submission, context, uses_other_files=True)

        return [Counterfactual({q.name: intervention for q in failed_questions}, create_runtime)]

    def get_student_work(self, question: Question) -> StudentWork:
        if path := self._project.answer_paths.get(question.name):
            content = self.student_files.get(path, b"")
            is_written = compute_file_digest(content) != self._project.handout_digests[path]
            text = content.decode("utf-8-sig", errors="replace")
            return StudentWork(answer=text if is_written and text.strip() else None)
        keys = self._project.answer_functions.get(question.name, [])
        return StudentWork(format_answer(keys, self._definitions, self._starter_keys))

    def capture_diagnostics(self) -> ProjectDiagnostics:  # type: ignore[override]
        bundle = self._project_context.bundle
        return ProjectDiagnostics(self._project_submission, self.student_files, bundle, self.tests)

    @functools.cached_property
    def _definitions(self) -> dict[str, Definition]:
        return list_definitions(self.student_files)

    @functools.cached_property
    def _starter_keys(self) -> Collection[str]:
        return list_definitions(self._project_context.bundle.manifest.starter_files).keys()


class ProjectCheckExecutor:
    """`function_executor` runs the `@check` functions."""

    def __init__(self, runtime: Runtime, function_executor: CheckExecutor) -> None:
        assert isinstance(runtime, ProjectRuntime)
        self._tests, self._function_executor = runtime.tests, function_executor

    def run_check(
        self,
        question: Question,
        check: Check,
        snapshot: SnapshotKey,
        substituted_names: Collection[str] = (),
    ) -> CheckResult:
        if check.kind is CheckKind.PYTEST_TEST:
            return self._tests.run_check(check)
        return self._function_executor.run_check(question, check, snapshot, substituted_names)


def _add_missing_files(
    submitted_files: Mapping[str, bytes], bundle: Bundle, project: Project
) -> dict[str, bytes]:
    """Return the editable files, with the handout's in place of those that were not submitted."""
    course_paths = bundle.files.keys() | bundle.judge_files.keys()
    files = _remove_collisions(
        {path: content for path, content in submitted_files.items() if project.is_editable(path)},
        course_paths,
    )
    starter_files = {
        path: content
        for path, content in bundle.manifest.starter_files.items()
        if f"{PurePosixPath(path).parent}.py" not in files  # a module replaces that package
    }
    return _remove_collisions(starter_files, files.keys()) | files


def _select_other_files(
    submitted_files: Mapping[str, bytes], bundle: Bundle, project: Project
) -> dict[str, bytes]:
    """Return the changed and new modules that are neither editable nor part of the test suite.

    A new module among the tests is not part of the suite: an editable adapter may import it.
    """
    test_paths = {PurePosixPath(get_test_path(test_id)) for test_id in project.test_ids}
    test_directories = {path.parent for path in test_paths} - {PurePosixPath()}
    files = {
        name: content
        for name, content in submitted_files.items()
        if not (project.is_editable(name) or is_pytest_file(name))
        and (path := PurePosixPath(name)) not in test_paths
        and (name not in project.handout_digests or test_directories.isdisjoint(path.parents))
    }
    given_paths = bundle.files.keys() - files.keys()
    return _remove_collisions(
        files, {*given_paths, *bundle.judge_files, *bundle.manifest.starter_files}
    )


def _remove_collisions(files: Mapping[str, bytes], paths: Collection[str]) -> dict[str, bytes]:
    """Return the `files` that can be written next to `paths`, and next to each other."""
    directories = {str(parent) for path in paths for parent in PurePosixPath(path).parents}
    return {
        path: content
        for path, content in files.items()
        if path not in paths and path not in directories
        if not any(str(d) in paths or str(d) in files for d in PurePosixPath(path).parents)
    }
