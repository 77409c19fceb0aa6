"""The names and files of an assignment's source directory, and the import of its modules."""

import traceback
from pathlib import Path
from types import ModuleType

from ..errors import GraderError
from ..judge.check_loader import import_assignment_module
from ..submissions.files import is_ignored_name

MARKDOWN_FILE = "assignment.md"
PUBLIC_CHECKS, HIDDEN_CHECKS = CHECK_MODULES = ("public_checks", "hidden_checks")
VARIANT_MODULES = ("mistakes", "alternatives")


def resolve_source_path(source: str | Path) -> Path:
    """Return the absolute path of `source`, with an assignment.md replaced by its directory."""
    path = Path(source).resolve()
    return path.parent if path.name == MARKDOWN_FILE else path


def get_assignment_name(source: str | Path) -> str:
    """Return the name of the assignment, and of the directory, that `source` builds."""
    path = resolve_source_path(source)
    return path.name if path.is_dir() else path.stem


def read_source_text(path: Path) -> str:
    """Return the text of an author's file. Raise `GraderError` if it is not UTF-8."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise GraderError(
            f"{path}, line {line_number}: this file is not UTF-8. Save it with the UTF-8 encoding."
        ) from None


def read_files(path: Path, base_directory: Path | None = None) -> dict[str, bytes]:
    """Return the files at or under `path`, by name relative to `base_directory` or to `path`.

    Hidden and generated files under `path` are omitted.
    """
    paths = sorted(path.rglob("*")) if path.is_dir() else [path]
    names = {file: file.relative_to(base_directory or path) for file in paths if file.is_file()}
    return {
        name.as_posix(): file.read_bytes()
        for file, name in names.items()
        if file == path or not any(map(is_ignored_name, name.parts))
    }


def import_author_module(directory: Path, name: str) -> ModuleType:
    """Import `directory`/`name`.py. Raise `GraderError` with the line number if that fails."""
    try:
        return import_assignment_module(directory, name)
    except Exception as error:
        path = directory / f"{name}.py"
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if Path(frame.filename).name == path.name]
        line_number = line_numbers[-1] if line_numbers else getattr(error, "lineno", 1)
        message = f"{path}, line {line_number}: {type(error).__name__}: {error}."
        if isinstance(error, ModuleNotFoundError) and (directory / f"{error.name}.py").exists():
            message += f" Import it as `from .{error.name} import ...`."
        raise GraderError(message) from None
