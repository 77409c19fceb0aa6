"""Read an assignment directory, and convert its assignment.md to an Otter master."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jupytext
import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

from ...errors import GraderError
from ...model.bundle import Cell
from ...notebooks.never_run import NEVER_RUN_TAG
from ...notebooks.statements import parse_cell
from ..artifacts import DEFAULT_MAX_SIZE, parse_artifacts
from ..forbidden_forms import list_forms
from ..master.markers import remove_markers
from ..model import AssignmentSource, QuestionSpec, SourceCell
from ..output import Variant
from ..source_files import MARKDOWN_FILE, get_assignment_name, read_files, read_source_text
from .check_files import find_fixture_attributes
from .definition_cells import DefinitionCellWriter
from .python_module import Definition, format_program
from .question_block import QuestionBlock, ensure_list, make_fixed_answer, parse_question_block
from .slice_check import reject_untraced_mutations
from .solution_modules import SolutionModules
from .variants import VariantReader

_BLOCK = re.compile(r"^```(question|given)[ \t]*\n(.*?)^```[ \t]*$", re.MULTILINE | re.DOTALL)
_FENCE_LANGUAGE = re.compile(r"^[ \t]*(?:`{3,}|~{3,})[ \t{]*(\w+)", re.MULTILINE)
_QUESTION_KEYS = [re.compile(rf"^\s*({keys}):", re.MULTILINE) for keys in ("name", "answer|write")]


@dataclass(kw_only=True)
class MarkdownSource(AssignmentSource):
    """An assignment.md, whose solution is in the modules of `solutions/`."""

    is_strict = True
    question_syntax = "a ```question block"

    solutions: SolutionModules
    given_definitions: list[Definition]

    @property
    def student_definitions(self) -> list[Definition]:
        return [d for spec in self.question_specs.values() for d in spec.student_definitions]

    def build_reference(
        self, check_files: Mapping[str, bytes], solution: Sequence[Cell] = ()
    ) -> str:
        """Return the assignment's definitions, and those of their modules that the checks use."""
        definitions = self._slice_reference(check_files)
        _reject_name_conflicts(definitions)
        return remove_markers(format_program(definitions))

    def verify_reference(self, check_files: Mapping[str, bytes]) -> None:
        reject_untraced_mutations(self.solutions, self._slice_reference(check_files))

    def read_variants(self) -> list[Variant]:
        reader = VariantReader(self.solutions, self.question_specs, self.given_definitions)
        return reader.read_variants(self.directory)

    def list_private_paths(self) -> list[Path]:
        solution_paths = [definition.module.path for definition in self.student_definitions]
        return [*self.directory.glob("*.py"), self.directory / MARKDOWN_FILE, *solution_paths]

    def _slice_reference(self, check_files: Mapping[str, bytes]) -> list[Definition]:
        roots = self.given_definitions + self.student_definitions
        root_names = {name for root in roots for name in root.binds}
        for name in sorted(find_fixture_attributes(check_files, ["reference"]) - root_names):
            roots += next(filter(None, (root.module.find_bindings(name) for root in roots)), [])
        return self.solutions.slice_definitions(roots)


@dataclass(frozen=True)
class _GivenSection:
    location: str
    definitions: list[Definition]


@dataclass(frozen=True)
class _QuestionSection:
    location: str
    block: QuestionBlock
    spec: QuestionSpec


def read_markdown_source(directory: Path) -> MarkdownSource:
    solutions = SolutionModules(directory)
    sections = list(_parse_sections(directory / MARKDOWN_FILE, solutions))
    source = MarkdownSource(
        name=get_assignment_name(directory),
        path=directory,
        cells=[],
        files=read_files(directory / "files"),
        judge_files=read_files(directory / "judge_files"),
        has_check_modules=True,
        solutions=solutions,
        given_definitions=[],
    )
    for section in sections:
        if isinstance(section, _GivenSection):
            source.given_definitions += section.definitions
        elif isinstance(section, _QuestionSection):
            if (name := section.block.name) in source.question_specs:
                raise GraderError(
                    f"{section.location}: there is already a question named {name!r}."
                )
            source.question_specs[name] = section.spec

    writer = DefinitionCellWriter(solutions, source.given_definitions + source.student_definitions)
    for section in sections:
        if isinstance(section, _GivenSection):
            nodes = [new_code_cell(writer.write_given_cell(section.definitions))]
        elif isinstance(section, _QuestionSection):
            nodes = _expand_question(section, writer)
        else:
            nodes = [section.node]
            if section.is_code and not {"demo", NEVER_RUN_TAG} & set(section.tags):
                for statement in parse_cell(section.source).statements:
                    if statement.is_import or statement.is_definition:
                        writer.add_notebook_names(statement.names.binds)
        source.cells += [SourceCell(node, section.location) for node in nodes]
    writer.validate_order()
    return source


