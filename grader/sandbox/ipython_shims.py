"""IPython's history and `%%capture`, for statements that run without IPython."""

import ast
import builtins
import contextlib
import io
from typing import Any


class CapturedOutput:
    """The variable of `%%capture NAME`. It captures until the end of its cell."""

    def __init__(self, options: str) -> None:
        self.outputs: list[Any] = []
        self._stdout, self._stderr = io.StringIO(), io.StringIO()
        self._redirections = contextlib.ExitStack()
        if "--no-stdout" not in options:
            self._redirections.enter_context(contextlib.redirect_stdout(self._stdout))
        if "--no-stderr" not in options:
            self._redirections.enter_context(contextlib.redirect_stderr(self._stderr))
        _active_captures.append(self._redirections)

    @property
    def stdout(self) -> str:
        return self._stdout.getvalue()

    @property
    def stderr(self) -> str:
        return self._stderr.getvalue()

    def show(self) -> None:
        print(self.stdout, end="")

    __call__ = show

    def __str__(self) -> str:
        return self.stdout


_active_captures: list[contextlib.ExitStack] = []


def install_ipython_shims() -> None:
    """Define the builtins that translated magics and a program's history steps call."""
    vars(builtins).update(
        _start_capture_=CapturedOutput,
        _stop_capture_=_stop_captures,
        _record_input_=_record_input,
        _record_output_=_record_output,
    )


def add_output_recording(statements: list[ast.stmt]) -> None:
    """Make a cell's last statement, if it is an expression, store its value in the history."""
    if statements and isinstance(last := statements[-1], ast.Expr):
        last.value = ast.Call(ast.Name("_record_output_", ast.Load()), [last.value], [])
        ast.fix_missing_locations(last)


def _stop_captures() -> None:
    while _active_captures:
        _active_captures.pop().close()


def _record_input(source: str) -> None:
    shell = vars(builtins)["get_ipython"]()
    history = shell.history_manager
    number = len(history.input_hist_raw)
    history.store_inputs(number, shell.transform_cell(source), source)
    # IPython 9 increments the count before it runs a cell, and earlier versions after.
    shell.execution_count += number - shell.displayhook.prompt_count


def _record_output(value: Any) -> None:
    if value is not None:
        hook = vars(builtins)["get_ipython"]().displayhook
        if not hook.quiet():
            hook.update_user_ns(value)
