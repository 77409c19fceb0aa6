"""The `Executor` that runs each judge in a container of its own.

Only resources are mounted. The bundle and the submissions go to a judge through its standard input,
so a container never holds the results, or two submissions at once.
"""

import contextlib
import uuid
from concurrent.futures import Future, ThreadPoolExecutor

from ...errors import UnreadableSubmission
from ...execution.isolation import DETERMINISTIC_ENVIRONMENT
from ...execution.limits import Limits
from ...gradescope.software import Software
from ...model.bundle import Bundle, Manifest
from ...model.grades import Grade, make_unreadable_grade
from ...model.submission import SubmissionSource
from ...progress import Progress
from ...resources.cache import CACHE_VARIABLE, get_files_directory
from ..payload import grade_payload, read_payload
from ..worker_pool import WorkerPool
from ..worker_process import SERVE_REQUESTS
from .engine import ContainerEngine, EngineError
from .image import ensure_image
from .worker import create_judge

_RUN_OPTIONS = (
    *("--rm", "--interactive", "--network", "none", "--ipc", "private"),
    *("--log-driver", "none"),  # a log would keep the details of hidden checks
    *("--cap-add", "SYS_PTRACE"),  # to measure the memory and files of another user's processes
    *(f"--env={name}={value}" for name, value in DETERMINISTIC_ENVIRONMENT.items()),
)
_CACHE_DIRECTORY = "/resources"  # in a container
_COUNT_CORES = "from grader.executors.worker_pool import count_cores; print(count_cores())"


def _list_mount_options(manifest: Manifest) -> list[str]:
    """Return the options that give a container the cache entries of the resources, read-only."""
    options = [f"--env={CACHE_VARIABLE}={_CACHE_DIRECTORY}"]
    for digest in sorted({resource.digest for resource in manifest.resources}):
        directory = get_files_directory(digest)
        options.append(f"--volume={directory}:{_CACHE_DIRECTORY}/{digest}/{directory.name}:ro")
    return options


class ContainerExecutor:
    """Runs up to `jobs` containers; by default, one for each core that the engine has."""

    uses_gpus = False

    def __init__(
        self,
        engine: ContainerEngine,
        software: Software,
        bundle: Bundle,
        limits: Limits,
        jobs: int | None,
        progress: Progress,
    ) -> None:
        self.rejections: list[str] = []
        self.image_id = ensure_image(engine, software, progress)
        self._engine, self._manifest = engine, bundle.manifest
        self._label = f"grader.run={uuid.uuid4().hex}"
        options = *_RUN_OPTIONS, *_list_mount_options(bundle.manifest)
        run_arguments = "run", *options, "--label", self._label, self.image_id, "-c"
        core_count = int(engine.run_command(*run_arguments, _COUNT_CORES))  # or why none can start
        command = [engine.path, *run_arguments, SERVE_REQUESTS]
        self._pool = WorkerPool(jobs or core_count, create_judge, bundle, limits, command=command)
        # These threads hold a submission's files in memory only while a judge is free for it.
        self._threads = ThreadPoolExecutor(jobs or core_count)

    def submit(self, source: SubmissionSource) -> Future[Grade]:
        return self._threads.submit(self._grade_source, source)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._pool.close()
        self._threads.shutdown()
        with contextlib.suppress(EngineError):  # a busy container outlives its killed client
            list_arguments = "ps", "--all", "--quiet", "--filter", f"label={self._label}"
            for container_id in self._engine.run_command(*list_arguments).split():
                with contextlib.suppress(EngineError):
                    self._engine.run_command("kill", container_id)

    def _grade_source(self, source: SubmissionSource) -> Grade:
        try:
            payload = read_payload(source, self._manifest)
        except UnreadableSubmission as error:
            return make_unreadable_grade(source, self._manifest, error)
        return self._pool.submit(grade_payload, payload).result()
