"""`grader build`: run the pipeline in a worker process, and write its output."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import GraderError
from ..execution.isolation import Isolation
from ..execution.read_allowlist import get_confinement_error
from ..executors.worker_process import WorkerProcess
from ..gradescope.sizing import DEFAULT_TIMEOUT_MINUTES, MAX_TIMEOUT_MINUTES
from ..model.bundle import Manifest
from ..model.paths import write_files
from ..progress import Progress, ignore_progress
from ..resources.fetching import copy_local_resources
from .assignment_config import read_assignment_config
from .output import BUNDLE_FILE, HANDOUT_DIRECTORY, SOLUTION_DIRECTORY, BuildOutput
from .source_files import resolve_source_path

# The bundle is written first, because it identifies a directory as the output of a build.
_OUTPUT_NAMES = (BUNDLE_FILE, SOLUTION_DIRECTORY, HANDOUT_DIRECTORY)


@dataclass
class Built:
    """The paths, the manifest and the warnings of a built assignment."""

    name: str
    student: Path  # the handout: a notebook, or the directory of a project
    solution: Path
    bundle: Path
    manifest: Manifest
    warnings: list[str]
    gradescope_needs: str  # the memory, time and settings that it needs there


def build(
    source: str | Path,
    output: str | Path,
    *,
    gradescope_timeout: int = DEFAULT_TIMEOUT_MINUTES,
    progress: Progress = ignore_progress,
) -> Built:
    """Build and verify the assignment `source`, and write it to `output`/NAME.

    `source` is an assignment directory, an Otter master or an nbgrader source. Raises
    `GraderError`, without writing anything, if it is invalid or fails verification.
    `gradescope_timeout` is the autograder timeout that is selected on Gradescope, in minutes.
    """
    if gradescope_timeout not in range(1, MAX_TIMEOUT_MINUTES + 1):
        raise GraderError(
            f"`gradescope_timeout` must be a whole number of minutes from 1 to "
            f"{MAX_TIMEOUT_MINUTES}, not {gradescope_timeout!r}."
        )
    source_path = resolve_source_path(source)
    isolation, isolation_warnings = select_isolation()
    build_output = compile_source(source_path, isolation, progress, int(gradescope_timeout))
    name = build_output.name
    directory = Path(output) / name
    _validate_output_directory(directory, source_path)
    _write_output(directory, build_output.files, build_output.bundle.manifest)
    for path in build_output.executable_paths:
        (directory / path).chmod(0o755)
    notebook_name = "" if build_output.bundle.manifest.project else f"{name}.ipynb"
    return Built(
        name=name,
        student=directory / HANDOUT_DIRECTORY / notebook_name,
        solution=directory / SOLUTION_DIRECTORY / notebook_name,
        bundle=directory / BUNDLE_FILE,
        manifest=build_output.bundle.manifest,
        warnings=[*build_output.warnings, *isolation_warnings],
        gradescope_needs=build_output.gradescope_needs,
    )


def select_isolation() -> tuple[Isolation, list[str]]:
    """Return the isolation for the author's own code, with a warning if it is unconfined."""
    if reason := get_confinement_error():
        warning = (
            f"The solution ran unconfined, because {reason}. "
            "Code that passed here may fail in the sandbox that grades submissions."
        )
        return Isolation(confined=False), [warning]
    return Isolation(confined=True), []


def compile_source(
    source_path: Path,
    isolation: Isolation,
    progress: Progress,
    gradescope_timeout: int = DEFAULT_TIMEOUT_MINUTES,
) -> BuildOutput:
    """Run the pipeline on `source_path` in a worker process, as it imports the author's code."""
    if not source_path.exists():
        raise GraderError(
            f"There is no {source_path}. Give an assignment directory or a master notebook."
        )
    step: str | BuildOutput = "reading the source"
    with WorkerProcess(_start_pipeline, source_path, isolation, gradescope_timeout) as worker:
        while isinstance(step, str):
            progress(f"{source_path.name}: {step}", 0, 0)
            step = worker.apply(next)
    return step


def _start_pipeline(
    source_path: Path, isolation: Isolation, gradescope_timeout: int
) -> Iterator[str | BuildOutput]:
    if source_path.is_dir() and (config := read_assignment_config(source_path)).is_project:
        from .project.pipeline import run_project_pipeline

        return run_project_pipeline(source_path, config, isolation, gradescope_timeout)
    from .pipeline import run_pipeline  # imports Otter, which only the worker needs

    return run_pipeline(source_path, isolation, gradescope_timeout)


def _validate_output_directory(directory: Path, source_path: Path) -> None:
    """Reject a `directory` in which the build would replace anything but an earlier build."""
    for path in (directory / name for name in _OUTPUT_NAMES):
        if source_path.is_relative_to(path.resolve()):
            raise GraderError(
                f"Building into {directory.parent} would overwrite {source_path}. "
                "Choose another output directory."
            )
        if (path / ".git").exists():
            raise GraderError(
                f"{path} is a git repository, which the build would delete. Move it, or choose "
                "another output directory."
            )
        if path.exists() and not (directory / BUNDLE_FILE).exists():
            raise GraderError(
                f"{path} is not from an earlier build. Move it, or choose another output directory."
            )


def _write_output(directory: Path, files: dict[str, bytes], manifest: Manifest) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".build-", dir=directory) as staging_directory:
            write_files(Path(staging_directory), files)
            for name in (HANDOUT_DIRECTORY, SOLUTION_DIRECTORY):
                copy_local_resources(manifest.resources, Path(staging_directory, name))
            copy_local_resources(
                manifest.solution_artifacts, Path(staging_directory, SOLUTION_DIRECTORY)
            )
            for name in _OUTPUT_NAMES:
                if (directory / name).is_dir():  # it may hold a file that is now private
                    shutil.rmtree(directory / name)
                Path(staging_directory, name).replace(directory / name)
    except OSError as error:
        raise GraderError(f"Cannot write to {directory}: {error.strerror}.") from None
