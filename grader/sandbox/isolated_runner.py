"""The test process: runs imported tests, and reaches the student's code only by proxy."""

import contextlib
import marshal
import numbers
import os
import sys
from typing import Any, NoReturn

from ..core import codec
from ..core.errors import CheckFailure, RemoteError
from ..core.seeding import ENTROPY, derive_seed
from ..core.source_lines import find_return_line
from ..inline.recorder import ValueRecorder
from ..inline.rewriter import load_code
from ..inline.runner import execute_test
from ..proxy.client import ClientConnection
from ..proxy.comparisons import GuardPolicy
from ..proxy.exceptions import get_remote_details
from ..proxy.protocol import BoundaryError, Operation
from ..proxy.proxies import is_proxy, resolve_class
from ..proxy.remote_globals import RemoteGlobals
from ..proxy.remote_modules import RemoteImporter
from ..rpc.protocol import ReplyStatus
from ..rpc.server import encode_error
from .channel import Channel, MessageType
from .config import Feature, IsolatedTest, TestProcessConfig
from .course_files import CourseFiles

_BOUNDARY_FEATURE = "boundary error"


class IsolatedRunner:
    """Serves the judge: a request is an `IsolatedTest`, and its reply is `(reply, features, cost)`.

    The inner reply is the one that `RpcServer` would give. The judge relays `PROXY` messages.
    """

    def __init__(self, channel: Channel, config: TestProcessConfig) -> None:
        self._channel, self._course = channel, config.course
        self._files = CourseFiles(config.course)
        self._importer = RemoteImporter(config.course.remote_modules)
        self._connection: ClientConnection
        self._files.install()
        self._importer.install()
        if Feature.NBGRADER in config.features:
            os.environ["NBGRADER_EXECUTION"] = "autograde"
        if Feature.CUDA in config.features and "torch" in sys.modules:
            from .torch_shims import map_gpu_to_cpu

            map_gpu_to_cpu()

    def serve(self) -> NoReturn:
        self._channel.serve_until_exit({MessageType.REQUEST: self._handle_request})

    def _handle_request(self, request: bytes) -> bytes:
        test = IsolatedTest(*codec.decode(request))
        policy = GuardPolicy(test.is_solution, test.solution_features)
        connection = self._connection = ClientConnection(
            self._send_to_student, policy, self._course.given_modules, self._course.hidden_modules
        )
        self._importer.connect(connection)
        try:
            reply = codec.encode((ReplyStatus.VALUE.value, self._run_test(test)))
        except BaseException as error:
            reply = self._encode_failure(error)
        with contextlib.suppress(BoundaryError):
            connection.synchronize()
        connection.close()
        if connection.boundary_error:
            connection.features.add(_BOUNDARY_FEATURE)
            reply = encode_error(CheckFailure(str(connection.boundary_error)), "")
        return codec.encode((reply, sorted(connection.features), connection.cost))

    def _run_test(self, test: IsolatedTest) -> Any:
        connection, arguments = self._connection, test.arguments
        load_code(test.code)
        ENTROPY.seed(derive_seed(arguments["source"]))
        namespace = RemoteGlobals(
            connection, arguments["own"], self._course.local_packages, test.shared_names
        )
        namespace.fetch_names(test.global_names)

        def check_changed_file(name: str) -> None:
            feature = f"changed file:{name}"
            connection.features.add(feature)
            if test.solution_features is not None and feature not in test.solution_features:
                connection.abort(f"{name} is not as it was given")

        if changed_modules := self._files.find_changed_files(test.module_files):
            connection.abort(f"{changed_modules[0]} is not as it was given")
        recorder = _ProxyRecorder(namespace, arguments["own"], connection)
        with self._files.provide(test.is_hidden, check_changed_file):
            exec(marshal.loads(test.helper_code), namespace)
            result = execute_test(namespace, recorder, **arguments)
        if arguments["form"] != "shared":
            return result
        value, output = result  # only a number matters, and any other value may be a proxy
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        return float(value) if is_number else None, output

    def _encode_failure(self, error: BaseException) -> bytes:
        """Also add the features that tell whether the boundary may have caused `error`."""
        features, line = self._connection.features, get_remote_details(error)
        is_remote = line is not None
        if is_remote and not isinstance(error, NotImplementedError):
            if features & {"callback", "instance"} or isinstance(error, ReferenceError):
                features.add("remote error")
        elif isinstance(error, (ImportError, OSError, ReferenceError, RecursionError)):
            features.add("local error")
        if not isinstance(error, (Exception, SystemExit)):
            error = RemoteError(type(error).__name__)
        return encode_error(error, line if type(line) is str else "")

    def _send_to_student(self, request: bytes) -> bytes:
        handlers = {MessageType.PROXY: self._connection.handle_request}
        return self._channel.request(request, handlers, MessageType.PROXY)


class _ProxyRecorder(ValueRecorder):
    def __init__(
        self, namespace: RemoteGlobals, own: list[str], connection: ClientConnection
    ) -> None:
        super().__init__(namespace, own)
        self._connection = connection

    def resolve_class(self, value: Any) -> Any:
        return resolve_class(value)

    def find_return_line(self, value: Any) -> str:
        if not (is_proxy(value) and callable(value)):
            return ""
        line = self._connection.request(Operation.CALL, find_notebook_line, (value,), ())
        return line if type(line) is str else ""


def find_notebook_line(function: Any) -> str:
    """In the student's process, return the `return` line of a function from the notebook."""
    is_from_notebook = getattr(function, "__module__", None) == "__main__"
    return find_return_line(function) if is_from_notebook else ""
