"""Audit a project: run its checks on mutants of the functions that students write."""

import contextlib
from concurrent.futures import as_completed
from dataclasses import dataclass, replace

from ..authoring.private_lines import find_private_line_ranges
from ..checks.model import CheckKind
from ..errors import GraderError
from ..execution.session import SnapshotKey
from ..executors.worker_pool import WorkerPool
from ..executors.worker_process import WorkerFailure
from ..judge.judge import Judge
from ..judge.projects.definitions import decode_source, list_definitions
from ..judge.projects.runtime import ProjectRuntime
from ..judge.settings import JudgeSettings
from ..model.bundle import Bundle, Question
from ..model.submission import Submission
from ..progress import Progress
from ..sandbox.projects.messages import Role
from .mutation import format_diff, generate_mutants
from .report import Audit

_TIMEOUT_FRACTION = 0.25  # many mutants never terminate


@dataclass(frozen=True)
class _Mutant:
    path: str
    source: str
    diff: str
    question_names: tuple[str, ...]  # those that may execute the changed line


def audit_project(
    bundle: Bundle,
    questions: list[Question],
    settings: JudgeSettings,
    jobs: int | None,
    progress: Progress,
) -> Audit:
    mutants = _list_mutants(bundle, [question for question in questions if question.points])
    report, killed_mutants = Audit(bundle.manifest.name), set()
    with contextlib.closing(WorkerPool(jobs, Judge, bundle, settings)) as pool:
        mutants_by_future = {pool.submit(_loses_points, mutant): mutant for mutant in mutants}
        for completed_count, future in enumerate(as_completed(mutants_by_future), 1):
            mutant = mutants_by_future[future]
            try:
                if future.result():
                    killed_mutants.add(mutant)
            except WorkerFailure as error:
                raise GraderError(f"The audit of {mutant.path} failed: {error}") from None
            progress("auditing", completed_count, len(mutants))
    report.killed = len(killed_mutants)
    report.survivors = [(m.path, m.diff) for m in mutants if m not in killed_mutants]
    return report


def _list_mutants(bundle: Bundle, questions: list[Question]) -> list[_Mutant]:
    """An audit of all questions includes the answers that no test executes."""
    answer_functions = bundle.manifest.get_project().answer_functions
    graded_questions = [q for q in bundle.manifest.questions if q.checks and q.points]
    untraced_names = {
        q.name for q in questions if any(c.kind is CheckKind.FUNCTION for c in q.checks)
    }
    mutants = []
    for path, content in bundle.manifest.solution_files.items():
        if not (definitions := list_definitions({path: content}).values()):
            continue
        solution, stub = map(decode_source, (content, bundle.manifest.starter_files.get(path, b"")))
        for source in generate_mutants(solution, stub):
            line_number = _find_changed_line(solution, source)
            keys = {d.key for d in definitions if d.node.lineno <= line_number <= d.end_line}
            names = untraced_names | {
                question.name
                for question in questions
                if not keys or keys.intersection(answer_functions.get(question.name, ()))
            }
            if names or (questions == graded_questions and path in bundle.manifest.starter_files):
                mutants.append(_Mutant(path, source, format_diff(solution, source), tuple(names)))
    return mutants


def _find_changed_line(solution: str, mutant: str) -> int:
    ranges = find_private_line_ranges(solution, mutant)
    return ranges[0].start + 1 if ranges else 0


def _loses_points(judge: Judge, mutant: _Mutant) -> bool:
    """A mutant does not cheat, so all its tests run in one process."""
    files = judge.bundle.manifest.solution_files | {mutant.path: mutant.source.encode()}
    limits = judge.settings.limits
    limits = replace(limits, timeout=_TIMEOUT_FRACTION * limits.timeout)
    inputs = judge.prepare_submission(Submission([], files=files), mutant.question_names, limits)
    runtime = inputs.runtime
    assert isinstance(runtime, ProjectRuntime)
    checks = [(q, check) for q in inputs.questions for check in q.checks if check.points]
    names = {check.name for _, check in checks}
    test_ids = [name for name in judge.manifest.get_project().test_ids if name in names]
    runner = runtime.tests.create_runner(Role.IN_PROCESS, is_hidden=True)
    results = runner.run_tests(dict.fromkeys(test_ids), stops_at_failure=True)
    with contextlib.closing(runtime):
        return not all(result.passed for result in results.values()) or not all(
            inputs.executor.run_check(question, check, SnapshotKey(question.name)).passed
            for question, check in checks
            if check.kind is CheckKind.FUNCTION
        )
