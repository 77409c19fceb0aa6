"""Find the names of the files that a statement may read or write, from its text."""

import re

from ..notebooks.statements import Statement
from ..submissions.program import Program

_UNNAMED_FILE = "<unnamed file>"  # stands for every file whose name has no literal with a suffix

_FILE_NAME = re.compile(r"([\w-]{1,100}\.[A-Za-z]\w{0,11})[\"']")
_NUMPY_SAVE_WITHOUT_SUFFIX = re.compile(
    r"\.save(z)?(?:_compressed)?\([\"'][\w./-]*?([\w-]{1,100})[\"']"
)
_SHELL_OUTPUT = re.compile(r"(?:\s-O|>)\s*(?:[\w.~-]*/)*([\w-]{1,100}\.[A-Za-z]\w{0,11})")
_PATH_ASSIGNMENT = re.compile(r"\w+ *= *(?:str\()?[\w.]*(?:Path|join|expanduser)\b")
_SAVE_CALL = re.compile(
    r"(?:save|dump|write|export|\bto_(?!numpy|list|dict|frame|numeric|datetime))\w{0,50}\(|\bfile="
)
_FILE_CALL = re.compile(r"\b(?:open|dump|load|(?:save|read_|loadtxt|from_pretrained)\w{0,50})\(")


def find_file_names(source: str) -> list[str]:
    """Return the base names of the files in the string literals of `source`."""
    implied = [f"{stem}.np{z or 'y'}" for z, stem in _NUMPY_SAVE_WITHOUT_SUFFIX.findall(source)]
    return _FILE_NAME.findall(source) + implied


def is_save_call(statement: Statement) -> bool:
    """Return whether `statement` is only a call such as `np.save(path, array)`."""
    callee = statement.source.partition("(")[0]
    is_call = callee.replace(".", "_").isidentifier() and not statement.names.binds
    return is_call and bool(_SAVE_CALL.search(f"{callee}("))


def list_referenced_files(program: Program, statement: Statement) -> list[str]:
    """Return the file names in `statement`, and in the paths and functions that it uses."""
    source = _expand_source(program, statement)
    return find_file_names(source) or ([_UNNAMED_FILE] if _FILE_CALL.search(source) else [])


def list_written_files(program: Program, statement: Statement) -> list[str]:
    """Return the names of the files that executing `statement` may write."""
    if statement.is_definition:
        return []
    names = []
    if "get_ipython" in statement.names.uses:  # `wget -O` and `>` truncate, even on failure
        names += _SHELL_OUTPUT.findall(statement.source)
    if _SAVE_CALL.search(_expand_source(program, statement)):
        names += list_referenced_files(program, statement)
    return names


def _expand_source(program: Program, statement: Statement) -> str:
    """Return the source of `statement`, and of the constants, paths and functions that it uses."""
    definitions = [
        program.steps[index].statement
        for name in sorted(statement.names.uses)
        for index in program.get_definitions(name)
    ]
    used = [s for s in definitions if s.is_inert or _PATH_ASSIGNMENT.match(s.source)]
    return "\n".join(s.source for s in (statement, *used))
