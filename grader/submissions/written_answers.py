"""Extract a written answer from a submission's cells."""

from ..model.bundle import Cell, Question, get_markdown_id_prefix
from ..notebooks.statements import list_statements
from .alignment import Alignment


def find_written_answer(
    alignment: Alignment, question: Question, questions: list[Question]
) -> list[Cell] | None:
    """Return the cells that answer `question`, or None if its placeholder is clearly untouched.

    If nothing is at the placeholder, any text that the student added after the previous question
    counts, unless it answers another of `questions`.
    """
    numbers = _find_cells_at_placeholder(alignment, question)
    numbers = numbers or _find_unclaimed_text(alignment, question, questions)
    placeholders = set(alignment.get_answer_indices(question.name))
    if not numbers and placeholders and placeholders <= {*alignment.handout_index_by_cell.values()}:
        return None
    return [alignment.get_cell(number) for number in numbers]


def find_unclaimed_cells(
    alignment: Alignment, question: Question, questions: list[Question]
) -> list[int]:
    """Return the student's own cells, except those at the placeholders of other `questions`."""
    others = [other for other in questions if other.manual and other is not question]
    claimed = {n for other in others for n in _find_cells_at_placeholder(alignment, other)}
    numbers = range(1, len(alignment.cells) + 1)
    return [n for n in numbers if _is_student_cell(alignment, n) and n not in claimed]


def format_as_markdown(cells: list[Cell]) -> str:
    """Manual scores store a digest of this text, so changing it makes them stale."""
    blocks = []
    for cell in cells:
        source = cell.source
        for statement in list_statements([cell]):
            if statement.is_setup:  # a script has the setup code in its only cell
                source = source.replace(statement.source, "")
        blocks.append(f"```python\n{source}\n```" if cell.is_code else source)
    return "\n\n".join(blocks)


def _get_question_indices(alignment: Alignment, question: Question) -> list[int]:
    return [index for index, cell in enumerate(alignment.handout) if cell.question == question.name]


def _find_cells_at_placeholder(alignment: Alignment, question: Question) -> list[int]:
    """Return the student's cells in the placeholder, or between the handout cells around it."""
    matches = alignment.handout_index_by_cell
    placeholders = alignment.get_answer_indices(question.name)
    indices = placeholders or _get_question_indices(alignment, question)
    numbers = {
        *alignment.find_cells_around(indices, placeholders),
        *(n for n, index in matches.items() if index in placeholders),
    }
    return [number for number in sorted(numbers) if _is_student_cell(alignment, number)]


def _find_unclaimed_text(
    alignment: Alignment, question: Question, questions: list[Question]
) -> list[int]:
    first_index = _get_question_indices(alignment, question)[0]
    earlier_numbers = [
        number
        for number, index in alignment.handout_index_by_cell.items()
        if index < first_index and alignment.handout[index].question
    ]
    return [
        number
        for number in find_unclaimed_cells(alignment, question, questions)
        if number > max(earlier_numbers, default=0) and not alignment.get_cell(number).is_code
    ]


def _is_student_cell(alignment: Alignment, cell_number: int) -> bool:
    cell = alignment.get_cell(cell_number)
    if alignment.get_role(cell_number) == "answer" and cell.cell_type == "markdown" and cell.images:
        return True
    has_handout_id = cell.id.startswith(get_markdown_id_prefix(cell.source))
    return bool(cell.source.strip()) and not (alignment.is_unchanged(cell_number) or has_handout_id)
