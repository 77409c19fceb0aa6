"""Find the position in a program at which each question is checked."""

from ..model.bundle import Question
from .program import Program


def find_check_position(program: Program, question: Question, questions: list[Question]) -> int:
    """Return the number of steps that run before `question`, one of `questions`, is checked.

    The first rule that applies decides:

    1. At its nbgrader test cell.
    2. Without a handout (an Otter zip): at its last `grader.check` call, or at the end.
    3. At its last `grader.check` call before the next question's cells.
    4. At the next handout cell that the student kept, or at its last call if that is earlier.
    5. At its last `grader.check` call.
    6. At the first answer to a later question that follows its own answer, or at the end.
    """
    alignment, handout = program.alignment, program.alignment.handout
    for number, index in alignment.handout_index_by_cell.items():
        if alignment.is_nbgrader_test(number) and handout[index].question == question.name:
            return find_first_step(program, number)
    if not handout:
        return find_last_check_call(program, question.name)

    calls = _find_check_calls(program, question.name)
    last_index = max(i for i, cell in enumerate(handout) if cell.question == question.name)
    following = [
        (index, number)
        for number, index in alignment.handout_index_by_cell.items()
        if index > last_index and handout[index].role != "check"
    ]
    question_cells = [number for index, number in following if handout[index].question]
    boundary = find_first_step(program, min(question_cells, default=len(alignment.cells) + 1))
    if calls_before_boundary := [index for index in calls if index < boundary]:
        return calls_before_boundary[-1]
    if following:
        _, next_cell_number = min(following)
        return min([find_first_step(program, next_cell_number), *calls[-1:]])
    if calls:
        return calls[-1]
    return _find_next_answer(program, question, questions[questions.index(question) + 1 :])


def find_last_check_call(program: Program, question_name: str) -> int:
    """Return the index of the last `grader.check` call for a question, or the number of steps."""
    return max(_find_check_calls(program, question_name), default=len(program.steps))


def _find_check_calls(program: Program, question_name: str) -> list[int]:
    return [
        index
        for index, step in enumerate(program.steps)
        if question_name in step.statement.checked_questions
    ]


def find_first_step(program: Program, cell_number: int) -> int:
    """Return the index of the first step in that cell or a later one, or the number of steps."""
    indices = (i for i, step in enumerate(program.steps) if (step.cell_number or 0) >= cell_number)
    return next(indices, len(program.steps))


def _find_next_answer(program: Program, question: Question, later_questions: list[Question]) -> int:
    first_definitions = [i for name in question.names for i in program.get_definitions(name)[:1]]
    answer_index = max(first_definitions, default=0)
    later_indices = [
        index
        for later in later_questions
        for name in later.names
        for index in program.get_definitions(name)
        if index > answer_index
    ]
    return min(later_indices, default=len(program.steps))
