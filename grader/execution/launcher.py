"""Start and stop sandboxes: by forking a preloaded interpreter, or by spawning one for each."""

import abc
import contextlib
import json
import logging
import os
import secrets
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil

from ..errors import GraderError
from ..model.paths import write_files
from ..model.resources import Resource
from ..resources.view import ResourceView, create_links, require_cached
from ..sandbox.channel import Channel
from ..sandbox.cleanup import remove_tree
from ..sandbox.config import Command, SandboxConfig, ServerConfig, TestProcessConfig
from ..sandbox.paths import HOME_DIRECTORY, WORK_DIRECTORY
from ..sandbox.process_group import kill_process_group
from ..sandbox.projects.messages import ProcessConfig
from .extra_modules import find_extra_modules
from .isolation import Isolation, build_sandbox_environment
from .read_allowlist import build_read_allowlist, find_library_trees

logger = logging.getLogger(__name__)

_MODULE_DIRECTORY = "modules"  # in the root: links to modules that are not installed
_BOOTSTRAP = (
    "import json, sys; sys.path[:], arguments = json.load(sys.stdin)\n"
    "from grader.sandbox.fork_server import {0}; {0}(**arguments)"
)


@dataclass
class Sandbox:
    pid: int  # of its first process, which leads its process group
    channel: Channel
    directory: Path

    def owns_process(self, pid: int) -> bool:
        with contextlib.suppress(OSError, OverflowError):
            return pid > 0 and os.getpgid(pid) == self.pid
        return False

    def send_signal(self, request: bytes) -> bytes:
        """Send a signal within the sandbox, on a kernel whose Landlock cannot scope signals."""
        with contextlib.suppress(OSError, struct.error):
            pid, signal_number = struct.unpack("ii", request)
            if self.owns_process(pid):
                os.kill(pid, signal_number)
                return b"sent"
        return b""


class Launcher(abc.ABC):
    """Owns `root`, a temporary directory in which a sandbox can read only its own subdirectory."""

    can_fork: bool

    def __init__(
        self,
        isolation: Isolation,
        modules: Sequence[str],
        lazy_modules: Sequence[str],
        uses_gpu: bool,
        resources: Sequence[Resource],
    ) -> None:
        require_cached(resources)
        self.root = Path(tempfile.mkdtemp(prefix="grader-")).resolve()
        self._import_path = [entry for entry in sys.path if entry]
        self._environment = build_sandbox_environment(self.root, uses_gpu)
        self._resource_view = ResourceView(resources, self.root)
        self._environment |= self._resource_view.get_environment(self._environment["PATH"])
        self._sandbox_count = 0
        self._error_log = tempfile.TemporaryFile()  # noqa: SIM115
        if isolation.user_id:
            self.root.chmod(0o711)
        readable_paths: list[str] | None = None
        listable_paths: list[str] = []
        if isolation.confined:
            denied_paths = [path.resolve() for path in (*isolation.denied_paths, self.root)]
            extra_modules = self._link_modules(find_extra_modules(modules, denied_paths))
            readable_paths, listable_paths = build_read_allowlist(denied_paths, extra_modules)
            listable_paths.append(str(self.root / _MODULE_DIRECTORY))
            readable_paths += self._resource_view.readable_paths
        self._config = ServerConfig(
            root=str(self.root),
            modules=list(modules),
            lazy_modules=[] if uses_gpu else list(lazy_modules),  # one might initialize CUDA
            uses_gpu=uses_gpu,
            readable_paths=readable_paths,
            listable_paths=listable_paths,
            landlock_abi=isolation.landlock_abi,
            user_id=isolation.user_id,
            use_namespaces=isolation.use_namespaces and isolation.confined and not uses_gpu,
        )

    def start_sandbox(
        self,
        files: dict[str, bytes],
        disk_limit: int,
        environment: dict[str, str],
        needs_aliases: bool = False,
        test_process: TestProcessConfig | None = None,
        links: dict[str, Path] | None = None,
        project: ProcessConfig | None = None,
    ) -> Sandbox:
        """Return a confined sandbox whose working directory holds `files` and read-only `links`.

        With `needs_aliases`, it has its own /tmp and other `sandbox.paths.ALIASES`.
        """
        directory = self.root / str(self._sandbox_count)
        self._sandbox_count += 1
        for name in (WORK_DIRECTORY, HOME_DIRECTORY):
            (directory / name).mkdir(parents=True)
        write_files(directory / WORK_DIRECTORY, files)
        create_links(directory / WORK_DIRECTORY, (links or {}) | self._resource_view.links)
        linked_files = sorted(set(map(str, (links or {}).values())))
        try:
            connection, pid = self._start_process(
                SandboxConfig(
                    str(directory),
                    disk_limit,
                    environment,
                    needs_aliases,
                    test_process,
                    linked_files,
                    project,
                )
            )
            channel = Channel(connection)
            channel.serve({})  # returns when the sandbox is ready
        except OSError:
            self._error_log.seek(0)
            errors = self._error_log.read().decode(errors="replace").strip()
            logger.debug("Output of the fork server: %s", errors)
            cause = errors.rpartition("\n")[2] or "it was killed"
            raise GraderError(f"The sandbox did not start: {cause}") from None
        return Sandbox(pid, channel, directory)

    @abc.abstractmethod
    def release_sandbox(self, sandbox: Sandbox) -> None:
        """Kill every process of `sandbox` and remove its files."""

    @abc.abstractmethod
    def list_processes(self, sandbox: Sandbox) -> list[psutil.Process]: ...

    @abc.abstractmethod
    def _start_process(self, config: SandboxConfig) -> tuple[socket.socket, int]:
        """Return a connection to a new sandbox, and its process id."""

    def close(self) -> None:
        remove_tree(str(self.root))
        self._error_log.close()

    def _link_modules(self, paths: list[Path]) -> list[Path]:
        """Put those of `paths` that are not installed on the import path, and return them.

        Links are used because the import system must list the directory that contains a module.
        """
        trees, directory = find_library_trees(), self.root / _MODULE_DIRECTORY
        paths = [path for path in paths if trees.isdisjoint(path.resolve().parents)]
        if paths:
            directory.mkdir()
            for name, path in {path.name: path for path in reversed(paths)}.items():
                (directory / name).symlink_to(path)
            self._import_path.insert(0, str(directory))
            self._environment["PYTHONPATH"] = str(directory)
        return paths

    def _spawn_interpreter(
        self, entry_point: str, descriptors: list[int], **arguments: Any
    ) -> subprocess.Popen[bytes]:
        """Run a function of `sandbox.fork_server` in an interpreter that never saw the bundle."""
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP.format(entry_point)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._error_log,
            cwd=self.root,
            env=self._environment,
            pass_fds=descriptors,
            start_new_session=True,
        )
        assert process.stdin
        with process.stdin:
            message = [self._import_path, {"config": asdict(self._config), **arguments}]
            process.stdin.write(json.dumps(message).encode())
        return process


