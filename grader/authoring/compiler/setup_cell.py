"""Create the handout's setup cell, which embeds the public checks and the code that runs them."""

import ast
import base64
import re
import sys
import zlib
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path

from nbformat.v4 import new_code_cell

from ...checks.model import CheckKind
from ...core import codec
from ...deployment import HANDOUT_PACKAGES, list_source_files
from ...errors import GraderError
from ...judge.check_suite import get_check_seed
from ...model.bundle import Bundle, Manifest
from ...notebooks.dependencies import slice_statements
from ...notebooks.name_analysis import find_imported_modules
from ...notebooks.statements import SETUP_MARKER, parse_cell
from ...selfcheck.api import Exchanges
from ...selfcheck.loader import PACKAGE
from ...submissions.handout_versions import format_version_comment
from ..model import SourceCell
from ..readers.python_module import Definition, PythonModule, format_program
from ..source_files import PUBLIC_CHECKS

_PACKAGES_THAT_INSTALL_NUMPY = {"numpy", "torch", "pandas", "matplotlib", "scipy", "sklearn"}


def extract_public_checks(directory: Path, bundle: Bundle) -> str:
    """Return the source of the public checks and their helpers, without the checks' decorators."""
    checks = [check for question in bundle.manifest.questions for check in question.checks]
    names = [check.function for check in checks if check.module == PUBLIC_CHECKS]
    if not names:
        return ""
    module = PythonModule(directory / f"{PUBLIC_CHECKS}.py")
    for name in names:
        module.remove_decorators(name)
    nodes = set(slice_statements(names, [definition.node for definition in module.definitions]))
    definitions = [definition for definition in module.definitions if definition.node in nodes]
    available_packages = _find_available_packages(bundle)
    for definition in definitions:
        _validate_imports(definition, available_packages)
    source = format_program(definitions)
    return re.sub(r"(?m)^from grader\.checks\b", f"from {PACKAGE}.checks", source) + "\n"


def encode_payload(
    bundle: Bundle, recordings: Mapping[str, Exchanges], omitted_questions: Collection[str]
) -> bytes:
    """Return the data for `selfcheck.api.SelfCheck`.

    Hidden checks, and all those of `omitted_questions`, contribute only their count.
    """
    manifest, questions = bundle.manifest, {}
    for question in [question for question in manifest.questions if question.checks]:
        is_omitted = question.name in omitted_questions
        public_checks = [check for check in question.checks if not (check.hidden or is_omitted)]
        questions[question.name] = {
            "checks": [
                (
                    asdict(check) | {"kind": check.kind.value},
                    get_check_seed(manifest.name, check.name),
                    recordings.get(check.name, []),
                )
                for check in public_checks
            ],
            "hidden": len(question.checks) - len(public_checks),
            "forbidden": question.forbidden,
            "given_files": bundle.given_modules,
            "artifacts": [(artifact.name, artifact.max_bytes) for artifact in manifest.artifacts],
            "form_only": any(check.kind is CheckKind.ANSWER_FORM for check in public_checks),
        }
    return codec.encode(questions)


def create_setup_cell(manifest: Manifest, public_checks: str, payload: bytes) -> SourceCell:
    """Return a cell with one statement, which binds only `grader` and is skipped at grading."""
    sources = {PACKAGE: "", f"{PACKAGE}.checks.{PUBLIC_CHECKS}": public_checks}
    for path in list_source_files(HANDOUT_PACKAGES):
        module_name = f"{PACKAGE}.{path.parent.name}.{path.stem}".removesuffix(".__init__")
        sources[module_name] = path.read_text(encoding="utf-8")
    program = sources.pop(f"{PACKAGE}.selfcheck.loader")
    program += f"\ninstall(notebook, {sources!r}, {base64.b64encode(payload).decode()!r})\n"
    if files := [(r.path, r.url, r.sha256, r.size) for r in manifest.resources if r.path]:
        program += f"from {PACKAGE}.selfcheck.resources import fetch_missing_resources\n"
        program += f"fetch_missing_resources({files!r})\n"
    effects = "installs and downloads nothing"
    if any(resource.url for resource in manifest.resources):
        effects = "installs nothing, and downloads any missing data"
    encoded = base64.b64encode(zlib.compress(program.encode(), 9)).decode()
    label = re.sub(r"[\"'\\\n]", "_", manifest.name)
    node = new_code_cell(
        '# @title Run this cell first: it sets up grader.check {display-mode: "form"}\n'
        f"# It holds the public checks, compressed. It {effects}.\n"
        f"{format_version_comment(manifest.handout)}\n"
        f'exec(compile(__import__("zlib").decompress(__import__("base64").b64decode("{encoded}")),\n'
        f'             "{SETUP_MARKER} for {label}", "exec"), {{"notebook": globals()}})'
    )
    node.metadata.update(
        jupyter={"source_hidden": True}, cellView="form", editable=False, deletable=False
    )
    return SourceCell(node, location="the setup cell", id="grader-setup", role="setup")


def _find_available_packages(bundle: Bundle) -> set[str]:
    """Return the top-level packages that a student who can run the handout can import."""
    sources = [parse_cell(cell.source).python for cell in bundle.manifest.handout if cell.is_code]
    modules = {module for source in sources for module in find_imported_modules(ast.parse(source))}
    packages = {module.partition(".")[0] for module in modules}
    if packages & _PACKAGES_THAT_INSTALL_NUMPY:
        packages.add("numpy")
    return packages | sys.stdlib_module_names | {Path(name).stem for name in bundle.files}


def _validate_imports(definition: Definition, available_packages: set[str]) -> None:
    unavailable = sorted(
        module
        for module in find_imported_modules(definition.node)
        if module.partition(".")[0] not in available_packages
        and not (definition.is_import and module.startswith("grader.checks"))
    )
    if any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(definition.node)):
        unavailable.append("another file of the assignment")
    if unavailable:
        raise GraderError(
            f"{definition.location}: a public check uses {unavailable[0]}, which students lack. "
            "It may use assert, `from grader.checks import ...` and what the notebook imports."
        )
