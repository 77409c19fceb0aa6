"""Copy-on-write for links to shared, read-only files.

Code may save to the path of such a link, for example after a download. The link is then replaced
by a private file, so that the write succeeds. In a sandbox, Landlock denies any other write.
"""

import functools
import os
import shutil
import sys
from collections.abc import Iterable
from typing import Any

from wrapt import when_imported, wrap_function_wrapper

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
# These open their second argument in native code, which raises no audit event.
_NATIVE_WRITERS = {
    "safetensors.numpy": ("save_file", "filename"),
    "safetensors.torch": ("save_file", "filename"),
    "torch": ("save", "f"),
}

_protected_prefixes: set[str] = set()


def protect_paths(paths: Iterable[str]) -> None:
    """Apply copy-on-write to links whose targets are at or under `paths`."""
    _protected_prefixes.update(os.path.join(path, "") for path in paths)
    if _protected_prefixes:
        _install_hooks()


@functools.cache
def _install_hooks() -> None:
    sys.addaudithook(_handle_audit_event)
    for module_name, (name, parameter) in _NATIVE_WRITERS.items():
        wrapper = functools.partial(_call_native_writer, parameter)
        patch = functools.partial(wrap_function_wrapper, name=name, wrapper=wrapper)
        when_imported(module_name)(patch)


def _handle_audit_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "open" and args[2] & _WRITE_FLAGS and not args[2] & os.O_EXCL:
        _detach_link(args[0], keeps_content=not args[2] & os.O_TRUNC)


def _call_native_writer(parameter: str, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
    _detach_link(args[1] if len(args) > 1 else kwargs.get(parameter), keeps_content=False)
    return function(*args, **kwargs)


def _detach_link(path: Any, keeps_content: bool) -> None:
    if not (isinstance(path, (str, bytes, os.PathLike)) and os.path.islink(path)):
        return
    target = os.readlink(os.fsdecode(path))
    if os.path.join(target, "").startswith(tuple(_protected_prefixes)):
        os.unlink(path)
        if keeps_content:
            shutil.copyfile(target, os.fsdecode(path))
