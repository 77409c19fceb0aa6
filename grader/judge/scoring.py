"""The scoring policy: `PASSES` turn one submission's check results into its grade."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..checks.model import Check, CheckResult
from ..core.outcomes import Outcome
from ..execution.session import SnapshotKey
from ..model.bundle import Question
from ..model.grades import Component, Grade, GradeStatus, QuestionScore
from ..model.interventions import Intervention, InterventionKind
from .check_executor import CheckExecutor
from .imported.runner import ImportedTestRunner
from .runtime import Counterfactual, Diagnostics, Runtime

_MAX_CODE_LENGTH, _MAX_ANSWER_LENGTH, _MAX_IMAGES = 20_000, 200_000, 10  # stored for each question
_MAX_INTERVENTIONS = 5  # likewise


@dataclass(frozen=True)
class ScoringInputs:
    questions: Sequence[Question]
    runtime: Runtime
    executor: CheckExecutor
    substitutable_names: Collection[str] = ()  # the functions of the reference
    # Given question names, returns why the solution fails here, by check name.
    find_solution_failures: Callable[[set[str]], Mapping[str, str]] = lambda names: {}
    create_executor: Callable[[Runtime], CheckExecutor] | None = None  # for counterfactuals
    imported_tests: ImportedTestRunner | None = None

    @property
    def automatic_questions(self) -> list[Question]:
        return [question for question in self.questions if question.checks]


@dataclass
class ScoringState:
    """What the passes have computed so far. Dictionaries are keyed by question name."""

    public_results: dict[str, dict[SnapshotKey, dict[str, CheckResult]]] = field(
        default_factory=dict
    )
    diagnostics: Diagnostics | None = None
    scores: dict[str, QuestionScore] = field(default_factory=dict)
    interventions: dict[str, list[Intervention]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    staff_notes: list[str] = field(default_factory=list)


def score_submission(inputs: ScoringInputs) -> Grade:
    """Apply `PASSES`. The caller sets the student and the file of the returned grade."""
    state = ScoringState()
    with contextlib.closing(inputs.runtime):
        for scoring_pass in PASSES:
            scoring_pass(inputs, state)
    scores = list(state.scores.values())
    is_incomplete = any(
        result.outcome is Outcome.GRADER_FAULT or (result.is_pending and not check.gpu_only)
        for question in inputs.questions
        for check, result in zip(question.checks, state.scores[question.name].results, strict=True)
    )
    return Grade(
        student="",
        file="",
        status=GradeStatus.INCOMPLETE if is_incomplete else GradeStatus.GRADED,
        possible=sum(score.possible for score in scores),
        question_scores=scores,
        notes=state.notes,
        staff_notes=state.staff_notes,
    )


def start_submission(inputs: ScoringInputs, state: ScoringState) -> None:
    inputs.runtime.start()


def run_public_checks(inputs: ScoringInputs, state: ScoringState) -> None:
    """Run each question's public checks on each of its snapshots."""
    for question in inputs.automatic_questions:
        checks = [check for check in question.checks if not check.hidden]
        state.public_results[question.name] = {
            snapshot: {c.name: inputs.executor.run_check(question, c, snapshot) for c in checks}
            for snapshot in inputs.runtime.select_snapshots(question)
        }


def capture_diagnostics(inputs: ScoringInputs, state: ScoringState) -> None:
    """Record the last text from the sandbox that the student may see."""
    state.diagnostics = inputs.runtime.capture_diagnostics()


def run_hidden_checks(inputs: ScoringInputs, state: ScoringState) -> None:
    """Complete each question's snapshots in order until one passes, and keep the best score."""
    assert state.diagnostics, "snapshots share files, so later errors could reveal hidden inputs"
    for question in inputs.questions:
        attempts = []
        for snapshot, public_results in state.public_results.get(question.name, {}).items():
            results = [
                public_results.get(c.name) or inputs.executor.run_check(question, c, snapshot)
                for c in question.checks
            ]
            attempts.append(_make_score(question, results))
            if snapshot.is_final:
                attempts[-1].notes.append(
                    "Checked at the end of the notebook, where all that it needs is defined."
                )
            if not max(attempts, key=_rank_score).failed:
                break
        state.scores[question.name] = max(attempts or [_make_score(question, [])], key=_rank_score)


