"""A pytest session that collects and runs tests when the judge requests it."""

import contextlib
import dataclasses
import importlib.metadata
import json
import os
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, NoReturn

import pytest

from ...core.seeding import derive_seed, seed_all
from .. import incidents
from ..channel import Channel, MessageType
from .failures import MAX_MESSAGE_LENGTH, describe_exception, unwrap_exception
from .messages import (
    CollectedTest,
    Collection,
    Command,
    ProcessConfig,
    TestReport,
    TestRequest,
    TestStatus,
)
from .tracing import CallTracer, describe_imports

_ARGUMENTS = (
    *("-p", "no:grader", "-p", "no:randomly", "--tb=no", "--color=no"),
    *("--continue-on-collection-errors", "--maxfail=0"),
    *("-W", "ignore::pytest.PytestAssertRewriteWarning"),  # the fork server imports the plugins
)
# pytest searches every installed distribution for plugins, twice. The fork server does that once.
_list_distributions = importlib.metadata.distributions
_PLUGIN_DISTRIBUTIONS = [
    d for d in _list_distributions() if d.entry_points.select(group="pytest11")
]


class PytestSession:
    """A pytest plugin. Before it collects a file, it sends the judge a request with its path."""

    def __init__(self, channel: Channel, config: ProcessConfig) -> None:
        self._channel, self._config, self._root = channel, config, Path.cwd()
        self._pid = os.getpid()
        self._collection = Collection()
        self._items: dict[str, pytest.Item] = {}
        self._test_paths: set[str] = set()
        self._reports: list[pytest.TestReport] = []  # of the current test, as are the exceptions
        self._exceptions: list[BaseException] = []
        self._tracer = CallTracer(self._root)
        os.register_at_fork(after_in_child=channel.socket.close)

    def serve(self) -> NoReturn:
        self._channel.serve_until_exit({MessageType.REQUEST: self._run_pytest})

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, Any]:
        importlib.metadata.distributions = _list_distributions
        try:
            return (yield)
        except BaseException as error:
            directory = Path(getattr(error, "path", None) or self._root / "conftest.py").parent
            is_nested = self._root in directory.parents
            path = directory.relative_to(self._root).as_posix() if is_nested else ""
            self._collection.errors[path] = self._describe_exception(error)
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        vars(config.option).update(numprocesses=0, dist="no", no_cov=True)  # from `addopts`
        return (yield)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._test_paths.add(collector.nodeid)
            self._channel.request(collector.nodeid.encode())

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        try:
            report = yield
        except (KeyboardInterrupt, SystemExit, pytest.exit.Exception) as error:
            self._collection.errors[collector.nodeid] = self._describe_exception(error)
            return pytest.CollectReport(collector.nodeid, "failed", str(error), [])
        if not report.passed:
            path = "" if collector.nodeid == "." else collector.nodeid
            failure = self._describe_exception(report.call.excinfo.value)
            failure.status = TestStatus.SKIPPED if report.skipped else failure.status
            self._collection.errors[path] = failure
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        if "hypothesis" in sys.modules:
            from .hypothesis_settings import ignore_local_constants

            ignore_local_constants()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self._items = {item.nodeid: item for item in session.items}
        self._collection.tests = list(map(_describe_item, session.items))
        try:
            self._channel.send(MessageType.REPLY, self._encode_reply(self._collection))
            self._channel.serve({MessageType.REQUEST: self._handle_request})
        finally:
            os._exit(0)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo:
            self._exceptions.append(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def _run_pytest(self, request: bytes) -> bytes:
        """Handle `Command.COLLECT`. This returns only if pytest ends before its test loop."""
        _, paths = json.loads(request)
        temporary_directory = os.path.join(tempfile.gettempdir(), "pytest")
        importlib.metadata.distributions = _list_plugin_distributions
        sys.argv = ["pytest", *paths]
        # An empty file stops pytest's search for a configuration above the project.
        (self._root.parent / "pytest.ini").touch()
        directories = f"--rootdir={self._root}", f"--basetemp={temporary_directory}"
        with (self._root.parent / "pytest.log").open("w+") as log:
            try:
                with contextlib.redirect_stderr(log):
                    pytest.main([*_ARGUMENTS, *directories, *paths], [self])
                log.seek(0)
                failure = TestReport(TestStatus.RAISED, log.read(MAX_MESSAGE_LENGTH).strip())
            except BaseException as error:
                failure = self._describe_exception(error)
        errors = self._collection.errors or {"": failure}
        return self._encode_reply(Collection([], errors, has_session=False))

    def _handle_request(self, request: bytes) -> bytes:
        command, argument = json.loads(request)
        match Command(command):
            case Command.RUN:
                return self._encode_reply(self._run_test(TestRequest(**argument)))
            case Command.RUN_DECOY:
                return self._encode_reply(self._run_decoy())
            case _:
                return self._encode_reply(describe_imports(self._root))

    def _run_test(self, request: TestRequest) -> TestReport:
        item = self._items[request.test_id]
        seed_all(seed := derive_seed(request.test_id))
        function: Any = getattr(item, "function", None)
        if hasattr(function, "hypothesis"):
            self._configure_hypothesis(function, seed)
        if not self._config.is_traced:
            return self._run_item(item)
        with self._tracer.record_calls():
            report = self._run_item(item)
        report.functions = self._tracer.list_functions()
        report.process_effect = self._tracer.find_process_effect(self._config.student_modules)
        return report

    def _configure_hypothesis(self, function: Callable[..., Any], seed: int) -> None:
        from .hypothesis_settings import make_repeatable

        make_repeatable(function, seed, shrinks=True)

    def _run_item(self, item: pytest.Item) -> TestReport:
        """Fixtures of a wider scope stay active until a test outside that scope runs."""
        self._reports, self._exceptions = [], []
        with contextlib.suppress(Exception, pytest.fail.Exception):
            item.session._setupstate.teardown_exact(item)
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        except BaseException as error:
            return self._describe_exception(error)
        failed_reports = [report for report in self._reports if not report.passed]
        if not failed_reports and any(report.when == "call" for report in self._reports):
            return TestReport(TestStatus.PASSED)
        if self._exceptions:
            failure = self._describe_exception(self._exceptions[0])
        else:
            message = "".join(report.longreprtext for report in failed_reports)
            failure = TestReport(TestStatus.FAILED, message[:MAX_MESSAGE_LENGTH])
        if failed_reports and all(report.skipped for report in failed_reports):
            is_expected = hasattr(failed_reports[0], "wasxfail")
            failure.status = TestStatus.EXPECTED_FAILURE if is_expected else TestStatus.SKIPPED
        return failure

    def _run_decoy(self) -> TestReport:
        session = next(iter(self._items.values())).session
        return self._run_item(pytest.Function.from_parent(session, name="test", callobj=_fail))

    def _describe_exception(self, error: BaseException) -> TestReport:
        error = unwrap_exception(error)
        incidents.record_exception(error)
        report = describe_exception(error, self._root, self._test_paths)
        report.incidents = incidents.take_report().decode()
        return report

    def _encode_reply(self, reply: Any) -> bytes:
        if os.getpid() != self._pid:  # the student's code forked, and the child returned here
            os._exit(0)
        text = json.dumps(dataclasses.asdict(reply), ensure_ascii=False)
        return text.encode(errors="replace")


def _list_plugin_distributions(**criteria: Any) -> Iterable[importlib.metadata.Distribution]:
    return _list_distributions(**criteria) if criteria else _PLUGIN_DISTRIBUTIONS


def _fail() -> None:
    raise AssertionError


def _describe_item(item: pytest.Item) -> CollectedTest:
    function = getattr(item, "function", None)
    weight = getattr(function, "__weight__", None)
    return CollectedTest(
        test_id=item.nodeid,
        markers=[marker.name for marker in item.iter_markers()],
        weight=None if weight is None else float(weight),
        visibility=str(getattr(function, "__visibility__", "visible")),
    )
