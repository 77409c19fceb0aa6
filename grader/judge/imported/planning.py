"""Analyze and compile each imported test once, for all submissions."""

import ast
import builtins
import doctest
import functools
import importlib.util
import marshal
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

from ...checks.model import Check
from ...core import codec
from ...inline.rewriter import export_code
from ...model.bundle import Bundle
from ...model.paths import write_files
from ...notebooks.dependencies import find_free_names
from ...notebooks.name_analysis import analyze_names, find_imported_modules
from ...sandbox.config import CourseConfig, IsolatedTest
from .course_code import CourseCode, get_module_name
from .live_objects import find_live_object_reason, find_mock_reason

_STATEFUL_MODULES = ["matplotlib.pyplot"]  # the student's figures are in it
_STUBBED_MODULES = {"otter", "ipdb"}  # see `sandbox.notebook_shims`
# With these, a test can execute data that the student chose.
_EXECUTING_NAMES = {"eval", "pickle", "dill", "cloudpickle", "joblib", "read_pickle", "sympy"}
_ASSERTION_METHOD = re.compile(r"assert|check|test|verify")


@dataclass(frozen=True)
class TestPlan:
    request: IsolatedTest
    live_object_reason: str  # why its source rules out isolation; empty if it does not
    needs_own_process: bool
    helper_names: set[str]  # functions of the handout, of which it calls its own copies
    withheld_names: set[str]  # its variables that nbgrader would show to the student's code
    verdict_names: set[str]  # given objects in the student's process that decide its verdict


class TestPlanner:
    """The course's files are written to a new directory in `root` when a test first needs them."""

    def __init__(self, bundle: Bundle, root: Path) -> None:
        self._bundle, self._root = bundle, root
        self._plans: dict[tuple[bytes, bool], TestPlan] = {}

    def get_plan(self, check: Check) -> TestPlan:
        key = check.cases[0], check.hidden
        if key not in self._plans:
            self._plans[key] = self._create_plan(_decode_test(check), check.hidden)
        return self._plans[key]

    @functools.cached_property
    def course(self) -> CourseConfig:
        code, manifest = self._code, self._bundle.manifest
        directory = self._root / f"course-{secrets.token_hex(8)}"  # no link can point into it
        directory.mkdir()
        write_files(directory, code.files)
        hidden_files = sorted(self._bundle.judge_files)
        modules = code.files_by_module
        return CourseConfig(
            directory=str(directory),
            given_files=sorted(code.files.keys() - set(hidden_files)),
            hidden_files=hidden_files,
            given_modules=[module for module in modules if modules[module] not in hidden_files],
            hidden_modules=[module for module in modules if modules[module] in hidden_files],
            remote_modules=[*_STATEFUL_MODULES, *self._list_student_modules()],
            local_packages=sorted({module.partition(".")[0] for module in manifest.modules}),
        )

    @functools.cached_property
    def _code(self) -> CourseCode:
        return CourseCode(self._bundle)

    def _create_plan(self, test: dict[str, Any], is_hidden: bool) -> TestPlan:
        code, sources = self._code, _split_examples(test)
        body = _parse_sources(sources).body
        imports = _parse_sources(test["imports"]).body
        usages = [analyze_names([statement]) for statement in (*imports, *body)]
        free_names = find_free_names(usages)
        if test["form"] == "function" and isinstance(function := body[-1], ast.FunctionDef):
            free_names |= {parameter.arg for parameter in function.args.args} - {"env"}
        helpers = code.find_helpers(free_names & _list_only_called_names(body))
        helper_source = "\n".join(statement.source for statement in helpers)
        helper_names = {name for statement in helpers for name in statement.names.binds}
        tree = ast.Module([*imports, *ast.parse(helper_source).body, *body], [])
        modules = code.find_modules(tree)

        shared_names, withheld_names = None, set[str]()
        if test["form"] == "shared":
            assigned_names = analyze_names(body).binds | _list_deleted_names(body)
            visible_names = code.function_names | code.names_used_by_functions
            visible_names |= _list_argument_names(body, code.function_names)
            visible_names |= _list_disabled_names(body) & {*dir(builtins), *code.imported_names}
            free_names |= _list_deleted_names(body) & code.imported_names  # to send the deletion
            shared_names = sorted(assigned_names & visible_names)
            withheld_names = assigned_names - visible_names
        request = IsolatedTest(
            arguments=test | {"own": code.select_rebound_builtins(test["own"])},
            code=export_code(sources, test["form"]),
            helper_code=marshal.dumps(compile(helper_source, "<handout>", "exec")),
            is_hidden=is_hidden,
            global_names=sorted(free_names - helper_names),
            shared_names=shared_names,
            module_files=list(modules),
        )
        used_part = ast.Module(tree.body[len(imports) :], [])
        reasons = [
            find_live_object_reason(used_part, code.imported_names | analyze_names(imports).binds)
        ]
        reasons += map(find_mock_reason, modules.values())
        return TestPlan(
            request=request,
            live_object_reason=next(filter(None, reasons), ""),
            needs_own_process=any(map(_can_execute_data, (tree, *modules.values()))),
            helper_names=helper_names,
            withheld_names=withheld_names,
            verdict_names=_list_verdict_names(body) & code.given_names & set(request.global_names),
        )

    def _list_student_modules(self) -> list[str]:
        """Return the modules that tests import, and that are neither installed nor the course's."""
        questions = self._bundle.manifest.questions
        tests = [_decode_test(c) for q in questions for c in q.checks if c.is_imported]
        tree = _parse_sources([s for t in tests for s in (*t["imports"], *_split_examples(t))])
        trees = [tree, *self._code.find_modules(tree).values()]
        packages = {name.partition(".")[0] for t in trees for name in find_imported_modules(t)}
        packages -= {module.partition(".")[0] for module in self._code.files_by_module}
        missing = {
            p for p in packages - _STUBBED_MODULES - {"__main__"} if not importlib.util.find_spec(p)
        }
        return sorted(missing.union(map(get_module_name, self._code.student_files)))


