"""Verify a project's build by grading its solution and its handout."""

import time

import psutil

from ...errors import GraderError
from ...execution.limits import Limits
from ...gradescope.sizing import SolutionCost
from ...judge.check_executor import CheckOptions
from ...judge.judge import Judge
from ...judge.scoring import score_submission
from ...model.bundle import Manifest
from ...model.submission import Submission, make_solution_submission
from ...selfcheck.display import format_result_text
from ..model import Warn
from ..verification.build_checks import MEMORY_FACTOR, TIMEOUT_FACTOR, double_until
from .exploration import format_tests


def verify_solution(judge: Judge) -> SolutionCost:
    """Require that the solution passes every check, and derive the limits from its run."""
    manifest, start_seconds = judge.manifest, time.process_time()
    options = CheckOptions(run_gpu_checks_on_cpu=True)
    inputs = judge.prepare_submission(make_solution_submission(manifest), options=options)
    scores = score_submission(inputs).question_scores
    for question, score in zip(manifest.questions, scores, strict=True):
        for check, result in zip(question.checks, score.results, strict=True):
            if not result.passed:
                raise GraderError(
                    f"The solution fails {check.name} as a submission would run it. A test must be "
                    "repeatable, and a public one cannot use a hidden file.\n"
                    f"{format_result_text(result)}"
                )
    usage = inputs.runtime.usage
    manifest.timeout = double_until(Manifest.timeout, TIMEOUT_FACTOR * usage.longest_seconds)
    manifest.memory = int(double_until(Manifest.memory, MEMORY_FACTOR * usage.peak_memory))
    return SolutionCost(
        cpu_seconds=usage.seconds + time.process_time() - start_seconds,
        memory=usage.peak_memory + psutil.Process().memory_info().rss,
    )


def verify_handout(judge: Judge, has_starter: bool, warn: Warn) -> None:
    """Require that the handout answers no question, unless the author wrote it as a starter."""
    manifest = judge.manifest
    limits = Limits(manifest.timeout, manifest.memory)
    grade = score_submission(judge.prepare_submission(Submission([]), limits=limits))
    scores = [score for score in grade.question_scores if score.possible > score.manual_points]
    answered = [score.question for score in scores if score.earned and not score.failed]
    if answered and (not has_starter or len(answered) == len(scores)):
        remedy = (
            "Remove the solution from the starter."
            if has_starter
            else "Put the solution between `# BEGIN SOLUTION` and `# END SOLUTION`. If these tests "
            "are about given code, list them in a `[[question]]` with `points = 0`."
        )
        raise GraderError(f"The handout earns every point of {format_tests(answered)}. {remedy}")
    if earning := [score.question for score in scores if score.earned]:
        warn(f"The handout as it stands earns points of {format_tests(earning)}.")
