"""The Python and the packages that grade a bundle on Linux, on Gradescope or in a container."""

import ast
import importlib.metadata
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..deployment import GRADESCOPE_DEPENDENCIES, PACKAGE_DIRECTORY
from ..model.bundle import Bundle
from ..notebooks.name_analysis import find_imported_modules

REQUIREMENTS_FILE = "requirements.txt"
CONSTRAINTS_FILE = "environment/constraints.txt"
PYTHON_VERSION_FILE = "environment/python-version.txt"


@dataclass(frozen=True)
class Software:
    requirements: list[str]  # lines of a requirements.txt
    constraints: list[str] = field(default_factory=list)  # pins of indirect dependencies
    python_version: str = f"{sys.version_info.major}.{sys.version_info.minor}"

    def build_files(self) -> dict[str, bytes]:
        """Return `environment/install.sh` and the files that it reads, by relative path."""
        texts = {
            REQUIREMENTS_FILE: "\n".join([*self.requirements, ""]),
            CONSTRAINTS_FILE: "\n".join([*self.constraints, ""]),
            PYTHON_VERSION_FILE: f"{self.python_version}\n",
            "environment/install.sh": read_script("install.sh"),
            "environment/install_python.py": read_script("install_python.py"),
        }
        return {name: text.encode() for name, text in texts.items()}


def read_script(name: str) -> str:
    """Return a file of this package with Unix line endings, even from a Windows checkout."""
    return (PACKAGE_DIRECTORY / "gradescope" / name).read_text(encoding="utf-8")


def capture_software(bundle: Bundle) -> Software:
    """Pin what the assignment imports. Then add the engine's and the author's requirements."""
    sources = [data.decode("utf-8-sig") for data in bundle.check_files.values()]
    modules = set(bundle.manifest.modules)
    for source in (bundle.manifest.reference, *sources):
        modules |= find_imported_modules(ast.parse(source))
    for resource in bundle.manifest.resources:  # setup.sh fetches them
        if resource.url or resource.model_names:
            modules.add("pooch" if resource.url else "huggingface_hub")
    if bundle.manifest.artifacts and "torch" in {name.partition(".")[0] for name in modules}:
        modules.add("safetensors")  # for `load_weights`
    providers = importlib.metadata.packages_distributions()
    imported = {name for module in modules for name in providers.get(module.partition(".")[0], ())}
    # The build drew random cases with this numpy, so it is pinned even if only `rng` uses it.
    pins = list(map(_pin_installed_version, sorted((imported | {"numpy"}) - {"grader"})))
    requirements = merge_requirements(
        pins, list_engine_requirements(), bundle.manifest.requirements
    )
    # The author's own version ranges take precedence over what happens to be installed.
    engine_and_imported = imported | set(GRADESCOPE_DEPENDENCIES)
    authored = set(map(parse_name, bundle.manifest.requirements))
    names = _find_installed_dependencies(engine_and_imported - {"grader"}) - authored
    return Software(requirements, list(map(_pin_installed_version, sorted(names))))


def list_engine_requirements() -> list[str]:
    """Return the version ranges that the engine needs on Linux, whatever this platform is."""
    return [
        f"{requirement.name}{requirement.specifier}"
        for requirement in map(Requirement, importlib.metadata.requires("grader") or ())
        if canonicalize_name(requirement.name) in GRADESCOPE_DEPENDENCIES
    ]


def merge_requirements(*groups: Iterable[str]) -> list[str]:
    """Join lines of requirements. The first group that names a distribution has precedence."""
    lines: list[str] = []
    for group in groups:
        omitted_names = {"", *map(parse_name, lines)}
        lines += [line for line in group if parse_name(line) not in omitted_names]
    return lines


def parse_name(line: str) -> str:
    """Return the canonical name in a line of requirements.txt; empty for a comment or option."""
    requirement = line.partition(" #")[0].strip()
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:  # pip also accepts a bare URL or path
        return "" if requirement.startswith(("#", "-")) else requirement


def _pin_installed_version(name: str) -> str:
    """Omit the local part of the version, so that torch's CPU build replaces a CUDA build."""
    return f"{name}=={importlib.metadata.version(name).partition('+')[0]}"


def _find_installed_dependencies(root_names: Iterable[str]) -> set[str]:
    """Return the installed distributions among `root_names` and their transitive dependencies."""
    names: set[str] = set()
    unvisited = list(root_names)
    while unvisited:
        if (name := canonicalize_name(unvisited.pop())) in names:
            continue
        try:
            requirements = list(map(Requirement, importlib.metadata.requires(name) or ()))
        except importlib.metadata.PackageNotFoundError:  # such as a Linux package on a Mac
            continue
        except InvalidRequirement:  # older packages have metadata that only old parsers accept
            requirements = []
        names.add(name)
        unvisited += [r.name for r in requirements if not r.marker or r.marker.evaluate()]
    return names
