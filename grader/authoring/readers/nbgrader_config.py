"""Read the settings of `nbgrader_config.py` that affect a release or a score.

The file is Python, and is executed as the author's other code is.
"""

import contextlib
import io
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config
from traitlets.config.loader import JSONFileConfigLoader, PyFileConfigLoader

from ...errors import GraderError
from ..model import Warn
from .nbgrader_regions import HIDDEN_TESTS, MARK_SCHEME, SOLUTION, Delimiters

_LOADERS = {"nbgrader_config.py": PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}
_DEFAULT_IGNORE = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
_LATE_PENALTY_ADVICE = "Give the late penalty to `grader export`."
_PREPROCESSOR_ADVICE = "Read the handout, and compare some scores."
_UNSUPPORTED_SETTINGS = {
    "GenerateAssignment.preprocessors": _PREPROCESSOR_ADVICE,
    "Autograde.sanitize_preprocessors": _PREPROCESSOR_ADVICE,
    "Autograde.autograde_preprocessors": _PREPROCESSOR_ADVICE,
    "AssignLatePenalties.plugin_class": _LATE_PENALTY_ADVICE,
    "LateSubmissionPlugin.penalty_method": _LATE_PENALTY_ADVICE,
}


@dataclass(frozen=True)
class NbgraderConfig:
    solution: Delimiters
    hidden_tests: Delimiters
    mark_scheme: Delimiters
    code_stub: str
    text_stub: str
    header: Path | None
    footer: Path | None
    source_directory: str
    ignore: list[str]  # patterns of the names of files and directories that nobody gets
    include: list[str]  # patterns of the names of files that students get
    editable_files: dict[str, list[str]]  # by assignment; a student's copy is graded
    timeout: float | None  # seconds
    ignored_stderr: str  # a regex
    autotest_file: str
    autotest_delimiter: str
    hashed_delimiter: str


@dataclass
class _Settings:
    config: Config = field(default_factory=Config)
    directories: list[Path] = field(default_factory=list)  # of the loaded files, nearest first

    def get(self, key: str, default: Any = None) -> Any:
        section, name = key.split(".")
        value = self.config[section].get(name, default)
        # `c.CourseDirectory.ignore.append(...)` is stored as a change to the default.
        return value.get_value(default or []) if hasattr(value, "get_value") else value

    def get_delimiters(self, key: str, default: Delimiters) -> Delimiters:
        """`key` has `{}` in place of "begin" or "end"."""
        begin = self.get(key.format("begin"), default.begin)
        return Delimiters(default.region, begin, self.get(key.format("end"), default.end))

    def find_notebook(self, key: str, warn: Warn) -> Path | None:
        if not (name := self.get(key)):
            return None
        root = self.get("CourseDirectory.root", "")
        paths = [d / subdirectory / name for d in self.directories for subdirectory in ("", root)]
        if not (path := next(filter(Path.is_file, paths), None)):
            warn(f"nbgrader_config.py: {key} is {name}, which does not exist.")
        return path


def read_nbgrader_config(directory: Path, warn: Warn) -> NbgraderConfig:
    """Return the configuration of the assignment in `directory`."""
    settings = _load_settings(directory)
    for key, advice in _UNSUPPORTED_SETTINGS.items():
        if settings.get(key, "none") != "none":
            warn(f"nbgrader_config.py: {key} does not apply. {advice}")
    get = settings.get
    code_stub = get("ClearSolutions.code_stub", {})
    timeout = get("Execute.timeout", get("ExecutePreprocessor.timeout"))
    return NbgraderConfig(
        solution=settings.get_delimiters("ClearSolutions.{}_solution_delimeter", SOLUTION),
        hidden_tests=settings.get_delimiters("ClearHiddenTests.{}_test_delimeter", HIDDEN_TESTS),
        mark_scheme=settings.get_delimiters(
            "ClearMarkScheme.{}_mark_scheme_delimeter", MARK_SCHEME
        ),
        code_stub=code_stub.get("python", "...") if isinstance(code_stub, dict) else code_stub,
        text_stub=get("ClearSolutions.text_stub", "YOUR ANSWER HERE"),
        header=settings.find_notebook("IncludeHeaderFooter.header", warn),
        footer=settings.find_notebook("IncludeHeaderFooter.footer", warn),
        source_directory=Path(get("CourseDirectory.source_directory", "source")).name,
        ignore=get("CourseDirectory.ignore", _DEFAULT_IGNORE),
        include=get("CourseDirectory.include", ["*"]),
        editable_files=get("Autograde.exclude_overwriting", {}),
        timeout=float(timeout) if timeout and timeout > 0 else None,
        ignored_stderr=get("IgnorePattern.pattern", "") if get("IgnorePattern.enabled") else "",
        autotest_file=get("InstantiateTests.autotest_filename", "autotests.yml"),
        autotest_delimiter=get("InstantiateTests.autotest_delimiter", "AUTOTEST"),
        hashed_delimiter=get("InstantiateTests.hashed_delimiter", "HASHED"),
    )


def _load_settings(directory: Path) -> _Settings:
    """Merge the files in Jupyter's directories, and in or above `directory`. The nearest wins."""
    # Any user can put a file into a sticky directory, such as /tmp.
    ancestors = [d for d in (directory, *directory.parents) if not d.stat().st_mode & stat.S_ISVTX]
    settings = _Settings()
    for candidate in reversed([*ancestors, *map(Path, jupyter_config_path())]):
        for name in _LOADERS:
            if (candidate / name).is_file():
                settings.config.merge(_load_file(candidate / name))
                settings.directories.insert(0, candidate)
    return settings


def _load_file(path: Path) -> Config:
    """Execute `path` in its directory, where nbgrader would run."""
    import_path, sys.path = sys.path, [str(path.parent), *sys.path]
    try:
        with contextlib.chdir(path.parent), contextlib.redirect_stdout(io.StringIO()):
            return _LOADERS[path.name](path.name, str(path.parent)).load_config()
    except (Exception, SystemExit) as error:
        raise GraderError(
            f"{path} does not load ({type(error).__name__}: {error}). "
            "It may rename the markers of solutions and hidden tests, so the build needs it."
        ) from None
    finally:
        sys.path = import_path
