"""Parse and validate the YAML configuration of an assignment or a question in a master."""

import difflib
import os
import re
from pathlib import Path
from typing import Any

import yaml

from ..model import Master, MasterQuestion, SourceCell, Warn
from ..source_files import read_files, read_source_text

_QUESTION_KEYS = ("name", "points", "manual", "check_cell", "export", "all_or_nothing")
_SUPPORTED_SETTINGS = (
    *("name", "config_file", "files", "autograder_files", "student_files", "seed", "generate"),
    "tests",
    *("show_question_points", "strip_solutions_from_all_cells", "check_all_cell", "requirements"),
)


def parse_configuration(text: str, cell: SourceCell) -> dict[str, Any]:
    """Parse `text` as a YAML mapping. Errors are reported at `cell`."""
    try:
        fields = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise cell.make_error(f"the configuration is not valid YAML: {cause}") from None
    if not isinstance(fields, dict):
        raise cell.make_error(
            "write the configuration as `key: value` lines, with a space after each colon."
        )
    return {str(key): value for key, value in fields.items()}


def apply_assignment_config(master: Master, cell: SourceCell, warn: Warn) -> None:
    """Add the settings and the files that the `# ASSIGNMENT CONFIG` `cell` lists to `master`."""
    settings, directory = parse_configuration(cell.source, cell), master.source.directory
    if name := settings.get("config_file"):
        text = read_source_text(_require_path(directory / str(name), cell))
        settings = parse_configuration(text, cell) | settings
    master.settings |= settings
    master.files |= _read_listed_files(settings.get("files"), directory, cell)
    master.judge_files |= _read_listed_files(settings.get("autograder_files"), directory, cell)
    master.solution_files |= _read_listed_files(settings.get("student_files"), directory, cell)
    requirements = settings.get("requirements")
    if isinstance(requirements, str) and (directory / requirements).is_file():
        text = read_source_text(directory / requirements)
        master.settings["requirements"] = text.splitlines()
    if unused := [k for k, value in settings.items() if value and k not in _SUPPORTED_SETTINGS]:
        warn(f"{cell.location}: these settings do not apply: {', '.join(unused)}.")


def read_question_config(master: Master, cell: SourceCell, warn: Warn) -> MasterQuestion:
    """Return the question that the `# BEGIN QUESTION` `cell` adds to `master`."""
    config = parse_configuration(cell.source, cell)
    for key in sorted(config.keys() - set(_QUESTION_KEYS)):
        message = f"{cell.location}: `{key}` is not a key of a question, and has no effect."
        if similar_keys := difflib.get_close_matches(key.lower(), _QUESTION_KEYS, cutoff=0.7):
            message += f" Did you mean `{similar_keys[0]}`?"
        warn(message)
    name = str(config.get("name") or "")
    if not re.fullmatch(r"[\w .()-]+", name):
        raise cell.make_error("give the question a `name` made of letters, digits and _ . -")
    if any(question.name == name for question in master.questions):
        raise cell.make_error(f"the name {name!r} is already used by a question.")
    return MasterQuestion(name, cell.location, config | {"name": name})


def _read_listed_files(names: Any, directory: Path, cell: SourceCell) -> dict[str, bytes]:
    """Read the files and directories `names`: one path or a list, relative to `directory`."""
    files: dict[str, bytes] = {}
    if not names:
        return files
    for name in map(str, names if isinstance(names, list) else [names]):
        path = _require_path(Path(os.path.normpath(directory / name)), cell)
        if path.is_relative_to(directory):
            files |= read_files(path, directory)
        elif path.is_dir() and not directory.is_relative_to(path):
            files |= read_files(path, path.parent)  # Otter copies it beside the notebook
        else:
            raise cell.make_error(f"keep {name} in or below the notebook's directory.")
    return files


def _require_path(path: Path, cell: SourceCell) -> Path:
    if not path.exists():
        raise cell.make_error(f"there is no {path}.")
    return path
