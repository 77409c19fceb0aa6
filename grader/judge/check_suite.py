"""The loaded checks and reference of one bundle, shared by all submissions."""

import contextlib
import functools
import signal
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..checks.kinds import get_check_function
from ..checks.model import Check, CheckKind, CheckResult
from ..checks.runner import CheckRun
from ..core.errors import CheckAborted
from ..core.outcomes import Outcome
from ..core.seeding import derive_seed
from ..errors import GraderError
from ..model.bundle import Bundle, Question
from ..rpc.client import RpcClient
from ..rpc.local import LocalRpcClient, ReplyCache
from .check_loader import load_check_function, load_reference
from .substitution import can_substitute, make_reference_proxy

_MIN_JUDGE_TIMEOUT = 30.0  # seconds


class CheckSuite:
    """`directory` holds the check modules. `timeout` is the limit of a check in the sandbox."""

    def __init__(self, bundle: Bundle, directory: Path, timeout: float) -> None:
        self._bundle = bundle
        self._judge_timeout = max(_MIN_JUDGE_TIMEOUT, 2 * timeout)
        self._reference_cache = ReplyCache()
        load_function = functools.partial(load_check_function, directory)
        try:
            self.reference = load_reference(bundle.manifest.reference)
            self.functions = {
                check.name: get_check_function(check, load_function)
                for question in bundle.manifest.questions
                for check in question.checks
                if check.kind is not CheckKind.PYTEST_TEST
            }
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise GraderError(f"The bundle's checks do not load here ({cause}).") from None
        self.substitutable_names = {
            n for n, value in self.reference.items() if can_substitute(value)
        }

    def create_run(
        self,
        question: Question,
        check: Check,
        student: RpcClient,
        seed_index: int = 0,
        device: str = "cpu",
        substituted_names: Collection[str] = (),
    ) -> CheckRun:
        seed = get_check_seed(self._bundle.manifest.name, check.name, seed_index)
        return CheckRun(
            check=check,
            function=self.functions[check.name],
            student=student,
            reference=LocalRpcClient(self.reference, self._reference_cache, seed),
            seed=seed,
            forbidden=question.forbidden,
            given_files=self._bundle.given_modules,
            substitutes={
                name: make_reference_proxy(self.reference[name], student)
                for name in substituted_names
            },
            device=device,
            judge_files=self._bundle.judge_files,
        )

    def execute_run(self, run: CheckRun) -> CheckResult:
        """Run a check with a limit on the judge's CPU time, which the sandbox's limits omit."""
        with _limit_cpu_time(self._judge_timeout):
            return run.run()


def get_check_seed(assignment_name: str, check_name: str, seed_index: int = 0) -> int:
    """Return the seed for every student and for the handout. The audit varies `seed_index`."""
    return derive_seed(assignment_name, check_name, seed_index)


@contextlib.contextmanager
def _limit_cpu_time(seconds: float) -> Iterator[None]:
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (hasattr(signal, "setitimer") and is_main_thread):
        yield
        return

    def abort_check(*_: Any) -> None:
        raise CheckAborted(Outcome.TIMED_OUT, "The result took too long to check.")

    signal.signal(signal.SIGPROF, abort_check)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