def retry_with_substitutions(inputs: ScoringInputs, state: ScoringState) -> None:
    """Retry a failed question with the reference in place of earlier functions that failed."""
    failed_functions: list[str] = []
    for question in inputs.automatic_questions:
        if state.scores[question.name].failed and question.functions and failed_functions:
            dependencies = inputs.runtime.get_dependencies(question) - set(question.names)
            if names := [name for name in failed_functions if name in dependencies]:
                for snapshot in state.public_results[question.name]:
                    previous = state.scores[question.name]
                    retry = _score_with_substitutions(inputs, question, snapshot, names, previous)
                    state.scores[question.name] = max(previous, retry, key=_rank_score)
        if state.scores[question.name].failed:
            failed_functions += [n for n in question.functions if n in inputs.substitutable_names]


def stop_submission(inputs: ScoringInputs, state: ScoringState) -> None:
    """Free the sandboxes before the solution runs."""
    inputs.runtime.close()


def retry_counterfactuals(inputs: ScoringInputs, state: ScoringState) -> None:
    """Run failed questions without an intervention. A better score shows that it is a cause."""
    failed_questions = [question for question, _ in _list_failures(inputs, state)]
    if not (failed_questions and inputs.create_executor):
        return
    for counterfactual in inputs.runtime.list_counterfactuals(failed_questions):
        failed_questions = [question for question, _ in _list_failures(inputs, state)]
        targets = [q for q in failed_questions if q.name in counterfactual.interventions]
        if not targets:
            continue
        names = {name for q in targets for name in inputs.runtime.get_dependencies(q)}
        questions = [q for q in failed_questions if q in targets or names & set(q.functions)]
        runtime, retry = counterfactual.create_runtime(questions), ScoringState()
        executor = inputs.create_executor(runtime)
        retry_inputs = replace(inputs, questions=questions, runtime=runtime, executor=executor)
        with contextlib.closing(runtime):
            for scoring_pass in PASSES[: PASSES.index(stop_submission)]:
                scoring_pass(retry_inputs, retry)
        for question in targets:
            _apply_counterfactual(state, question, counterfactual, retry.scores[question.name])


def retry_in_student_process(inputs: ScoringInputs, state: ScoringState) -> None:
    """Make a failure pending if isolation may have caused it, and the test passes without it.

    The student's code can read and forge the test in this run, so it earns no points.
    """
    if not (tests := inputs.imported_tests):
        return
    with contextlib.closing(inputs.runtime):
        for question, score in _list_failures(inputs, state):
            if not (names := tests.list_inconclusive_failures(question, score)):
                continue
            with tests.use_student_process():
                is_better = any(
                    inputs.executor.run_check(question, check, snapshot).credit > result.credit
                    and check.name in names
                    for snapshot in state.public_results[question.name]
                    for check, result in zip(question.checks, score.results, strict=True)
                    if check.is_imported
                )
            if is_better:
                intervention = Intervention(InterventionKind.ISOLATED_TEST, question.name)
                state.interventions.setdefault(question.name, []).append(intervention)


def attach_student_work(inputs: ScoringInputs, state: ScoringState) -> None:
    """Store each question's code and written answer. A written answer's points are pending."""
    for question in inputs.questions:
        score, work = state.scores[question.name], inputs.runtime.get_student_work(question)
        score.code, score.images = work.code[:_MAX_CODE_LENGTH], work.images[:_MAX_IMAGES]
        score.answer = None if work.answer is None else work.answer[:_MAX_ANSWER_LENGTH]
        score.interventions += work.interventions
        compute_points(score, question)


def attach_diagnostics(inputs: ScoringInputs, state: ScoringState) -> None:
    assert state.diagnostics
    for question, score in _list_failures(inputs, state):
        score.errors = state.diagnostics.get_errors(question)
    state.notes += state.diagnostics.get_notes()
    state.staff_notes += state.diagnostics.get_review_flags()
    if inputs.imported_tests:
        state.staff_notes += inputs.imported_tests.get_review_flags()


def flag_dependent_failures(inputs: ScoringInputs, state: ScoringState) -> None:
    """Flag a failure that depends on an earlier wrong class or value, which has no substitute."""
    failed_names: set[str] = set()
    for question, score in _list_failures(inputs, state):
        if all(check.is_imported for check in question.checks):
            continue
        state.staff_notes += [
            f"{question.name} failed, perhaps only because `{name}` is wrong."
            for name in sorted(failed_names & inputs.runtime.get_dependencies(question))
            if score.code and not (question.functions and name in inputs.substitutable_names)
        ]
        failed_names.update(question.names)


def void_solution_failures(inputs: ScoringInputs, state: ScoringState) -> None:
    """Make a failed check pending if the solution also fails it on this machine."""
    failures = _list_failures(inputs, state)
    causes = inputs.find_solution_failures({question.name for question, _ in failures})
    for question, score in failures:
        for index, check in enumerate(question.checks):
            if check.name in causes and score.results[index].failed:
                score.results[index] = check.make_result(Outcome.GRADER_FAULT)
                state.staff_notes.append(
                    f"The solution itself fails {check.name} here: {causes[check.name]}"
                )
        compute_points(score, question)


