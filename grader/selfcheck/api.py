"""The `grader` object in a student's kernel."""

from __future__ import annotations

import base64
import importlib
import sys
from typing import Any

from ..checks.fingerprint import compute_fingerprint, match_fingerprints
from ..checks.kinds import get_check_function
from ..checks.model import Check, CheckKind, CheckResult
from ..checks.runner import CheckRun
from ..checks.submitted import find_local_file
from ..core import codec
from ..core.errors import CheckAborted
from ..core.outcomes import Outcome
from ..rpc.client import RpcClient
from ..rpc.local import LocalRpcClient
from .display import SelfCheckReport

# The fingerprint of each request to the reference, and the encoded reply.
Exchanges = list[tuple[list[Any], bytes]]


def fingerprint_request(request: bytes) -> list[Any]:
    return compute_fingerprint(codec.decode(request, lambda reference: reference))


class RecordedTransport:
    """An RPC transport that replays the reference's replies, as recorded by the build."""

    def __init__(self, exchanges: Exchanges) -> None:
        self.is_incomplete = False  # whether a request had no recorded reply
        self._exchanges = exchanges
        self._next_index = 0

    def __call__(self, request: bytes) -> bytes:
        actual, count = fingerprint_request(request), len(self._exchanges)
        for index in range(self._next_index, self._next_index + count):
            recorded, reply = self._exchanges[index % count]
            if match_fingerprints(recorded, actual):
                self._next_index = index + 1
                return reply
        self.is_incomplete = True
        message = "The expected value for these inputs is not in this notebook."
        raise CheckAborted(Outcome.NOT_RUN, message)


class SelfCheck:
    """`payload` is the base64 text of `authoring.compiler.setup_cell.encode_payload`."""

    def __init__(self, namespace: dict[str, Any], payload: str) -> None:
        self._namespace = namespace
        self._questions: dict[str, dict[str, Any]] = codec.decode(base64.b64decode(payload))
        self.questions = list(self._questions)

    def check(self, name: str) -> SelfCheckReport:
        """Run the public checks of the question `name`. The report is true if they pass."""
        if name not in self._questions:
            others = ", ".join(self.questions)
            raise KeyError(f"{name!r} is misspelt, or graded manually; try one of {others}")
        question = self._questions[name]
        report = SelfCheckReport(name, [], question["hidden"], question["form_only"])
        for fields, seed, exchanges in question["checks"]:
            check = Check(**{**fields, "kind": CheckKind(fields["kind"])})
            reference = RecordedTransport(exchanges)
            report.results.append(self._run_check(check, seed, question, reference))
            report.is_recording_incomplete |= reference.is_incomplete
        return report

    def check_all(self) -> SelfCheckReport:
        """Run the public checks of every question."""
        reports = [self.check(name) for name in self.questions]
        for report in reports:
            for result in report.results:
                result.title = f"{report.name}: {result.title}"
        results = [result for report in reports for result in report.results]
        hidden_count = sum(report.hidden_count for report in reports)
        return SelfCheckReport("All questions", results, hidden_count, is_form_only=False)

    def export(self, *args: Any, **kwargs: Any) -> None:
        """Accept the call with which a notebook written for Otter creates its submission zip."""
        print("Save this notebook, and hand it in as it is.")

    to_pdf = export

    def _run_check(
        self, check: Check, seed: int, question: dict[str, Any], reference: RecordedTransport
    ) -> CheckResult:
        torch = sys.modules.get("torch")
        if check.gpu_only and not (torch and torch.cuda.is_available()):
            return check.make_result(Outcome.NOT_RUN, "This check needs a GPU.")
        try:
            function = get_check_function(check, _load_check_function)
        except ImportError as error:
            message = f"This assignment needs `{error.name}`. Install it."
            return check.make_result(Outcome.RAISED, message)
        student, device = LocalRpcClient(self._namespace), "cuda" if check.gpu_only else "cpu"
        run = CheckRun(check, function, student, RpcClient(reference), seed, device=device)
        run.forbidden, run.given_files = question["forbidden"], question["given_files"]
        if "submitted" in check.fixtures:
            run.artifacts = {
                name: find_local_file(name, size) for name, size in question["artifacts"]
            }
        return run.run()


def _load_check_function(module_name: str, name: str) -> Any:
    return getattr(importlib.import_module(f"..checks.{module_name}", __package__), name)
