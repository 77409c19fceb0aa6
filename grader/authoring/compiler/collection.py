"""Collect an assignment's `@check` functions, store their cases, and distribute the points."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ...checks.model import Check, CheckKind
from ...checks.runner import FIXTURE_NAMES, create_rng
from ...core import codec
from ...core.seeding import derive_seed
from ...errors import GraderError
from ...judge.check_loader import unwrap_hypothesis
from ...judge.check_suite import get_check_seed
from ...model.bundle import Question
from ...rpc.local import LocalRpcClient
from ...rpc.proxies import Namespace
from ..artifacts import validate_fixtures
from ..model import Master
from ..source_files import CHECK_MODULES, HIDDEN_CHECKS, import_author_module
from .hypothesis_adapter import make_deterministic, replace_inner_test, uses_hypothesis
from .parametrization import Parameters, collect_parameters, get_function_location


def add_function_checks(
    master: Master, questions: list[Question], reference: dict[str, Any]
) -> dict[str, str]:
    """Add the `@check` functions to `questions`. Return each one's location, by check name."""
    source = master.source
    questions_by_name = {
        question.name: question
        for question in questions
        if (question.names or question.artifacts)
        and not any(c.kind is CheckKind.ANSWER_KEY for c in question.checks)
    }
    locations: dict[str, str] = {}
    weights: dict[str, float | None] = {}
    public_cases: set[bytes] = set()
    for module_name in CHECK_MODULES:
        if not (source.directory / f"{module_name}.py").exists():
            continue
        module, functions = load_check_module(source.directory, module_name, source.name)
        parameter_sets = collect_parameters(module, functions)
        for function, parameters in zip(functions, parameter_sets, strict=True):
            location, declaration = get_function_location(function), function.declaration
            if declaration.question not in questions_by_name:
                raise GraderError(
                    f"{location}: {declaration.question!r} is not a question that takes checks. "
                    f"These do: {', '.join(questions_by_name)}."
                )
            check = _create_check(module_name, function)
            validate_fixtures(check, questions_by_name[declaration.question], location)
            seed = get_check_seed(source.name, check.name)
            check.cases = _generate_cases(function, parameters, reference, seed)
            if not check.hidden:
                public_cases.update(check.cases)
            elif uses_hypothesis(function):
                check.cases = [case for case in check.cases if case not in public_cases]
                if not check.cases:
                    raise GraderError(
                        f"{location}: every case is also a public one. Widen the strategy."
                    )
            is_optional = declaration.gpu_only and declaration.weight is None
            weights[check.name] = 0 if is_optional else declaration.weight
            locations[check.name] = location
            questions_by_name[declaration.question].checks.append(check)
    for block in master.questions:
        if question := questions_by_name.get(block.name):
            _distribute_points(question, weights, block.location)
    return locations


def compile_check_module(
    path: Path, assignment_name: str, reference: dict[str, Any]
) -> list[tuple[Any, Check]]:
    """Return each `@check` function of a module, with its check, which still lacks points."""
    module, functions = load_check_module(path.parent, path.stem, assignment_name)
    checks = [_create_check(path.stem, function) for function in functions]
    parameter_sets = collect_parameters(module, functions)
    for function, check, parameters in zip(functions, checks, parameter_sets, strict=True):
        seed = get_check_seed(assignment_name, check.name)
        check.cases = _generate_cases(function, parameters, reference, seed)
    return list(zip(functions, checks, strict=True))


def load_check_module(
    directory: Path, module_name: str, assignment_name: str
) -> tuple[ModuleType, list[Any]]:
    """Import a check module. Return it with its check functions, whose examples are now fixed."""
    module = import_author_module(directory, module_name)
    functions = _list_check_functions(module)
    for function in filter(uses_hypothesis, functions):
        seed = derive_seed(assignment_name, get_check_name(module_name, function))
        make_deterministic(function, seed)
    return module, functions


def get_check_name(module_name: str, function: Any) -> str:
    return f"{module_name}.{function.__name__}"


def _list_check_functions(module: ModuleType) -> list[Any]:
    """Return the checks that `module` defines. Reject a test that would be silently omitted."""
    functions = []
    for name, value in vars(module).items():
        if getattr(value, "__module__", None) != module.__name__ or not callable(value):
            continue
        if hasattr(value, "declaration"):
            functions.append(value)
        elif name.lower().startswith("test"):
            raise GraderError(
                f"{module.__file__}: `{name}` belongs to no question. "
                'Make it a plain function under `@check("question")`, or rename it.'
            )
    source = inspect.getsource(module)
    for function in functions:
        if source.count(f"\ndef {function.__name__}(") > 1:
            location = get_function_location(function)
            raise GraderError(f"{location}: another check has this name. Rename one.")
    return functions


