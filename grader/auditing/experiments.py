"""Run one modified solution against one question's checks, in a judge process."""

import contextlib
import functools
from dataclasses import dataclass, replace

from ..checks.model import CheckResult
from ..execution.limits import Limits
from ..execution.session import SnapshotKey
from ..judge.check_executor import CheckOptions
from ..judge.judge import Judge
from ..judge.scoring import score_submission
from ..model.submission import Submission

ExperimentResults = dict[str, CheckResult]


@dataclass(frozen=True)
class Experiment:
    """A run of one question's checks on a modified solution."""

    question: str
    changes: tuple[tuple[int, str], ...] = ()  # the index and new source of solution cells
    seed_index: int = 0
    check_names: tuple[str, ...] | None = None  # by default, all checks
    stop_at_first_failure: bool = False  # run only checks with points, until one fails
    is_unanswered: bool = False  # score the other questions that depend on this one
    is_fully_graded: bool = False  # apply every scoring pass, and find the pending questions


def run_experiment(judge: Judge, experiment: Experiment) -> ExperimentResults:
    """Return the results by check name, or by question name if whole questions are scored."""
    if experiment.is_unanswered:
        return _find_dependent_failures(judge, experiment)
    if experiment.is_fully_graded:
        return _find_pending_failures(judge, experiment)
    # With a GPU the short timeout is unsafe: starting CUDA alone takes seconds.
    use_short_timeout = experiment.stop_at_first_failure and not judge.settings.gpus
    limits = _get_mutant_limits(judge, experiment.question) if use_short_timeout else None
    return _run_checks(judge, experiment, limits)[0]


def _find_dependent_failures(judge: Judge, experiment: Experiment) -> ExperimentResults:
    """Return one failure for each other question that loses points, by question name."""
    dependents = _list_dependents(judge, experiment.question)
    if len(dependents) < 2:  # the question depends on its own names
        return {}
    grade = score_submission(
        judge.prepare_submission(_apply_changes(judge, experiment), dependents)
    )
    return {
        score.question: result
        for score in grade.question_scores
        if score.question != experiment.question
        for result in score.results
        if result.points and result.failed
    }


def _find_pending_failures(judge: Judge, experiment: Experiment) -> ExperimentResults:
    """Return by question name a failure whose points are pending, with the cause as its message."""
    names = [experiment.question, *_list_dependents(judge, experiment.question)]
    grade = score_submission(judge.prepare_submission(_apply_changes(judge, experiment), names))
    return {
        score.question: replace(result, message=intervention.staff_text)
        for score in grade.question_scores
        for intervention, _ in score.list_pending_causes()
        for result in score.results
        if result.failed
    }


@functools.cache
def _list_dependents(judge: Judge, question_name: str) -> list[str]:
    """Return the questions whose solutions use the names of this one."""
    solution = judge.prepare_submission(judge.make_solution())
    names = next(set(q.names) for q in solution.questions if q.name == question_name)
    return [
        question.name
        for question in solution.automatic_questions
        if solution.runtime.get_dependencies(question) & names
    ]


def _apply_changes(judge: Judge, experiment: Experiment) -> Submission:
    cells = list(judge.manifest.solution)
    for index, source in experiment.changes:
        cells[index] = replace(cells[index], source=source)
    return replace(judge.make_solution(), cells=cells)


@functools.cache
def _get_mutant_limits(judge: Judge, question: str) -> Limits:
    """Many mutants never terminate, so their timeout is a few times the solution's duration."""
    _, longest_seconds = _run_checks(judge, Experiment(question), None)
    return replace(judge.settings.limits, timeout=max(1.0, 5 * longest_seconds))


def _run_checks(
    judge: Judge, experiment: Experiment, limits: Limits | None
) -> tuple[ExperimentResults, float]:
    """Return the results by check name, and the duration of the longest statement or check."""
    inputs = judge.prepare_submission(
        _apply_changes(judge, experiment),
        [experiment.question],
        limits,
        CheckOptions(seed_index=experiment.seed_index),
    )
    (question,) = inputs.questions
    checks = [check for check in question.checks if judge.settings.gpus or not check.gpu_only]
    if experiment.check_names:
        checks = [check for check in checks if check.name in experiment.check_names]
    if experiment.stop_at_first_failure:
        checks = [check for check in checks if check.points or question.all_or_nothing]
        checks.sort(key=lambda check: "device" in check.fixtures)  # training is slow
    results = {}
    with contextlib.closing(inputs.runtime):
        for check in checks:
            result = inputs.executor.run_check(question, check, SnapshotKey(question.name))
            results[check.name] = result
            if experiment.stop_at_first_failure and not result.passed:
                break
    return results, inputs.runtime.usage.longest_seconds
