"""The lifetime of one sandbox: its main process, its snapshots, and monitored requests to them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from ..core.errors import REQUEST_ERRORS, CheckAborted, CheckFailure, RemoteError
from ..rpc.protocol import Operation
from ..sandbox.channel import Channel, MessageType
from ..sandbox.incidents import Incident
from ..submissions.program import Program, Step
from .file_changes import FileChanges
from .gpus import GpuSlot
from .interpreter_client import InterpreterClient
from .launcher import Launcher
from .limits import Limits, ResourceUsage, SandboxFault, make_crash_fault
from .resource_monitor import POLL_INTERVAL, ResourceMonitor
from .test_process import TestProcess

T = TypeVar("T")

_EXIT_TIMEOUT, _EXIT_POLL_INTERVAL = 1.0, 0.002  # seconds


@dataclass
class SandboxProcess:
    """The main interpreter of a sandbox, or a snapshot forked from it."""

    pid: int
    channel: Channel


class SandboxRun:
    """Any method can raise `SandboxFault`, after which only `close` may be called."""

    def __init__(
        self,
        launcher: Launcher,
        files: dict[str, bytes],
        limits: Limits,
        usage: ResourceUsage,
        gpu: GpuSlot | None,
        needs_aliases: bool,
        links: dict[str, Path],
    ) -> None:
        self._launcher, self._limits, self._usage, self._gpu = launcher, limits, usage, gpu
        environment = {"CUDA_VISIBLE_DEVICES": gpu.device_id} if gpu else {}
        self._sandbox = launcher.start_sandbox(
            files, limits.disk, environment, needs_aliases, links=links
        )
        self._sandbox.channel.socket.settimeout(POLL_INTERVAL)
        self._snapshots: dict[int, SandboxProcess] = {}
        self._sent_cell_names: set[str] = set()
        self.file_changes = FileChanges(self._sandbox.directory)
        self._test_process = TestProcess(
            launcher, self._sandbox.directory, limits, usage, needs_aliases
        )
        self.main = SandboxProcess(self._sandbox.pid, self._sandbox.channel)

    @property
    def directory(self) -> Path:
        return self._sandbox.directory

    def open_notebook(self, program: Program, seed: int) -> None:
        self._test_process.features = list(program.required_features)
        with self._connect_main() as client:
            client.open_notebook(program, seed, self._gpu.memory_fraction if self._gpu else 0.0)

    def execute_step(
        self, step: Step, preserved_files: list[str]
    ) -> tuple[RemoteError | None, list[Incident]]:
        """Execute a statement in the main process. Return its exception, if any, and incidents."""
        is_new_cell = step.cell_name not in self._sent_cell_names
        self._sent_cell_names.add(step.cell_name)
        try:
            with self._connect_main() as client:
                client.execute_statement(step, is_new_cell, preserved_files)
        except RemoteError as error:
            return error, client.incidents
        return None, client.incidents

    def count_background_tasks(self) -> int:
        """Return the number of threads and processes that the notebook has left running."""
        process_count = len(self._launcher.list_processes(self._sandbox)) - len(self._snapshots) - 1
        with self._connect_main() as client:
            return process_count + client.count_threads()

    def fork_snapshot(self, parent: SandboxProcess) -> SandboxProcess | None:
        """Fork `parent`. Return None if it has other threads or the platform cannot fork."""
        if not self._launcher.can_fork:
            return None
        with self.connect(parent) as client:
            try:
                request = client.encode_request(Operation.FORK_SNAPSHOT)
                connection, reply = parent.channel.request_with_socket(request)
            except OSError:
                raise make_crash_fault() from None
            with contextlib.suppress(*REQUEST_ERRORS):
                if type(
                    pid := client.decode_reply(reply, "")
                ) is int and self._sandbox.owns_process(pid):
                    connection.settimeout(POLL_INTERVAL)
                    self._snapshots[pid] = SandboxProcess(pid, Channel(connection))
                    return self._snapshots[pid]
        connection.close()
        return None

    def list_live_pids(self) -> set[int]:
        """Return the ids of the sandbox's processes that have not exited."""
        pids = set()
        for process in self._launcher.list_processes(self._sandbox):
            with contextlib.suppress(psutil.NoSuchProcess), process.oneshot():
                if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    pids.add(process.pid)
        return pids

    def list_server_pids(self) -> set[int]:
        """Return the ids of the main process and of the snapshots that have not been killed."""
        live = (pid for pid, s in self._snapshots.items() if s.channel.socket.fileno() >= 0)
        return {self.main.pid, *live}

    def kill_snapshot(self, snapshot: SandboxProcess) -> None:
        """Kill `snapshot`, and wait briefly for it to exit."""
        snapshot.channel.socket.close()
        deadline = time.monotonic() + _EXIT_TIMEOUT
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(snapshot.pid)
            if self._sandbox.owns_process(snapshot.pid):
                process.kill()
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(_EXIT_POLL_INTERVAL)

    @contextlib.contextmanager
    def connect(self, process: SandboxProcess) -> Iterator[InterpreterClient]:
        """Yield a client of `process`. The limits of one statement or check apply to the block."""
        monitor = ResourceMonitor(
            process.pid,
            lambda: self._launcher.list_processes(self._sandbox),
            {self.main.pid, *self._snapshots},
            self._sandbox.directory,
            self._limits,
        )
        faults: list[SandboxFault] = []  # a check catches these, so they are raised again below

        def exchange(send: Callable[..., T], *arguments: object) -> T:
            handlers = {
                MessageType.REQUEST: client.handle_callback,
                MessageType.SIGNAL: self._sandbox.send_signal,
                MessageType.INCIDENTS: client.handle_incidents,
            }
            try:
                return send(*arguments, handlers)
            except SandboxFault as fault:
                faults.append(fault)
            except CheckAborted as abort:
                faults.append(SandboxFault(abort.outcome, str(abort)))
            except OSError:
                faults.append(make_crash_fault())
            raise faults[0]

        client = InterpreterClient(
            lambda request: exchange(process.channel.request, request),
            lambda run: exchange(self._test_process.run_test, run, process.channel),
        )
        process.channel.on_wait = monitor.poll
        try:
            try:
                yield client
            except RemoteError:
                monitor.finish()
                raise
            if faults:
                raise faults[0]
            monitor.finish()
        except SandboxFault as fault:  # the kernel may have killed it for the host's memory limit
            host = self._limits.host
            raise (host and host.get_memory_fault()) or fault from None
        finally:
            self._usage.seconds += monitor.seconds
            self._usage.longest_seconds = max(self._usage.longest_seconds, monitor.seconds)
            self._usage.peak_memory = max(self._usage.peak_memory, monitor.peak_memory)

    def close(self) -> None:
        self._test_process.close()
        self._launcher.release_sandbox(self._sandbox)
        for snapshot in self._snapshots.values():
            snapshot.channel.socket.close()

    @contextlib.contextmanager
    def _connect_main(self) -> Iterator[InterpreterClient]:
        with self.connect(self.main) as client:
            try:
                yield client
            except SandboxFault:
                raise
            except (CheckAborted, CheckFailure):  # the reply violates the protocol
                raise make_crash_fault() from None
