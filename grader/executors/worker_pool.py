"""A pool of worker processes in which the death of one affects only its current task.

`ProcessPoolExecutor` does not serve here: one dead process breaks its whole pool.
"""

import functools
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..errors import GraderError
from .base import MAX_ATTEMPTS
from .worker_process import WorkerDied, WorkerFailure, WorkerProcess

logger = logging.getLogger(__name__)


class WorkerPool:
    """Starts up to `size` processes on demand, each a `WorkerProcess` with these arguments."""

    def __init__(
        self,
        size: int | None,
        factory: Callable[..., Any],
        *args: Any,
        command: list[str] | None = None,
    ) -> None:
        self._start_worker = functools.partial(WorkerProcess, factory, *args, command=command)
        self._threads = ThreadPoolExecutor(size or count_cores())
        self._lock = threading.Lock()
        self._idle_workers: list[WorkerProcess] = []
        self._busy_workers: set[WorkerProcess] = set()
        self._is_closed = False

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        """Schedule `WorkerProcess.apply`. A task whose process dies is retried in a new one."""
        return self._threads.submit(self._run_with_retries, function, args)

    def close(self) -> None:
        """Cancel queued tasks, kill busy processes, and wait for all processes to exit."""
        with self._lock:
            self._is_closed = True
            self._threads.shutdown(wait=False, cancel_futures=True)
            for worker in self._busy_workers:
                worker.kill()
        self._threads.shutdown()
        with ThreadPoolExecutor(len(self._idle_workers) or 1) as threads:
            threads.map(WorkerProcess.close, self._idle_workers)

    def _run_with_retries(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        for attempt in range(1, MAX_ATTEMPTS):
            try:
                return self._run_task(function, args)
            except WorkerDied as error:
                logger.info("Attempt %d of %d failed: %s", attempt, MAX_ATTEMPTS, error)
        return self._run_task(function, args)

    def _run_task(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        worker, is_reusable = self._acquire_worker(), True
        try:
            return worker.apply(function, *args)
        except WorkerFailure:
            is_reusable = False
            worker.close()
            raise
        finally:
            with self._lock:
                self._busy_workers.remove(worker)
                if is_reusable:
                    self._idle_workers.append(worker)

    def _acquire_worker(self) -> WorkerProcess:
        with self._lock:
            if self._is_closed:
                raise GraderError("Grading was stopped.")
            if not self._idle_workers:
                self._idle_workers.append(self._start_worker())
            worker = self._idle_workers.pop()
            self._busy_workers.add(worker)
            return worker


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
