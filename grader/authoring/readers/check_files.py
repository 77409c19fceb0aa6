"""Read an assignment's check modules, and find the names that they read from their fixtures."""

import ast
from collections.abc import Collection, Mapping
from pathlib import Path

from ...errors import GraderError
from ...notebooks.name_analysis import find_imported_modules
from ..source_files import CHECK_MODULES, VARIANT_MODULES
from .python_module import parse_python
from .solution_modules import PACKAGE


def read_check_files(directory: Path) -> dict[str, bytes]:
    """Return the check modules in `directory` and their helper modules, by file name."""
    files = {}
    for path in sorted(directory.glob("*.py")):
        if path.stem in (*VARIANT_MODULES, "conftest"):
            continue
        files[path.name] = path.read_bytes()
        modules = find_imported_modules(parse_python(files[path.name], path))
        if any(module.partition(".")[0] == PACKAGE for module in modules):
            raise GraderError(f"{path}: checks cannot import `solutions`. Use `reference.name`.")
        if path.stem.endswith(("check", "checks", "tests")) and path.stem not in CHECK_MODULES:
            raise GraderError(
                f"{path}: checks belong in public_checks.py or hidden_checks.py. Rename it."
            )
    return files


def find_fixture_attributes(
    check_files: Mapping[str, bytes], fixtures: Collection[str]
) -> set[str]:
    """Return each `name` in `fixture.name` and `getattr(fixture, "name")` in `check_files`."""
    names = set()
    for node in (node for source in check_files.values() for node in ast.walk(ast.parse(source))):
        match node:
            case ast.Attribute(ast.Name(owner) | ast.Attribute(_, owner), name) | ast.Call(
                ast.Name("getattr"), [ast.Name(owner), ast.Constant(str(name)), *_]
            ) if owner in fixtures:
                names.add(name)
    return names
