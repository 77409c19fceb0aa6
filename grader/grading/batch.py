"""`grader grade`: grade a class through the grading service, then write the reports."""

import contextlib
import math
import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import as_completed
from dataclasses import dataclass, field
from pathlib import Path

from ..discovery.downloads import open_class
from ..errors import GraderError
from ..execution.isolation import Isolation
from ..execution.limits import Limits
from ..executors.factory import create_executor, select_container_engine
from ..importers.otter_zip import add_class_imports, load_bundle
from ..judge.settings import JudgeSettings
from ..model.grades import Grade
from ..model.submission import SubmissionSource
from ..progress import Progress, ignore_progress
from ..reports.outputs import write_outputs
from ..resources.fetching import fetch_bundle_resources
from ..storage.database import ResultsDatabase, open_database
from .changes import GradeChange, list_changes
from .service import GradingService


@dataclass
class Graded:
    """The content of a results directory. The details of each check are in results.db."""

    folder: Path
    grades: list[Grade]
    fresh: int  # the number graded in this run; the others were unchanged
    refusals: list[str] = field(default_factory=list)  # why cluster workers were rejected
    layouts: dict[str, int] = field(default_factory=dict)  # the number of submissions in each
    changes: list[GradeChange] = field(default_factory=list)  # from the grades before this run


def grade(
    bundle: str | Path,
    paths: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    layout: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    device: str = "auto",
    cluster: str | None = None,
    container: bool = False,
    sandbox: bool = True,
    progress: Progress = ignore_progress,
) -> Graded:
    """Grade submissions. Write to `output`: grades.csv, feedback/, report.html, results.db.

    Each of `paths` is a submission, a directory of submissions or of student directories, or a
    download from Canvas, Blackboard, Brightspace, Moodle, Gradescope or nbgrader, zipped or not.
    `layout` overrides the detection: it is one of those names, "class" or "single".
    `timeout` (seconds) limits each statement and check, and `memory` (bytes) each submission; the
    bundle holds the defaults. Grades already in `output` are kept, and reused if their inputs are
    unchanged. `cluster` is the address of a Dask scheduler whose workers do the grading.
    Submissions run in Podman or Docker if `container` is true or this machine has no sandbox.
    `progress(description, completed, total)` is called as the run advances.
    """
    bundle_path, output_directory = Path(bundle).absolute(), Path(output).absolute()
    input_paths = list(map(Path, [paths] if isinstance(paths, (str, os.PathLike)) else paths))
    for name, value in (("jobs", jobs), ("timeout", timeout), ("memory", memory)):
        if value is not None and not 0 < value < math.inf:
            raise GraderError(f"`{name}` must be a number above 0, not {value}.")
    loaded_bundle, bundle_digest = load_bundle(bundle_path)
    manifest = loaded_bundle.manifest
    engine = select_container_engine(
        container=container, sandbox=sandbox, cluster=cluster, device=device
    )
    if any(path.resolve() == output_directory.resolve() for path in input_paths):
        raise GraderError(
            f"{output} holds the submissions. Give the results a directory of their own."
        )

    fetch_bundle_resources(manifest, bundle_path, progress)

    def report_waiting() -> None:
        progress(f"waiting for another run in {output}", 0, 0)

    with (
        open_class(
            input_paths,
            manifest.name,
            [output_directory, bundle_path],
            layout,
            manifest.artifacts,
            manifest.project,
        ) as sources,
        open_database(output_directory, report_waiting) as database,
    ):
        add_class_imports(loaded_bundle, [s for s in sources if not s.extraction_error])
        if database.assignment not in (None, manifest.name):
            raise GraderError(
                f"{output} holds the results of {database.assignment}. Choose another directory."
            )
        extracted = {path.parent for s in sources if s.original_name for path in s.paths}
        private_paths = bundle_path, output_directory, *map(Path.absolute, input_paths), *extracted
        settings = JudgeSettings(
            limits=Limits(timeout or manifest.timeout, memory or manifest.memory),
            isolation=Isolation(confined=sandbox, denied_paths=private_paths),
            gpu_lock_directory=output_directory,
        )
        executor = create_executor(
            loaded_bundle,
            settings,
            bundle_path=bundle_path,
            engine=engine,
            cluster=cluster,
            device=device,
            jobs=jobs,
            progress=progress,
        )
        with contextlib.closing(executor):
            previous_grades = [grade.without_details() for grade in database.list_grades()]
            database.set_assignment(manifest)
            _restore_stored_names(sources, database)
            service = GradingService(manifest, bundle_digest, settings, executor)
            graded_count = _grade_class(service, sources, database, progress)
        progress("writing feedback", len(sources), len(sources))
        grades = write_outputs(database, output_directory)
    layouts = dict(Counter(source.layout for source in sources).most_common())
    changes = list_changes(previous_grades, grades)
    return Graded(output_directory, grades, graded_count, executor.rejections, layouts, changes)


def _grade_class(
    service: GradingService,
    sources: list[SubmissionSource],
    database: ResultsDatabase,
    progress: Progress,
) -> int:
    """Store each new grade as soon as it is ready. Return the number of submissions graded."""
    jobs_by_future = {job.future: job for job in service.submit_changed(sources, database)}
    job_count = len(jobs_by_future)
    progress("grading", len(sources) - job_count, len(sources))
    for future in as_completed(jobs_by_future):
        service.store_grade(jobs_by_future.pop(future), database)  # frees the grade's memory
        progress("grading", len(sources) - len(jobs_by_future), len(sources))
    return job_count


def _restore_stored_names(sources: list[SubmissionSource], database: ResultsDatabase) -> None:
    """Give a student who was renamed in the LMS their stored name, to keep their manual scores."""
    identified = [
        (source, (source.metadata.system, *source.metadata.ids))
        for source in sources
        if source.metadata and source.metadata.ids
    ]
    if not identified:
        return
    stored_names = {
        (summary.metadata.system, *summary.metadata.ids): summary.student
        for summary in database.list_summaries()
        if summary.metadata
    }
    identity_counts = Counter(identity for _, identity in identified)
    current_names = {source.student for source in sources}
    for source, identity in identified:
        stored_name = stored_names.get(identity, source.student)
        if identity_counts[identity] == 1 and stored_name not in current_names:
            source.student = stored_name
