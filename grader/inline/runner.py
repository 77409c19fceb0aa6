"""Run an Otter or nbgrader test, in the student's process or on proxies in a test process."""

from __future__ import annotations

import ast
import contextlib
import doctest
import functools
import importlib
import inspect
import io
import re
import sys
import traceback
from pathlib import Path
from typing import Any, Literal

from ..core.errors import CheckFailure
from .recorder import ValueRecorder
from .rewriter import TEST_FILENAME, compile_test
from .stderr import fail_on_stderr
from .tamper_detection import reject_tampering, undo_patches

# Bundles store these values.
ImportedTestForm = Literal[
    "cell",  # an Otter test cell, with the output that it must display
    "function",  # code whose last statement defines a function of the student's globals
    "doctest",  # doctest examples, with their outputs
    "shared",  # an nbgrader test cell, which can modify the notebook's namespace
]

_MAX_OUTPUT_LENGTH, _MAX_HINT_LENGTH = 1 << 20, 1000
_NUMPY_SCALAR = re.compile(r"np\.(?:(True|False)_|\w+\d+\(([^()]*)\)|str_\(('[^']*')\))")


def run_test(namespace: dict[str, Any], files: dict[str, bytes], **test: Any) -> Any:
    """Call `execute_test` in the student's process, where `files` exist while the test runs."""
    undo_patches()
    recorder = ValueRecorder(namespace, test["own"])
    with contextlib.ExitStack() as stack:
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
            stack.callback(Path(name).unlink, missing_ok=True)
            importlib.invalidate_caches()
        result = execute_test(namespace, recorder, **test)
    reject_tampering(namespace, test["source"], recorder.values)
    return result


def execute_test(
    namespace: dict[str, Any],
    recorder: ValueRecorder,
    form: ImportedTestForm,
    source: str,
    output: str | None,
    imports: list[str],
    own: list[str],
    ignored_stderr: str | None = None,
    is_pretty: bool = False,
) -> Any:
    """Run the test `source` against `namespace`, and raise an exception if it fails.

    A "cell" test returns its output, and a "shared" test its last value and its output.
    `output` is the expected output of a "cell" test; None accepts any. `imports` are statements to
    run first. `own` lists the builtins that the test or the answer is meant to shadow. Unless
    `ignored_stderr` is None, the test fails if it writes text to stderr that this regex does not
    match. If `is_pretty`, a value is displayed as Jupyter does it.
    Bundles store the parameter names from `form` on.
    """
    scope = namespace if form == "shared" else namespace.copy()
    scope.update(recorder.helpers)
    for statement in imports:
        with contextlib.suppress(ImportError):
            exec(statement, scope)
    with contextlib.ExitStack() as stack:
        if ignored_stderr is not None:
            stack.enter_context(fail_on_stderr(ignored_stderr, TEST_FILENAME, namespace))
        if form == "doctest":
            for example in doctest.DocTestParser().get_examples(source):
                _TestCode(example.source, scope, recorder).run_example(example)
            return None
        code = _TestCode(source, scope, recorder, is_pretty)
        value = code.run(form)
        if form == "shared":
            return value, code.stdout.all_output.getvalue()[-_MAX_HINT_LENGTH:]
        if form != "cell":
            return None
        if output is not None:
            code.assert_output(output)
        return code.stdout.test_output.getvalue()


class _CapturedStdout(io.TextIOBase):
    """Records all output, and separately the output that the test's own code writes."""

    def __init__(self) -> None:
        self.all_output, self.test_output = io.StringIO(), io.StringIO()

    def write(self, text: str) -> int:
        if self.all_output.tell() < _MAX_OUTPUT_LENGTH:
            self.all_output.write(text)
        if sys._getframe(1).f_code.co_filename == TEST_FILENAME:
            self.test_output.write(text)
        return len(text)


