"""Read a project's packaging files, so that it can appear installed without running them."""

import ast
import configparser
import contextlib
import importlib.metadata
import re
import tomllib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

_DEFAULT_VERSION = "0"  # if the project computes its version
_SOURCE_DIRECTORIES = ("src", "python", "lib")


def create_distribution_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the `.dist-info` directory from which `importlib.metadata` reads the project."""
    fields = _read_fields(files)
    if not isinstance(name := fields.get("name"), str):
        return {}
    version = str(fields.get("version", _DEFAULT_VERSION))
    if not re.fullmatch(r"\d[\w.+!-]*", version):
        version = _DEFAULT_VERSION
    directory = f"{re.sub(r'[^a-z0-9]+', '_', name.lower())}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return {f"{directory}/METADATA": metadata.encode()}


def list_requirements(files: Mapping[str, bytes]) -> list[str]:
    """Return the declared dependencies that are installed here, each pinned to its version."""
    lines = list(map(str, _read_fields(files).get("dependencies", [])))
    lines += files.get("requirements.txt", b"").decode("utf-8-sig", errors="replace").splitlines()
    pins = {}
    for line in lines:
        with contextlib.suppress(InvalidRequirement, importlib.metadata.PackageNotFoundError):
            name = Requirement(line.partition(" #")[0].strip()).name
            pins[name] = f"{name}=={importlib.metadata.version(name).partition('+')[0]}"
    return list(pins.values())


def find_import_paths(files: Mapping[str, bytes], editable_paths: list[str]) -> list[str]:
    """Return the root, and each directory such as `src` that holds an editable package."""
    roots = {"."}
    for path in map(PurePosixPath, editable_paths):
        packages = [parent for parent in path.parents[:-1] if f"{parent}/__init__.py" in files]
        if path.suffix == ".py" and packages:
            roots.add(str(packages[-1].parent))
        elif path.suffix == ".py" and len(path.parts) > 1 and path.parts[0] in _SOURCE_DIRECTORIES:
            roots.add(path.parts[0])
    return sorted(roots)


def _read_fields(files: Mapping[str, bytes]) -> dict[str, Any]:
    """Return the literal metadata in setup.py, setup.cfg and pyproject.toml, which prevails."""
    fields: dict[str, Any] = {}
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(files.get("setup.py", b""))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
                keywords = [k for k in node.keywords if isinstance(k.value, ast.Constant)]
                fields |= {str(k.arg): ast.literal_eval(k.value) for k in keywords}
    with contextlib.suppress(configparser.Error, KeyError, ValueError):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(files.get("setup.cfg", b"").decode("utf-8-sig"))
        fields |= parser["metadata"]
    with contextlib.suppress(ValueError):
        table = tomllib.loads(files.get("pyproject.toml", b"").decode("utf-8-sig"))
        fields |= table.get("project") or table.get("tool", {}).get("poetry", {})
    return fields
