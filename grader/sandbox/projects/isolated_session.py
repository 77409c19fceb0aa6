"""A pytest session in a test process, where the student's modules are proxies."""

import math
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import _pytest.tmpdir

from ...core.errors import CheckFailure
from ...proxy.client import ClientConnection
from ...proxy.comparisons import ComparisonGuard, GuardPolicy
from ...proxy.exceptions import get_remote_details
from ...proxy.process_state import SettingsTracker
from ...proxy.protocol import BoundaryError, Operation
from ...proxy.remote_modules import RemoteImporter
from ..channel import Channel, MessageType
from .messages import SHARED_DIRECTORY, ProcessConfig, TestReport, TestRequest, TestStatus
from .session import PytestSession

# A test framework treats some exceptions of these packages as a success, or as an invalid example.
_FRAMEWORK_PACKAGES = ("unittest", "_pytest", "pluggy", "hypothesis")
# The student's code does not raise these because it has a proxy in place of an object.
_ORDINARY_ERRORS = (NotImplementedError, ImportError, SyntaxError, OSError)
_DIRECTORY_SETTING = 0  # its index in the changes of a `SettingsTracker`


class IsolatedSession(PytestSession):
    """Module-level proxies outlive a test, so all tests share one connection."""

    def __init__(self, channel: Channel, config: ProcessConfig) -> None:
        super().__init__(channel, config)
        tempfile.tempdir = os.environ["TMPDIR"] = str(self._root.parent / SHARED_DIRECTORY)
        # pytest names `tmp_path` after a case's arguments, which may include the expected value.
        _pytest.tmpdir._mk_tmp = lambda request, factory: factory.mktemp("test")
        self._connection = _Connection(
            self._send_to_student, GuardPolicy(), (), _SuiteModules(self._root)
        )
        self._connection.trackers[1] = _SettingsTracker(str(self._root))
        importer = RemoteImporter(config.student_modules)
        importer.install()
        importer.connect(self._connection)

    def _run_pytest(self, request: bytes) -> bytes:
        directory = tempfile.gettempdir()
        if hasattr(os, "geteuid") and os.stat(directory).st_uid != os.geteuid():
            _share_new_files(directory)
        return super()._run_pytest(request)

    def _run_test(self, request: TestRequest) -> TestReport:
        connection, features = self._connection, request.solution_features
        connection.features.clear()
        policy = GuardPolicy(is_solution=features is None, solution_features=features)
        connection.guard = ComparisonGuard(connection, policy, connection.features)
        initial_cost, max_cost = connection.cost, self._config.max_cost
        connection.max_cost = math.inf if max_cost is None else initial_cost + max_cost
        report = super()._run_test(request)
        if connection.boundary_error:  # even if the test caught it
            report = TestReport(TestStatus.RAISED, str(connection.boundary_error))
            report.is_disconnected = True
        report.features = sorted({*report.features, *connection.features})
        report.cost = connection.cost - initial_cost
        return report

    def _configure_hypothesis(self, function: Callable[..., Any], seed: int) -> None:
        from .hypothesis_settings import make_repeatable

        make_repeatable(function, seed, shrinks=False)

    def _describe_exception(self, error: BaseException) -> TestReport:
        """Also add the features that tell whether the boundary may have caused `error`."""
        try:
            report = super()._describe_exception(error)
        except BoundaryError as boundary_error:  # formatting the exception used a proxy
            report = TestReport(TestStatus.RAISED, str(boundary_error))
        report.is_disconnected = self._connection.boundary_error is not None
        report.is_conclusive = isinstance(error, CheckFailure)
        if report.is_conclusive:
            report.message = str(error)
        if get_remote_details(error) is not None:
            if self._connection.has_test_objects and not isinstance(error, _ORDINARY_ERRORS):
                report.features.append("remote error")
            return report
        has_cause = self._connection.features or isinstance(error, OSError)
        if has_cause and report.status is TestStatus.RAISED and not isinstance(error, ImportError):
            report.features.append("local error")
        return report

    def _send_to_student(self, request: bytes) -> bytes:
        handlers = {MessageType.PROXY: self._connection.handle_request}
        return self._channel.request(request, handlers, MessageType.PROXY)


class _SuiteModules(Collection[str]):
    """The names of the imported modules of the suite. Their objects cross only as proxies."""

    def __init__(self, root: Path) -> None:
        self._prefix = f"{root}{os.sep}"

    def __contains__(self, name: object) -> bool:
        namespace = getattr(sys.modules.get(str(name)), "__dict__", {})
        return os.path.abspath(namespace.get("__file__") or os.sep).startswith(self._prefix)

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, list(sys.modules))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _Connection(ClientConnection):
    has_test_objects = False  # the student's code has received a proxy or a copy of one
    max_cost = math.inf

    def request(self, operation: Operation, *operands: Any) -> Any:
        if self.cost > self.max_cost:
            self.abort("the test makes too many calls")
        try:
            return _call_student(super().request, operation, *operands)
        finally:
            self.has_test_objects |= bool(self.features & {"callback", "instance"})

    def call_special(self, proxy: Any, name: str, args: tuple[Any, ...], kwargs: Any) -> Any:
        """An iterator raises its exception after the request that received it."""
        return _call_student(super().call_special, proxy, name, args, kwargs)


def _call_student(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function`, and let no exception of the student's control the test framework."""
    try:
        return function(*args)
    except BaseException as error:
        packages = {str(cls.__module__).partition(".")[0] for cls in type(error).__mro__}
        is_control_flow = not isinstance(error, (Exception, SystemExit))
        is_remote = get_remote_details(error) is not None
        if is_remote and (is_control_flow or packages.intersection(_FRAMEWORK_PACKAGES)):
            raise AssertionError(f"The code raised {type(error).__name__}.") from None
        raise


class _SettingsTracker(SettingsTracker):
    """Keeps the test out of the student's directory, whose files it must not trust.

    The student's process follows the test to another directory, and back to its own.
    """

    def __init__(self, root: str) -> None:
        super().__init__(is_source=False)
        self._root, self._student_root = root, ""

    def collect_changes(self) -> tuple[Any, ...]:
        return tuple(
            (index, self._student_root)
            if index == _DIRECTORY_SETTING and value == self._root
            else (index, value)
            for index, value in super().collect_changes()
        )

    def apply_changes(self, changes: tuple[Any, ...]) -> None:
        values = dict(changes)
        directory = values.pop(_DIRECTORY_SETTING, "")
        self._student_root = self._student_root or str(directory)
        super().apply_changes(tuple(values.items()))


def _share_new_files(directory: str) -> None:
    """Let the student's process, which has another user, use what a test creates in `directory`."""
    os.umask(0)
    make_directory, open_file = os.mkdir, os.open

    def select_mode(path: Any, mode: int) -> int:
        return 0o777 if os.fsdecode(path).startswith(directory) else mode

    def make_shared_directory(path: Any, mode: int = 0o777, **options: Any) -> None:
        make_directory(path, select_mode(path, mode), **options)

    def open_shared_file(path: Any, flags: int, mode: int = 0o777, **options: Any) -> int:
        return open_file(path, flags, select_mode(path, mode), **options)

    os.mkdir, os.open = make_shared_directory, open_shared_file
