"""Convert the test cells of Otter's questions to imported tests."""

import ast

from ...errors import GraderError
from ...importers.inline_tests import InlineTest
from ...inline.runner import ImportedTestForm
from ...notebooks.name_analysis import analyze_names
from ...notebooks.statements import list_statements
from ..model import Master, MasterQuestion, SourceCell, SplitNotebooks, Warn
from ..otter_adapter import resolve_test_points
from ..test_definitions import TestDefinitions, format_statements, is_import


class OtterTestReader:
    """Call `read_tests` in the order of the questions: a test may use what earlier ones define."""

    def __init__(self, master: Master, notebooks: SplitNotebooks, warn: Warn) -> None:
        settings = master.settings.get("tests")
        uses_functions = isinstance(settings, dict) and settings.get("ok_format") is False
        self._form: ImportedTestForm = "function" if uses_functions else "cell"
        self._warn = warn
        statements = list_statements(cell.to_bundle_cell() for cell in notebooks.solution)
        # Otter runs each test in a copy of the globals, so these are always the student's.
        self._notebook_names = {name for s in statements for name in s.names.binds}
        self._public_tests = TestDefinitions(self._notebook_names)
        self._all_tests = TestDefinitions(self._notebook_names)

    def read_tests(
        self, block: MasterQuestion, cells: list[SourceCell]
    ) -> list[tuple[SourceCell, InlineTest]]:
        """Return the tests among the `cells` of the question `block`, each with its cell."""
        otter_tests = [(cell, cell.otter_test) for cell in cells if cell.otter_test]
        if not otter_tests:
            return []
        try:
            test_points = [test.points for _, test in otter_tests]
            points = resolve_test_points(block.config.get("points"), test_points)
        except ValueError as error:
            raise GraderError(f"{block.location}: the points are inconsistent: {error}.") from None
        if min(points) < 0:
            raise GraderError(f"{block.location}: points cannot be negative.")
        tests = []
        for (cell, otter_test), share in zip(otter_tests, points, strict=True):
            statements = self._parse_test(otter_test.code, cell)
            setup = self._add_test(statements, otter_test.hidden)
            test = InlineTest(
                form=self._form,
                source=format_statements([*setup, *statements]),
                hidden=otter_test.hidden,
                points=share,
                output=_get_saved_output(cell),
                hint=otter_test.failure_message,
                success_message=otter_test.success_message,
            )
            tests.append((cell, test))
        return tests

    def _add_test(self, statements: list[ast.stmt], is_hidden: bool) -> list[ast.stmt]:
        """Return what the test needs of earlier ones. A public test needs no hidden one."""
        setup = (self._all_tests if is_hidden else self._public_tests).find_setup(statements)
        own = [
            statement
            for statement in statements
            if is_import(statement) or not analyze_names([statement]).binds & self._notebook_names
        ]
        self._all_tests.add_test(own)
        if not is_hidden:
            self._public_tests.add_test(own)
        return setup

    def _parse_test(self, code: str, cell: SourceCell) -> list[ast.stmt]:
        """Return the statements of `code`. A test of the form "function" loses its call."""
        try:
            body = ast.parse(code).body
        except SyntaxError as error:
            line = (error.text or "").strip()
            message = f"this test is not plain Python: {error.msg}, in `{line}`."
            raise cell.make_error(message) from None
        if self._form == "function":
            if not (0 < len(body) <= 2 and isinstance(body[0], ast.FunctionDef)):
                raise cell.make_error(
                    "with `ok_format: false`, a test is one function and at most one call to it."
                )
            return body[:1]
        if not body:
            self._warn(f"{cell.location}: this test has no code, so every submission passes it.")
        return body or [ast.Pass()]


def _get_saved_output(cell: SourceCell) -> str | None:
    """Return the text that `cell` printed or displayed; None if it was never executed."""
    if not (cell.node.get("outputs") or cell.node.get("execution_count")):
        return None
    texts = []
    for output in cell.node.get("outputs", ()):
        if output.get("name") == "stdout":
            texts.append("".join(output["text"]))
        elif output["output_type"] == "execute_result":
            texts.append("".join(output["data"].get("text/plain", "")))
    return "".join(texts)