def _decode_test(check: Check) -> dict[str, Any]:
    return codec.decode(check.cases[0])["test"]


def _split_examples(test: dict[str, Any]) -> list[str]:
    """Return the pieces of the test's code that are compiled separately."""
    if test["form"] != "doctest":
        return [test["source"]]
    return [example.source for example in doctest.DocTestParser().get_examples(test["source"])]


def _parse_sources(sources: list[str]) -> ast.Module:
    return ast.Module([statement for s in sources for statement in ast.parse(s).body], [])


def _walk_statements(body: list[ast.stmt]) -> list[ast.AST]:
    return list(ast.walk(ast.Module(body, [])))


def _list_only_called_names(body: list[ast.stmt]) -> set[str]:
    nodes = _walk_statements(body)
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    callees |= {callee.value for callee in callees if _is_assertion_method(callee)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return {n.id for n in names if n in callees} - {n.id for n in names if n not in callees}


def _list_deleted_names(body: list[ast.stmt]) -> set[str]:
    names = [node for node in _walk_statements(body) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Del)}


def _list_disabled_names(body: list[ast.stmt]) -> set[str]:
    """Return the names that the test may rebind to forbid their use, as in `sorted = None`."""
    names = _list_deleted_names(body)
    for node in _walk_statements(body):
        match node:
            case ast.FunctionDef(name):
                names.add(name)
            case ast.Assign(targets, ast.Constant(None) | ast.Lambda() | ast.Name()):
                names |= {target.id for target in targets if isinstance(target, ast.Name)}
    return names


def _list_verdict_names(body: list[ast.stmt]) -> set[str]:
    """Return `NAME` of each `NAME(...)`, `assert NAME(...)` and `NAME.assertEqual(...)`."""
    names = set()
    for node in _walk_statements(body):
        match node:
            case ast.Expr(ast.Call(ast.Name(name))) | ast.Assert(ast.Call(ast.Name(name))):
                names.add(name)
            case ast.Attribute(ast.Name(name)) if _is_assertion_method(node):
                names.add(name)
    return names


def _is_assertion_method(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and bool(_ASSERTION_METHOD.match(node.attr))


def _list_argument_names(body: list[ast.stmt], function_names: set[str]) -> set[str]:
    """Return the variables that the test passes to those functions, which can read them anyway."""
    names = set()
    for node in _walk_statements(body):
        match node:
            case ast.Call(ast.Name(function_name)) if function_name in function_names:
                arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
                names |= {argument.id for argument in arguments if isinstance(argument, ast.Name)}
    return names


def _can_execute_data(tree: ast.AST) -> bool:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.alias(name) | ast.ImportFrom(name) if (
                name in _EXECUTING_NAMES
            ):
                return True
            case ast.Attribute(_, "read_pickle") | ast.keyword("allow_pickle" | "weights_only"):
                return True
    return False
