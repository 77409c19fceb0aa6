"""The phases of one build, in order."""

import contextlib
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import nbformat

from ..errors import GraderError
from ..execution.isolation import Isolation
from ..execution.launcher import create_launcher
from ..execution.limits import Limits
from ..gradescope.packaging import build_gradescope_files
from ..gradescope.sizing import describe_needs
from ..judge.check_loader import load_reference, use_bundle_directory
from ..judge.judge import Judge
from ..judge.settings import JudgeSettings
from ..model.bundle import Bundle
from ..model.bundle_file import encode_bundle
from .artifacts import store_solution_files
from .assignment_config import read_assignment_config
from .compiler.adaptation import adapt_imported_tests
from .compiler.collection import add_function_checks
from .compiler.expected_outputs import complete_imported_tests
from .compiler.forbidden_forms import add_forbidden_forms
from .compiler.manifest import create_manifest
from .compiler.recording import record_mistakes, record_reference
from .compiler.setup_cell import create_setup_cell, encode_payload, extract_public_checks
from .master.questions import assemble_questions
from .master.splitting import create_notebook, split_master
from .master.validation import validate_master
from .model import AssignmentSource, SplitNotebooks
from .output import BUNDLE_FILE, HANDOUT_DIRECTORY, SOLUTION_DIRECTORY, BuildOutput, Variant
from .readers.check_files import read_check_files
from .readers.detect import read_source
from .resources import add_colab_link, add_resources
from .verification.build_checks import BuildVerifier, verify_syntax
from .verification.leaks import reject_leaks, reject_published_answers

_BUILD_LIMITS = Limits(timeout=600, memory=1 << 40)


def run_pipeline(
    source_path: Path, isolation: Isolation, gradescope_timeout: int
) -> Iterator[str | BuildOutput]:
    """Yield a description of each stage after the first as it starts, and then the output.

    It changes the working directory and imports the author's code: run it in its own process.
    """
    sys.dont_write_bytecode = True  # an edit within one second would reuse stale bytecode
    isolation = replace(isolation, denied_paths=(source_path,))
    warnings: list[str] = []
    warn = warnings.append

    source = read_source(source_path, warn)
    config = read_assignment_config(source.directory)
    if config.colab:
        add_colab_link(source, config.colab)
    master = validate_master(source, warn)
    notebooks = split_master(master)
    verify_syntax(notebooks, source, warn)
    questions, check_locations = assemble_questions(master, notebooks, warn)
    manifest = create_manifest(master, notebooks, questions)
    bundle = Bundle(manifest, master.files, master.judge_files)
    if config.resources:
        yield "fetching the resources"
    add_resources(bundle, config, source, warn)
    manifest.solution_artifacts = store_solution_files(bundle, source.directory)

    with contextlib.ExitStack() as resources:
        # It preloads in the background.
        launcher = create_launcher(isolation, manifest.modules, resources=manifest.resources)
        resources.callback(launcher.close)

        yield "compiling the checks"
        variants: list[Variant] = []
        if source.has_check_modules:
            bundle.check_files = read_check_files(source.directory)
            manifest.reference = source.build_reference(bundle.check_files, manifest.solution)
            with use_bundle_directory(launcher.root / "judge", bundle):
                reference = _load_reference(source, manifest.reference)
                check_locations |= add_function_checks(master, questions, reference)
                variants = source.read_variants()
        public_checks = extract_public_checks(source.directory, bundle)
        reject_leaks(master, notebooks, public_checks, warn)

        judge = Judge(bundle, JudgeSettings(_BUILD_LIMITS, isolation), launcher)
        resources.callback(judge.close)
        reject_published_answers(source, public_checks, judge.suite.reference)
        complete_imported_tests(judge)
        adapt_imported_tests(judge, check_locations, warn)
        recordings = record_reference(judge, check_locations)
        add_forbidden_forms(judge)
        record_mistakes(judge, variants)

        yield "grading the solution and the unanswered handout"
        verifier = BuildVerifier(judge, source, check_locations, warn)
        judge.classify_tests()
        profile = verifier.verify_solution(notebooks)
        verifier.list_in_process_tests()
        manifest.timeout, manifest.memory = profile.timeout, profile.memory
        manifest.lazy_modules = profile.lazy_modules
        verifier.verify_handout(notebooks)

        yield "running the handout's self-checks"

        def add_setup_cell(omitted_questions: Collection[str]) -> SplitNotebooks:
            payload = encode_payload(bundle, recordings, omitted_questions)
            cell = create_setup_cell(manifest, public_checks, payload)
            return SplitNotebooks([cell, *notebooks.solution], [cell, *notebooks.handout])

        released = add_setup_cell(())
        if failed_questions := verifier.verify_self_checks(released.solution):
            released = add_setup_cell(failed_questions)
        source.verify_reference(bundle.check_files)  # last, as it may reconfigure libraries

        files = _encode_files(bundle, released, gradescope_timeout)
        needs = describe_needs(profile.cost, gradescope_timeout)
        yield BuildOutput(source.name, files, bundle, variants, warnings, needs)


def _load_reference(source: AssignmentSource, program: str) -> dict[str, object]:
    try:
        return load_reference(program)
    except Exception as error:
        raise GraderError(f"{source.path}: the reference does not load: {error!r}") from None


def _encode_files(
    bundle: Bundle, notebooks: SplitNotebooks, gradescope_timeout: int
) -> dict[str, bytes]:
    """Return the content of each output file, by relative path."""
    files = {BUNDLE_FILE: encode_bundle(bundle, build_gradescope_files(bundle, gradescope_timeout))}
    files |= {
        f"{SOLUTION_DIRECTORY}/{n}": data for n, data in bundle.manifest.solution_files.items()
    }
    for directory, cells in (
        (HANDOUT_DIRECTORY, notebooks.handout),
        (SOLUTION_DIRECTORY, notebooks.solution),
    ):
        files |= {f"{directory}/{name}": content for name, content in bundle.files.items()}
        notebook_json = nbformat.writes(create_notebook(cells))
        files[f"{directory}/{bundle.manifest.name}.ipynb"] = f"{notebook_json}\n".encode()
    return files
