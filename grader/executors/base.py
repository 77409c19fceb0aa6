"""The interface between the grading service and the processes that run judges."""

from concurrent.futures import Future
from typing import Protocol

from ..model.grades import Grade
from ..model.submission import SubmissionSource

MAX_ATTEMPTS = 3  # for a task whose process dies


class Executor(Protocol):
    """Grades submissions of one bundle. `submit` is thread-safe."""

    @property
    def uses_gpus(self) -> bool: ...

    @property
    def image_id(self) -> str:
        """The container image of the judges; empty if they run this process's software."""

    @property
    def rejections(self) -> list[str]:
        """A message for each worker that was not allowed to grade."""

    def submit(self, source: SubmissionSource) -> Future[Grade]:
        """Queue `source` for grading.

        The future raises `WorkerFailure` if the judge failed on this submission, and any other
        exception if the executor cannot grade at all.
        """

    def close(self) -> None:
        """Abandon unfinished submissions and stop every judge."""