class _TestCode:
    """One test, or one example of a doctest, to execute with `scope` as its globals."""

    def __init__(
        self, source: str, scope: dict[str, Any], recorder: ValueRecorder, is_pretty: bool = False
    ) -> None:
        self.stdout = _CapturedStdout()
        self._is_pretty = is_pretty
        self._source, self._scope, self._recorder = source, scope, recorder

    @functools.cached_property
    def _tree(self) -> ast.Module:
        return ast.parse(self._source)

    def run(self, form: ImportedTestForm) -> Any:
        """Execute the code. Convert its own `AssertionError` or `NameError` to `CheckFailure`."""
        try:
            return self._execute_with_capture(form)
        except (AssertionError, NameError) as error:
            frame, line_number = list(traceback.walk_tb(error.__traceback__))[-1]
            if isinstance(error, CheckFailure) or frame.f_code.co_filename != TEST_FILENAME:
                raise
            if isinstance(error, NameError):
                suggestion = "Run the cell that defines it, without errors."
                raise CheckFailure(f"`{error.name}` is not defined. {suggestion}") from None
            condition = self._find_asserted_condition(line_number)
            hint = self.stdout.test_output.getvalue()[-_MAX_HINT_LENGTH:]
            message = f"{error}\n{hint}" if form == "shared" else str(error)
            raise self._recorder.explain_failure(condition, message.strip()) from None

    def run_example(self, example: doctest.Example) -> None:
        """Execute the code, and compare its output or its exception with those of `example`."""
        flags = sum(flag for flag, is_enabled in example.options.items() if is_enabled)
        if flags & doctest.SKIP:
            return
        if example.exc_msg is None:
            self.run("doctest")
            self.assert_output(example.want, flags)
        else:
            self._assert_raises(example.exc_msg, flags)

    def assert_output(self, expected: str, flags: int = 0) -> None:
        """Fail unless the output is `expected`, with or without what the student's code printed."""
        test_output, all_output = self.stdout.test_output, self.stdout.all_output
        if any(_outputs_match(o.getvalue(), expected, flags) for o in (test_output, all_output)):
            return
        statement = self._tree.body[-1]
        if isinstance(statement, ast.Expr) and _outputs_match(expected, "True", 0):
            raise self._recorder.explain_failure(statement.value)
        raise CheckFailure(
            f"`{ast.unparse(statement)}` does not give the expected output.",
            expected=expected.strip() or "nothing",
            actual=(test_output.getvalue() or all_output.getvalue()).strip() or "nothing",
            line=self._recorder.find_student_line(statement),
        )

    def _assert_raises(self, expected: str, flags: int) -> None:
        """Fail unless the code raises an exception whose traceback ends with `expected`."""
        actual = "no exception"
        try:
            self._execute_with_capture("cell")
        except CheckFailure:
            raise
        except Exception as error:
            actual = traceback.format_exception_only(error)[-1]
        end = ":" if flags & doctest.IGNORE_EXCEPTION_DETAIL else "\0"
        if not _outputs_match(actual.partition(end)[0], expected.partition(end)[0], flags):
            message = f"`{self._source.strip()}` should raise the expected exception."
            raise CheckFailure(message, expected.strip(), actual.strip())

    def _execute_with_capture(self, form: ImportedTestForm) -> Any:
        previous_hook = sys.displayhook
        sys.displayhook = self._display_pretty if self._is_pretty else sys.__displayhook__
        try:
            with contextlib.redirect_stdout(self.stdout):
                return self._execute(form)
        finally:
            sys.displayhook = previous_hook

    def _display_pretty(self, value: Any) -> None:
        from IPython.lib.pretty import pretty

        if value is not None:
            self.stdout.test_output.write(f"{pretty(value)}\n")

    def _execute(self, form: ImportedTestForm) -> Any:
        scope, value = self._scope, None
        student_globals = scope.copy() if form == "function" else {}
        for code in compile_test(self._source, form, self._recorder.shadowed_builtins):
            value = eval(code, scope)
        if form == "function":
            function = scope[self._tree.body[-1].name]  # type: ignore[attr-defined]
            names = inspect.signature(function).parameters
            function(
                **{n: student_globals if n == "env" else student_globals.get(n) for n in names}
            )
        return value

    def _find_asserted_condition(self, line_number: int) -> ast.AST:
        """Return the condition of the `assert` at `line_number`, or else the whole test."""
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Assert):
                last_line_number = node.end_lineno or 0
                if node.lineno <= line_number <= last_line_number:
                    return node.test
        return self._tree


def _outputs_match(actual: str, expected: str, flags: int) -> bool:
    """Compare as doctest does with `flags`, but read `np.float64(1.0)` as numpy 1 prints it."""
    actual, expected = (
        _NUMPY_SCALAR.sub(lambda match: match[match.lastindex or 0], text).strip() + "\n"
        for text in (actual, expected)
    )
    return doctest.OutputChecker().check_output(expected, actual, flags)
