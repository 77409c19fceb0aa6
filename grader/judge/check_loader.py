"""Load an assignment's check modules and its reference into this process."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.seeding import derive_seed, use_seed
from ..model.bundle import Bundle
from ..model.paths import write_files
from ..resources.view import use_resources


@contextlib.contextmanager
def use_bundle_directory(directory: Path, bundle: Bundle) -> Iterator[Path]:
    """Write the bundle's files to `directory`, and make it current and importable in the block."""
    directory.mkdir(mode=0o700, exist_ok=True)
    write_files(directory, bundle.files | bundle.judge_files | bundle.check_files)
    if bundle.manifest.project:  # its reference imports them
        write_files(directory, bundle.manifest.solution_files)
    sys.path.append(str(directory))
    try:
        with contextlib.chdir(directory), use_resources(bundle.manifest.resources, directory):
            yield directory
    finally:
        sys.path.remove(str(directory))


def import_assignment_module(directory: Path, name: str) -> ModuleType:
    """Import a module of an assignment, in a package that is unique to `directory`."""
    package = f"assignment_{derive_seed(str(directory.resolve())):x}"
    if package not in sys.modules:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(directory)]
    return importlib.import_module(f"{package}.{name}")


def load_check_function(directory: Path, module_name: str, name: str) -> Callable[..., Any]:
    return unwrap_hypothesis(getattr(import_assignment_module(directory, module_name), name))


def unwrap_hypothesis(function: Any) -> Callable[..., Any]:
    """Return the function under a `@given` decorator, or `function` itself if it has none."""
    return function.hypothesis.inner_test if hasattr(function, "hypothesis") else function


def load_reference(source: str) -> dict[str, Any]:
    """Execute a reference program and return its globals. No traceback can quote its source."""
    # Dataclasses and pickle look up a class's module by name.
    module = sys.modules["_reference"] = ModuleType("_reference")
    with use_seed(0):
        exec(compile(source, "<reference>", "exec", dont_inherit=True), vars(module))
    return vars(module)
