"""Copy an exception to the other side, where `except` must catch it by its class."""

import builtins
from typing import Any, NamedTuple

from .protocol import Operation
from .proxies import Peer
from .special_methods import GUARDED_METHODS

_REMOTE_ATTRIBUTE = "__remote__"  # of a copy: the original's text and details


class ErrorFields(NamedTuple):
    args: tuple[Any, ...]  # of the built-in ancestor's constructor
    attributes: tuple[tuple[str, Any], ...]
    text: str
    details: Any = None  # what the sender's process knows about it, such as a source line


def split_error(error: Any) -> ErrorFields:
    is_os_error = isinstance(error, OSError)  # whose `args` omit the file names
    args: Any = OSError.__reduce__(error)[1] if is_os_error else error.args
    attributes = dict(vars(error))
    if isinstance(error, (NameError, ImportError, AttributeError)):
        attributes["name"] = error.name
    try:
        text = str(error)
    except Exception:
        text = ""
    return ErrorFields(args, tuple(attributes.items()), text)


def build_error(cls: Any, args: Any, attributes: Any, text: str, details: Any) -> BaseException:
    """Run only the constructor of the built-in ancestor, because others take other arguments."""
    if not type.__subclasscheck__(BaseException, cls):
        raise TypeError("the class of an exception must derive from BaseException")
    builtin: Any = next(base for base in cls.__mro__ if base is _get_builtin(base.__name__))
    error = builtin.__new__(cls, *args)
    builtin.__init__(error, *args)
    for name, value in attributes:
        if name == "name" and hasattr(builtin, name):
            builtin.name.__set__(error, value)
        elif _is_ordinary_attribute(name):
            vars(error)[name] = value
    vars(error)[_REMOTE_ATTRIBUTE] = str(text), details
    return error


def get_remote_details(error: BaseException) -> Any:
    """Return the untrusted `details` of a copied exception; None for a local one."""
    return vars(error).get(_REMOTE_ATTRIBUTE, (None, None))[1]


def create_error_class(
    peer: Peer, module_name: str, qualified_name: str, ancestors: list[type]
) -> type:
    """Return a class whose copied instances request missing attributes from the other side."""

    def get_attribute(error: BaseException, name: str) -> Any:
        if not (_is_ordinary_attribute(name) and _REMOTE_ATTRIBUTE in vars(error)):
            raise AttributeError(name)
        return peer.request(Operation.GET_ATTRIBUTE, error, name)

    body = {"__module__": module_name, "__qualname__": qualified_name}
    methods = {"__str__": _format_error, "__getattr__": get_attribute}
    return type(qualified_name.rpartition(".")[2], tuple(ancestors), body | methods)


def _get_builtin(name: str) -> Any:
    return vars(builtins).get(name)


def _is_ordinary_attribute(name: str) -> bool:
    return not name.startswith("__") and name not in GUARDED_METHODS


def _format_error(error: BaseException) -> str:
    if _REMOTE_ATTRIBUTE in vars(error):
        return vars(error)[_REMOTE_ATTRIBUTE][0]
    return BaseException.__str__(error)
