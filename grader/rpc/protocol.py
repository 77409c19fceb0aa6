"""The RPC vocabulary. A request is `(operation, *operands)` and a reply is `(status, *fields)`.

Both are encoded by `core.codec`. docs/architecture.md lists the operands of each operation.
"""

from __future__ import annotations

from enum import Enum

MAX_TEXT_LENGTH = 2000  # characters of one message or source line in a reply


class Operation(Enum):
    # Served by `RpcServer`, in the sandbox and in a student's kernel.
    BEGIN_CHECK = "begin_check"
    GET_GLOBAL = "get_global"
    OVERRIDE_GLOBALS = "override_globals"
    GET_ATTRIBUTE = "get_attribute"
    SET_ATTRIBUTE = "set_attribute"
    GET_ITEM = "get_item"
    SET_ITEM = "set_item"
    GET_LENGTH = "get_length"
    CALL = "call"
    OBSERVE_CALL = "observe_call"
    CAPTURE_FIGURE = "capture_figure"
    CALL_SOURCE = "call_source"
    TRACK_GRADIENTS = "track_gradients"
    GET_ITERATOR = "get_iterator"
    GET_NEXT = "get_next"
    FIND_RETURN_LINE = "find_return_line"
    RUN_IMPORTED_TEST = "run_imported_test"
    # Served only by the sandbox's `Interpreter`.
    OPEN_NOTEBOOK = "open_notebook"
    EXECUTE_STATEMENT = "execute_statement"
    FORK_SNAPSHOT = "fork_snapshot"
    COUNT_THREADS = "count_threads"
    LIST_IMPORTED_MODULES = "list_imported_modules"


class ReplyStatus(Enum):
    VALUE = "value"  # fields: the return value
    FAILURE = "failure"  # fields: the arguments of `CheckFailure`
    RAISED = "raised"  # fields: the arguments of `rebuild_remote_error`


class ReferenceKind(Enum):
    """How a request refers to a value that is not plain data."""

    GLOBAL = "global"  # key: a name in the server's namespace
    OBJECT = "object"  # key: an index into the objects that the server has returned
    CALLBACK = "callback"  # key: an index into the functions that the client has sent
