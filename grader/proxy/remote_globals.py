"""A test's view of the student's global names."""

import builtins
import sys
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .client import ClientConnection
from .globals_tracker import RestrictedGlobalsTracker
from .protocol import Operation
from .proxies import is_instance_of, is_mirror


class RemoteGlobals(dict[str, Any]):
    """A test's globals, in which a missing name is fetched from the student's namespace.

    A student's global does not hide a builtin, unless it is among `shadowed_builtins`. A global
    that is a module of `local_packages` is this process's own copy. With `shared_names`, the
    student's later assignments are seen here, and the test's assignments to those names there.
    """

    def __init__(
        self,
        connection: ClientConnection,
        shadowed_builtins: Collection[str] = (),
        local_packages: Collection[str] = (),
        shared_names: Collection[str] | None = None,
    ) -> None:
        super().__init__(__name__="__main__")
        self["__builtins__"] = vars(builtins) | {"isinstance": is_instance_of}
        self._connection = connection
        self._shadowed_builtins, self._local_packages = shadowed_builtins, local_packages
        self._requested_names: set[str] = set()
        self._tracker = None
        if shared_names is not None:
            self._tracker = RestrictedGlobalsTracker(self, shared_names)
            connection.trackers.append(self._tracker)

    def fetch_names(self, names: Iterable[str]) -> None:
        """Bind those of `names` that the student has bound, with one request."""
        names = tuple(filter(self._is_unfetched, names))
        self._requested_names.update(names)
        is_tracked = self._tracker is not None
        for name, value, module_name in self._connection.request(
            Operation.GET_GLOBALS, names, is_tracked
        ):
            if name in names:
                self[name] = self._find_local_module(module_name) or value
                if is_mirror(value) and name[0].isupper():
                    self._connection.guard.named_classes.append(value)
        if self._tracker:
            self._tracker.track_names(names)

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self[name]

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and self._is_unfetched(name):
            self.fetch_names([name])
        return super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        remote_names = filter(self._is_unfetched, self._connection.request(Operation.LIST_GLOBALS))
        return iter([*super().__iter__(), *remote_names])

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def keys(self) -> Any:
        return dict.fromkeys(self).keys()

    def values(self) -> Any:
        return [value for _, value in self.items()]

    def items(self) -> Any:
        self.fetch_names(self)
        return super().items()

    def copy(self) -> "RemoteGlobals":
        clone = RemoteGlobals(self._connection, self._shadowed_builtins, self._local_packages)
        clone.update(super().items())
        clone._requested_names = set(self._requested_names)
        return clone

    def _is_unfetched(self, name: str) -> bool:
        is_builtin = hasattr(builtins, name) and name not in self._shadowed_builtins
        return not (is_builtin or name in self._requested_names or super().__contains__(name))

    def _find_local_module(self, module_name: str) -> Any:
        is_local = module_name.partition(".")[0] in self._local_packages
        return sys.modules.get(module_name) if is_local else None
