"""The judge's side of a test process: start it, monitor it, and relay its requests to a sandbox."""

from dataclasses import dataclass
from pathlib import Path

from ..core import codec
from ..sandbox.channel import Channel, Handlers, MessageType
from ..sandbox.config import CourseConfig, Feature, IsolatedTest, TestProcessConfig
from .launcher import Launcher, Sandbox
from .limits import Limits, ResourceUsage, make_crash_fault
from .resource_monitor import POLL_INTERVAL, ResourceMonitor


@dataclass
class IsolatedRun:
    """One run of `test` in a test process, which fills in the other fields."""

    test: IsolatedTest
    course: CourseConfig
    needs_own_process: bool = False  # the student's data could take control of the process
    reply: bytes = b""  # as to `Operation.RUN_IMPORTED_TEST`
    features: frozenset[str] = frozenset()  # see `proxy.client.ClientConnection`
    cost: int = 0  # see `proxy.connection.Connection.cost`
    relayed_count: int = 0  # of requests, in both directions
    has_own_fault: bool = False  # the test process, not the student's, died or exceeded a limit


class TestProcess:
    """Runs the tests of one sandbox, and shares only that sandbox's files. Starts on demand."""

    def __init__(
        self,
        launcher: Launcher,
        student_directory: Path,
        limits: Limits,
        usage: ResourceUsage,
        needs_aliases: bool,
    ) -> None:
        self.features: list[Feature] = []  # those of the student's sandbox
        self._launcher, self._student_directory = launcher, student_directory
        self._limits, self._usage, self._needs_aliases = limits, usage, needs_aliases
        self._sandbox: Sandbox | None = None

    def run_test(self, run: IsolatedRun, student: Channel, student_handlers: Handlers) -> None:
        """Raise `SandboxFault` or `OSError` if either process fails. Then call `close`."""
        sandbox = self._sandbox = self._sandbox or self._start_sandbox(run.course)
        monitor = ResourceMonitor(
            sandbox.pid,
            lambda: self._launcher.list_processes(sandbox),
            {sandbox.pid},
            sandbox.directory,
            self._limits,
        )
        sandbox.channel.on_wait = monitor.poll

        def relay_to_student(payload: bytes) -> bytes:
            run.relayed_count += 1
            run.has_own_fault = False
            handlers = {**student_handlers, MessageType.PROXY: relay_to_test}
            reply = student.request(payload, handlers, MessageType.PROXY)
            run.has_own_fault = True
            return reply

        def relay_to_test(payload: bytes) -> bytes:
            run.relayed_count += 1
            run.has_own_fault = True
            reply = sandbox.channel.request(payload, test_handlers, MessageType.PROXY)
            run.has_own_fault = False
            return reply

        test_handlers = {MessageType.PROXY: relay_to_student}
        run.has_own_fault = True
        try:
            report = sandbox.channel.request(codec.encode(tuple(run.test)), test_handlers)
            reply, features, cost = codec.decode(report)
            run.reply, run.features, run.cost = reply, frozenset(map(str, features)), int(cost)
        except (codec.CodecError, RecursionError, TypeError, ValueError):
            raise make_crash_fault() from None
        finally:
            self._usage.seconds += monitor.seconds
            self._usage.longest_seconds = max(self._usage.longest_seconds, monitor.seconds)
        run.has_own_fault = False
        if run.needs_own_process:
            self.close()

    def close(self) -> None:
        if self._sandbox:
            self._launcher.release_sandbox(self._sandbox)
        self._sandbox = None

    def _start_sandbox(self, course: CourseConfig) -> Sandbox:
        config = TestProcessConfig(str(self._student_directory), course, self.features)
        sandbox = self._launcher.start_sandbox(
            {}, self._limits.disk, {}, self._needs_aliases, config
        )
        sandbox.channel.socket.settimeout(POLL_INTERVAL)
        return sandbox
