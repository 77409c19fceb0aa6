"""Assemble each question: its points, the names of its answer, and its imported tests."""

import ast
import builtins

from ...errors import GraderError
from ...importers.inline_tests import InlineTest
from ...model.bundle import Question
from ...notebooks.statements import Statement, list_statements
from ..artifacts import make_form_checks
from ..model import Master, MasterQuestion, QuestionSpec, SourceCell, SplitNotebooks, Warn
from ..test_definitions import expand_star_imports
from .otter_tests import OtterTestReader


def assemble_questions(
    master: Master, notebooks: SplitNotebooks, warn: Warn
) -> tuple[list[Question], dict[str, str]]:
    """Return the questions without `@check` functions, and each check's location by name."""
    questions: list[Question] = []
    check_locations: dict[str, str] = {}
    otter_tests = OtterTestReader(master, notebooks, warn)
    for block in master.questions:
        question = Question(
            name=block.name,
            points=0.0,
            manual=bool(block.config.get("manual")),
            all_or_nothing=bool(block.config.get("all_or_nothing")),
        )
        cells = [cell for cell in master.cells if cell.question == block.name]
        tests = [(cell, test) for cell in cells for test in cell.nbgrader_tests]
        if tests := tests or otter_tests.read_tests(block, cells):
            _add_tests(question, [test for _, test in tests], notebooks)
            locations = [cell.location for cell, _ in tests]
        else:
            points = _read_points(block)
            if spec := master.source.question_specs.get(block.name):
                _apply_spec(question, spec, float(points or 0))
            else:
                if not question.manual:
                    warn(f"{block.location}: {block.name} has no tests, so it is graded manually.")
                question.manual, question.manual_points = True, 1 if points is None else points
            locations = [block.location] * len(question.checks)
        check_locations |= dict(zip((c.name for c in question.checks), locations, strict=True))
        questions.append(question)
    return questions, check_locations


def _read_points(block: MasterQuestion) -> float | None:
    """Return the points of a question without tests; None if it states none."""
    points = block.config.get("points")
    if points is not None and (not isinstance(points, (int, float)) or points < 0):
        raise GraderError(f"{block.location}: without tests, `points` is one number, 0 or more.")
    return points


def _apply_spec(question: Question, spec: QuestionSpec, points: float) -> None:
    question.forbidden, question.checks = spec.forbidden, list(spec.fixed_answer_checks)
    question.artifacts = spec.artifacts
    question.checks += make_form_checks(question.name, spec.artifacts)
    for definition in spec.student_definitions:
        names = question.functions if definition.is_callable else question.variables
        names.extend(sorted(definition.binds))
    if spec.fixed_answer_checks:
        question.variables.append(question.name)
    if question.manual:
        question.manual_points = points
    else:
        question.points = points


def _add_tests(question: Question, tests: list[InlineTest], notebooks: SplitNotebooks) -> None:
    """Add `tests` to `question` as checks, and infer the names of its answer from them."""
    solution = _list_statements(notebooks.solution)
    assigned_names = {name for s in solution if not s.is_import for name in s.names.binds}
    handout_imports = [s for s in _list_statements(notebooks.handout) if s.is_import]
    unbound_names = {name for test in tests for name in test.importable_names}
    star_imports = [s.source.strip() for s in handout_imports if s.is_star_import]
    unbound_names.difference_update(dir(builtins), *(s.names.binds for s in solution))
    imports = expand_star_imports(ast.parse("\n".join(star_imports)).body, unbound_names)
    imports |= {name: s.source for s in handout_imports for name in s.names.binds}
    imports["otter"] = "import otter"  # Otter's first cell has this
    question.checks = [
        test.to_check(question.name, number, imports, assigned_names)
        for number, test in enumerate(tests, 1)
    ]
    question.points = round(sum(test.points for test in tests), 9)

    used_names = {name for test in tests for name in test.names.uses}
    question.test_globals = sorted(used_names)
    question.shares_namespace = tests[0].form == "shared"
    answer = _list_statements(
        [c for c in notebooks.solution if c.question == question.name and c.role == "answer"]
    )
    answer_names = {n for s in answer if not s.is_import for n in s.names.binds | s.names.alters}
    for name in sorted((answer_names & used_names) or answer_names or assigned_names & used_names):
        definitions = [statement for statement in solution if name in statement.names.binds]
        is_function = all(s.is_definition or "= lambda" in s.first_line for s in definitions)
        (question.functions if is_function else question.variables).append(name)


def _list_statements(cells: list[SourceCell]) -> list[Statement]:
    return list_statements(cell.to_bundle_cell() for cell in cells)
