"""The judge: owns the resources of one bundle, and grades one submission at a time."""

import contextlib
import functools
import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from ..checks.submitted import SubmittedFile
from ..core.seeding import derive_seed
from ..errors import GraderError, UnreadableSubmission
from ..execution.gpus import acquire_slot
from ..execution.launcher import Launcher, create_launcher
from ..execution.limits import Limits
from ..model.bundle import Bundle
from ..model.grades import Grade, make_unreadable_grade
from ..model.submission import Submission, SubmissionSource, make_solution_submission
from ..resources.cache import get_cached_path
from ..sandbox.cleanup import remove_tree
from ..submissions.artifacts import attach_artifacts, load_with_artifacts
from .check_executor import CheckExecutor, CheckOptions, SandboxCheckExecutor
from .check_loader import use_bundle_directory
from .check_suite import CheckSuite
from .imported.classification import classify_tests
from .imported.planning import TestPlanner
from .imported.runner import ImportedTestRunner, Placement
from .projects.installed_copies import find_installed_copies
from .runtime import Runtime, RuntimeContext, SnapshotRunner
from .scoring import ScoringInputs, score_submission
from .settings import JudgeSettings
from .solution_baseline import SolutionBaseline
from .submission_kinds import SUBMISSION_HANDLERS

logger = logging.getLogger(__name__)

_MIN_FREE_DISK_BYTES = 32 << 20
_UNAVAILABLE_FILE = SubmittedFile(error="The reference's file is not on this machine.")


