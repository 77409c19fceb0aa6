"""Add the `@check` functions of public_checks.py and hidden_checks.py to a project."""

from collections import defaultdict
from pathlib import Path

from ...checks.model import Check
from ...errors import GraderError
from ...judge.check_loader import load_reference, use_bundle_directory
from ...model.bundle import Bundle
from ..compiler.collection import compile_check_module
from ..source_files import CHECK_MODULES

# The program of both `student` and `reference`. A module is imported when a check first uses it,
# so that an error in it fails only the checks that need it.
_PROGRAM = """\
import importlib as _importlib, os as _os, sys as _sys
_sys.path[:0] = map(_os.path.abspath, {import_paths!r})
class _Module:
    def __init__(self, name):
        self._name = name
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        module, child = _importlib.import_module(self._name), self._name + "." + name
        if not hasattr(module, name) and hasattr(module, "__path__"):
            return _importlib.import_module(child)
        return getattr(module, name)
"""


def compile_function_checks(
    bundle: Bundle, directory: Path, scratch_directory: Path
) -> dict[str, list[Check]]:
    """Return the checks by question. The `points` of each are its weight."""
    manifest, project = bundle.manifest, bundle.manifest.get_project()
    paths = [directory / f"{name}.py" for name in CHECK_MODULES]
    bundle.check_files = {path.name: path.read_bytes() for path in paths if path.is_file()}
    checks: dict[str, list[Check]] = defaultdict(list)
    if not bundle.check_files:
        return checks
    packages = sorted({name.partition(".")[0] for name in project.student_modules})
    manifest.reference = _PROGRAM.format(import_paths=project.import_paths)
    manifest.reference += "".join(f"{name} = _Module({name!r})\n" for name in packages)
    with use_bundle_directory(scratch_directory, bundle):
        reference = load_reference(manifest.reference)
        for path in filter(Path.is_file, paths):
            for function, check in compile_check_module(path, manifest.name, reference):
                if check.gpu_only:
                    raise GraderError(f"{path}: a project cannot have a `gpu_only` check.")
                weight = function.declaration.weight
                check.points = 1.0 if weight is None else weight
                checks[function.declaration.question].append(check)
    return checks
