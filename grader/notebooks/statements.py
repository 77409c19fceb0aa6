"""Split a cell into statements, accepting IPython syntax and recovering from syntax errors."""

import ast
import contextlib
import functools
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from ..model.bundle import Cell
from .name_analysis import NameUsage, analyze_statement_names

SETUP_MARKER = "grader-self-check"  # identifies the setup cell in every distributed handout

_MAX_REPAIRS, _MAX_LINES_TO_REPAIR = 50, 50_000
_WRAPPING_CELL_MAGIC = re.compile(r"\A(\s*(?:#.*\n\s*)*)%%(?:time|capture|prun)\b.*")
_NAMED_CAPTURE = re.compile(
    r"\A(\s*(?:#.*\n\s*)*)%%capture(?=(?: +--[\w-]+)* +([^\W\d]\w*))([-\w ]*)$", re.MULTILINE
)
_TIME_LINE_MAGIC = re.compile(r"^([ \t]*(?:\w+ *= *)?)%time[ \t]+", re.MULTILINE)
_KERNEL_SETUP_LINE = re.compile(
    r"^([ \t]*)(?:%(?:matplotlib|config|autoreload|aimport|timeit|debug|pdb|reset)\b"
    r"|%(?:re)?load_ext +(?:autoreload|tensorboard|google\.colab|\w*_black|autotime)\b"
    r"|[%!] *(?:python3? -m |\{sys.executable\} -m )?(?:pip3?|conda|mamba|uv|apt|apt-get)\b"
    r"|pip3? install\b).*",
    re.MULTILINE,
)
_F_STRING = re.compile(
    r"""\b([fF][rR]?|[rR][fF])(["'])(?!\2)((?:\\.|\{\{|\{(?:[^{}\n]|\{[^{}\n]*\})*+\}|[^{\\\n])*?)\2"""
)
_STATEMENT_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINITION = re.compile(r"^(?:def|class)\s+(\w+)|^(\w+)\s*=", re.MULTILINE)
_OPAQUE_CODE = re.compile(
    r"import +\*|\bexec\(|\bglobals\(\)|_cell_magic\(|_magic\('(?:run|store)'"
)
_ALIAS = re.compile(r"\w+ *= *(?:lambda\b|(?:functools\.)?partial\(|\w+$)")
_TYPE_PARAMETER_SYNTAX = re.compile(r"(?:def|class) \w+\[|type \w")  # new in Python 3.12


@dataclass(frozen=True)
class Statement:
    index: int  # in the body of `ParsedCell.python`; -1 if it has a syntax error
    line_number: int
    first_line: str  # for messages
    names: NameUsage
    source: str = ""
    checked_questions: tuple[str, ...] = ()  # the arguments of its `grader.check` calls
    is_setup: bool = False
    is_import: bool = False
    is_definition: bool = False  # a `def` or `class` statement
    is_inert: bool = False  # it binds one name, and calls and mutates nothing
    syntax_error: str = ""
    may_need_newer_python: bool = False  # a later Python may accept its syntax

    @property
    def is_star_import(self) -> bool:
        return self.is_import and not self.names.binds

    @property
    def is_check_call(self) -> bool:
        """Whether it is only a `grader.check(...)` call, which the judge need not execute."""
        is_call = self.source.startswith("grader.check") and ";" not in self.source
        return bool(self.checked_questions) and is_call

    @property
    def is_opaque(self) -> bool:
        """Whether it may bind globals that `names` lacks, as `import *` and `%run` do."""
        return not (self.is_definition or self.is_setup) and bool(_OPAQUE_CODE.search(self.source))

    @property
    def is_alias(self) -> bool:
        """Whether it may bind a function, which reads its globals only when it is called."""
        return bool(_ALIAS.match(self.source))


@dataclass(frozen=True)
class ParsedCell:
    python: str  # valid Python with the cell's line numbers
    statements: tuple[Statement, ...]
    has_magics: bool


@functools.lru_cache(maxsize=2048)  # most cells are identical across a class
def parse_cell(source: str) -> ParsedCell:
    source = source.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
    python, tree, has_magics = source, _try_parse(source), False
    invalid_statements: list[Statement] = []
    if not isinstance(tree, ast.Module):
        python = _translate_magics(source)
        has_magics = python.strip() != source.strip()
        python, tree, invalid_statements = _remove_invalid_statements(_requote_f_strings(python))
    source_lines, python_lines = source.split("\n"), python.split("\n")
    statements = [
        _analyze_statement(index, node, source_lines, python_lines)
        for index, node in enumerate(tree.body)
    ]
    ordered = sorted(statements + invalid_statements, key=lambda statement: statement.line_number)
    return ParsedCell(python, tuple(ordered), has_magics)


def list_statements(cells: Iterable[Cell]) -> list[Statement]:
    return [s for cell in cells if cell.is_code for s in parse_cell(cell.source).statements]


def describe_syntax_error(source: str) -> str:
    """Describe the first statement of the cell `source` that does not parse, or return ""."""
    errors = [statement for statement in parse_cell(source).statements if statement.syntax_error]
    return f"`{errors[0].first_line}` does not parse ({errors[0].syntax_error})" if errors else ""


def normalize_source(source: str) -> str:
    """Return `source` without comments and whitespace, for comparisons."""
    return "".join(re.sub(r"(?m)(^|\s)#.*", "", source).split())


def _try_parse(source: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error) or "too deeply nested")


def is_valid_python(source: str) -> bool:
    return isinstance(_try_parse(source), ast.Module)


