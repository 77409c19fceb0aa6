"""The one path from a submission to a stored grade."""

import logging
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace

from ..environment import describe_environment
from ..execution.extra_modules import find_extra_modules
from ..executors.base import Executor
from ..executors.worker_process import WorkerFailure
from ..judge.settings import JudgeSettings
from ..model.bundle import Manifest
from ..model.grades import Grade, GradeStatus, make_placeholder_scores, make_unreadable_grade
from ..model.submission import SubmissionSource
from ..model.text import escape_surrogates
from ..storage.database import ResultsDatabase
from .cache_key import compute_cache_key, compute_content_digest

logger = logging.getLogger(__name__)

_MAX_TRACEBACK_LENGTH = 1500  # characters in a staff note; the log has all of it


@dataclass(frozen=True)
class GradingJob:
    source: SubmissionSource
    cache_key: str
    future: Future[Grade]


class GradingService:
    """Grades submissions of one bundle: `submit` starts a job and `store_grade` completes it.

    The database is a parameter of each call, so a caller need not hold it while a job runs.
    """

    def __init__(
        self, manifest: Manifest, bundle_digest: str, settings: JudgeSettings, executor: Executor
    ) -> None:
        self._manifest, self._bundle_digest, self._executor = manifest, bundle_digest, executor
        options = (
            settings.limits,
            executor.uses_gpus,
            settings.isolation.confined,
            executor.image_id,
        )
        modules = find_extra_modules((), settings.isolation.denied_paths)
        self._cache_context = repr((bundle_digest, options, describe_environment(), modules))

    def submit(self, source: SubmissionSource) -> GradingJob:
        return self._start_job(source, self._compute_cache_key(source))

    def submit_changed(
        self, sources: Iterable[SubmissionSource], database: ResultsDatabase
    ) -> list[GradingJob]:
        """Submit the `sources` that have no valid stored grade, and make the others' current."""
        keyed = [(source, self._compute_cache_key(source)) for source in sources]
        reused = database.reuse_grades({source.student: key for source, key in keyed})
        logger.info("Reusing %d of %d stored grades", len(reused), len(keyed))
        return [
            self._start_job(source, key) for source, key in keyed if source.student not in reused
        ]

    def store_grade(self, job: GradingJob, database: ResultsDatabase) -> Grade:
        """Wait for `job`, and store its grade as the student's current one."""
        source = job.source
        try:
            grade = job.future.result()
        except WorkerFailure as error:
            logger.info("The judge failed on %r: %s", source.student, error)
            grade = self._make_fault_grade(source, error)
        grade.metadata = source.metadata
        if not (source.metadata or source.original_name):
            grade.directory = escape_surrogates(source.paths[0].parent)
            grade.staff_notes += _flag_replaced_work(grade, database)
        has_changed = self._compute_cache_key(source) != job.cache_key
        is_reusable = not (grade.has_grader_fault or has_changed)
        stored_grade = grade if grade.status.has_score else self._add_placeholders(grade, source)
        database.add_grade(
            stored_grade, job.cache_key if is_reusable else None, self._bundle_digest
        )
        logger.info("Stored %r: %s, total %s", grade.student, grade.status, grade.total)
        return grade

    def _compute_cache_key(self, source: SubmissionSource) -> str:
        return compute_cache_key(source, self._manifest, self._cache_context)

    def _start_job(self, source: SubmissionSource, cache_key: str) -> GradingJob:
        if not source.extraction_error:
            return GradingJob(source, cache_key, self._executor.submit(source))
        future: Future[Grade] = Future()
        future.set_result(make_unreadable_grade(source, self._manifest, source.extraction_error))
        return GradingJob(source, cache_key, future)

    def _add_placeholders(self, grade: Grade, source: SubmissionSource) -> Grade:
        digest = compute_content_digest(source, self._manifest)
        work = f"See the submitted files (digest {digest[:12]})."
        return replace(grade, question_scores=make_placeholder_scores(self._manifest, work))

    def _make_fault_grade(self, source: SubmissionSource, error: Exception) -> Grade:
        return Grade(
            source.student,
            source.file,
            GradeStatus.GRADER_FAULT,
            self._manifest.possible,
            notes=["The grader failed on this submission. It has no score yet."],
            staff_notes=[str(error)[-_MAX_TRACEBACK_LENGTH:]],
        )


def _flag_replaced_work(grade: Grade, database: ResultsDatabase) -> list[str]:
    """Different work from another directory may belong to another student with the same name."""

    def get_work(grade: Grade) -> list[tuple[str, str | None]]:
        return [(score.code, score.answer) for score in grade.question_scores]

    return [
        f"This replaces other work under this name, from {previous.directory}, which scored "
        f"{previous.total:g}. If they are two people, grade both directories in one command."
        for previous in database.list_automatic_grades(grade.student)
        if previous.directory not in ("", grade.directory) and previous.total is not None
        if get_work(previous) != get_work(grade)
    ]