class Judge:
    """Create one in a process: until `close`, the bundle's files are the working directory.

    A caller that passes a `launcher` keeps the duty to close it.
    """

    def __init__(
        self, bundle: Bundle, settings: JudgeSettings, launcher: Launcher | None = None
    ) -> None:
        self.bundle, self.manifest, self.settings = bundle, bundle.manifest, settings
        self._handler = SUBMISSION_HANDLERS[self.manifest.submission_kind]
        self._baseline = SolutionBaseline(self.manifest.questions, self._score_solution)
        self._resources = contextlib.ExitStack()
        try:
            self.launcher = launcher or self._create_launcher(uses_gpu=False)
            self._planner = TestPlanner(bundle, self.launcher.root)
            directory = self.launcher.root / "judge"
            self._resources.enter_context(use_bundle_directory(directory, bundle))
            self.suite = CheckSuite(bundle, directory, settings.limits.timeout)
        except BaseException:
            self.close()
            raise

    def grade(
        self,
        source: SubmissionSource,
        wrap_executor: Callable[[CheckExecutor], CheckExecutor] = lambda executor: executor,
    ) -> Grade:
        """Grade `source`. With `wrap_executor`, the caller can observe or skip each check."""
        try:
            return self._grade(source, self._load_submission(source), wrap_executor)
        except UnreadableSubmission as error:
            return make_unreadable_grade(source, self.manifest, error)
        finally:
            if self.manifest.artifacts:
                remove_tree(str(self._artifact_directory))

    def make_solution(self) -> Submission:
        """Return the solution as a submission, with those of its artifacts that are cached."""
        paths = {file.path: get_cached_path(file) for file in self.manifest.solution_artifacts}
        files = {
            name: SubmittedFile(path) if os.path.exists(path) else _UNAVAILABLE_FILE
            for name, path in paths.items()
        }
        return attach_artifacts(make_solution_submission(self.manifest), files)

    @property
    def _artifact_directory(self) -> Path:
        return self.launcher.root / "artifacts"

    def _load_submission(self, source: SubmissionSource) -> Submission:
        load = self._handler.load_submission
        if not self.manifest.artifacts:
            return source.loaded or load(source.paths, self.manifest)
        return load_with_artifacts(load, source.paths, self.bundle, self._artifact_directory)

    def _grade(
        self,
        source: SubmissionSource,
        submission: Submission,
        wrap_executor: Callable[[CheckExecutor], CheckExecutor],
    ) -> Grade:
        logger.debug("Grading %r of %r", submission.file, source.student)
        self.classify_tests()  # a bundle of version 1 lacks the result
        inputs = self.prepare_submission(submission)
        inputs = replace(inputs, executor=wrap_executor(inputs.executor))
        if self.manifest.solution or self.manifest.project:
            inputs = replace(inputs, find_solution_failures=self._baseline.find_failures)
        grade = score_submission(inputs)
        if shutil.disk_usage(self.launcher.root).free < _MIN_FREE_DISK_BYTES:
            raise GraderError(f"The disk that holds {self.launcher.root.parent} is full.")
        return replace(grade, student=source.student, file=submission.file or source.file)

    def prepare_submission(
        self,
        submission: Submission,
        question_names: Collection[str] | None = None,
        limits: Limits | None = None,
        options: CheckOptions | None = None,
    ) -> ScoringInputs:
        """Create the runtime and the check executor of `submission`. No sandbox starts yet.

        The defaults are all questions and the judge's limits.
        """
        options = replace(options or CheckOptions(), artifacts=submission.artifacts)
        questions = [
            question
            for question in self.manifest.questions
            if question_names is None or question.name in question_names
        ]
        context = RuntimeContext(
            bundle=self.bundle,
            questions=[question for question in questions if question.checks],
            launcher=self.launcher,
            limits=limits or self.settings.limits,
            seed=derive_seed(self.manifest.name, options.seed_index),
        )
        runtime = self._handler.create_runtime(submission, context)
        tests = ImportedTestRunner(self.manifest, self._planner, runtime, options.placement)
        create_executor = functools.partial(self._create_executor, options, tests)
        return ScoringInputs(
            questions,
            runtime,
            create_executor(runtime),
            self.suite.substitutable_names,
            create_executor=create_executor,
            imported_tests=tests,
        )

    def classify_tests(self) -> None:
        """Record in the manifest where each imported test runs, unless that is known."""

        def prepare_solution(names: Collection[str], placement: Placement) -> ScoringInputs:
            solution = make_solution_submission(self.manifest)
            options = CheckOptions(placement=placement)
            return self.prepare_submission(solution, names, options=options)

        classify_tests(self.manifest, self._planner, prepare_solution)

    def close(self) -> None:
        self._resources.close()

    def _create_executor(
        self, options: CheckOptions, tests: ImportedTestRunner, runtime: Runtime
    ) -> CheckExecutor:
        open_gpu_runner = functools.partial(self._open_gpu_runner, runtime)
        executor = SandboxCheckExecutor(
            self.suite,
            runtime,
            open_gpu_runner if self.settings.gpus else None,
            options,
            tests.copy_for(runtime),
        )
        return self._handler.wrap_executor(runtime, executor)

    def _score_solution(self, question_names: Collection[str]) -> Grade:
        solution = self.make_solution()
        if _UNAVAILABLE_FILE in solution.artifacts.values():  # their failure would prove nothing
            names = {question.name for question in self.manifest.questions if question.artifacts}
            question_names = set(question_names) - names
        grade = score_submission(self.prepare_submission(solution, question_names))
        if (host := self.settings.limits.host) and host.get_time_fault():
            grade.question_scores = []  # it was cut short, which is no evidence of a failure
        return grade

    def _create_launcher(self, uses_gpu: bool) -> Launcher:
        manifest, isolation = self.manifest, self.settings.isolation
        denied_paths = *isolation.denied_paths, *find_installed_copies(manifest)
        isolation = replace(isolation, denied_paths=denied_paths)
        launcher = create_launcher(
            isolation, manifest.modules, manifest.lazy_modules, uses_gpu, manifest.resources
        )
        return self._resources.enter_context(contextlib.closing(launcher))

    @functools.cached_property
    def _gpu_launcher(self) -> Launcher:
        return self._create_launcher(uses_gpu=True)

    @contextlib.contextmanager
    def _open_gpu_runner(self, runtime: Runtime) -> Iterator[SnapshotRunner]:
        with (
            acquire_slot(self.settings.gpus, self.settings.gpu_lock_directory) as gpu,
            contextlib.closing(runtime.open_on_gpu(self._gpu_launcher, gpu)) as runner,
        ):
            yield runner
