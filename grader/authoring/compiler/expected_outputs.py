"""Complete the imported tests whose expected values come from running the solution."""

import contextlib
from typing import Any

from ...core import codec
from ...core.errors import REQUEST_ERRORS
from ...execution.session import SnapshotKey
from ...judge.judge import Judge
from ...judge.runtime import Runtime
from ...model.submission import make_solution_submission
from ...rpc.client import RpcClient
from ..readers import autotests


def complete_imported_tests(judge: Judge) -> None:
    """Update the case of each imported test in the manifest of `judge`.

    A test that raises here is left incomplete, and verification then reports its failure.
    """
    solution = judge.prepare_submission(make_solution_submission(judge.manifest))
    with contextlib.closing(solution.runtime):
        for question in solution.automatic_questions:
            snapshot = SnapshotKey(question.name)
            for check in [check for check in question.checks if check.is_imported]:
                case = codec.decode(check.cases[0])
                files = judge.bundle.judge_files if check.hidden else {}
                with contextlib.suppress(*REQUEST_ERRORS):
                    _complete_test(case["test"], files, solution.runtime, snapshot)
                check.cases = [codec.encode(case)]


def _complete_test(
    test: dict[str, Any], files: dict[str, bytes], runtime: Runtime, snapshot: SnapshotKey
) -> None:
    """Replace the AUTOTEST placeholders of `test`, or set its output if its cell never ran."""

    def run_test(client: RpcClient, **overrides: Any) -> Any:
        client.begin_check(None, [], {})
        return client.run_imported_test(test | overrides | {"files": files})

    if recorder := autotests.build_recorder(test["source"]):
        recorded_values, _ = runtime.run(
            snapshot, lambda client: run_test(client, source=recorder), use_temporary_snapshot=True
        )
        test["source"] = autotests.replace_placeholders(test["source"], recorded_values)
    elif test["form"] == "cell" and test["output"] is None:
        test["output"] = ""
        output = runtime.run(snapshot, lambda client: run_test(client, output=None))
        # A test that displays False is a failed comparison, so the solution must fail it.
        test["output"] = "True" if output.strip() in ("False", "np.False_") else output
