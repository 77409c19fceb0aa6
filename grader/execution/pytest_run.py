"""The judge's side of one pytest session: start its sandboxes, monitor them and relay messages."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import msgspec

from ..core.errors import CheckAborted
from ..sandbox.channel import Handlers, MessageType
from ..sandbox.paths import WORK_DIRECTORY
from ..sandbox.projects.messages import (
    SHARED_DIRECTORY,
    Collection,
    Command,
    Imports,
    ProcessConfig,
    Role,
    TestReport,
    TestRequest,
)
from .launcher import Launcher, Sandbox
from .limits import Limits, ResourceUsage, SandboxFault, make_crash_fault
from .resource_monitor import POLL_INTERVAL, ResourceMonitor

T = TypeVar("T")

_PLACEHOLDER = b"\xff\0"  # neither text nor Python


@dataclasses.dataclass(frozen=True)
class ProjectFiles:
    given: Mapping[str, bytes]
    student: Mapping[str, bytes]
    hidden: Mapping[str, bytes]


class PytestRun:
    """Any method can raise `SandboxFault`, after which only `close` may be called."""

    def __init__(self, launcher: Launcher, limits: Limits, usage: ResourceUsage) -> None:
        self.collected_path = ""  # the file whose collection started last
        self.relayed_count = 0  # of the proxy requests of the last command
        self.is_waiting_for_student = True  # as opposed to an isolated session
        self._launcher, self._limits, self._usage = launcher, limits, usage
        self._sandboxes: list[Sandbox] = []  # the session's, then the server's if it is isolated
        self._monitors: list[ResourceMonitor] = []
        self._incidents = ""  # the last report of the server during the last command

    def start(self, files: ProjectFiles, config: ProcessConfig) -> None:
        if config.role == Role.IN_PROCESS:
            self._start_sandbox({**files.student, **files.given, **files.hidden}, config)
            return
        # A test that reads the student's source must fail here, and not find nothing to object to.
        placeholders = dict.fromkeys(files.student.keys() - files.given.keys(), _PLACEHOLDER)
        placeholders = {path: data for path, data in placeholders.items() if path.endswith(".py")}
        session = self._start_sandbox({**placeholders, **files.given, **files.hidden}, config)
        work_directory = session.directory / WORK_DIRECTORY
        for path in placeholders:
            (work_directory / path).chmod(0)
        for path in files.hidden:  # without Landlock, the two processes have different users
            (work_directory / path).chmod(0o600)
        (shared_directory := session.directory / SHARED_DIRECTORY).mkdir()
        shared_directory.chmod(0o777)
        server_config = dataclasses.replace(
            config,
            role=Role.SERVER,
            writable_paths=[str(shared_directory)],
            readable_paths=_list_given_trees(work_directory, files),
        )
        self._start_sandbox({**files.student, **files.given}, server_config)

    def collect_tests(self, paths: Sequence[str]) -> Collection:
        """Collect `paths`, or pytest's default paths if it is empty. Each file has a timeout."""
        uncollected_paths = set(paths)

        def begin_file(payload: bytes) -> bytes:
            path = payload.decode(errors="replace")
            if path in uncollected_paths or not paths:
                uncollected_paths.discard(path)
                self.collected_path = path
                self._restart_monitors()
            return b""

        handlers = {MessageType.REQUEST: begin_file}
        collection = self._request(Command.COLLECT, list(paths), Collection, handlers)
        for report in collection.errors.values():
            report.incidents = report.incidents or self._incidents
        return collection

    def run_test(self, request: TestRequest) -> TestReport:
        report = self._request(Command.RUN, dataclasses.asdict(request), TestReport)
        report.incidents = self._incidents or report.incidents
        return report

    def run_decoy(self) -> TestReport:
        return self._request(Command.RUN_DECOY, None, TestReport)

    def describe_imports(self) -> Imports:
        return self._request(Command.DESCRIBE_IMPORTS, None, Imports)

    def close(self) -> None:
        while self._sandboxes:
            self._launcher.release_sandbox(self._sandboxes.pop())

    def _start_sandbox(self, files: dict[str, bytes], config: ProcessConfig) -> Sandbox:
        sandbox = self._launcher.start_sandbox(files, self._limits.disk, {}, project=config)
        sandbox.channel.socket.settimeout(POLL_INTERVAL)
        self._sandboxes.append(sandbox)
        return sandbox

    def _request(
        self, command: Command, argument: Any, reply_type: type[T], handlers: Handlers | None = None
    ) -> T:
        session, student = self._sandboxes[0], self._sandboxes[-1]
        self.relayed_count, self.is_waiting_for_student = 0, session is student
        self._incidents = ""
        handlers = {**(handlers or {}), **self._get_handlers(session)}
        with self._monitor_sandboxes():
            reply = session.channel.request(json.dumps([command, argument]).encode(), handlers)
            return msgspec.json.decode(reply, type=reply_type)

    def _get_handlers(self, sandbox: Sandbox) -> Handlers:
        handlers: dict[MessageType, Callable[[bytes], bytes]] = {
            MessageType.SIGNAL: sandbox.send_signal,
            MessageType.INCIDENTS: self._store_incidents,
        }
        for peer in self._sandboxes:
            if peer is not sandbox:
                handlers[MessageType.PROXY] = functools.partial(self._relay, peer)
        return handlers

    def _store_incidents(self, report: bytes) -> bytes:
        self._incidents = report.decode(errors="replace")
        return b""

    def _relay(self, target: Sandbox, payload: bytes) -> bytes:
        self.relayed_count += 1
        self.is_waiting_for_student = target is self._sandboxes[-1]
        reply = target.channel.request(payload, self._get_handlers(target), MessageType.PROXY)
        self.is_waiting_for_student = target is not self._sandboxes[-1]
        return reply

    @contextlib.contextmanager
    def _monitor_sandboxes(self) -> Iterator[None]:
        self._restart_monitors()
        try:
            yield
            for monitor in self._monitors:
                monitor.finish()
        except CheckAborted as abort:
            raise SandboxFault(abort.outcome, str(abort)) from None
        except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            host = self._limits.host  # the kernel may have killed it for the host's memory limit
            raise (host and host.get_memory_fault()) or make_crash_fault() from None
        finally:
            self._record_usage()

    def _restart_monitors(self) -> None:
        self._record_usage()
        for sandbox in self._sandboxes:
            monitor = ResourceMonitor(
                sandbox.pid,
                functools.partial(self._launcher.list_processes, sandbox),
                {sandbox.pid},
                sandbox.directory,
                self._limits,
            )
            sandbox.channel.on_wait = monitor.poll
            self._monitors.append(monitor)

    def _record_usage(self) -> None:
        while self._monitors:
            monitor = self._monitors.pop()
            self._usage.seconds += monitor.seconds
            self._usage.longest_seconds = max(self._usage.longest_seconds, monitor.seconds)
            self._usage.peak_memory = max(self._usage.peak_memory, monitor.peak_memory)


def _list_given_trees(directory: Path, files: ProjectFiles) -> list[str]:
    """Return the largest trees in `directory` that hold every given file and no hidden one.

    A test can then pass the path of a given file to the student's code.
    """
    private_directories = {
        parent for path in files.hidden for parent in PurePosixPath(path).parents
    }
    trees = set()
    for path in map(PurePosixPath, files.given):
        candidates = [*reversed(path.parents), path]
        trees.add(next(tree for tree in candidates if tree not in private_directories))
    return sorted(str(directory / tree) for tree in trees)
