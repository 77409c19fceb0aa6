"""Plan the experiments on one question, and evaluate their results."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..authoring.output import Variant
from ..checks.model import CheckKind, CheckResult
from ..model.bundle import Manifest, Question
from ..variants import VariantKind
from .experiments import Experiment, ExperimentResults
from .mutation import format_diff, generate_mutants
from .report import Audit, Margins

_MAX_SEEDS_PER_VARIANT = 5
_RANDOM_CALL = re.compile(r"rand|\.sample\(|shuffle")

_Results = Mapping[Experiment, ExperimentResults]


class QuestionAudit:
    """Run `list_experiments()`, and pass their results to `add_findings`."""

    def __init__(
        self,
        manifest: Manifest,
        question: Question,
        variants: Iterable[Variant],
        seed_count: int,
        uses_gpu: bool,
    ) -> None:
        self._manifest, self._question = manifest, question
        self._answer_sources = {  # by index in the solution
            index: cell.source
            for index, cell in enumerate(manifest.solution)
            if cell.question == question.name and cell.role == "answer" and cell.is_code
        }
        self._random_checks = self._find_random_checks(uses_gpu)
        variants = [variant for variant in variants if variant.question == question.name]
        self._equivalents = [v for v in variants if v.kind is VariantKind.EQUIVALENT]
        self._mutant_experiments = self._plan_mutants()
        self._seed_experiments = [
            Experiment(question.name, seed_index=index, check_names=self._random_checks)
            for index in range(1, seed_count + 1)
            if self._random_checks
        ]
        self._unanswered_experiments = self._plan_unanswered()
        self._variant_experiments = {
            variant: self._plan_variant(variant, seed_count)
            for variant in variants
            if variant.kind is not VariantKind.EQUIVALENT
        }
        self._grading_experiments = {
            variant: replace(experiments[0], is_fully_graded=True)
            for variant, experiments in self._variant_experiments.items()
            if variant.kind is VariantKind.MISTAKE
        }

    def list_experiments(self) -> list[Experiment]:
        return [
            *self._mutant_experiments,
            *self._seed_experiments,
            *self._unanswered_experiments,
            *self._grading_experiments.values(),
            *(e for experiments in self._variant_experiments.values() for e in experiments),
        ]

    def add_findings(self, results: _Results, report: Audit) -> None:
        self._evaluate_mutants(results, report)
        if dependents := [name for e in self._unanswered_experiments for name in results[e]]:
            report.knock_on[self._question.name] = dependents
        self._evaluate_seeds(results, report)
        for variant, experiments in self._variant_experiments.items():
            runs = [results[experiment] for experiment in experiments]
            if variant.kind is VariantKind.MISTAKE:
                problem = self._evaluate_mistake(variant, runs, report)
            else:
                problem = _evaluate_alternative(runs, report)
            if problem:
                report.misses.append(f"{variant.location} ({variant.target}): {problem}")
        report.misses += [
            f"{mistake.location} ({mistake.target}): this mistake leaves the points of {name} "
            f"pending, instead of losing them. {result.message}"
            for mistake, experiment in self._grading_experiments.items()
            for name, result in results[experiment].items()
        ]

    def _find_random_checks(self, uses_gpu: bool) -> tuple[str, ...]:
        """Return the names of the runnable checks whose result may depend on the seed."""
        is_random_answer = any(map(_RANDOM_CALL.search, self._answer_sources.values()))
        return tuple(
            check.name
            for check in self._question.checks
            if (uses_gpu or not check.gpu_only)
            and (is_random_answer or {"rng", "device"} & set(check.fixtures))
        )

    def _plan_mutants(self) -> list[Experiment]:
        question, solution = self._question, self._manifest.solution
        if not question.points or any(c.kind is CheckKind.ANSWER_KEY for c in question.checks):
            return []
        stubs = {cell.id: cell.source for cell in self._manifest.handout}
        return [
            Experiment(question.name, changes=((index, mutant),), stop_at_first_failure=True)
            for index, source in self._answer_sources.items()
            for mutant in generate_mutants(source, stubs[solution[index].id])
        ]

    def _plan_unanswered(self) -> list[Experiment]:
        """Override the functions of each answer cell. Later answers may still use its helpers."""
        question = self._question
        if not (self._manifest.reference and question.functions):
            return []
        overrides = "".join(f"\n{name} = lambda *a, **k: None" for name in question.functions)
        return [
            Experiment(question.name, changes=((index, source + overrides),), is_unanswered=True)
            for index, source in self._answer_sources.items()
        ]

    def _plan_variant(self, variant: Variant, seed_count: int) -> list[Experiment]:
        changes = tuple(
            (index, source)
            for index, cell in enumerate(self._manifest.solution)
            if (source := variant.apply(cell.source)) != cell.source
        )
        run_count = min(seed_count, _MAX_SEEDS_PER_VARIANT) if self._random_checks else 1
        experiment = Experiment(self._question.name, changes=changes)
        return [replace(experiment, seed_index=index) for index in range(max(run_count, 1))]

    def _evaluate_mutants(self, results: _Results, report: Audit) -> None:
        unmatched = list(self._equivalents)
        for experiment in self._mutant_experiments:
            ((index, mutant),) = experiment.changes
            solution = self._answer_sources[index]
            matches = [v for v in self._equivalents if _produces_mutant(v, solution, mutant)]
            unmatched = [variant for variant in unmatched if variant not in matches]
            if self._loses_points(results[experiment]):
                report.killed += 1
            elif matches:
                report.equivalent.append((format_diff(solution, mutant), matches[0].explanation))
            else:
                report.survivors.append((self._question.name, format_diff(solution, mutant)))
        report.misses += [f"{v.location}: no mutant makes this change." for v in unmatched]

    def _evaluate_seeds(self, results: _Results, report: Audit) -> None:
        report.random_checks += len(self._random_checks)
        for check_name in self._random_checks:
            check_results = [results[e][check_name] for e in self._seed_experiments]
            _record_margins(report, check_name, check_results)
            if failures := [result for result in check_results if not result.passed]:
                report.false_failures += len(failures)
                report.misses.append(
                    f"The solution fails {check_name} on {len(failures)} of "
                    f"{len(check_results)} seeds: {failures[0].message}"
                )

    def _evaluate_mistake(
        self, mistake: Variant, runs: list[ExperimentResults], report: Audit
    ) -> str:
        """Add `mistake` to `report`. Return the requirement that it misses; empty if none."""
        report.mistakes += 1
        for check_name in self._random_checks:
            check_results = [run[check_name] for run in runs]
            if not all(result.passed for result in check_results):  # the check targets it
                _record_margins(report, check_name, check_results, mistake)
        if undetected_count := sum(not self._loses_points(run) for run in runs):
            seeds = f" on {undetected_count} of {len(runs)} seeds" if len(runs) > 1 else ""
            return f"this mistake loses no points{seeds}."
        has_hint = any(mistake.explanation in result.hints for result in runs[0].values())
        if mistake.target in self._question.functions and not has_hint:
            return "this mistake fails, but without its hint."
        return ""

    def _loses_points(self, results: ExperimentResults) -> bool:
        failures = [result for result in results.values() if not result.passed]
        return any(result.points or self._question.all_or_nothing for result in failures)


def _evaluate_alternative(runs: list[ExperimentResults], report: Audit) -> str:
    """Add an alternative to `report`. Return its first failure in `runs`; empty if none."""
    report.alternatives += 1
    for check_name in runs[0]:
        _record_margins(report, check_name, [run[check_name] for run in runs])
    for run in runs:
        for check_name, result in run.items():
            if not result.passed:
                return f"this alternative fails {check_name}: {result.message}"
    return ""


def _record_margins(
    report: Audit, check_name: str, results: list[CheckResult], mistake: Variant | None = None
) -> None:
    for margin in [result.margin for result in results if result.margin is not None]:
        margins = report.margins.setdefault(check_name, Margins())
        if mistake:
            margins.wrong.append((margin, mistake.location))
        else:
            margins.right.append(margin)


def _produces_mutant(edit: Variant, solution: str, mutant: str) -> bool:
    """Return whether applying `edit` once to `solution` gives `mutant`, ignoring whitespace."""
    old, new, before, after = ("".join(t.split()) for t in (edit.old, edit.new, solution, mutant))
    offsets = [offset for offset in range(len(before)) if before.startswith(old, offset)]
    return any(before[:offset] + new + before[offset + len(old) :] == after for offset in offsets)
