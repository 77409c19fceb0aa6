"""Search a project's handout, and the git history of its starter, for what must stay private."""

import ast
import contextlib
import io
import subprocess
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...errors import GraderError, UnreadableSubmission
from ...judge.projects.definitions import Definition, decode_source, list_definitions
from ...model.project import compute_file_digest
from ...notebooks.parsing import read_cells
from ...notebooks.statements import normalize_source
from ...submissions.project_files import ARCHIVE_ERRORS, is_archive_name
from ..excerpts import ExcerptSearch
from .regions import find_regions, is_stub
from .trees import ProjectTrees

_SEARCH = ExcerptSearch(min_secret_length=60, min_excerpt_length=160, line_count=5)
_MAX_TEXT_BYTES = 20 << 20


@dataclass(frozen=True)
class _Secrets:
    """The values describe each secret."""

    files: Mapping[str, str]  # by digest
    excerpts: Mapping[str, str]  # by normalized text

    def find_in(self, name: str, content: bytes) -> str | None:
        if description := self.files.get(compute_file_digest(content)):
            return description
        text = normalize_source(_extract_text(name, content))
        return next((found for excerpt, found in self.excerpts.items() if excerpt in text), None)


def reject_leaks(trees: ProjectTrees, directory: Path, starter_directory: Path | None) -> None:
    """Raise `GraderError` if students would get a solution or a hidden file."""
    secrets = _list_secrets(trees, directory, has_starter=starter_directory is not None)
    for path, content in _expand_archives(trees.handout):
        location = str((starter_directory or directory) / path)
        lines = _extract_text(path, content).split("\n")
        has_own_stubs = starter_directory is not None and path in trees.starter
        for region in () if has_own_stubs else find_regions(lines, location):
            if not is_stub(lines[region.start : region.end]):
                raise GraderError(
                    f"{location}, line {region.start}: students would get this solution region. "
                    "Only an `editable` file that is not a notebook or an archive is stubbed."
                )
        if description := secrets.find_in(path, content):
            raise GraderError(
                f"{location}: this reveals {description}. Rewrite it, list it in `hidden`, or "
                "remove it."
            )
    if starter_directory and (starter_directory / ".git").exists():
        for name, content in _list_git_objects(starter_directory):
            if description := secrets.find_in(name, content):
                raise GraderError(
                    f"The git history of {starter_directory} reveals {description}, in {name}. "
                    "Do not publish that repository. Make `starter` a copy without `.git`."
                )


def _list_secrets(trees: ProjectTrees, directory: Path, has_starter: bool) -> _Secrets:
    files = {
        compute_file_digest(content): f"the hidden file {path}"
        for path, content in trees.hidden.items()
        if len(content.strip()) >= _SEARCH.min_secret_length
        and not (has_starter and content in trees.handout.values())  # it was only moved
    }
    excerpts = {}
    for path, content in trees.solution.items():
        digest = compute_file_digest(content)
        if (
            digest != trees.project.handout_digests.get(path)
            and len(content) >= _SEARCH.min_secret_length
        ):
            files[digest] = f"the solution's {path}"
        lines = _extract_text(path, content).split("\n")
        for region in find_regions(lines, str(directory / path)):
            region_lines = map(normalize_source, lines[region.start : region.end])
            for excerpt in _SEARCH.list_excerpts(t for t in region_lines if not is_stub([t])):
                excerpts[excerpt] = f"the solution at {path}, line {region.start + 1}"
    given_bodies = {key: _get_body(d) for key, d in list_definitions(trees.starter).items()}
    for definition in list_definitions(trees.solution).values() if has_starter else ():
        # A small difference from the starter is another version of given code.
        body, given_body = _get_body(definition), given_bodies.get(definition.key, "")
        given_length = 0 if "NotImplementedError" in given_body else len(given_body)
        if (
            len(body) - given_length >= _SEARCH.min_secret_length
            and body not in given_bodies.values()
        ):
            excerpts[body] = f"the solution of `{definition.name}` in {definition.path}"
    return _Secrets(files, excerpts)


def _get_body(definition: Definition) -> str:
    """Return the normalized statements of a function, without its docstring."""
    node = definition.node
    statements = node.body[1:] if ast.get_docstring(node) is not None else node.body
    first_index = statements[0].lineno - node.lineno if statements else None
    lines = definition.source.split("\n")[first_index:] if statements else []
    return normalize_source("\n".join(lines))


def _extract_text(name: str, content: bytes) -> str:
    """Return the cell sources of a notebook, and nothing of a binary or a very large file."""
    if name.endswith(".ipynb"):
        with contextlib.suppress(UnreadableSubmission):
            return "\n".join(cell.source for cell in read_cells(PurePosixPath(name), content))
    is_text = len(content) <= _MAX_TEXT_BYTES and b"\0" not in content[:8000]
    return decode_source(content) if is_text else ""


def _expand_archives(files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield each file, and the members of each zip, wheel and tar."""
    for path, content in files.items():
        yield path, content
        with contextlib.suppress(*ARCHIVE_ERRORS):
            if path.endswith((".zip", ".whl")):
                archive = zipfile.ZipFile(io.BytesIO(content))
                for member in archive.infolist():
                    if member.file_size <= _MAX_TEXT_BYTES:
                        yield f"{path}/{member.filename}", archive.read(member)
            elif is_archive_name(path):
                with tarfile.open(fileobj=io.BytesIO(content)) as tar:
                    for entry in tar:
                        if entry.size <= _MAX_TEXT_BYTES and (stream := tar.extractfile(entry)):
                            yield f"{path}/{entry.name}", stream.read()


def _list_git_objects(directory: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each version of each file, on every branch."""
    try:
        listing = subprocess.run(
            ["git", "rev-list", "--objects", "--all"],
            cwd=directory,
            capture_output=True,
            check=True,
        ).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        raise GraderError(
            f"git cannot read the history of {directory}, which may hold the solution. "
            "Install git, or make `starter` a copy without `.git`."
        ) from None
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=directory, **pipes) as git:  # type: ignore[call-overload]
        for line in listing:
            object_id, _, name = line.partition(b" ")
            git.stdin.write(object_id + b"\n")
            git.stdin.flush()
            _, object_type, *size = git.stdout.readline().split()
            content = git.stdout.read(int(size[0]) + 1)[:-1] if size else b""
            if object_type == b"blob":
                yield name.decode(errors="replace"), content