def _is_f_string_error(error: SyntaxError) -> bool:
    return error.msg.startswith("f-string")  # CPython reports the cause only as text


def _translate_magics(source: str) -> str:
    """Unwrap timing and capture magics, drop kernel setup lines, and have IPython do the rest."""
    source, capture_count = _NAMED_CAPTURE.subn(r"\1\2 = _start_capture_('\3')", source)
    if capture_count:  # `sandbox.ipython_shims` defines these functions
        source += "\n_stop_capture_()"
    source = _TIME_LINE_MAGIC.sub(r"\1", _WRAPPING_CELL_MAGIC.sub(r"\1", source))
    source = _KERNEL_SETUP_LINE.sub(r"\1pass", source)
    if is_valid_python(source) or source.count("\n") > _MAX_LINES_TO_REPAIR // 10:
        return source
    from IPython.core.inputtransformer2 import TransformerManager

    leading_newlines = source[: len(source) - len(source.lstrip("\n"))]  # IPython drops these
    with contextlib.suppress(Exception):
        source = leading_newlines + TransformerManager().transform_cell(source)
    return source


def _requote_f_strings(python: str) -> str:
    """Give `f"{row["a"]}"` triple quotes, which it needs before Python 3.12."""
    lines = python.split("\n")
    for _ in range(min(_MAX_REPAIRS, _MAX_LINES_TO_REPAIR // len(lines))):
        error = _try_parse("\n".join(lines))
        if not isinstance(error, SyntaxError) or not _is_f_string_error(error):
            break
        index = min(error.lineno or 1, len(lines)) - 1
        if len(lines[index]) < 1000:
            lines[index] = _F_STRING.sub(r"\1\2\2\2\3\2\2\2", lines[index])
    return "\n".join(lines)


def _remove_invalid_statements(python: str) -> tuple[str, ast.Module, list[Statement]]:
    """Replace each top-level statement that does not parse by blank lines.

    Return the remaining source, its tree, and the removed statements.
    """
    lines = python.split("\n")
    removed: list[Statement] = []
    max_repairs = min(_MAX_REPAIRS, _MAX_LINES_TO_REPAIR // len(lines))  # each parses the cell
    for attempt in range(max_repairs + 1):
        result = _try_parse("\n".join(lines))
        if isinstance(result, ast.Module):
            return "\n".join(lines), result, removed
        error_index = min(result.lineno or 1, len(lines)) - 1
        if result.lineno is None or attempt == max_repairs:
            start, end = 0, len(lines)
        else:
            start, end = _find_invalid_range(lines, error_index)
        definitions = _DEFINITION.findall("\n".join(lines[start:end]))
        line = lines[error_index].strip()[:200]
        is_newer = _is_f_string_error(result) or bool(_TYPE_PARAMETER_SYNTAX.match(line))
        removed.append(
            Statement(
                index=-1,
                line_number=error_index + 1,
                first_line=line,
                names=NameUsage(binds={function or variable for function, variable in definitions}),
                syntax_error=f"{type(result).__name__}: {result.msg}",
                may_need_newer_python=is_newer,
            )
        )
        lines[start:end] = [""] * (end - start)
    return "", ast.Module([], []), removed


def _find_invalid_range(lines: list[str], error_index: int) -> tuple[int, int]:
    """Return the line range of the last statement up to `error_index` that follows valid code."""
    starts = [index for index, line in enumerate(lines) if _STATEMENT_START.match(line)]
    candidates = [index for index in starts if index <= error_index][::-1][:20]
    start = next((index for index in candidates if is_valid_python("\n".join(lines[:index]))), 0)
    end = next((i for i in starts if i > start and not lines[i - 1].startswith("@")), len(lines))
    return start, end


def _analyze_statement(
    index: int, node: ast.stmt, source_lines: list[str], python_lines: list[str]
) -> Statement:
    checked_questions, is_setup = [], False
    is_definition = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
    for descendant in () if is_definition else ast.walk(node):
        match descendant:
            case ast.Call(
                ast.Attribute(ast.Name("grader"), "check"), [ast.Constant(str(name)), *_]
            ):
                checked_questions.append(name)
            case ast.Constant(str(text)) if text.startswith(SETUP_MARKER):
                is_setup = True
    return Statement(
        index=index,
        line_number=node.lineno,
        first_line=source_lines[min(node.lineno, len(source_lines)) - 1].strip()[:200],
        names=analyze_statement_names(node, _get_exact_source(node, python_lines)),
        source="\n".join(python_lines[node.lineno - 1 : node.end_lineno]),
        checked_questions=tuple(checked_questions),
        is_setup=is_setup,
        is_import=isinstance(node, (ast.Import, ast.ImportFrom)),
        is_definition=is_definition,
        is_inert=_is_inert(node),
    )


def _get_exact_source(node: ast.stmt, lines: list[str]) -> str | None:
    """Return the text of a statement that starts at column 0 and has no decorator."""
    if node.col_offset or getattr(node, "decorator_list", None):
        return None
    *leading_lines, last_line = lines[node.lineno - 1 : node.end_lineno]
    return "\n".join([*leading_lines, last_line.encode()[: node.end_col_offset].decode()])


def _is_inert(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(decorator_list=[]):
            evaluated: list[ast.AST] = [node.args, *filter(None, [node.returns])]
        case ast.Assign([ast.Name()], value):
            evaluated = [value]
        case _:
            return False
    effects = ast.Call, ast.NamedExpr, ast.Await, ast.comprehension, ast.Starred
    return not any(isinstance(child, effects) for tree in evaluated for child in ast.walk(tree))