def _create_check(module_name: str, function: Any) -> Check:
    """Return the check for `function`, without cases or points."""
    title = (inspect.getdoc(function) or "").partition("\n")[0].removesuffix(".")
    return Check(
        name=get_check_name(module_name, function),
        title=title or function.__name__.removeprefix("test_").replace("_", " ").capitalize(),
        kind=CheckKind.FUNCTION,
        hidden=module_name == HIDDEN_CHECKS,
        cases=[],
        module=module_name,
        function=function.__name__,
        fixtures=_list_fixtures(function),
        hint=function.declaration.hint,
        gpu_only=function.declaration.gpu_only,
    )


def _list_fixtures(function: Any) -> list[str]:
    return [name for name in FIXTURE_NAMES if name in inspect.signature(function).parameters]


def _generate_cases(
    function: Any, parameter_sets: list[Parameters], reference: dict[str, Any], seed: int
) -> list[bytes]:
    """Return the distinct encoded arguments of `function`, over its parameters and examples."""
    location = get_function_location(function)
    cases: list[bytes] = []
    for parameters in parameter_sets:
        if missing := inspect.signature(function).parameters.keys() - {*parameters, *FIXTURE_NAMES}:
            raise GraderError(
                f"{location}: nothing supplies `{min(missing)}`. "
                f"A check takes {', '.join(FIXTURE_NAMES)}, and its cases."
            )
        try:
            if uses_hypothesis(function):
                cases += _draw_examples(function, parameters, reference, seed)
            else:
                cases.append(codec.encode(parameters))
        except codec.CodecError as error:
            raise GraderError(
                f"{location}: a case cannot be stored: {error}. "
                "Pass a name or a number, and create the object inside the check."
            ) from None
        except Exception as error:
            raise GraderError(
                f"{location}: drawing cases raised {type(error).__name__}: {error}"
            ) from None
    if not cases:
        raise GraderError(
            f"{location}: this check has no cases, so every submission would pass it."
        )
    return list(dict.fromkeys(cases))


def _draw_examples(
    function: Any, parameters: Parameters, reference: dict[str, Any], seed: int
) -> list[bytes]:
    """Return the encoded arguments of each example that Hypothesis generates for `function`."""
    inner_test, fixture_names = unwrap_hypothesis(function), _list_fixtures(function)
    cases = []

    def record_example(**arguments: Any) -> None:
        names = sorted(arguments.keys() - set(fixture_names))
        case = codec.encode({name: arguments[name] for name in names})
        if "assume" in inner_test.__code__.co_names:  # it raises to reject the example
            inner_test(**arguments)
        cases.append(case)

    namespace = Namespace(LocalRpcClient(reference))
    fixtures = {
        "student": namespace,
        "reference": namespace,
        "rng": create_rng(seed, 0),
        "device": "cpu",
        "submitted": {},
    }
    with replace_inner_test(function, record_example):
        function(**parameters, **{name: fixtures[name] for name in fixture_names})
    return cases


def _distribute_points(
    question: Question, weights: Mapping[str, float | None], location: str
) -> None:
    """Divide the points of `question` among its checks. A weight of None selects the default.

    Imported tests keep their points, unless the question has a hidden `@check` function. In that
    case only the public ones remain, without points.
    """
    functions = [check for check in question.checks if not check.is_imported]
    imported = [check for check in question.checks if check.is_imported]
    if imported and not any(check.hidden for check in functions):
        return
    question.checks = [check for check in imported if not check.hidden] + functions
    has_hidden_check = any(check.hidden and not check.gpu_only for check in question.checks)

    def get_weight(check: Check) -> float:
        weight = weights[check.name] if check.kind is CheckKind.FUNCTION else 0
        return float(check.hidden or not has_hidden_check) if weight is None else weight

    total_weight = sum(map(get_weight, question.checks))
    if not total_weight:
        raise GraderError(
            f"{location}: no check carries the points of {question.name}. "
            f'Add a `@check("{question.name}")` to hidden_checks.py.'
        )
    for check in question.checks:
        check.points = question.points * get_weight(check) / total_weight
