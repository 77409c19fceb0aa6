"""Convert nbgrader source notebooks to an Otter master, with a question for each graded cell."""

import ast
import fnmatch
import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

from ...importers.inline_tests import InlineTest
from ...model.bundle import SHARED_CELL_SUFFIX
from ...model.grades import LEADING_CSV_COLUMNS, TRAILING_CSV_COLUMNS
from ...notebooks.dependencies import slice_statements
from ...notebooks.name_analysis import analyze_names
from ...notebooks.parsing import make_nbgrader_cell_id
from ...notebooks.statements import describe_syntax_error, parse_cell
from ..master.blocks import BlockType
from ..master.markers import stub_marked_statements
from ..model import SourceCell, Warn
from ..otter_adapter import ANSWER_CELL_TAG
from ..private_lines import find_private_line_ranges
from ..source_files import get_assignment_name, read_files
from ..test_definitions import TestDefinitions, format_statements, is_import, list_free_names
from . import autotests
from .nbgrader_config import NbgraderConfig, read_nbgrader_config
from .nbgrader_regions import remove_markers, remove_regions
from .otter_master import NotebookSource, read_master_notebook

_PRIVATE_FILE = re.compile(
    r".*\.ipynb|nbgrader_config\.py|(public|hidden)_checks\.py|judge_files/.*"
)
_CAPTURE_MAGIC = re.compile(r"\A\s*%%capture\b.*")
_CAPTURE_NAME = re.compile(r"\s*%%capture(?: +--[\w-]+)* +([^\W\d]\w*)")
_OTTER_QUESTION = re.compile(r"\s*#\s*BEGIN QUESTION", re.IGNORECASE)


def is_nbgrader_source(notebook: NotebookSource) -> bool:
    all_metadata = map(_get_metadata, notebook.cells)
    if any(metadata.get("grade") or metadata.get("task") for metadata in all_metadata):
        return True
    has_answers = any(_get_metadata(cell).get("solution") for cell in notebook.cells)
    return has_answers and not any(_OTTER_QUESTION.match(cell.source) for cell in notebook.cells)


def convert_nbgrader_source(
    notebooks: list[NotebookSource], path: Path, warn: Warn
) -> NotebookSource:
    """Concatenate `notebooks`, which were read from `path`, into one master."""
    source = NotebookSource(
        name=get_assignment_name(path),
        path=path,
        cells=[],
        notebook_names=[notebook.name for notebook in notebooks] if len(notebooks) > 1 else [],
    )
    config = read_nbgrader_config(source.directory, warn)
    source.timeout = config.timeout
    source.editable_files = list(config.editable_files.get(source.directory.name, ()))
    if path.is_dir() or source.directory.parent.name == config.source_directory:
        _add_files(source, config)
    for notebook in notebooks:
        header, footer = (
            read_master_notebook(part).cells if part else []
            for part in (config.header, config.footer)
        )
        notebook.cells = [*header, *notebook.cells, *footer]
    name_counts = Counter(_get_grade_id(c) for notebook in notebooks for c in notebook.cells)
    name_counts.update([*LEADING_CSV_COLUMNS, *TRAILING_CSV_COLUMNS])
    ambiguous_ids = {name for name, count in name_counts.items() if count > 1}
    for notebook in notebooks:
        id_prefix = notebook.name if source.notebook_names else ""
        converter = _NotebookConverter(notebook, id_prefix, ambiguous_ids, config, warn)
        for index in range(len(notebook.cells)):
            source.cells += converter.convert_cell(index)
    return source


def _add_files(source: NotebookSource, config: NbgraderConfig) -> None:
    """nbgrader grades with the files that are not ignored, and releases those that are included."""

    def matches(name: str, patterns: list[str]) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)

    for name, content in read_files(source.directory).items():
        parts = PurePosixPath(name).parts
        is_private = _PRIVATE_FILE.fullmatch(name) or name == config.autotest_file
        if not (is_private or any(matches(part, config.ignore) for part in parts)):
            files = source.files if matches(parts[-1], config.include) else source.judge_files
            files[name] = content


