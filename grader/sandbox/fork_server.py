"""The fork server: imports the assignment's libraries once, then forks for each submission."""

import contextlib
import functools
import gc
import importlib
import json
import os
import socket
import sys
import traceback
from typing import Any, NoReturn

from ..inline import tamper_detection
from . import notebook_shims, paths, resource_shims
from .channel import Channel, MessageType
from .cleanup import remove_tree
from .config import Command, SandboxConfig, ServerConfig
from .interpreter import Interpreter
from .isolated_runner import IsolatedRunner
from .process_group import kill_process_group
from .projects.entry import serve_project
from .projects.messages import Role
from .shared_files import protect_paths

# Imported tests rely on these modules and classes, in addition to the assignment's imports.
_PROTECTED_MODULES = (
    "builtins math cmath numpy numpy._core.numeric numpy._core.fromnumeric numpy.linalg "
    "numpy.testing pandas.testing torch.testing"
)
_PROTECTED_CLASSES = ("DataFrame", "Series", "Tensor")


def run_fork_server(config: dict[str, Any], control_descriptor: int) -> NoReturn:
    """Serve the judge until it disconnects, then kill every sandbox and remove its files."""
    server_config = ServerConfig(**config)
    control = Channel(socket.socket(fileno=control_descriptor))
    server = _ForkServer(control, server_config)
    try:
        control.serve({MessageType.REQUEST: server.handle_request})
    except ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        for pid in list(server.directories):
            server.release_sandbox(pid)
        remove_tree(server_config.root)
        os._exit(0)


def run_single_sandbox(
    config: dict[str, Any], sandbox: dict[str, Any], port: int, token: str
) -> NoReturn:
    """Serve as one sandbox, on a platform without `fork`."""
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(token.encode())
    server_config, sandbox_config = ServerConfig(**config), SandboxConfig.from_json(sandbox)
    _preload(server_config)
    _enter_sandbox_directory(server_config, sandbox_config, mount_point=None)
    _serve_sandbox(Channel(connection), sandbox_config)


class _ForkServer:
    def __init__(self, control: Channel, config: ServerConfig) -> None:
        self.directories: dict[int, str] = {}  # by the process id of each live sandbox
        self._control, self._config = control, config
        self._confinement = None
        if sys.platform == "linux":
            from . import confinement, multiprocessing_shims

            confinement.adopt_orphans()
            if config.readable_paths is not None:
                self._confinement = confinement.Confinement(
                    config.readable_paths,
                    config.listable_paths,
                    config.uses_gpu,
                    config.landlock_abi,
                )
            elif config.user_id:
                multiprocessing_shims.install_shims()
        gc.disable()  # imports create little garbage
        _preload(config)
        gc.freeze()  # otherwise a collection would copy every page into every fork
        gc.enable()

    def handle_request(self, request: bytes) -> bytes:
        command, argument = json.loads(request)
        if Command(command) is Command.RELEASE:
            self.release_sandbox(argument)
            return b""
        config = SandboxConfig.from_json(argument)
        mount_point = self._mount_point if config.needs_aliases else None
        with self._control.receive_socket() as connection:
            pid = os.fork()
            if pid == 0:
                self._run_sandbox(Channel(connection), config, mount_point)
        self.directories[pid] = config.directory
        return str(pid).encode()

    def release_sandbox(self, pid: int) -> None:
        kill_process_group(pid)
        for target in (pid, -pid):
            with contextlib.suppress(ChildProcessError):
                while True:
                    os.waitpid(target, 0)
        remove_tree(self.directories.pop(pid))

    @functools.cached_property
    def _mount_point(self) -> str | None:
        """The directory on which a sandbox mounts its root, or None if it cannot."""
        if not self._config.use_namespaces:
            return None
        os.makedirs(path := os.path.join(self._config.root, "root"), exist_ok=True)
        return path if paths.can_mount_aliases(path) else None

    def _run_sandbox(
        self, channel: Channel, config: SandboxConfig, mount_point: str | None
    ) -> NoReturn:
        try:
            self._control.socket.close()
            os.setsid()
            os.environ.update(config.environment)
            directory = _enter_sandbox_directory(self._config, config, mount_point)
            if self._confinement:
                test = config.test_process
                readable = [paths.get_host_path(test.course.directory)] if test else []
                readable += config.linked_files
                readable += config.project.readable_paths if config.project else []
                writable = config.project.writable_paths if config.project else []
                self._confinement.enter(directory, config.disk_limit, channel, readable, writable)
            elif self._config.user_id:
                from .confinement import switch_user

                # File permissions then keep a project's hidden tests from the student's process.
                is_suite = config.project is not None and config.project.role == Role.ISOLATED
                switch_user(
                    self._config.user_id - (1 if is_suite else 0), directory, config.disk_limit
                )
            os.dup2(1, 2)  # the judge reads stderr only for start-up errors
            os.dup2(1, 0)  # the null device, in place of a pipe that every sandbox would share
            _serve_sandbox(channel, config)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def _serve_sandbox(channel: Channel, config: SandboxConfig) -> NoReturn:
    if config.test_process:
        IsolatedRunner(channel, config.test_process).serve()
    if config.project:
        serve_project(channel, config.project)
    Interpreter(channel).serve()


def _enter_sandbox_directory(
    server: ServerConfig, sandbox: SandboxConfig, mount_point: str | None
) -> str:
    """Provide the path aliases if the sandbox needs them, and return the path of its directory.

    A test process enters the student's directory instead.
    """
    test = sandbox.test_process
    directory = test.student_directory if test else sandbox.directory
    if sandbox.needs_aliases:
        library_paths = [*(server.readable_paths or ()), *sys.path, sys.prefix, sys.executable]
        library_paths += sandbox.linked_files
        if mount_point:
            directory = paths.mount_aliases(directory, mount_point, library_paths)
        else:  # unconfined code keeps the directories that the machine has
            is_confined = server.readable_paths is not None or server.user_id
            aliases = [alias for alias in paths.ALIASES if is_confined or not os.path.isdir(alias)]
            paths.wrap_aliases(directory, aliases, library_paths)
    paths.enter_directory(directory)
    protect_paths(sandbox.linked_files)
    return directory


def _preload(config: ServerConfig) -> None:
    notebook_shims.install_shims()
    resource_shims.install_shims()
    for name in (*config.modules, *config.lazy_modules):
        with contextlib.suppress(Exception):  # the notebook's own import reports the error
            importlib.import_module(name)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random")
    if "torch.optim" in config.modules and not config.uses_gpu:  # CUDA does not survive a fork
        from .torch_shims import warm_up

        warm_up()
    names = {*_PROTECTED_MODULES.split(), *config.modules}
    modules = [sys.modules[name] for name in names if name in sys.modules]
    classes = [vars(m)[name] for m in modules for name in _PROTECTED_CLASSES if name in vars(m)]
    tamper_detection.record_originals([*modules, *classes])
