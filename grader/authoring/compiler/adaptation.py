"""Adapt the imported tests that the solution passes in the original tool, but fails here.

A test normally runs in the cheapest and strictest way. Each adaptation below relaxes one aspect
of that, and is kept only for the tests that the solution fails without it and passes with it.
"""

import copy
import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from ...checks.model import Check
from ...core import codec
from ...core.outcomes import Outcome
from ...importers.kernel_features import read_test, require_earlier_tests
from ...judge.judge import Judge
from ...judge.scoring import score_submission
from ...model.bundle import EarlierTests, Question
from ...model.submission import make_solution_submission
from ..model import Warn

_FAULTS = (Outcome.TIMED_OUT, Outcome.CRASHED)


class _Adaptation(NamedTuple):
    # Given a question, its failed checks and all questions, returns whether it changed anything.
    apply: Callable[[Question, list[Check], list[Question]], bool]
    warning: str = ""


def adapt_imported_tests(judge: Judge, check_locations: Mapping[str, str], warn: Warn) -> None:
    """Update the manifest of `judge`. Verification reports the tests that still fail."""
    manifest = judge.manifest
    questions = [q for q in manifest.questions if any(check.is_imported for check in q.checks)]
    failures = _find_failed_tests(judge, questions)
    for adaptation in _ADAPTATIONS:
        originals = copy.deepcopy(questions)
        changed = [
            question
            for question in questions
            if failures[question.name]
            and adaptation.apply(question, _select_checks(question, failures), questions)
        ]
        new_failures = failures | _find_failed_tests(judge, changed)
        for question, original in zip(questions, originals, strict=True):
            if not (fixed_names := failures[question.name] - new_failures[question.name]):
                question.checks, question.earlier_tests = original.checks, original.earlier_tests
                continue
            failures[question.name] = new_failures[question.name]
            if adaptation.warning:
                warn(f"{check_locations[min(fixed_names)]}: {adaptation.warning}")
    if all(question.earlier_tests is EarlierTests.NONE for question in questions):
        for question in questions:
            question.public_tests = question.all_tests = ""
    tests = [read_test(check) for q in questions for check in q.checks if check.is_imported]
    if any(test.get("is_pretty") for test in tests):
        manifest.modules = sorted({*manifest.modules, "IPython.lib.pretty"})


def _find_failed_tests(judge: Judge, questions: list[Question]) -> dict[str, set[str]]:
    """Return by question the names of the imported checks that the solution fails.

    A question with a timeout or a crash has none: no adaptation helps, and each attempt is slow.
    """
    if not questions:
        return {}
    solution, names = make_solution_submission(judge.manifest), [q.name for q in questions]
    inputs = judge.prepare_submission(solution, names)
    grade = score_submission(replace(inputs, create_executor=None))  # without counterfactuals
    return {
        question.name: {
            check.name
            for check, result in zip(question.checks, score.results, strict=True)
            if check.is_imported and not result.passed
            if not any(other.outcome in _FAULTS for other in score.results)
        }
        for question, score in zip(questions, grade.question_scores, strict=True)
    }


def _select_checks(question: Question, failures: Mapping[str, set[str]]) -> list[Check]:
    return [check for check in question.checks if check.name in failures[question.name]]


def _display_as_jupyter(question: Question, failed: list[Check], _: list[Question]) -> bool:
    """Jupyter saved the expected output, and it wraps long containers and sorts sets."""
    checks = [check for check in failed if read_test(check)["form"] == "cell"]
    for check in checks:
        case = codec.decode(check.cases[0])
        case["test"]["is_pretty"] = True
        check.cases = [codec.encode(case)]
    return bool(checks)


def _remove_visible_part(question: Question, failed: list[Check], _: list[Question]) -> bool:
    """nbgrader grades the whole cell, whether or not its visible part works alone."""
    visible, *hidden = question.checks
    if not (question.shares_namespace and hidden and failed == [visible]):
        return False
    question.checks = hidden
    return True


def _disable_visible_score(question: Question, failed: list[Check], _: list[Question]) -> bool:
    """The last value of a cell's visible part need not be a score."""
    visible, *hidden = question.checks
    if not (question.shares_namespace and hidden and visible in failed):
        return False
    visible.cases = [codec.encode(codec.decode(visible.cases[0]) | {"out_of": 0.0})]
    return True


def _run_earlier_tests(
    tests: EarlierTests, question: Question, _: list[Check], questions: list[Question]
) -> bool:
    require_earlier_tests(question, questions, tests)
    return True


_ADAPTATIONS = (
    _Adaptation(_display_as_jupyter),
    _Adaptation(_disable_visible_score),
    _Adaptation(functools.partial(_run_earlier_tests, EarlierTests.PUBLIC)),
    _Adaptation(
        functools.partial(_run_earlier_tests, EarlierTests.ALL),
        "this test needs the effects of an earlier hidden test, so it is hidden too.",
    ),
    _Adaptation(
        _remove_visible_part,
        "the solution fails the visible part of this test alone, so all of it is hidden.",
    ),
)
