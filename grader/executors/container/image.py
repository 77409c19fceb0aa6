"""Build the image for a bundle. It has the bundle's software and this package, but no secret."""

import contextlib
import hashlib
import os
import tempfile
import zipfile
from pathlib import Path

import msgspec
import yaml

from ...deployment import PACKAGE_DIRECTORY
from ...gradescope.software import (
    CONSTRAINTS_FILE,
    PYTHON_VERSION_FILE,
    REQUIREMENTS_FILE,
    Software,
    list_engine_requirements,
    merge_requirements,
    parse_name,
)
from ...model.paths import write_files
from ...progress import Progress
from .engine import ContainerEngine, EngineError

# Every installation of this package has these, so a submission that imports them scores the same.
_COMMON_REQUIREMENTS = ("matplotlib", "pandas")
_OTTER_REQUIREMENTS = ("datascience", "scikit-learn", "scipy", "seaborn")  # in Otter's own image


def read_software(bundle_path: Path) -> Software:
    """Return what a bundle or an Otter zip needs. Unless it names a Python, that is this one."""
    with contextlib.ExitStack() as stack:
        root: Path | zipfile.Path = bundle_path
        if not bundle_path.is_dir():
            root = zipfile.Path(stack.enter_context(zipfile.ZipFile(bundle_path)))

        def read_text(name: str) -> str:
            return (root / name).read_text(encoding="utf-8-sig") if (root / name).exists() else ""

        lines = read_text(REQUIREMENTS_FILE).splitlines()
        if not (root / "manifest.json").exists():
            lines += _list_pip_requirements(read_text("environment.yml"))
            lines = [line for line in lines if parse_name(line) != "otter-grader"]
            lines = merge_requirements(lines, _OTTER_REQUIREMENTS)
        return Software(
            merge_requirements(lines, list_engine_requirements(), _COMMON_REQUIREMENTS),
            read_text(CONSTRAINTS_FILE).splitlines(),
            read_text(PYTHON_VERSION_FILE).strip() or Software.python_version,
        )


def ensure_image(engine: ContainerEngine, software: Software, progress: Progress) -> str:
    """Return the id of the image for `software`. It is built unless the engine already has it."""
    files = _build_context_files(software)
    tag = f"grader:{hashlib.sha256(msgspec.msgpack.encode(files, order='sorted')).hexdigest()[:16]}"
    inspect_arguments = "image", "inspect", "--format", "{{.Id}}", tag
    with contextlib.suppress(EngineError):
        return engine.run_command(*inspect_arguments)
    progress(f"building the image {tag} with {engine.name}; later runs reuse it", 0, 0)
    with tempfile.TemporaryDirectory(prefix="grader-image-") as directory:
        write_files(Path(directory), files)
        engine.run_command("build", "--force-rm", "--tag", tag, directory)
    return engine.run_command(*inspect_arguments)


def _build_context_files(software: Software) -> dict[str, bytes]:
    base_image = os.environ.get("GRADER_BASE_IMAGE") or f"python:{software.python_version}-slim"
    instructions = (
        (PACKAGE_DIRECTORY / "executors/container/Containerfile")
        .read_text(encoding="utf-8")
        .replace("@BASE_IMAGE@", base_image)
        .replace("@PYTHON_VERSION@", software.python_version)
    )
    files = {"Dockerfile": instructions.encode()}
    files |= {f"software/{name}": content for name, content in software.build_files().items()}
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        name = path.relative_to(PACKAGE_DIRECTORY)
        if name.parts[0] != "example":  # it has solutions and hidden checks
            files[f"engine/grader/{name.as_posix()}"] = path.read_bytes()
    return files


def _list_pip_requirements(environment_yaml: str) -> list[str]:
    """Return the `pip` section of a conda environment file."""
    dependencies = (yaml.safe_load(environment_yaml) or {}).get("dependencies") or ()
    return [line for item in dependencies if isinstance(item, dict) for line in item.get("pip", ())]
