"""The vocabulary of a connection. docs/architecture.md describes the messages."""

from enum import StrEnum
from typing import Any, Protocol


class Operation(StrEnum):
    # Served by both sides.
    GET_ATTRIBUTE = "get_attribute"
    SET_ATTRIBUTE = "set_attribute"
    DELETE_ATTRIBUTE = "delete_attribute"
    CALL = "call"
    CALL_SPECIAL = "call_special"
    TAKE_ITEMS = "take_items"
    COPY = "copy"
    CONVERT = "convert"
    # Served only by the student's side.
    GET_GLOBALS = "get_globals"
    LIST_GLOBALS = "list_globals"
    IMPORT_MODULE = "import_module"
    FIND_SOURCE = "find_source"
    CREATE_CLASS = "create_class"
    GET_INHERITED = "get_inherited"
    TRY_UNRELATED = "try_unrelated"
    SYNCHRONIZE = "synchronize"


class Tag(StrEnum):
    """The first field of a node, which is a tuple. Any other value in a message is literal."""

    TUPLE = "tuple"  # the items
    FROZENSET = "frozenset"  # the items
    SLICE = "slice"  # start, stop, step
    NAN = "nan"
    NOT_IMPLEMENTED = "not_implemented"
    TORCH = "torch"  # the class name of a size, dtype or device, and its value
    MAPPING_VIEW = "mapping_view"  # a dict
    DATA = "data"  # an immutable value, encoded by `core.codec`
    SHARED = "shared"  # the key of a shared value
    OBJECT = "object"  # the key of the sender's object, and the key of its class
    CLASS = "class"  # the key of the sender's class
    ERROR = "error"  # the key of the sender's exception, its class and its contents
    RETURNED = "returned"  # the key of the receiver's own object
    # Accepted only by the student's side.
    IMPORTED = "imported"  # a module name and a qualified name
    PICKLED = "pickled"  # a pickle


class Tracker(Protocol):
    """Keeps one part of the two processes' state equal. Each side has an instance."""

    def collect_changes(self) -> tuple[Any, ...]:
        """Return what has changed here since the last message; empty if nothing has."""

    def apply_changes(self, changes: tuple[Any, ...]) -> None:
        """Apply the other side's `changes`, which are untrusted."""


class BoundaryError(BaseException):
    """A value cannot cross. Derives from `BaseException` so that tests do not catch it."""
