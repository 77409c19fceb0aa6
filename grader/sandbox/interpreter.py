"""The process that runs a notebook statement by statement, forks snapshots and serves checks."""

import __future__

import ast
import contextlib
import inspect
import linecache
import os
import random
import sys
import threading
from types import CodeType, ModuleType
from typing import Any, NoReturn

from wrapt import when_imported

from ..core.seeding import seed_all
from ..core.source_lines import find_raising_line
from ..proxy.server import ServerConnection
from ..rpc.protocol import Operation
from ..rpc.server import RpcServer
from . import incidents, notebook_shims
from .channel import Channel, MessageType
from .config import Feature
from .ipython_shims import add_output_recording
from .submitted_files import FilePreserver, ModuleReloader


class Interpreter(RpcServer):
    """An RPC server whose namespace is the notebook's `__main__` module."""

    def __init__(self, channel: Channel) -> None:
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(
            grader=notebook_shims.NullObject(), __file__=os.path.abspath("notebook.py")
        )
        super().__init__(vars(main), self._call_judge)
        self.handlers |= {
            Operation.OPEN_NOTEBOOK: self.open_notebook,
            Operation.EXECUTE_STATEMENT: self.execute_statement,
            Operation.FORK_SNAPSHOT: self.fork_snapshot,
            Operation.COUNT_THREADS: self.count_threads,
            Operation.LIST_IMPORTED_MODULES: self.list_imported_modules,
        }
        self._channel = channel
        self._channel_lock = threading.RLock()
        self._message_handlers = {
            MessageType.REQUEST: self.handle_request,
            MessageType.PROXY: self._handle_proxy_request,
        }
        self._test_connection: ServerConnection | None = None  # until the next check
        self._pid = os.getpid()
        self._preloaded_module_count = len(sys.modules)
        self._compiler_flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._statements_by_cell: dict[str, list[ast.stmt]] = {}
        self._graded_functions: dict[str, Any] = {}  # the last callable bound to each name
        self._cell_seed: tuple[str | None, int] | None = None
        self._is_cell_finished = False  # and Jupyter would have closed its figures
        self._old_names: dict[str, str] = {}  # of answers that the author has renamed
        self._reloader: ModuleReloader | None = None
        self._preserver = FilePreserver()
        self._has_history = False
        os.register_at_fork(after_in_child=self._close_channel)

    def serve(self) -> NoReturn:
        self._channel.serve_until_exit(self._message_handlers)

    def handle_request(self, request: bytes) -> bytes:
        return self._finish_request(super().handle_request(request))

    def open_notebook(
        self,
        seed: int,
        cell_seed: tuple[str | None, int] | None,
        function_names: list[str],
        old_names: dict[str, str],
        features: list[str],
        gpu_memory_fraction: float,
    ) -> None:
        """Prepare for the first statement. A `gpu_memory_fraction` of 0 selects the CPU."""
        self._graded_functions, self._cell_seed = dict.fromkeys(function_names), cell_seed
        self._old_names = old_names
        if Feature.AUTORELOAD in features:
            self._reloader = ModuleReloader(self.namespace)
        if Feature.COLAB in features:
            notebook_shims.install_colab_stubs()
        if Feature.NBGRADER in features:
            os.environ["NBGRADER_EXECUTION"] = "autograde"
        self._has_history = Feature.HISTORY in features
        if gpu_memory_fraction:
            import torch

            torch.cuda.set_per_process_memory_fraction(gpu_memory_fraction)
            torch.backends.cudnn.allow_tf32 = False
        elif Feature.CUDA in features:
            when_imported("torch")(_map_gpu_to_cpu)
        seed_all(seed)

    def execute_statement(
        self, cell_name: str, source: str | None, statement_index: int, preserved_files: list[str]
    ) -> None:
        """Execute one statement of a cell, and undo its changes to `preserved_files`.

        `source` is sent only with the cell's first request.
        """
        if source is not None:
            lines = source.splitlines(keepends=True)
            linecache.cache[cell_name] = len(source), None, lines, cell_name
            self._statements_by_cell[cell_name] = ast.parse(source).body
            if self._has_history:
                add_output_recording(self._statements_by_cell[cell_name])
            self._apply_cell_seed()
            notebook_shims.close_figures()  # as Jupyter does between cells
        statements = self._statements_by_cell[cell_name]
        self._is_cell_finished = statement_index == len(statements) - 1
        tree = ast.Module([statements[statement_index]], [])
        code = compile(tree, cell_name, "exec", self._compiler_flags, dont_inherit=True)
        self._compiler_flags |= code.co_flags & __future__.annotations.compiler_flag
        try:
            if preserved_files:
                with self._preserver.preserve_files(preserved_files):
                    self._run_code(code)
            else:
                self._run_code(code)
        except KeyboardInterrupt:
            raise RuntimeError("KeyboardInterrupt") from None
        finally:
            if self._reloader:
                self._reloader.reload_changed_modules()
            for name in self._graded_functions:
                if callable(self.namespace.get(name)):
                    self._graded_functions[name] = self.namespace[name]

    def begin_check(
        self, seed: int | None, forbidden: dict[str, list[str]], substitutes: dict[str, Any]
    ) -> None:
        if self._test_connection:
            self._test_connection.close()
            self._test_connection = None
        self._apply_cell_seed()  # only once: Otter runs all of a question's tests as one cell
        self._cell_seed = None
        for name, function in self._graded_functions.items():  # undo `mse = mse(y, p)`
            if function is not None and not callable(self.namespace.get(name)):
                self.namespace[name] = function
        if self._is_cell_finished or seed is not None:  # imported tests share their figures
            notebook_shims.close_figures()
        self._is_cell_finished = False
        renamed = {
            old: substitutes[new] for new, old in self._old_names.items() if new in substitutes
        }
        super().begin_check(seed, forbidden, substitutes | renamed)

    def list_imported_modules(self) -> list[str]:
        """Return the names of the modules imported since the sandbox started, in order."""
        return list(sys.modules)[self._preloaded_module_count :]

    def count_threads(self) -> int:
        """Return the number of threads that a fork would lose, ignoring tqdm's monitor."""
        return sum(type(thread).__name__ != "TMonitor" for thread in threading.enumerate()) - 1

    def fork_snapshot(self) -> int | None:
        """Fork and return the child's process id, or return None if other threads are running.

        The child serves requests on the socket that the judge sends after this request.
        """
        with self._channel.receive_socket() as connection:
            if self.count_threads():
                return None
            random_state = random.getstate()
            if pid := os.fork():
                return pid
            random.setstate(random_state)  # `random` reseeds itself after a fork
            self._pid, self._channel.socket = os.getpid(), connection
            try:
                self._channel.serve(self._message_handlers)
            finally:
                os._exit(0)

    def _dispatch(self, operation: str, *operands: Any) -> Any:
        try:
            return super()._dispatch(operation, *operands)
        except BaseException as error:
            with contextlib.suppress(Exception):  # the student's classes can override anything
                incidents.record_exception(error)
            raise

    def _run_code(self, code: CodeType) -> None:
        result = eval(code, self.namespace)
        if code.co_flags & inspect.CO_COROUTINE:
            import asyncio

            asyncio.run(result)

    def _apply_cell_seed(self) -> None:
        match self._cell_seed:
            case (None, seed):
                seed_all(seed)
            case (str(variable), seed):
                self.namespace[variable] = seed

    def _close_channel(self) -> None:
        self._channel.socket.close()

    def _call_judge(self, request: bytes, message_type: MessageType = MessageType.REQUEST) -> bytes:
        with self._channel_lock:
            return self._channel.request(request, self._message_handlers, message_type)

    def _handle_proxy_request(self, request: bytes) -> bytes:
        if self._test_connection is None:
            self._test_connection = ServerConnection(
                lambda callback: self._call_judge(callback, MessageType.PROXY),
                self.namespace,
                self._describe_error,
            )
        return self._finish_request(self._test_connection.handle_request(request))

    def _describe_error(self, error: BaseException) -> str:
        """Record the incidents of an exception that a test receives, and return its source line."""
        with contextlib.suppress(Exception):  # the student's classes can override anything
            incidents.record_exception(error)
        return find_raising_line(error, self.namespace)

    def _finish_request(self, reply: bytes) -> bytes:
        if os.getpid() != self._pid:  # the student's code forked, and the child returned here
            os._exit(0)
        if report := incidents.take_report():
            self._channel.request(report, message_type=MessageType.INCIDENTS)
        return reply


def _map_gpu_to_cpu(_: ModuleType) -> None:
    from .torch_shims import map_gpu_to_cpu

    map_gpu_to_cpu()
