"""Make `import` and `inspect` in a test's process reach the student's modules and source."""

import inspect
import sys
from collections.abc import Collection
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .client import ClientConnection
from .protocol import Operation
from .proxies import get_info, is_mirror, is_proxy


class RemoteImporter:
    """Imports each of `module_names`, and its submodules, from the other side of `connection`.

    The modules outlive a connection: they use the one that is current at each access.
    """

    def __init__(self, module_names: Collection[str]) -> None:
        self._prefixes = tuple(f"{name}." for name in module_names)
        self._connection: ClientConnection | None = None
        self._proxies: dict[str, Any] = {}

    def install(self) -> None:
        """Replace this process's own copies of the modules. This cannot be undone."""
        for name in [name for name in sys.modules if self.is_remote(name)]:
            del sys.modules[name]
            parent_name, _, attribute = name.rpartition(".")
            getattr(sys.modules.get(parent_name), "__dict__", {}).pop(attribute, None)
        sys.meta_path.insert(0, self)
        inspect.findsource = _find_source

    def connect(self, connection: ClientConnection) -> None:
        self._connection, self._proxies = connection, {}

    def is_remote(self, module_name: str) -> bool:
        return f"{module_name}.".startswith(self._prefixes)

    def get_proxy(self, module_name: str) -> Any:
        assert self._connection
        if module_name not in self._proxies:
            proxy = self._connection.request(Operation.IMPORT_MODULE, module_name)
            self._proxies[module_name] = proxy
        return self._proxies[module_name]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if self.is_remote(name) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        self.get_proxy(spec.name)  # raises the student's `ImportError`
        return _RemoteModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


class _RemoteModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__" and not hasattr(self._get_proxy(), name):
            return [name for name in dir(self) if not name.startswith("_")]
        if name.startswith("__") and name not in ("__all__", "__version__"):
            raise AttributeError(name)
        return getattr(self._get_proxy(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        elif not isinstance(value, _RemoteModule):  # `import` binds a submodule in its parent
            setattr(self._get_proxy(), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._get_proxy(), name)

    def __dir__(self) -> list[str]:
        return dir(self._get_proxy())

    def _get_proxy(self) -> Any:
        return vars(self)["__loader__"].get_proxy(self.__name__)


_find_local_source = inspect.findsource


def _find_source(object: Any) -> Any:
    if is_proxy(object) or is_mirror(object):
        peer = get_info(object if is_mirror(object) else type(object)).peer
        return peer.request(Operation.FIND_SOURCE, object)
    return _find_local_source(object)
