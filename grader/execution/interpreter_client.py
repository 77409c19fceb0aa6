"""The RPC client of a sandbox's interpreter. Its replies are untrusted."""

from collections.abc import Callable, Collection
from typing import Any

from ..core import codec
from ..rpc.client import CallRecord, RpcClient
from ..rpc.protocol import Operation
from ..sandbox.incidents import MAX_INCIDENTS, Incident, parse_report
from ..submissions.program import Program, Step
from .test_process import IsolatedRun


class InterpreterClient(RpcClient):
    """`run_in_test_process` connects a test process to the same interpreter, for one test."""

    def __init__(
        self,
        transport: Callable[[bytes], bytes],
        run_in_test_process: Callable[[IsolatedRun], None],
    ) -> None:
        super().__init__(transport)
        self.incidents: list[Incident] = []  # that the sandbox reported during these requests
        self._unread_names: set[str] = set()
        self._pinned_values: dict[str, bytes] = {}
        self._run_in_test_process = run_in_test_process

    def handle_incidents(self, report: bytes) -> bytes:
        incidents = dict.fromkeys(self.incidents + parse_report(report))
        self.incidents = list(incidents)[:MAX_INCIDENTS]
        return b""

    def pin_globals(self, names: Collection[str], values: dict[str, bytes]) -> None:
        """Make the first read of each of `names` give its encoded entry in `values`.

        A missing entry is added when plain data is read, so a rerun gets no second answer.
        """
        self._unread_names, self._pinned_values = set(names), values

    def get_global(self, name: str) -> Any:
        initial_count = self.reference_count
        value = super().get_global(name)
        if name in self._unread_names:
            self._unread_names.remove(name)
            if name in self._pinned_values:
                value = self.calls[-1].result = codec.decode(self._pinned_values[name])
            elif value is not None and self.reference_count == initial_count:
                self._pinned_values[name] = codec.encode(value)
        return value

    def run_isolated_test(self, run: IsolatedRun) -> Any:
        """Like `run_imported_test`, but the test's source never reaches the interpreter."""
        call = CallRecord("")
        self.calls.append(call)
        self._run_in_test_process(run)
        call.result = self.decode_reply(run.reply, call.label)
        return call.result

    def open_notebook(self, program: Program, seed: int, gpu_memory_fraction: float) -> None:
        self.request(
            Operation.OPEN_NOTEBOOK,
            seed,
            program.cell_seed,
            program.function_names,
            program.old_names,
            [feature.value for feature in program.required_features],
            gpu_memory_fraction,
        )

    def execute_statement(self, step: Step, is_new_cell: bool, preserved_files: list[str]) -> None:
        source = step.cell_source if is_new_cell else None
        operands = step.cell_name, source, step.statement.index, preserved_files
        self.request(Operation.EXECUTE_STATEMENT, *operands)

    def count_threads(self) -> int:
        count = self.request(Operation.COUNT_THREADS)
        return count if type(count) is int else 0

    def list_imported_modules(self) -> list[str]:
        return self.request(Operation.LIST_IMPORTED_MODULES)