def hold_intervened_points(inputs: ScoringInputs, state: ScoringState) -> None:
    """Make the points that a question lost pending if its failure depends on an intervention."""
    assert state.diagnostics
    for question, score in _list_failures(inputs, state):
        found = state.interventions.get(question.name, [])
        found += state.diagnostics.find_interventions(question, score)
        score.interventions += _select_interventions(found)
        compute_points(score, question)


PASSES = (
    start_submission,
    run_public_checks,
    capture_diagnostics,
    run_hidden_checks,
    retry_with_substitutions,
    stop_submission,
    retry_counterfactuals,
    retry_in_student_process,
    attach_student_work,
    attach_diagnostics,
    flag_dependent_failures,
    void_solution_failures,
    hold_intervened_points,
)


def compute_points(score: QuestionScore, question: Question) -> None:
    """Set the points of `score` from its check results, interventions and written answer."""
    earned = sum(result.points * result.credit for result in score.results)
    pending = sum(result.points for result in score.results if result.is_pending)
    if question.all_or_nothing and not all(result.passed for result in score.results):
        earned, pending = 0.0, 0.0 if score.failed else question.points
    lost = question.points - earned - pending
    is_held = lost > 1e-6 and score.get_interventions(Component.AUTOMATIC)
    score.earned, score.held_points = round(earned, 9), round(lost, 9) if is_held else 0.0
    score.pending = round(pending + score.held_points + score.unscored_written_points, 9)


def _select_interventions(interventions: list[Intervention]) -> list[Intervention]:
    """Keep one for each cause, and at most one that a hidden check revealed.

    A submission can choose its interventions, so a longer list could encode a hidden input.
    """
    visible = {item.cause: item for item in reversed(interventions) if not item.is_hidden}
    hidden = [item for item in interventions if item.is_hidden]
    if len(visible) > 1:  # the others say why the result differs
        visible.pop(InterventionKind.SAVED_PASS, None)
    return list(reversed(visible.values()))[:_MAX_INTERVENTIONS] or hidden[:1]


def _apply_counterfactual(
    state: ScoringState, question: Question, counterfactual: Counterfactual, retry: QuestionScore
) -> None:
    """Replace the question's score by `retry`, or record the intervention, if `retry` is better."""
    score, intervention = state.scores[question.name], counterfactual.interventions[question.name]
    pairs = list(zip(score.results, retry.results, strict=True))
    fixes_public_check = any(new.credit > old.credit and not old.hidden for old, new in pairs)
    is_better = retry.earned > score.earned
    # An answer variable has one attempt, so hidden checks must not select which run counts.
    if counterfactual.can_earn and (fixes_public_check if question.variables else is_better):
        retry.notes.append(
            f"Checked with another version of the given code in {intervention.detail}."
        )
        state.scores[question.name] = retry
    elif (
        is_better or fixes_public_check or any(old.failed and new.is_pending for old, new in pairs)
    ):
        found = state.interventions.setdefault(question.name, [])
        found.append(replace(intervention, is_hidden=not fixes_public_check))


def _make_score(question: Question, results: list[CheckResult]) -> QuestionScore:
    possible = question.points + question.manual_points
    score = QuestionScore(
        question.name, possible, results=results, manual_points=question.manual_points
    )
    compute_points(score, question)
    return score


def _rank_score(score: QuestionScore) -> tuple[float, int]:
    return score.earned, sum(result.passed for result in score.results)


def _list_failures(
    inputs: ScoringInputs, state: ScoringState
) -> list[tuple[Question, QuestionScore]]:
    return [(q, state.scores[q.name]) for q in inputs.questions if state.scores[q.name].failed]


def _score_with_substitutions(
    inputs: ScoringInputs,
    question: Question,
    snapshot: SnapshotKey,
    names: list[str],
    previous: QuestionScore,
) -> QuestionScore:
    def rerun_check(check: Check, previous_result: CheckResult) -> CheckResult:
        result = inputs.executor.run_check(question, check, snapshot, names)
        if check.hidden:
            return result
        # This run follows the hidden checks, so its text must not reach the student.
        return previous_result if result.credit == previous_result.credit else result.redact()

    score = _make_score(question, list(map(rerun_check, question.checks, previous.results)))
    listing = ", ".join(f"`{name}`" for name in names)
    score.notes.append(f"Checked with our {listing} in place of yours, to deduct only once.")
    return score
