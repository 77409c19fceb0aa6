"""Emulate a rename across directories, which version 1 of Landlock always denies with EXDEV."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable
from typing import Any

from wrapt import wrap_function_wrapper


def install_shims() -> None:
    for name in ("rename", "replace"):
        wrap_function_wrapper(os, name, _rename_or_copy)


def _rename_or_copy(rename: Callable[..., None], _: Any, args: Any, kwargs: dict[str, Any]) -> None:
    try:
        rename(*args, **kwargs)
    except OSError as error:
        if error.errno != errno.EXDEV or {"src_dir_fd", "dst_dir_fd"} & kwargs.keys():
            raise
        _move_by_copying(os.fsdecode(error.filename), os.fsdecode(error.filename2))


def _move_by_copying(source: str, destination: str) -> None:
    """Copy `source` beside `destination`, so that a real rename decides what may be replaced."""
    is_directory = os.path.isdir(source) and not os.path.islink(source)
    copy_path = tempfile.mktemp(dir=os.path.dirname(os.path.abspath(destination)))
    remove = shutil.rmtree if is_directory else os.unlink
    if is_directory:
        shutil.copytree(source, copy_path, symlinks=True)
    else:
        shutil.copy2(source, copy_path, follow_symlinks=False)
    try:
        os.replace(copy_path, destination)
    except OSError:
        remove(copy_path)
        raise
    remove(source)