class _NotebookConverter:
    """Converts the cells of one notebook. Call `convert_cell` in their order."""

    def __init__(
        self,
        notebook: NotebookSource,
        id_prefix: str,
        ambiguous_ids: set[str],
        config: NbgraderConfig,
        warn: Warn,
    ) -> None:
        self._notebook, self._cells = notebook, notebook.cells
        self._id_prefix, self._ambiguous_ids = id_prefix, ambiguous_ids
        self._config, self._warn = config, warn
        names = _find_assigned_names(_list_notebook_statements(self._cells))
        self._visible_tests, self._all_tests = TestDefinitions(names), TestDefinitions(names)
        self._shared_imports: set[str] = set()

    def convert_cell(self, index: int) -> list[SourceCell]:
        """Return the master cells that replace the cell at `index`."""
        cell = self._cells[index]
        metadata, grade_id = _get_metadata(cell), _get_grade_id(cell)
        cell.source = remove_regions(cell.source, self._config.mark_scheme, cell, self._warn)
        cell.source = cell.source.rstrip("\n")
        cell.id = make_nbgrader_cell_id(self._id_prefix, grade_id) if grade_id else ""
        is_written_answer = bool(metadata.get("solution")) and not cell.is_code
        if _is_test_cell(cell):
            cells = self._convert_test_cell(index)
        elif is_written_answer:
            cells = self._convert_written_answer(cell)
        else:
            cells = [self._convert_plain_cell(cell)]
        for part in cells:
            part.notebook_name = self._notebook.name
        if not (metadata.get("grade") or metadata.get("task") or is_written_answer):
            return cells
        if not grade_id:
            raise cell.make_error("this graded cell has no grade_id.")
        config = {
            "name": self._get_question_name(cell),
            "points": _get_points(cell),
            "manual": not _is_test_cell(cell),
            "check_cell": False,
        }
        return _wrap_in_block(BlockType.QUESTION, cells, yaml.safe_dump(config))

    def _get_question_name(self, cell: SourceCell) -> str:
        grade_id = _get_grade_id(cell)
        prefix = re.sub(r"[^\w .()-]", "_", self._notebook.name)
        return f"{prefix}.{grade_id}" if grade_id in self._ambiguous_ids else grade_id

    def _convert_plain_cell(self, cell: SourceCell) -> SourceCell:
        """Split a code answer, or a cell that is neither an answer nor a test."""
        whole_source, metadata = cell.source, _get_metadata(cell)
        cell.source = remove_regions(whole_source, self._config.hidden_tests, cell, self._warn)
        cell.stub = self._remove_solutions(cell)
        if not cell.is_code:
            return cell
        if metadata.get("solution") or cell.stub != cell.source:
            cell.node.metadata["tags"] = [*cell.tags, ANSWER_CELL_TAG]
        else:
            cell.locked = bool(metadata.get("locked"))
        statements = _parse_statements(cell.source)
        for tests in (self._visible_tests, self._all_tests):
            tests.forget_names(_find_assigned_names(statements))
        if whole_source != cell.source:  # grading restores the hidden part of a read-only cell
            visible = set(map(ast.dump, statements))
            hidden = [s for s in _parse_statements(whole_source) if ast.dump(s) not in visible]
            self._all_tests.add_test(hidden)
        cell.source = remove_markers(cell.source, self._config.solution)
        return cell

    def _convert_written_answer(self, cell: SourceCell) -> list[SourceCell]:
        """Return a prompt block, which takes the id of `cell`, and a block with the answer."""
        cell.source = remove_regions(cell.source, self._config.hidden_tests, cell, self._warn)
        text = self._remove_solutions(cell)
        prompt = SourceCell(new_markdown_cell(text), cell.location, id=cell.id, stub=text)
        prompt.node.metadata.update(cell.node.metadata)
        if attachments := cell.node.get("attachments"):
            prompt.node.attachments = attachments
        cell.source = remove_markers(cell.source, self._config.solution)
        cell.id = cell.stub = ""
        prompt_block = _wrap_in_block(BlockType.PROMPT, [prompt])
        return prompt_block + _wrap_in_block(BlockType.SOLUTION, [cell])

    def _remove_solutions(self, cell: SourceCell) -> str:
        config = self._config
        stub = config.code_stub if cell.is_code else config.text_stub
        if _get_metadata(cell).get("solution") and config.solution.begin not in cell.source:
            return stub
        text = remove_regions(cell.source, config.solution, cell, self._warn, stub)
        return stub_marked_statements(text) if cell.is_code else text  # Otter's `# SOLUTION`

    def _convert_test_cell(self, index: int) -> list[SourceCell]:
        """Return a check cell, and a cell with the visible statements that later cells use.

        The whole test cell carries the points. Its visible part is also a public test.
        """
        cell, points = self._cells[index], _get_points(self._cells[index])
        config = self._config
        if any(map(config.solution.is_begin, cell.source.split("\n"))):
            raise cell.make_error("a test cell has a solution region. Move it to an answer cell.")
        whole_source = remove_markers(cell.source, config.hidden_tests)
        visible_source = remove_regions(cell.source, config.hidden_tests, cell, self._warn)
        whole_text, visible_text = (
            autotests.insert_placeholders(text, cell, self._notebook.path, config)
            for text in (whole_source, visible_source)
        )
        if error := describe_syntax_error(whole_text):
            raise cell.make_error(f"{error}.")
        statements = _parse_test(whole_text)
        visible = [] if describe_syntax_error(visible_text) else _parse_test(visible_text)
        if not statements:
            self._warn(f"{cell.location}: this test has no code, so every submission passes it.")
            statements = visible = [ast.Pass()]
        capture = _CAPTURE_NAME.match(cell.source)
        if capture and capture[1] in _list_used_names(self._cells[index + 1 :]):
            statements, visible = (
                _wrap_in_capture(body, capture[1], cell) for body in (statements, visible)
            )
        has_hidden_part = list(map(ast.dump, statements)) != list(map(ast.dump, visible))
        ignored_stderr = _get_ignored_stderr(cell, config)

        def make_test(body: list[ast.stmt], is_hidden: bool) -> InlineTest:
            setup = (self._all_tests if is_hidden else self._visible_tests).find_setup(body)
            return InlineTest(
                form="shared",
                source=format_statements([*setup, *body]),
                hidden=is_hidden,
                points=points if is_hidden == has_hidden_part else 0,
                title="All tests" if is_hidden else "Visible tests",
                out_of=points,
                ignored_stderr=ignored_stderr,
                setup_length=len(setup),
            )

        tests = [make_test(visible, is_hidden=False)] if visible else []
        if has_hidden_part:
            tests.append(make_test(statements, is_hidden=True))
        self._visible_tests.add_test(visible)
        self._all_tests.add_test(statements)

        check_call = f'grader.check("{self._get_question_name(cell)}")'
        check_node = new_code_cell(check_call, metadata={"nbgrader": _get_metadata(cell)})
        cells = [SourceCell(check_node, cell.location, id=cell.id, nbgrader_tests=tests)]
        lines = whole_source.split("\n")
        cells[0].hidden_regions = [
            "\n".join(lines[region.start : region.stop])
            for region in find_private_line_ranges(whole_source, visible_source)
        ]
        if source := format_statements(self._find_shared_statements(visible, index)):
            cell_id = cell.id + SHARED_CELL_SUFFIX
            cells.append(SourceCell(new_code_cell(source), cell.location, cell_id, stub=source))
        return cells

    def _find_shared_statements(self, visible: list[ast.stmt], index: int) -> list[ast.stmt]:
        """Return what the student's code may need of the `visible` test at `index`.

        That includes new imports, because a student may use one that the solution does not.
        """
        if not any(cell.is_code for cell in self._cells[index + 1 :]):
            return []
        names = list_free_names(_list_notebook_statements(self._cells[index + 1 :]))
        earlier = _list_notebook_statements(self._cells[:index])
        names |= analyze_names(earlier).uses - analyze_names(earlier).binds  # in function bodies
        needed = slice_statements(names, visible, are_tests=True)
        imports = [s for s in visible if is_import(s) and ast.dump(s) not in self._shared_imports]
        self._shared_imports.update(map(ast.dump, imports))
        return [statement for statement in visible if statement in needed or statement in imports]


