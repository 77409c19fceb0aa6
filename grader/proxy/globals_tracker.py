"""Keep some global names bound to the same objects in a test's namespace and a student's."""

from collections.abc import Iterable
from typing import Any

_UNBOUND = object()


class GlobalsTracker:
    """Sends the changes to the tracked names of `namespace`, and applies the other side's.

    A change is `(name, value)`, or `(name,)` for a deletion.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._values: dict[str, Any] = {}  # as the other side has them

    def track_names(self, names: Iterable[str]) -> None:
        self._values |= {name: self._get_value(name) for name in names}

    def collect_changes(self) -> tuple[Any, ...]:
        changes = []
        for name, old_value in self._values.items():
            if (value := self._get_value(name)) is not old_value and self._can_send(name):
                self._values[name] = value
                changes.append((name,) if value is _UNBOUND else (name, value))
        return tuple(changes)

    def apply_changes(self, changes: tuple[Any, ...]) -> None:
        for name, *values in changes:
            if self._can_receive(name):
                self._values[name] = values[0] if values else _UNBOUND
                if values:
                    dict.__setitem__(self._namespace, name, values[0])
                else:
                    dict.pop(self._namespace, name, None)

    def _can_send(self, name: str) -> bool:
        return True

    def _can_receive(self, name: str) -> bool:
        return True

    def _get_value(self, name: str) -> Any:
        return dict.get(self._namespace, name, _UNBOUND)


class RestrictedGlobalsTracker(GlobalsTracker):
    """The test's tracker. Of the test's own variables, it exposes only `shared_names`."""

    def __init__(self, namespace: dict[str, Any], shared_names: Iterable[str]) -> None:
        super().__init__(namespace)
        self._shared_names = frozenset(shared_names)
        self.track_names(self._shared_names)

    def _can_send(self, name: str) -> bool:
        return name in self._shared_names

    def _can_receive(self, name: str) -> bool:
        return name in self._values and self._get_value(name) is self._values[name]
