"""Learn from the solution what each test executes, and whether it can run isolated."""

from collections.abc import Iterable
from dataclasses import replace

from ...checks.model import Check, CheckKind
from ...errors import GraderError
from ...judge.projects.definitions import list_definitions
from ...judge.projects.pytest_executor import PytestExecutor
from ...judge.projects.suite_runner import TestResult
from ...judge.runtime import RuntimeContext
from ...model.bundle import Bundle, Manifest
from ...model.project import get_function_id, get_test_path
from ...sandbox.projects.messages import Role
from ..model import Warn
from .exploration import format_tests

_MAX_COST = 50_000_000  # about 2 s: see `proxy.connection.Connection.cost`


def place_tests(context: RuntimeContext, warn: Warn) -> None:
    """Set `in_process_reason` or `solution_features` of each test, and `answer_functions`.

    Raise `GraderError` for a hidden test that works only in the student's process.
    """
    bundle = context.bundle
    project = bundle.manifest.get_project()
    executor = PytestExecutor(bundle.manifest.solution_files, context)
    checks = _list_tests(bundle.manifest)
    hidden_ids = {check.name for check in checks if check.hidden}
    traces: dict[str, TestResult] = {}
    results: dict[str, TestResult] = {}
    for is_hidden in (False, True):
        test_ids = [i for i in project.test_ids if (i in hidden_ids) == is_hidden]
        runner = executor.create_runner(Role.IN_PROCESS, is_hidden)
        runner.config = replace(runner.config, is_traced=True)
        traces |= runner.run_tests(dict.fromkeys(test_ids))
        runner = executor.create_runner(Role.ISOLATED, is_hidden)
        runner.config = replace(runner.config, max_cost=None if is_hidden else _MAX_COST)
        results |= runner.run_tests(
            dict.fromkeys(i for i in test_ids if not _get_effect(traces[i]))
        )
    for check in checks:
        _place_test(check, traces[check.name], results.get(check.name))
    _record_answer_functions(bundle, traces)
    _join_dependent_tests(checks, context)
    reasons = {get_function_id(c.name): c.in_process_reason for c in checks if c.in_process_reason}
    if reasons:
        listing = format_tests(f"{test_id} ({reason})" for test_id, reason in reasons.items())
        warn(f"These tests run in the student's process, which can interfere with them: {listing}.")


def _list_tests(manifest: Manifest) -> list[Check]:
    checks = [check for question in manifest.questions for check in question.checks]
    return [check for check in checks if check.kind is CheckKind.PYTEST_TEST]


def _get_effect(trace: TestResult) -> str:
    return trace.report.process_effect if trace.report else ""


def _place_test(check: Check, trace: TestResult, result: TestResult | None) -> None:
    if result is None:
        reason = f"uses {_get_effect(trace)}"
    elif result.report and result.report.cost > _MAX_COST and not check.hidden:
        reason = "makes too many calls, or passes too much data"
    elif not (result.passed and result.report):
        cause = result.message.strip().partition("\n")[0][:200]
        reason = f"fails in isolation: {cause}"
    else:
        check.solution_features = result.report.features
        return
    _move_to_student_process(check, reason)


def _move_to_student_process(check: Check, reason: str) -> None:
    if check.hidden:
        raise GraderError(
            f"The hidden test {check.name} {reason}. It would have to run in the student's "
            "process, which could then read it. Make it public, or change it: see docs/projects.md."
        )
    check.solution_features, check.in_process_reason = None, reason


def _join_dependent_tests(checks: list[Check], context: RuntimeContext) -> None:
    """A test may need what an earlier one of its file left in the process."""
    public_checks = [check for check in checks if not check.hidden]
    if not any(check.in_process_reason for check in public_checks):
        return
    executor = PytestExecutor(context.bundle.manifest.solution_files, context)
    paths = {get_test_path(c.name) for c in public_checks if not executor.run_check(c).passed}
    for check in public_checks:
        if get_test_path(check.name) in paths and not check.in_process_reason:
            _move_to_student_process(check, "shares state with another test")


def _record_answer_functions(bundle: Bundle, traces: dict[str, TestResult]) -> None:
    """Keep the functions that differ from the handout's, which are those that students write."""
    project = bundle.manifest.get_project()
    starter = {key: d.source for key, d in list_definitions(bundle.manifest.starter_files).items()}
    solution = list_definitions(bundle.manifest.solution_files)
    answer_keys = [key for key, d in solution.items() if d.source != starter.get(key)]

    def list_executed(checks: Iterable[Check]) -> set[str]:
        reports = [traces[check.name].report for check in checks if check.name in traces]
        return {key for report in reports if report for key in report.functions}

    for question in bundle.manifest.questions:
        executed_keys = list_executed(question.checks)
        if keys := [key for key in answer_keys if key in executed_keys]:
            project.answer_functions[question.name] = keys