def _parse_statements(text: str) -> list[ast.stmt]:
    return ast.parse(parse_cell(text).python).body


def _parse_test(text: str) -> list[ast.stmt]:
    statements = _parse_statements(_CAPTURE_MAGIC.sub("", text))
    if statements and re.search(r";[ \t]*(#.*)?(\s*#.*)*\s*\Z", text):
        statements.append(ast.Pass())  # the semicolon hides the value, so it is not a score
    return statements


def _wrap_in_capture(body: list[ast.stmt], name: str, cell: SourceCell) -> list[ast.stmt]:
    """Return statements that run `body` as the `%%capture` line of `cell` does, binding `name`."""
    if not body:
        return []
    magic = cell.source.strip().partition("\n")[0]
    options = ", ".join(f"{s}={f'--no-{s}' not in magic}" for s in ("stdout", "stderr"))
    (block,) = ast.parse(f"with capture_output({options}) as {name}: pass").body
    assert isinstance(block, ast.With)
    block.body = body
    return [*ast.parse("from IPython.utils.capture import capture_output").body, block]


def _list_used_names(cells: list[SourceCell]) -> set[str]:
    return {n for c in cells if c.is_code for n in analyze_names(_parse_test(c.source)).uses}


def _get_ignored_stderr(cell: SourceCell, config: NbgraderConfig) -> str | None:
    magic = _CAPTURE_MAGIC.match(cell.source)
    return None if magic and "--no-stderr" not in magic[0] else config.ignored_stderr


def _list_notebook_statements(cells: list[SourceCell]) -> list[ast.stmt]:
    code_cells = [cell for cell in cells if cell.is_code and not _is_test_cell(cell)]
    return [statement for cell in code_cells for statement in _parse_statements(cell.source)]


def _find_assigned_names(statements: list[ast.stmt]) -> set[str]:
    imports = ast.Import, ast.ImportFrom
    return analyze_names(s for s in statements if not isinstance(s, imports)).binds


def _get_metadata(cell: SourceCell) -> dict[str, Any]:
    return dict(cell.node.metadata.get("nbgrader") or {})


def _get_grade_id(cell: SourceCell) -> str:
    return str(_get_metadata(cell).get("grade_id") or "")


def _is_test_cell(cell: SourceCell) -> bool:
    metadata = _get_metadata(cell)
    return cell.is_code and bool(metadata.get("grade")) and not metadata.get("solution")


def _get_points(cell: SourceCell) -> float:
    points = _get_metadata(cell).get("points")
    try:
        return float(points or 0)  # a string in the oldest schema
    except ValueError:
        raise cell.make_error(f"its points, {points!r}, are not a number.") from None


def _wrap_in_block(
    block_type: BlockType, cells: list[SourceCell], config: str = ""
) -> list[SourceCell]:
    begin = SourceCell(new_raw_cell(f"# BEGIN {block_type}\n{config}"), cells[0].location)
    end = SourceCell(new_raw_cell(f"# END {block_type}"), cells[0].location)
    return [begin, *cells, end]
