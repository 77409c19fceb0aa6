"""A subprocess that holds one object, such as a judge, and applies functions to it.

It keeps the author's modules out of the caller's process, and runs with deterministic hashing and
one thread. Both sides are trusted, so they exchange pickles.
"""

import contextlib
import gc
import json
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any, Self

from ..errors import GraderError
from ..execution.isolation import DETERMINISTIC_ENVIRONMENT
from ..logs import configure_logging, is_verbose

logger = logging.getLogger(__name__)

SERVE_REQUESTS = "from grader.executors.worker_process import serve_requests; serve_requests()"
_BOOTSTRAP = f"import json, sys; sys.path[:] = json.loads(sys.argv[1]); {SERVE_REQUESTS}"


class WorkerFailure(Exception):
    """One task failed because of a defect or a crash. Other tasks can still succeed."""


class WorkerDied(WorkerFailure, GraderError):
    """The process ended before it replied."""


class TaskError(WorkerFailure):
    """The task raised an unexpected exception. The message is its traceback."""


class WorkerProcess:
    """Holds `factory(*args)`, which is created for the first task and must have `close`.

    `command` starts an interpreter that executes `SERVE_REQUESTS`; by default, this one.
    """

    def __init__(
        self, factory: Callable[..., Any], *args: Any, command: list[str] | None = None
    ) -> None:
        self._setup: tuple[Any, ...] | None = factory, args, is_verbose()
        import_path = [os.path.abspath(entry) for entry in sys.path if entry]
        self._process = subprocess.Popen(
            command or [sys.executable, "-P", "-c", _BOOTSTRAP, json.dumps(import_path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | DETERMINISTIC_ENVIRONMENT,
            start_new_session=True,  # only the parent receives Ctrl-C
        )
        logger.debug("Started worker process %d", self._process.pid)

    def apply(self, function: Callable[..., Any], *args: Any) -> Any:
        """Return `function(held_object, *args)`. Raise `WorkerFailure` or `GraderError`."""
        assert self._process.stdout
        try:
            if self._setup:
                self._send(self._setup)
                self._setup = None
            self._send((function, args))
            succeeded, value = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            status = self._process.wait()
            raise WorkerDied(f"The judge's process ended with status {status}.") from None
        if not succeeded:
            raise value
        return value

    def kill(self) -> None:
        """A judge's fork server then stops its sandboxes and removes their files."""
        self._process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:  # closes its input, and waits
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: Any) -> None:
        if exception_type and not issubclass(exception_type, GraderError):
            self.kill()
        self.close()

    def _send(self, message: Any) -> None:
        assert self._process.stdin
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()


def serve_requests() -> None:
    """The main function of the subprocess."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+b") as null_device:  # an author's `print` must not corrupt a reply
        os.dup2(null_device.fileno(), 0)
        os.dup2(null_device.fileno(), 1)
    warnings.simplefilter("ignore")  # wrong answers often overflow or divide by zero
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    held_object = None
    try:
        factory, factory_args, verbose = pickle.load(requests)
        configure_logging(verbose)
        while True:
            function, args = pickle.load(requests)
            try:
                if held_object is None:
                    held_object = factory(*factory_args)
                    gc.freeze()  # the imported libraries are permanent, and slow to traverse
                reply = True, function(held_object, *args)
            except Exception as error:
                reply = False, _make_portable_error(error)
            pickle.dump(reply, replies)
            replies.flush()
    finally:
        with contextlib.suppress(Exception):
            if held_object:
                held_object.close()
        os._exit(0)


def _make_portable_error(error: Exception) -> Exception:
    """Return an exception that the parent can unpickle without the author's modules."""
    if isinstance(error, GraderError):
        return GraderError(str(error))
    if isinstance(error, OSError):
        logger.debug("Operating-system error in a task", exc_info=error)
        return GraderError(f"{error.filename or 'Grading stopped'}: {error.strerror}.")
    return TaskError("".join(traceback.format_exception(error)))


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    os._exit(1)
