"""Create the manifest of a split master, with its Otter settings and the modules to preload."""

import ast
import importlib.util
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...importers.kernel_features import (
    enable_history,
    join_author_code,
    list_test_sources,
    reads_notebook_file,
)
from ...importers.otter_settings import apply_otter_settings
from ...model.bundle import Manifest, Question
from ...notebooks.dependencies import find_free_names
from ...notebooks.name_analysis import find_imported_modules
from ...notebooks.statements import list_statements, parse_cell
from ..model import Master, SplitNotebooks

_NEVER_PRELOADED = {"__future__", "google", "grader", "otter", "solutions", "antigravity", "this"}


def create_manifest(
    master: Master, notebooks: SplitNotebooks, questions: list[Question]
) -> Manifest:
    """Return a manifest that still lacks the reference and the measured limits."""
    manifest = Manifest(
        name=master.source.name,
        questions=questions,
        handout=[cell.to_bundle_cell() for cell in notebooks.handout],
        solution=[cell.to_bundle_cell() for cell in notebooks.solution],
        notebook_names=master.source.notebook_names,
        editable_files=master.source.editable_files,
        solution_files=master.solution_files,
    )
    apply_otter_settings(manifest, _build_otter_config(master.settings))
    files = master.files | master.judge_files | master.solution_files
    manifest.modules = _find_preloaded_modules(manifest, files)
    author_code = join_author_code(manifest, files)
    statements = list_statements(manifest.solution)
    if author_code:
        enable_history(manifest, author_code, find_free_names(s.names for s in statements))
    # A shell command that mentions the notebook only exports it.
    sources = [s.source for s in statements if not s.first_line.startswith("!")]
    if author_code and reads_notebook_file("\n".join([author_code, *sources])):
        manifest.notebook_files = _list_notebook_files(master, notebooks)
    if isinstance(requirements := master.settings.get("requirements"), list):
        manifest.requirements = [line for line in map(str, requirements) if "otter" not in line]
    return manifest


def _list_notebook_files(
    master: Master, notebooks: SplitNotebooks
) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the value of `Manifest.notebook_files`."""
    files: dict[str, dict[str, dict[str, Any]]] = {}
    for cell in notebooks.handout:
        if cell.notebook_name:
            metadata = {
                key: value for key, value in cell.node.metadata.items() if key == "nbgrader"
            }
            files.setdefault(f"{cell.notebook_name}.ipynb", {})[cell.id] = metadata
    return files or {f"{master.source.name}.ipynb": {}}


def _build_otter_config(settings: dict[str, Any]) -> dict[str, Any]:
    """Return what Otter would write to otter_config.json for the assignment `settings`."""
    generate, seed = settings.get("generate"), settings.get("seed")
    config = dict(generate) if isinstance(generate, dict) else {}
    if isinstance(seed, dict) and seed.get("variable"):
        config |= {"seed": seed.get("autograder_value"), "seed_variable": seed["variable"]}
    return config


def _find_preloaded_modules(manifest: Manifest, file_names: Iterable[str]) -> list[str]:
    """Return the installed modules that the solution and the imported tests import."""
    cells = [cell for cell in manifest.solution if cell.is_code and cell.role != "demo"]
    sources = [parse_cell(cell.source).python for cell in cells]
    sources += list_test_sources(manifest)
    modules = {module for source in sources for module in find_imported_modules(ast.parse(source))}
    if "torch" in modules and re.search(r"\boptim\b", "".join(sources)):
        modules.add("torch.optim")
    local_packages = {Path(name).parts[0].removesuffix(".py") for name in file_names}
    packages = {module.partition(".")[0] for module in modules} - local_packages - _NEVER_PRELOADED
    installed = {package for package in packages if importlib.util.find_spec(package)}
    preloaded = {module for module in modules if module.partition(".")[0] in installed}
    if re.search(r"\botter\.utils\b|from otter import utils", "\n".join(sources)):
        preloaded.add("otter.utils")
    return sorted(preloaded)
