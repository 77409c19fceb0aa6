"""Group a project's tests into questions, and distribute the points."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from ...checks.model import Check, CheckKind
from ...errors import GraderError
from ...model.bundle import Question
from ...model.grades import LEADING_CSV_COLUMNS, TRAILING_CSV_COLUMNS
from ...model.project import get_function_id, get_test_path
from ...sandbox.projects.messages import CollectedTest
from ..assignment_config import QuestionConfig
from .trees import ProjectTrees

Selection = list[tuple[QuestionConfig, list[CollectedTest]]]


def select_tests(
    configs: Sequence[QuestionConfig], tests: Sequence[CollectedTest], location: str
) -> Selection:
    """Return each question with its tests.

    Unless a declared question gives points for tests, each other test function is a question.
    """
    selection = [(config, _match_tests(config, tests, location)) for config in configs]
    if not any(config.points and matched for config, matched in selection):
        selected_ids = {test.test_id for _, matched in selection for test in matched}
        functions = _group_by_function(t for t in tests if t.test_id not in selected_ids)
        names = _name_functions(list(functions), {config.name for config in configs})
        for function_id, cases in functions.items():
            config = QuestionConfig(names[function_id], _get_weight(cases), [function_id])
            selection.append((config, cases))
    for config, _ in selection:
        if config.name in (*LEADING_CSV_COLUMNS, *TRAILING_CSV_COLUMNS):
            raise GraderError(f"{location}: {config.name!r} is a column of grades.csv. Rename it.")
    return selection


def create_questions(
    selection: Selection,
    function_checks: Mapping[str, list[Check]],
    trees: ProjectTrees,
    location: str,
) -> list[Question]:
    """`function_checks` are by question name, and have their weights as points."""
    names = [config.name for config, _ in selection if not config.answer]
    if unknown_names := function_checks.keys() - set(names):
        raise GraderError(
            f"{location}: no automatic question has the name {min(unknown_names)!r} of a `@check`."
        )
    questions = []
    for config, tests in selection:
        if config.answer:
            questions.append(Question(config.name, 0.0, config.points, manual=True))
            continue
        checks = [*_create_test_checks(tests, trees), *function_checks.get(config.name, ())]
        total_weight = sum(check.points for check in checks)
        if not checks or (config.points and not total_weight):
            raise GraderError(
                f"{location}: nothing carries the points of the question {config.name!r}. "
                "Give it `tests`, a `marker`, an `answer` or a `@check` function."
            )
        for check in checks:
            check.points = config.points and config.points * check.points / total_weight
        questions.append(Question(config.name, config.points, checks=checks))
    return questions


def _create_test_checks(tests: list[CollectedTest], trees: ProjectTrees) -> Iterator[Check]:
    """The cases of a test function share its weight equally, as their points."""
    for function_id, cases in _group_by_function(tests).items():
        for number, test in enumerate(cases, 1):
            is_hidden = get_test_path(test.test_id) in trees.hidden
            if test.visibility != "visible" and not is_hidden:
                raise GraderError(
                    f"{test.test_id} has the visibility {test.visibility!r}, but students would "
                    "get its file. Move it to a file that `hidden` lists."
                )
            title = test.test_id
            if is_hidden:  # the id of a case is made of its arguments
                title = function_id.partition("::")[2] or function_id
                title += f", case {number}" if len(cases) > 1 else ""
            weight = _get_weight(cases) / len(cases)
            yield Check(test.test_id, title, CheckKind.PYTEST_TEST, is_hidden, [], weight)


def _match_tests(
    config: QuestionConfig, tests: Sequence[CollectedTest], location: str
) -> list[CollectedTest]:
    def require_match(matched: list[CollectedTest], selector: str) -> set[str]:
        if not matched:
            raise GraderError(
                f"{location}: no test matches {selector} of the question {config.name!r}. "
                "`pytest --collect-only -q` lists the tests; those in editable files do not count."
            )
        return {test.test_id for test in matched}

    test_ids: set[str] = set()
    if config.marker:
        matched = [test for test in tests if config.marker in test.markers]
        test_ids |= require_match(matched, f"the marker {config.marker!r}")
    for selector in config.tests:
        test_ids |= require_match(
            [t for t in tests if is_selected(t.test_id, selector)], repr(selector)
        )
    return [test for test in tests if test.test_id in test_ids]


def is_selected(test_id: str, selector: str) -> bool:
    """Return whether pytest would run the test for the argument `selector`."""
    path, separator, name = selector.partition("::")
    prefix = f"{PurePosixPath(path)}{separator}{name}"
    return prefix in (test_id, ".") or test_id.startswith(
        (f"{prefix}/", f"{prefix}::", f"{prefix}[")
    )


def _group_by_function(tests: Iterable[CollectedTest]) -> dict[str, list[CollectedTest]]:
    functions = defaultdict(list)
    for test in tests:
        functions[get_function_id(test.test_id)].append(test)
    return functions


def _get_weight(cases: list[CollectedTest]) -> float:
    return 1.0 if cases[0].weight is None else max(cases[0].weight, 0.0)


def _name_functions(function_ids: list[str], used_names: set[str]) -> dict[str, str]:
    """Name each question after its function, and after its file too if that is ambiguous."""
    names = {i: i.partition("::")[2].replace("::", ".") or i for i in function_ids}
    counts = Counter([*names.values(), *used_names])
    return {i: name if counts[name] == 1 else i for i, name in names.items()}