def _parse_sections(
    path: Path, solutions: SolutionModules
) -> Iterator[SourceCell | _GivenSection | _QuestionSection]:
    """Yield the ordinary cells and the blocks of the assignment.md at `path`, in order."""
    text = read_source_text(path)
    offset = 0

    def find_location(fragment: str) -> str:
        """Return the location of the next occurrence of `fragment`, and advance over it."""
        nonlocal offset
        offset = max(offset, text.find(fragment.strip().partition("\n")[0], offset))
        line_number = text.count("\n", 0, offset) + 1
        offset += max(len(fragment.strip()) - 8, 1)  # a margin, as jupytext alters some text
        return f"{path}, line {line_number}"

    # Jupytext would end a cell at blank lines in a block, so the blocks are split off first.
    parts = _BLOCK.split(text)
    for index in range(0, len(parts), 3):
        for node in jupytext.reads(parts[index].strip("\n"), fmt="md").cells:
            cell = SourceCell(node, find_location(node.source))
            if not cell.is_code:
                _reject_malformed_block(cell)
            is_front_matter = cell.cell_type == "raw" and cell.source.startswith("---")
            if cell.source.strip() and not is_front_matter:
                yield cell
        if index + 1 < len(parts):
            language, body = parts[index + 1 : index + 3]
            location = find_location(f"```{language}\n{body}")
            if language == "question":
                yield _parse_question(body, location, solutions)
            else:
                definitions = [solutions.find_definition(n, location) for n in body.split()]
                yield _GivenSection(location, definitions)


def _reject_malformed_block(cell: SourceCell) -> None:
    """Reject a question block with a mistyped fence, which would publish its answer as text."""
    for language in _FENCE_LANGUAGE.findall(cell.source):
        if similar := difflib.get_close_matches(language.lower(), ["question", "given"], 1, 0.75):
            raise cell.make_error(
                f"this text holds a `{language}` block. Open it with ```{similar[0]} and "
                "close it with ```, both at the start of a line."
            )
    if all(pattern.search(cell.source) for pattern in _QUESTION_KEYS):
        raise cell.make_error("this text holds a question's keys. Open its fence with ```question.")


def _parse_question(body: str, location: str, solutions: SolutionModules) -> _QuestionSection:
    block = parse_question_block(body, location)
    definitions = [solutions.find_definition(name, location) for name in ensure_list(block.write)]
    if block.forbid and not any(definition.is_callable for definition in definitions):
        raise GraderError(
            f"{location}: `forbid` applies to calls, so `write` must name a function."
        )
    spec = QuestionSpec(student_definitions=definitions, forbidden=ensure_list(block.forbid))
    max_size = block.max_size or DEFAULT_MAX_SIZE
    spec.artifacts = parse_artifacts(ensure_list(block.submit), max_size, location)
    return _QuestionSection(location, block, spec)


def _expand_question(section: _QuestionSection, writer: DefinitionCellWriter) -> list[NotebookNode]:
    """Return the master cells of a question. Add a fixed answer's checks to `section.spec`."""
    block, spec = section.block, section.spec
    unit = "point" if block.points == 1 else "points"
    heading = f"**Question `{block.name}`** ({block.points:g} {unit})"
    if spec.forbidden:
        heading += f". Do not call {', '.join(f'`{name}`' for name in spec.forbidden)}"
        heading += ", even as an operator or method." if list_forms(spec.forbidden) else "."
    if spec.artifacts:
        listing = ", ".join(f"`{artifact.name}`" for artifact in spec.artifacts)
        limit = block.max_size or DEFAULT_MAX_SIZE
        heading = f"{heading.removesuffix('.')}. Submit {listing} (at most {limit} per file)."
    answer = None
    if block.manual:
        answer = new_markdown_cell(str(block.answer or "(No model answer.)"))
    elif block.write:
        answer = new_code_cell(writer.write_answer_cell(spec.student_definitions))
    elif not spec.artifacts:
        spec.fixed_answer_checks, form_description = make_fixed_answer(block, section.location)
        options = "".join(f"\n- **{label}**: {text}" for label, text in block.choices.items())
        heading += f". Set `{block.name}` to {form_description}.\n{options}"
        answer = new_code_cell(f"{block.name} = {block.answer!r}  # SOLUTION")
    config = yaml.safe_dump({"name": block.name, "points": block.points, "manual": block.manual})
    check_cells = [] if block.manual else [new_code_cell(f'grader.check("{block.name}")')]
    solution_cells = []
    if answer:
        solution_cells = [new_raw_cell("# BEGIN SOLUTION"), answer, new_raw_cell("# END SOLUTION")]
    return [
        new_raw_cell(f"# BEGIN QUESTION\n{config}"),
        new_markdown_cell(heading.strip()),
        *solution_cells,
        *check_cells,
        new_raw_cell("# END QUESTION"),
    ]


def _reject_name_conflicts(definitions: list[Definition]) -> None:
    """Reject a name that two modules define, because the reference has a single namespace."""
    first_definitions: dict[str, Definition] = {}
    for definition in definitions:
        for name in definition.binds:
            first = first_definitions.setdefault(name, definition)
            are_imports = first.is_import and definition.is_import
            are_loops = first.is_loop and definition.is_loop
            if first.module is not definition.module and not (are_imports or are_loops):
                raise GraderError(
                    f"{first.location} and {definition.location} both define `{name}`, "
                    "and this assignment depends on both. Rename one."
                )
