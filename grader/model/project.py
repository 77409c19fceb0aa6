"""The layout of a project assignment, and the patterns that select its paths."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

# These configure pytest, so they never come from a submission.
_CONFIGURATION_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("tox.ini", "setup.cfg", "pyproject.toml"),
)


@dataclass
class Project:
    """Paths are relative to the project's root. docs/formats.md describes each field."""

    editable: list[str]  # patterns: see `matches_any`
    protected_paths: list[str] = field(default_factory=list)  # match `editable`, but are not
    handout_digests: dict[str, str] = field(default_factory=dict)  # by path
    import_paths: list[str] = field(default_factory=list)
    student_modules: list[str] = field(default_factory=list)  # an isolated test gets proxies
    test_ids: list[str] = field(default_factory=list)  # pytest node ids, in collection order
    # By question, the functions that its tests execute, as `PATH::QUALIFIED_NAME`.
    answer_functions: dict[str, list[str]] = field(default_factory=dict)
    answer_paths: dict[str, str] = field(default_factory=dict)  # by question: a written answer

    def is_editable(self, path: str) -> bool:
        """Return whether the file at `path` comes from a submission."""
        if path in self.protected_paths or PurePosixPath(path).name in _CONFIGURATION_FILES:
            return False
        return matches_any(path, self.editable)


def matches_any(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a glob pattern matches `path` or one of its parent directories.

    `*` matches within one part of a path, and the part `**` matches any number of parts.
    """
    parts = PurePosixPath(path).parts
    return any(_match_parts(parts, PurePosixPath(pattern).parts) for pattern in patterns)


def is_test_file(path: str) -> bool:
    """Return whether pytest collects the file by default."""
    return matches_any(PurePosixPath(path).name, ["test_*.py", "*_test.py"])


def is_pytest_file(path: str) -> bool:
    return is_test_file(path) or PurePosixPath(path).name == "conftest.py"


def compute_file_digest(content: bytes) -> str:
    """Return a digest that ignores the line endings, which git and editors convert."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def get_test_path(test_id: str) -> str:
    """Return the path of the file that defines a test."""
    return test_id.partition("::")[0]


def get_function_id(test_id: str) -> str:
    """Return `test_id` without the parameters of its case."""
    path, separator, name = test_id.partition("::")
    return f"{path}{separator}{name.partition('[')[0]}"


def _match_parts(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_match_parts(parts[index:], pattern[1:]) for index in range(len(parts)))
    return (
        bool(parts) and fnmatchcase(parts[0], pattern[0]) and _match_parts(parts[1:], pattern[1:])
    )
