"""Add to a program what a kernel would also execute: IPython's history, and the tests' cells."""

from collections import defaultdict, deque
from dataclasses import replace

from ..model.bundle import SHARED_CELL_SUFFIX, EarlierTests, Question
from ..notebooks.statements import list_statements, parse_cell
from ..sandbox.config import Feature
from .check_positions import find_check_position
from .program import Program, Step


def add_kernel_steps(
    program: Program, questions: list[Question], tests: EarlierTests = EarlierTests.NONE
) -> Program:
    """Return `program` with these `tests` of `questions` after their check positions.

    If it needs the history, each cell is also recorded there, even if none of its steps run.
    """
    has_history = Feature.HISTORY in program.required_features
    if not has_history and tests is EarlierTests.NONE:
        return program
    unrecorded = deque(_list_input_cells(program) if has_history else ())
    steps: list[Step] = []

    def record_inputs(last_cell_number: int | None) -> None:
        while unrecorded and unrecorded[0] <= (last_cell_number or 0):
            source = program.alignment.get_cell(number := unrecorded.popleft()).source
            steps.extend(_make_steps(f"<input {number}>", f"_record_input_({source!r})"))

    questions_by_position = defaultdict(list)
    for question in questions:
        if question.checks:
            questions_by_position[find_check_position(program, question, questions)].append(
                question
            )
    positions = {}
    # Tests after the last question that needs them would only be exposed to the student's code.
    waiting_names = {q.name for q in questions if q.earlier_tests is tests}
    if tests is EarlierTests.NONE:
        waiting_names.clear()
    for index, step in enumerate([*program.steps, None]):
        for question in questions_by_position[index]:
            record_inputs(_find_check_cell(program, question, step))
            positions[question.name] = len(steps)
            waiting_names.discard(question.name)
            if waiting_names:
                source = question.all_tests if tests is EarlierTests.ALL else question.public_tests
                steps += _make_steps(f"<tests of {question.name}>", source)
        if step and not (waiting_names and _is_shared_cell(program, step.cell_number)):
            record_inputs(step.cell_number)
            steps.append(step)
    positions = {name: positions[name] for name in program.check_positions}
    return replace(program, steps=steps, check_positions=positions)


def _make_steps(cell_name: str, source: str) -> list[Step]:
    cell = parse_cell(source)
    return [Step(statement, None, cell_name, cell.python) for statement in cell.statements]


def _list_input_cells(program: Program) -> list[int]:
    """Return the numbers of the cells that the original tool would execute."""
    return [
        number
        for number, cell in enumerate(program.alignment.cells, 1)
        if cell.is_code and cell.source.strip() and not _is_shared_cell(program, number)
        if [statement.is_setup for statement in list_statements([cell])] != [True]
    ]


def _is_shared_cell(program: Program, cell_number: int | None) -> bool:
    original = program.alignment.get_original(cell_number or 0)
    return bool(original and original.id.endswith(SHARED_CELL_SUFFIX))


def _find_check_cell(program: Program, question: Question, next_step: Step | None) -> int | None:
    """Return the number of the cell that checks `question`, whose position is at `next_step`."""
    if next_step and question.name in next_step.statement.checked_questions:
        return next_step.cell_number
    alignment = program.alignment
    for number, index in alignment.handout_index_by_cell.items():
        if (
            alignment.is_nbgrader_test(number)
            and alignment.handout[index].question == question.name
        ):
            return number
    return None
