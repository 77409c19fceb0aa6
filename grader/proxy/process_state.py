"""Trackers of the state that a test and a student's code would share in one process."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .random_state import get_random_state, set_random_state

_MAX_OUTPUT_LENGTH = 1 << 20  # characters of one stream in one message
# The options that hold functions are omitted, because those would format the test's own values.
_NUMPY_OPTIONS = ("precision", "threshold", "edgeitems", "linewidth", "suppress", "sign", "legacy")
_TORCH_OPTIONS = ("precision", "threshold", "edgeitems", "linewidth", "sci_mode")
_PANDAS_OPTIONS = ("max_rows", "min_rows", "max_columns", "max_colwidth", "width", "precision")


@dataclass(frozen=True)
class _Setting:
    """A global of a module. `read` and `write` take that module, and exchange comparable data."""

    module_name: str
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], Any]
    is_read_once: bool = False  # it is slow to read, and only a notebook's top level sets it


def _describe_generator(module_name: str, get_generator: Callable[[Any], Any]) -> _Setting:
    return _Setting(
        module_name,
        lambda module: get_random_state(get_generator(module)),
        lambda module, state: set_random_state(get_generator(module), state),
    )


def _write_pandas_options(pandas: Any, values: tuple[Any, ...]) -> None:
    for name, value in zip(_PANDAS_OPTIONS, values, strict=True):
        pandas.set_option(f"display.{name}", value)


def _write_decimal_context(decimal: Any, values: tuple[Any, ...]) -> None:
    decimal.getcontext().prec, decimal.getcontext().rounding = values


_SETTINGS = (
    _Setting("os", lambda _: os.getcwd(), lambda _, path: os.chdir(path)),
    _describe_generator("random", lambda random: random._inst),
    _describe_generator("numpy.random", lambda random: random.mtrand._rand),
    _describe_generator("torch", lambda torch: torch.default_generator),
    _Setting("torch", lambda torch: torch.is_grad_enabled(), lambda t, on: t.set_grad_enabled(on)),
    _Setting(
        "torch",
        lambda torch: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda torch, name: torch.set_default_dtype(getattr(torch, name)),
    ),
    _Setting(
        "numpy",
        lambda numpy: tuple(map(numpy.get_printoptions().get, _NUMPY_OPTIONS)),
        lambda numpy, values: numpy.set_printoptions(
            **dict(zip(_NUMPY_OPTIONS, values, strict=True))
        ),
    ),
    _Setting(
        "torch",
        lambda torch: tuple(getattr(torch._tensor_str.PRINT_OPTS, n) for n in _TORCH_OPTIONS),
        lambda torch, values: torch.set_printoptions(
            **dict(zip(_TORCH_OPTIONS, values, strict=True))
        ),
        is_read_once=True,
    ),
    _Setting(
        "pandas",
        lambda pandas: tuple(pandas.get_option(f"display.{name}") for name in _PANDAS_OPTIONS),
        _write_pandas_options,
        is_read_once=True,
    ),
    _Setting(
        "decimal",
        lambda decimal: (decimal.getcontext().prec, decimal.getcontext().rounding),
        _write_decimal_context,
    ),
)


class SettingsTracker:
    """Tracks the working directory, the global random generators and the libraries' options.

    The first values come from the side that `is_source`.
    """

    def __init__(self, is_source: bool) -> None:
        self._values: dict[int, Any] = {} if is_source else dict(self._read_settings({}))

    def collect_changes(self) -> tuple[Any, ...]:
        values = self._values
        changes = [item for item in self._read_settings(values) if item[1] != values.get(item[0])]
        values.update(changes)
        return tuple(changes)

    def apply_changes(self, changes: tuple[Any, ...]) -> None:
        for index, value in changes:
            setting = _SETTINGS[index]
            module = sys.modules.get(setting.module_name)
            if module is not None and value != self._values.get(index):
                setting.write(module, value)
                self._values[index] = value

    @staticmethod
    def _read_settings(known_values: dict[int, Any]) -> Iterator[tuple[int, Any]]:
        for index, setting in enumerate(_SETTINGS):
            module = sys.modules.get(setting.module_name)
            if module is not None and not (setting.is_read_once and index in known_values):
                with contextlib.suppress(OSError):  # the working directory was removed
                    yield index, setting.read(module)


class OutputTracker:
    """Writes what one side prints within `capture` to the other side's current streams."""

    def __init__(self) -> None:
        self._stdout, self._stderr = _BoundedOutput(), _BoundedOutput()

    @contextlib.contextmanager
    def capture(self) -> Iterator[None]:
        with contextlib.redirect_stdout(self._stdout), contextlib.redirect_stderr(self._stderr):
            yield

    def collect_changes(self) -> tuple[Any, ...]:
        texts = self._stdout.take_text(), self._stderr.take_text()
        return texts if any(texts) else ()

    def apply_changes(self, changes: tuple[Any, ...]) -> None:
        for stream, text in zip((sys.stdout, sys.stderr), changes, strict=True):
            if text:
                stream.write(text)


class _BoundedOutput(io.TextIOBase):
    def __init__(self) -> None:
        self._buffer = io.StringIO()

    def write(self, text: str) -> int:
        if self._buffer.tell() < _MAX_OUTPUT_LENGTH:
            self._buffer.write(text)
        return len(text)

    def take_text(self) -> str:
        if not self._buffer.tell():
            return ""
        buffer, self._buffer = self._buffer, io.StringIO()
        return buffer.getvalue()[:_MAX_OUTPUT_LENGTH]
