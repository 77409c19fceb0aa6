"""The `Executor` that grades on a Dask cluster.

Each task is pinned to one worker, so that Dask never moves it to a rejected one.
"""

import asyncio
import contextlib
import functools
import math
import pickle
import queue
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ...errors import GraderError, UnreadableSubmission
from ...judge.settings import JudgeSettings
from ...model.bundle import Bundle
from ...model.grades import Grade, make_unreadable_grade
from ...model.submission import SubmissionSource
from ...progress import Progress
from ..base import MAX_ATTEMPTS
from ..payload import read_payload
from ..worker_process import WorkerDied, WorkerFailure
from .connection import connect_to_scheduler, convert_scheduler_errors, distributed
from .worker_registry import WorkerInfo, WorkerRegistry
from .worker_runtime import UnknownRun, grade_submission

MAX_BYTES_IN_FLIGHT = 256 << 20  # exceeded by at most one submission
_POLL_INTERVAL = 0.5  # seconds between polls of the list of workers
_ABORT_TIMEOUT = 2.0  # seconds that `close` waits for the dispatcher if jobs are unfinished


@dataclass(eq=False)
class _Job:
    source: SubmissionSource
    future: Future[Grade] = field(default_factory=Future)
    worker_death_count: int = 0


@dataclass
class _Task:
    """One attempt at a job."""

    job: _Job
    worker: WorkerInfo
    payload_size: int
    dask_future: Any


