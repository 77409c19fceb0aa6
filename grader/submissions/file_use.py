"""Find the questions whose imported tests may depend on the files in the sandbox."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import PurePosixPath

from ..core import codec
from ..model.bundle import Question
from .program import Program

_LISTING = re.compile(
    r"exists|listdir|glob\b|is_?file|is_?dir|iterdir|walk|scandir|mkdir|makedirs|FileNotFound"
)
_READING = re.compile(r"(?i)open|read|load|file|path|\bos\.|connect|subprocess|get_ipython|txt\b")
_IMPORTED_MODULE = re.compile(r"\b(?:from|import)\s+(\w+)")
_MODULE_FILE = re.compile(r"(\w+)\.py\b")


class FileUse(Enum):
    READS = auto()  # a modified or deleted file may affect the result
    LISTS = auto()  # so may a new file


def find_file_readers(
    program: Program, questions: Iterable[Question], files: Mapping[str, bytes]
) -> dict[str, FileUse]:
    """Search each question's tests, and the functions and modules among `files` that they call.

    A false match costs time.
    """
    readers = {}
    for question in questions:
        checks = [check for check in question.checks if check.is_imported]
        if not checks:
            continue
        sources = [codec.decode(check.cases[0])["test"]["source"] for check in checks]
        tested_modules = set(_IMPORTED_MODULE.findall("\n".join(sources)))
        imports = [s.statement.source for s in program.steps if s.statement.is_star_import]
        for name in program.get_dependencies(question) | set(question.test_globals):
            statements = [program.steps[i].statement for i in program.get_definitions(name)]
            sources += [s.source for s in statements if s.is_definition or "lambda" in s.source]
            imports += [s.source for s in statements if s.is_import]
        modules = set(_IMPORTED_MODULE.findall("\n".join([*sources, *imports])))
        code = "\n".join([*sources, *_list_module_sources(modules, files)])
        if _LISTING.search(code):
            readers[question.name] = FileUse.LISTS
        elif _READING.search(code) or _may_write_module(program, tested_modules):
            readers[question.name] = FileUse.READS
    return readers


def _list_module_sources(modules: set[str], files: Mapping[str, bytes]) -> list[str]:
    """Return the Python `files` that are among the top-level `modules`, or are in one of them."""
    return [
        content.decode(errors="replace")
        for name, content in files.items()
        if name.endswith(".py")
        if modules.intersection(PurePosixPath(name).with_suffix("").parts)
    ]


def _may_write_module(program: Program, modules: set[str]) -> bool:
    """Return whether a step names the file of one of `modules`, as `%%writefile` does."""
    sources = (step.statement.source for step in program.steps)
    return any(modules.intersection(_MODULE_FILE.findall(s)) for s in sources if ".py" in s)
