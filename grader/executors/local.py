"""The `Executor` that grades on this machine."""

from concurrent.futures import Future

from ..judge.judge import Judge
from ..judge.settings import JudgeSettings
from ..model.bundle import Bundle
from ..model.grades import Grade
from ..model.submission import SubmissionSource
from .worker_pool import WorkerPool


class LocalExecutor:
    """Runs up to `jobs` judges; by default, one for each core."""

    image_id = ""

    def __init__(self, bundle: Bundle, settings: JudgeSettings, jobs: int | None) -> None:
        self.uses_gpus = bool(settings.gpus)
        self.rejections: list[str] = []
        self._pool = WorkerPool(jobs, Judge, bundle, settings)

    def submit(self, source: SubmissionSource) -> Future[Grade]:
        return self._pool.submit(Judge.grade, source)

    def close(self) -> None:
        self._pool.close()
