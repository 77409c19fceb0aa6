"""Detect the format of a source, and call its reader."""

from pathlib import Path

from ...errors import GraderError
from ..model import AssignmentSource, Warn
from ..source_files import CHECK_MODULES, MARKDOWN_FILE, get_assignment_name, read_files
from .markdown import read_markdown_source
from .nbgrader import convert_nbgrader_source, is_nbgrader_source
from .otter_master import read_master_notebook


def read_source(path: Path, warn: Warn) -> AssignmentSource:
    """Read the assignment at `path`, which is a directory or a notebook."""
    if (path / MARKDOWN_FILE).is_file():
        return read_markdown_source(path)
    notebook_paths = sorted(path.glob("*.ipynb")) if path.is_dir() else [path]
    notebooks = list(map(read_master_notebook, notebook_paths))
    if any(map(is_nbgrader_source, notebooks)):
        source = convert_nbgrader_source(notebooks, path, warn)
    elif len(notebooks) == 1:
        source = notebooks[0]
        source.name = get_assignment_name(path)
    elif notebooks:
        raise GraderError(f"{path} has several notebooks. Give the path of the master to build.")
    else:
        raise GraderError(f"{path} has no assignment.md or notebook. `grader new NAME` writes one.")
    if any((source.directory / f"{name}.py").exists() for name in CHECK_MODULES):
        source.has_check_modules = True
        source.judge_files |= read_files(source.directory / "judge_files")
    return source
