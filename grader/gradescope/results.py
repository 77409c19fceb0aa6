"""Convert a grade to Gradescope's results.json."""

import math
from collections.abc import Collection
from typing import Any

from ..checks.model import CheckResult
from ..model.bundle import Manifest, Question
from ..model.grades import Component, Grade, GradeStatus, QuestionScore
from ..model.interventions import Intervention
from ..selfcheck.display import collapse_repeats, format_result_text


def build_results(
    grade: Grade, manifest: Manifest, exceeded_resources: Collection[str] = ()
) -> dict[str, Any]:
    """Return the content of results.json. Gradescope's manual grading covers written answers.

    `exceeded_resources` names the limits of the platform that stopped part of the run.
    """
    scores = {score.question: score for score in grade.question_scores}
    questions = [question for question in manifest.questions if question.checks and scores]
    tests = [test for q in questions for test in _build_question_tests(q, scores[q.name])]
    check_results = [result for score in scores.values() for result in score.results]
    notes = list(grade.notes)
    if exceeded_resources:
        notes.append(
            "This is not your final score: the autograder ran out of "
            f"{' and '.join(sorted(exceeded_resources))}. These are the results so far. "
            "Remove slow or large computations and submit again, or tell your instructor."
        )
    elif grade.status == GradeStatus.INCOMPLETE:
        notes.append(
            "This is not your final score: grading did not finish. These are the results so far. "
            "Submit again, or tell your instructor."
        )
    elif grade.status != GradeStatus.GRADED:
        notes.append(
            f"This is not your score ({grade.status}). Submit again, or tell your instructor."
        )
    elif pending := sum(result.points for result in check_results if result.is_pending):
        notes.append(f"This is not your final score: {pending:g} more points await a GPU.")
    if held := [name for name, score in scores.items() if _list_public_causes(score)]:
        notes.append(f"This is not your final score: staff must review {', '.join(held)}.")
    results: dict[str, Any] = {
        "output": "\n".join(notes),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
        "leaderboard": [
            {"name": name, "value": value, "order": order}
            for result in check_results
            for name, value, order in result.leaderboard
            if math.isfinite(value)
        ],
    }
    # Without "score", Gradescope sums the scores of the tests.
    automatic_points = sum(question.points for question in manifest.questions)
    fraction = (grade.total or 0) / (automatic_points or 1)
    max_score = manifest.points_possible or automatic_points
    if manifest.score_threshold is not None:
        results["score"] = max_score if fraction >= manifest.score_threshold else 0.0
    elif manifest.points_possible is not None or not tests:
        results["score"] = round(max_score * fraction, 5)
    return results


def _build_question_tests(question: Question, score: QuestionScore) -> list[dict[str, Any]]:
    """Return a visible test for the public checks, and a delayed one for the hidden checks.

    The delayed test also holds every note and point that depends on a hidden check.
    """
    public = [result for result in score.visible_results if not result.hidden]
    hidden = [result for result in score.visible_results if result.hidden]
    scored_now = [] if question.all_or_nothing and hidden else public
    public_maximum = sum(result.points for result in scored_now)
    public_earned = sum(r.points * r.credit for r in scored_now) if hidden else score.earned
    errors = [f"This error came first: {error}" for error in score.errors]
    tests = []
    if public:
        notes = [] if all(result.passed for result in public) else errors
        notes = _describe_causes(_list_public_causes(score)) + notes
        test = _build_test(
            name=f"{question.name}: public checks",
            results=public,
            notes=notes if hidden else notes + score.notes,
            score=public_earned,
            max_score=public_maximum,
            visibility="visible",
        )
        tests.append(test)
    if hidden:
        causes = score.get_interventions(Component.AUTOMATIC) if score.held_points else []
        test = _build_test(
            name=f"{question.name}: hidden checks",
            results=hidden,
            notes=_describe_causes(causes) + score.notes + errors,
            score=score.earned - public_earned,
            max_score=question.points - public_maximum,
            visibility="after_published",
        )
        tests.append(test)
    return tests


def _list_public_causes(score: QuestionScore) -> list[Intervention]:
    """Return the interventions whose presence reveals nothing about a hidden check's outcome."""
    if not any(result.failed and not result.hidden for result in score.results):
        return []
    return [item for item in score.get_interventions(Component.AUTOMATIC) if not item.is_hidden]


def _describe_causes(interventions: list[Intervention]) -> list[str]:
    return [
        f"Not final: the points of failed checks are pending. {item.student_text} "
        "Fix that and submit again, or ask staff to review it."
        for item in interventions
    ]


def _build_test(
    *,
    name: str,
    results: list[CheckResult],
    notes: list[str],
    score: float,
    max_score: float,
    visibility: str,
) -> dict[str, Any]:
    return {
        "name": f"{name} (not final)" if any(result.is_pending for result in results) else name,
        "score": round(score, 5),
        "max_score": round(max_score, 5),
        "status": "passed" if all(result.passed for result in results) else "failed",
        "output": "\n".join([*notes, *map(format_result_text, collapse_repeats(results))]),
        "output_format": "text",
        "visibility": visibility,
    }