class ForkLauncher(Launcher):
    """Forks each sandbox from a fork server, and replaces that server if it dies."""

    can_fork = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._start_server()  # it imports the libraries while the caller continues

    def release_sandbox(self, sandbox: Sandbox) -> None:
        if sandbox.pid in self._sandbox_pids:
            self._sandbox_pids.remove(sandbox.pid)
            with contextlib.suppress(OSError):
                self._control.request(json.dumps([Command.RELEASE, sandbox.pid]).encode())
        if sandbox.directory.exists():  # its fork server died
            kill_process_group(sandbox.pid)
            remove_tree(str(sandbox.directory))
        sandbox.channel.socket.close()

    def list_processes(self, sandbox: Sandbox) -> list[psutil.Process]:
        processes = []
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(pid) == sandbox.pid:
                    processes.append(psutil.Process(pid))
        return processes

    def close(self) -> None:
        self._control.socket.close()
        if not self._sandbox_count:  # it may still be importing, and has nothing to clean up
            self._server.kill()
        self._server.wait()
        super().close()

    def _start_server(self) -> None:
        parent_socket, child_socket = socket.socketpair()
        with child_socket:
            descriptor = child_socket.fileno()
            self._server = self._spawn_interpreter(
                "run_fork_server", [descriptor], control_descriptor=descriptor
            )
        self._control = Channel(parent_socket)
        self._sandbox_pids: set[int] = set()  # of the live sandboxes that this server forked
        logger.debug("Started fork server %d in %s", self._server.pid, self.root)

    def _start_process(self, config: SandboxConfig) -> tuple[socket.socket, int]:
        request = json.dumps([Command.START, asdict(config)]).encode()
        try:
            connection, reply = self._control.request_with_socket(request)
        except OSError:
            self._control.socket.close()
            self._server.kill()
            logger.info("The fork server exited with status %d; restarting", self._server.wait())
            self._start_server()
            connection, reply = self._control.request_with_socket(request)
        self._sandbox_pids.add(int(reply))
        return connection, int(reply)


class SpawnLauncher(Launcher):
    """Starts a new, unconfined interpreter for each sandbox, on a platform without `fork`."""

    can_fork = False

    def release_sandbox(self, sandbox: Sandbox) -> None:
        processes = self.list_processes(sandbox)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=5)
        remove_tree(str(sandbox.directory))
        sandbox.channel.socket.close()

    def list_processes(self, sandbox: Sandbox) -> list[psutil.Process]:
        try:
            leader = psutil.Process(sandbox.pid)
            return [leader, *leader.children(recursive=True)]
        except psutil.Error:
            return []

    def _start_process(self, config: SandboxConfig) -> tuple[socket.socket, int]:
        token = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(120)
            port = listener.getsockname()[1]
            process = self._spawn_interpreter(
                "run_single_sandbox", [], sandbox=asdict(config), port=port, token=token
            )
            connection, _ = listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if connection.recv(len(token)) != token.encode():
            raise ConnectionError("the connection did not present the sandbox's token")
        return connection, process.pid


def create_launcher(
    isolation: Isolation,
    modules: Sequence[str] = (),
    lazy_modules: Sequence[str] = (),
    uses_gpu: bool = False,
    resources: Sequence[Resource] = (),
) -> Launcher:
    """Return a launcher whose sandboxes start with `modules` and `lazy_modules` imported."""
    launcher_class = ForkLauncher if isolation.fork else SpawnLauncher
    return launcher_class(isolation, modules, lazy_modules, uses_gpu, resources)
