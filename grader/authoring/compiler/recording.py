"""Run the checks on the reference and on each mistake, and store the replies and fingerprints."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ...checks.model import Check, CheckKind
from ...core.seeding import use_seed
from ...errors import GraderError
from ...judge.check_loader import load_reference
from ...judge.judge import Judge
from ...model.bundle import Question
from ...rpc.client import RpcClient
from ...rpc.local import LocalRpcClient
from ...rpc.protocol import Operation
from ...selfcheck.api import Exchanges, fingerprint_request
from ...variants import VariantKind
from ..output import Variant
from ..verification.tolerances import find_vacuous_comparisons


def record_reference(judge: Judge, check_locations: Mapping[str, str]) -> dict[str, Exchanges]:
    """Run each `@check` function with the reference as the student, and set its `must_be_data`.

    Return the replies of the `reference` fixture to the public checks, by check name.
    """
    return {
        check.name: _record_check(judge, question, check, check_locations[check.name])
        for question in judge.manifest.questions
        for check in question.checks
        if check.kind is CheckKind.FUNCTION
    }


def record_mistakes(judge: Judge, variants: Iterable[Variant]) -> None:
    """Add to each check the hint and the output fingerprint of each mistake that fails it."""
    mistakes = [variant for variant in variants if variant.kind is VariantKind.MISTAKE]
    for question in judge.manifest.questions:
        for mistake in mistakes:
            if mistake.target in question.functions:
                _record_mistake(judge, question, mistake)


def _record_check(judge: Judge, question: Question, check: Check, location: str) -> Exchanges:
    student = LocalRpcClient(load_reference(judge.manifest.reference))
    run = judge.suite.create_run(question, check, student)
    run.artifacts = judge.make_solution().artifacts
    run.forbidden = []  # verification enforces these, in the sandbox
    answer_names = {name for other in judge.manifest.questions for name in other.variables}
    recorder = _RecordingClient(judge.suite.reference, student, run.seed, answer_names)
    if not check.hidden:
        run.reference = recorder
    with find_vacuous_comparisons(judge.launcher.root / "judge") as vacuous_comparisons:
        result = run.run()
    if recorder.violation:
        raise GraderError(
            f"{location}: this check cannot be public: {recorder.violation}. "
            "Move it to hidden_checks.py."
        )
    if not result.passed:
        details = " ".join(filter(None, [result.message, result.call]))
        raise GraderError(f"{location}: the reference fails this check. {details}")
    if vacuous_comparisons and check.points:
        raise GraderError(f"{location}: {vacuous_comparisons[0]}")
    check.must_be_data = sorted(
        label for label, is_data in student.returned_data.items() if label and is_data
    )
    return recorder.exchanges


def _record_mistake(judge: Judge, question: Question, mistake: Variant) -> None:
    try:
        namespace = load_reference(mistake.apply(judge.manifest.reference))
    except Exception as error:
        raise GraderError(f"{mistake.location}: this mistake does not load: {error!r}") from None
    for check in [check for check in question.checks if not check.gpu_only]:
        run = judge.suite.create_run(question, check, LocalRpcClient(namespace))
        run.forbidden, run.artifacts = [], judge.make_solution().artifacts
        judge.suite.execute_run(run)
        if run.failed_case:
            case_index, output_fingerprint = run.failed_case
            check.mistakes.append((mistake.explanation, case_index, output_fingerprint))


class _RecordingClient(LocalRpcClient):
    """A client of the reference that records its replies, for replay in the handout."""

    def __init__(
        self,
        namespace: dict[str, Any],
        student: RpcClient,
        seed: int,
        answer_names: Collection[str],
    ) -> None:
        super().__init__(namespace)
        self.exchanges: Exchanges = []
        self.violation = ""  # why a request cannot be recorded; empty if all can
        self._student, self._answer_names = student, answer_names
        send_request = self.transport

        def record_exchange(request: bytes) -> bytes:
            with use_seed(seed):
                self.exchanges.append((fingerprint_request(request), send_request(request)))
            return self.exchanges[-1][1]

        self.transport = record_exchange

    def request(self, operation: Operation, *operands: Any, label: str = "") -> Any:
        if operation is Operation.GET_GLOBAL and operands[0] in self._answer_names:
            self.violation = f"it would publish `{operands[0]}`, which is an answer"
        if operation is Operation.CALL:
            args, kwargs = operands[1:3]
            if any(map(self._is_student_result, (*args, *kwargs.values()))):
                self.violation = "it passes a student's result to `reference`, which is a recording"
        return super().request(operation, *operands, label=label)

    def _is_student_result(self, value: Any) -> bool:
        if isinstance(value, (int, str, type(None))):  # Python shares these objects
            return False
        results = [call.result for call in self._student.calls]
        items = [item for result in results if isinstance(result, tuple) for item in result]
        return any(value is result for result in (*results, *items))