class DaskExecutor:
    """Keeps at most `jobs` submissions in flight. Only its dispatcher thread touches the queues."""

    image_id = ""

    def __init__(
        self,
        address: str,
        bundle: Bundle,
        settings: JudgeSettings,
        device: str,
        jobs: int | None,
        progress: Progress,
    ) -> None:
        self._manifest, self._max_in_flight = bundle.manifest, jobs or math.inf
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._stop_event = threading.Event()
        self._queued_jobs: deque[_Job] = deque()
        self._in_flight: dict[Future[Any], _Task] = {}  # by the future of the reply
        self._task_counts = Counter[WorkerInfo]()
        self._bytes_in_flight = 0
        self._lock = threading.Lock()  # guards the next two fields
        self._unfinished_jobs: set[_Job] = set()
        self._fatal_error: BaseException | None = None
        with contextlib.ExitStack() as stack:
            self._client = stack.enter_context(connect_to_scheduler(address))
            with convert_scheduler_errors():
                self._registry = WorkerRegistry(self._client, bundle, settings, device, progress)
                self._registry.wait_for_workers(self._stop_event)
            self._resources = stack.pop_all()
        self._dispatcher = threading.Thread(target=self._run_dispatcher, daemon=True)
        self._dispatcher.start()

    @property
    def uses_gpus(self) -> bool:
        return bool(self._registry.uses_gpus)

    @property
    def rejections(self) -> list[str]:
        return list(self._registry.rejections.values())

    def submit(self, source: SubmissionSource) -> Future[Grade]:
        job = _Job(source)
        job.future.set_running_or_notify_cancel()
        with self._lock:
            if self._fatal_error:
                job.future.set_exception(self._fatal_error)
            else:
                self._unfinished_jobs.add(job)
                self._events.put(functools.partial(self._queued_jobs.append, job))
        return job.future

    def close(self) -> None:
        self._stop_event.set()
        self._events.put(lambda: None)
        with self._resources:
            # The dispatcher may be blocked in a request to an unresponsive scheduler or worker.
            self._dispatcher.join(_ABORT_TIMEOUT if self._unfinished_jobs else None)

    def _run_dispatcher(self) -> None:
        error: BaseException = GraderError("Grading was stopped.")
        try:
            with convert_scheduler_errors():
                self._dispatch_until_stopped()
        except BaseException as cause:
            error = cause
        for reply in self._in_flight:
            reply.cancel()
        with self._lock:
            self._fatal_error = error
        for job in list(self._unfinished_jobs):
            self._finish_job(job, error)

    def _dispatch_until_stopped(self) -> None:
        next_poll_time = 0.0
        while not self._stop_event.is_set():
            if (self._queued_jobs or self._in_flight) and time.monotonic() >= next_poll_time:
                self._registry.wait_for_workers(self._stop_event)
                self._requeue_orphaned_tasks()
                self._registry.send_bundle()
                next_poll_time = time.monotonic() + _POLL_INTERVAL
            while self._queued_jobs and (worker := self._select_worker()):
                self._start_task(self._queued_jobs.popleft(), worker)
            with contextlib.suppress(queue.Empty):
                self._events.get(timeout=_POLL_INTERVAL)()
        if not self._unfinished_jobs:  # report an unfit worker that joined after the last poll
            self._registry.poll_workers()

    def _select_worker(self) -> WorkerInfo | None:
        """Return the least loaded worker that has capacity."""
        workers = [worker for worker in self._registry.workers.values() if worker.has_bundle]
        is_full = len(self._in_flight) >= self._max_in_flight
        if not workers or is_full or self._bytes_in_flight >= MAX_BYTES_IN_FLIGHT:
            return None
        worker = min(workers, key=lambda w: (self._task_counts[w] / w.thread_count, w.address))
        # Until the queue is nearly empty, each thread has a second task waiting for it.
        tasks_per_thread = 2 if len(self._queued_jobs) > len(self._in_flight) else 1
        has_capacity = self._task_counts[worker] < tasks_per_thread * worker.thread_count
        return worker if has_capacity else None

    def _start_task(self, job: _Job, worker: WorkerInfo) -> None:
        try:
            payload = pickle.dumps(read_payload(job.source, self._manifest))
        except UnreadableSubmission as error:
            self._finish_job(job, make_unreadable_grade(job.source, self._manifest, error))
            return
        client: Any = self._client
        key, run_id = f"grade-{uuid.uuid4().hex}", self._registry.run_id
        future = client.submit(grade_submission, run_id, payload, key=key, workers=[worker.address])
        reply = asyncio.run_coroutine_threadsafe(_await_reply(future), client.loop.asyncio_loop)
        self._in_flight[reply] = _Task(job, worker, len(payload), future)
        self._task_counts[worker] += 1
        self._bytes_in_flight += len(payload)
        reply.add_done_callback(lambda done: self._events.put(lambda: self._handle_reply(done)))

    def _handle_reply(self, reply: Future[Any]) -> None:
        if reply not in self._in_flight:  # it was requeued
            return
        task, result = self._remove_task(reply), reply.result()
        if isinstance(result, distributed.KilledWorker):
            self._retry_after_worker_death(task)
        elif isinstance(result, (Grade, WorkerFailure)):
            self._finish_job(task.job, result)
        else:  # the worker cannot grade, whatever the submission
            self._queued_jobs.append(task.job)
            if self._is_orphaned(task):
                return
            if isinstance(result, UnknownRun):
                self._registry.remove_worker(task.worker.address)
            else:
                self._registry.reject_worker(task.worker.address, str(result))

    def _requeue_orphaned_tasks(self) -> None:
        for reply, task in list(self._in_flight.items()):
            if self._is_orphaned(task) and reply.cancel():
                self._remove_task(reply)
                if task.worker.address in self._registry.rejections:
                    self._queued_jobs.append(task.job)
                else:
                    self._retry_after_worker_death(task)

    def _retry_after_worker_death(self, task: _Task) -> None:
        task.job.worker_death_count += 1
        if task.job.worker_death_count < MAX_ATTEMPTS:
            self._queued_jobs.append(task.job)
        else:
            message = f"{MAX_ATTEMPTS} workers died on it, the last {task.worker.address}."
            self._finish_job(task.job, WorkerDied(message))

    def _is_orphaned(self, task: _Task) -> bool:
        """Return whether the task's worker has left or has been rejected."""
        return self._registry.workers.get(task.worker.address) is not task.worker

    def _remove_task(self, reply: Future[Any]) -> _Task:
        task = self._in_flight.pop(reply)
        task.dask_future.release()
        self._task_counts[task.worker] -= 1
        self._bytes_in_flight -= task.payload_size
        return task

    def _finish_job(self, job: _Job, result: Grade | BaseException) -> None:
        with self._lock:
            self._unfinished_jobs.remove(job)
        if isinstance(result, Grade):
            job.future.set_result(result)
        else:
            job.future.set_exception(result)


async def _await_reply(future: Any) -> Grade | Exception:
    try:
        return await future
    except distributed.KilledWorker as error:
        return error
    except (OSError, distributed.CancelledError):
        raise ConnectionError from None
    except Exception as error:  # a task returns its errors, so this one never started
        raise GraderError(
            f"The cluster cannot run grader's tasks ({error}). Install the same grader and Dask "
            "for the scheduler and the workers as here."
        ) from None
