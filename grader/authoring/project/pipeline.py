"""The phases of a project's build, in order."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...errors import GraderError
from ...execution.isolation import Isolation
from ...execution.launcher import create_launcher
from ...execution.limits import Limits
from ...gradescope.packaging import build_gradescope_files
from ...gradescope.sizing import describe_needs
from ...judge.judge import Judge
from ...judge.projects.definitions import decode_source
from ...judge.runtime import RuntimeContext
from ...judge.settings import JudgeSettings
from ...model.bundle import Bundle, Cell, Manifest, SubmissionKind
from ...model.bundle_file import encode_bundle
from ...submissions.project_selection import list_anchor_paths
from ..assignment_config import CONFIG_FILE, AssignmentConfig
from ..output import BUNDLE_FILE, HANDOUT_DIRECTORY, SOLUTION_DIRECTORY, BuildOutput
from ..source_files import MARKDOWN_FILE
from .exploration import explore_suite, record_imports
from .function_checks import compile_function_checks
from .leaks import reject_leaks
from .metadata import create_distribution_files, find_import_paths, list_requirements
from .placement import place_tests
from .questions import create_questions
from .self_check import create_self_check_files
from .trees import ProjectTrees, find_starter, read_trees
from .verification import verify_handout, verify_solution
from .written_answers import add_written_answers

_BUILD_LIMITS = Limits(timeout=600, memory=1 << 40)


def run_project_pipeline(
    directory: Path, config: AssignmentConfig, isolation: Isolation, gradescope_timeout: int
) -> Iterator[str | BuildOutput]:
    """Like `authoring.pipeline.run_pipeline`, for a `directory` whose `config` is a project's."""
    isolation = replace(isolation, denied_paths=(directory,))
    sys.dont_write_bytecode = True
    location = str(directory / CONFIG_FILE)
    warnings: list[str] = []
    warn = warnings.append

    if (directory / MARKDOWN_FILE).exists():
        raise GraderError(
            f"{location}: `editable` makes a project, which cannot have an {MARKDOWN_FILE}."
        )
    if config.resources:
        raise GraderError(f"{location}: a project cannot have a `[[resource]]`.")
    trees = read_trees(directory, config, warn)
    if not list_anchor_paths(trees.project):
        raise GraderError(
            f"{location}: the handout has no file that matches `editable`. "
            "Add one, by which a student's project is recognized."
        )
    reject_leaks(trees, directory, find_starter(directory, config))
    bundle = _create_bundle(directory.name, trees)
    manifest = bundle.manifest
    add_written_answers(bundle, config, location)

    yield "running the tests on the solution"
    with contextlib.closing(create_launcher(isolation)) as launcher:
        exploration = explore_suite(launcher, _BUILD_LIMITS, bundle, config, directory, warn)
        trees.project.test_ids = exploration.test_ids
        record_imports(bundle, exploration.imports)
        checks = compile_function_checks(bundle, directory, launcher.root / "judge")
    manifest.questions = create_questions(exploration.selection, checks, trees, location)

    with contextlib.closing(Judge(bundle, JudgeSettings(_BUILD_LIMITS, isolation))) as judge:
        yield "isolating the tests"
        context = RuntimeContext(bundle, manifest.questions, judge.launcher, _BUILD_LIMITS, 0)
        place_tests(context, warn)

        yield "grading the solution and the unanswered handout"
        cost = verify_solution(judge)
        verify_handout(judge, config.starter is not None, warn)

    executable_paths = [
        f"{output_directory}/{path}"
        for output_directory in (HANDOUT_DIRECTORY, SOLUTION_DIRECTORY)
        for path in trees.executable_paths
    ]
    files = _encode_files(bundle, trees, gradescope_timeout)
    needs = describe_needs(cost, gradescope_timeout)
    yield BuildOutput(manifest.name, files, bundle, [], warnings, needs, executable_paths)


def _create_bundle(name: str, trees: ProjectTrees) -> Bundle:
    """Return a bundle that still lacks the questions, the imports and the limits."""
    all_files = trees.given | trees.solution
    trees.project.import_paths = find_import_paths(all_files, list(trees.solution))
    manifest = Manifest(
        name,
        # Similarity detection ignores the code of the handout.
        handout=[
            Cell("code", decode_source(content), path)
            for path, content in trees.starter.items()
            if path.endswith(".py")
        ],
        requirements=list_requirements(all_files),
        submission_kind=SubmissionKind.PROJECT,
        starter_files=trees.starter,
        solution_files=trees.solution,
        project=trees.project,
    )
    return Bundle(
        manifest,
        files=trees.given | create_distribution_files(all_files),
        judge_files=trees.hidden,
    )


def _encode_files(bundle: Bundle, trees: ProjectTrees, gradescope_timeout: int) -> dict[str, bytes]:
    """Return the content of each output file, by relative path."""
    files = {BUNDLE_FILE: encode_bundle(bundle, build_gradescope_files(bundle, gradescope_timeout))}
    self_check_files = create_self_check_files(bundle.manifest, trees.handout)
    for directory, tree in (
        (HANDOUT_DIRECTORY, trees.starter),
        (SOLUTION_DIRECTORY, trees.solution),
    ):
        contents = trees.given | tree | self_check_files
        files |= {f"{directory}/{path}": content for path, content in contents.items()}
    return files
