"""Read a project's source and its starter, and divide their files by who may see them."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...errors import GraderError
from ...model.project import Project, compute_file_digest, is_test_file, matches_any
from ...submissions.files import is_ignored_name
from ..assignment_config import CONFIG_FILE, AssignmentConfig
from ..model import Warn
from ..output import BUNDLE_FILE
from ..source_files import CHECK_MODULES
from .regions import remove_solutions

MAX_TREE_BYTES = 500 << 20

# Any other name that starts with a dot may hold credentials, or a copy of the solution.
_PUBLIC_DOT_NAMES = (
    *(".gitignore", ".gitattributes", ".gitkeep", ".github", ".devcontainer", ".editorconfig"),
    *(".flake8", ".pre-commit-config.yaml", ".python-version", ".pytest.ini", ".pytest.toml"),
)
_GENERATED_SUFFIXES = (".pyc", ".egg-info", "~", ".bak", ".orig", ".swp")
_PRIVATE_DIRECTORY_MARKERS = ("pyvenv.cfg", "conda-meta", BUNDLE_FILE, "results.db")
_AUTHOR_FILES = (CONFIG_FILE, *(f"{name}.py" for name in CHECK_MODULES))

Files = dict[str, bytes]


@dataclass(frozen=True)
class ProjectTrees:
    """Each mapping is by path in the project."""

    project: Project
    given: Files  # in the handout, and not editable
    starter: Files  # in the handout, and editable
    solution: Files  # editable
    hidden: Files
    executable_paths: frozenset[str]

    @property
    def handout(self) -> Files:
        return self.given | self.starter


def read_trees(directory: Path, config: AssignmentConfig, warn: Warn) -> ProjectTrees:
    starter_directory = find_starter(directory, config)
    source = _read_tree(directory, {starter_directory})
    for key, patterns in (("editable", config.editable), ("hidden", config.hidden)):
        for pattern in patterns:
            if not any(matches_any(path, [pattern]) for path in source):
                raise GraderError(
                    f"{directory / CONFIG_FILE}: the `{key}` pattern {pattern!r} matches no file."
                )
    hidden = {path: data for path, data in source.items() if matches_any(path, config.hidden)}
    project = Project(config.editable)
    project.protected_paths = [
        path
        for path in filter(project.is_editable, source)
        if path in hidden or (is_test_file(path) and path not in config.editable)
    ]
    if starter_directory:
        handout = _read_tree(starter_directory, {directory})
        if paths := [path for path in handout if matches_any(path, config.hidden)]:
            raise GraderError(
                f"{starter_directory / paths[0]} is hidden. Remove it from the starter."
            )
        hidden |= {p: d for p, d in source.items() if not (p in handout or project.is_editable(p))}
    else:
        handout = {
            path: remove_solutions(data, str(directory / path))
            if project.is_editable(path)
            else data
            for path, data in source.items()
            if path not in hidden
        }
    project.handout_digests = {path: compute_file_digest(data) for path, data in handout.items()}
    given = {path: data for path, data in handout.items() if not project.is_editable(path)}
    for path in _list_changed_modules(given, source):
        warn(f"{path} is not editable, but differs in the starter. The starter's version is used.")
    handout_directory = starter_directory or directory
    return ProjectTrees(
        project,
        given,
        starter={path: data for path, data in handout.items() if path not in given},
        solution={path: data for path, data in source.items() if project.is_editable(path)},
        hidden=hidden,
        executable_paths=frozenset(
            path for path in handout if (handout_directory / path).stat().st_mode & 0o100
        ),
    )


def find_starter(directory: Path, config: AssignmentConfig) -> Path | None:
    if config.starter is None:
        return None
    starter_directory = (directory / config.starter).resolve()
    if starter_directory == directory or not starter_directory.is_dir():
        raise GraderError(
            f"{directory / CONFIG_FILE}: `starter` must be another directory, "
            f"not {config.starter!r}."
        )
    return starter_directory


def _read_tree(directory: Path, excluded_paths: set[Path | None]) -> Files:
    """Omit what git ignores, generated files, environments, and the grader's own files."""
    ignored_paths = excluded_paths | _list_ignored_paths(directory)
    ignored_paths |= {directory / name for name in _AUTHOR_FILES}
    paths = list(_walk_files(directory, directory, ignored_paths))
    sizes = {path: path.stat().st_size for path in paths}
    if sum(sizes.values()) > MAX_TREE_BYTES:
        raise GraderError(
            f"{directory} holds more than {MAX_TREE_BYTES >> 20} MB, and the largest file is "
            f"{max(paths, key=sizes.__getitem__)}. Remove it, or make git ignore it."
        )
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def _walk_files(directory: Path, root: Path, ignored_paths: set[Path | None]) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        is_ignored = is_ignored_name(path.name) and path.name not in _PUBLIC_DOT_NAMES
        if is_ignored or path.name.endswith(_GENERATED_SUFFIXES) or path in ignored_paths:
            continue
        if path.is_symlink() and (path.is_dir() or not path.resolve().is_relative_to(root)):
            raise GraderError(
                f"{path} is a link to a directory, or out of the project. Copy its target there."
            )
        if path.is_file():
            yield path
        elif path.is_dir() and not any((path / n).exists() for n in _PRIVATE_DIRECTORY_MARKERS):
            yield from _walk_files(path, root, ignored_paths)


def _list_ignored_paths(directory: Path) -> set[Path]:
    """Return the untracked paths that git ignores, unless it ignores all of `directory`."""
    command = [
        "git",
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        output = subprocess.run(command, cwd=directory, capture_output=True, check=True).stdout
        paths = {directory / os.fsdecode(name) for name in output.split(b"\0") if name}
        return set() if directory in paths else paths
    return set()


def _list_changed_modules(given: Mapping[str, bytes], source: Mapping[str, bytes]) -> list[str]:
    return [
        path
        for path, content in given.items()
        if PurePosixPath(path).suffix == ".py"
        and compute_file_digest(source.get(path, content)) != compute_file_digest(content)
    ]
