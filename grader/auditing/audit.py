"""`grader audit`: build the source, run each question's experiments, and evaluate them."""

import contextlib
import tempfile
from collections.abc import Collection
from concurrent.futures import as_completed
from pathlib import Path

from ..authoring.build import compile_source, select_isolation
from ..authoring.source_files import resolve_source_path
from ..errors import GraderError
from ..execution.gpus import find_gpus
from ..execution.limits import Limits
from ..executors.worker_pool import WorkerPool
from ..executors.worker_process import WorkerFailure
from ..judge.judge import Judge
from ..judge.settings import JudgeSettings
from ..model.bundle import Bundle
from ..progress import Progress, ignore_progress
from .experiments import Experiment, ExperimentResults, run_experiment
from .project_audit import audit_project
from .question_audit import QuestionAudit
from .report import Audit


def audit(
    source: str | Path,
    *,
    questions: Collection[str] = (),
    seeds: int = 50,
    jobs: int | None = None,
    device: str = "cpu",
    progress: Progress = ignore_progress,
) -> Audit:
    """Run the checks of `source` on mutants, mistakes, alternatives and `seeds` random seeds.

    Return the findings, which are true if the checks pass. `questions` limits the audit to those
    names, and `jobs` is the number of processes. With `device="cuda"`, checks run as they would
    for a class on a GPU, including `gpu_only` ones. Raises `GraderError` if the build fails.
    """
    gpus = find_gpus(device)
    isolation, warnings = select_isolation()
    build_output = compile_source(resolve_source_path(source), isolation, progress)
    manifest = build_output.bundle.manifest
    automatic_questions = [question for question in manifest.questions if question.checks]
    if unknown_names := set(questions) - {question.name for question in automatic_questions}:
        raise GraderError(f"{source} has no automatic question {min(unknown_names)!r}.")
    if manifest.project:
        selected = [q for q in automatic_questions if not questions or q.name in questions]
        settings = JudgeSettings(Limits(manifest.timeout, manifest.memory), isolation)
        report = audit_project(build_output.bundle, selected, settings, jobs, progress)
        report.warnings = warnings
        return report
    question_audits = [
        QuestionAudit(manifest, question, build_output.variants, seeds, uses_gpu=bool(gpus))
        for question in automatic_questions
        if not questions or question.name in questions
    ]
    experiments = {e: None for question in question_audits for e in question.list_experiments()}
    with tempfile.TemporaryDirectory(prefix="grader-") as lock_directory:
        settings = JudgeSettings(
            limits=Limits(manifest.timeout, manifest.memory),
            isolation=isolation,
            gpus=gpus,
            gpu_lock_directory=Path(lock_directory),
        )
        results = _run_experiments(experiments, build_output.bundle, settings, jobs, progress)
    report = Audit(build_output.name, seeds=seeds, warnings=warnings)
    for question_audit in question_audits:
        question_audit.add_findings(results, report)
    return report


def _run_experiments(
    experiments: Collection[Experiment],
    bundle: Bundle,
    settings: JudgeSettings,
    jobs: int | None,
    progress: Progress,
) -> dict[Experiment, ExperimentResults]:
    results = {}
    with contextlib.closing(WorkerPool(jobs, Judge, bundle, settings)) as pool:
        experiments_by_future = {pool.submit(run_experiment, e): e for e in experiments}
        for future in as_completed(experiments_by_future):
            experiment = experiments_by_future[future]
            try:
                results[experiment] = future.result()
            except WorkerFailure as error:
                raise GraderError(f"The audit of {experiment.question} failed: {error}") from None
            progress("auditing", len(results), len(experiments))
    return results
