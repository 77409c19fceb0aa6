"""The paths that a submission sees. Its directory has `work`, for its files, and `tmp`, its home.

Notebooks also name the directories of Colab and Kaggle, and /tmp. `ALIASES` maps these into
the sandbox. A mount namespace applies that map to all code. Where the kernel allows none, wrappers
apply it to the functions in `_PATH_FUNCTIONS` and to the commands of subprocesses.
"""

import contextlib
import ctypes
import functools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from wrapt import when_imported, wrap_function_wrapper

WORK_DIRECTORY, HOME_DIRECTORY = "work", "tmp"
ALIASES = {"/content": WORK_DIRECTORY, "/kaggle/working": WORK_DIRECTORY, "/tmp": HOME_DIRECTORY}

_HOST_ROOT = "/.host"  # where a mount namespace has the machine's root directory
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_PATH_FUNCTIONS = {
    "builtins": "open",
    "io": "open open_code",
    "os": "access chdir chmod link listdir lstat mkdir open readlink remove rename replace rmdir "
    "scandir stat statvfs symlink unlink utime",
    # The import system calls these.
    "_io": "open_code",
    "posix": "listdir stat",
    # These keep their own reference to `open`.
    "bz2": "_builtin_open",
    "numpy.lib._datasource": "open",
    "tarfile": "bltn_open",
    "tokenize": "_builtin_open",
    # These open files in native code.
    "cv2": "imread imwrite",
    "h5py": "File.__init__",
    "pyarrow.parquet": "read_table write_table",
    "safetensors.torch": "load_file save_file",
    "sqlite3": "connect",
    "torch": "load save jit.load jit.save jit.RecursiveScriptModule.save",
}
_COMMAND_FUNCTIONS = {"os": "system", "subprocess": "Popen.__init__"}

_sandbox_directory = ""


def enter_directory(sandbox_directory: str) -> None:
    """Set the working, import, home and temporary directories inside `sandbox_directory`."""
    global _sandbox_directory
    _sandbox_directory = sandbox_directory
    working_directory = os.path.join(sandbox_directory, WORK_DIRECTORY)
    os.chdir(working_directory)
    sys.path.insert(0, working_directory)
    sys.argv = ["notebook"]
    sys.dont_write_bytecode = True  # it would hide a module's second version within one second
    tempfile.tempdir = os.path.join(sandbox_directory, HOME_DIRECTORY)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "TEMP", "MPLCONFIGDIR"), tempfile.tempdir))


def get_directory(name: str = "") -> Path:
    """Return the directory that this process entered, or its subdirectory `name`."""
    return Path(_sandbox_directory, name)


def get_host_path(path: str) -> str:
    """Return the path under which this process, after `enter_directory`, finds the machine's."""
    return _HOST_ROOT + path if _sandbox_directory.startswith(f"{_HOST_ROOT}/") else path


def can_mount_aliases(mount_point: str) -> bool:
    """Return whether `mount_aliases` works here. A child tries, as a failure is irreversible."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        _replace_root(mount_point)
        os._exit(0)
    finally:
        os._exit(1)


def mount_aliases(sandbox_directory: str, mount_point: str, library_paths: Iterable[str]) -> str:
    """Give this process a root directory with `ALIASES`. Return `sandbox_directory`'s new path.

    The new root holds only links, so Landlock's rules apply as before. `mount_point` is an empty
    directory outside the sandbox. `library_paths` stay valid even if they are below an alias.
    """
    _replace_root(mount_point)
    sandbox_directory = _HOST_ROOT + sandbox_directory
    alias_roots = {PurePosixPath(alias).parts[1] for alias in ALIASES}
    for name in set(os.listdir(_HOST_ROOT)) - alias_roots - {os.path.basename(_HOST_ROOT)}:
        os.symlink(f"{_HOST_ROOT}/{name}", f"/{name}")
    for alias, name in ALIASES.items():
        os.makedirs(os.path.dirname(alias), exist_ok=True)
        os.symlink(f"{sandbox_directory}/{name}", alias)
    for path in _find_shadowed_entries(library_paths):
        with contextlib.suppress(FileExistsError):
            os.symlink(_HOST_ROOT + path, path)
    return sandbox_directory


def wrap_aliases(
    sandbox_directory: str, aliases: Collection[str], library_paths: Iterable[str]
) -> None:
    """Make Python's functions and subprocesses' commands resolve `aliases`, some of `ALIASES`."""
    if not aliases:
        return
    shadowed = _find_shadowed_entries([sandbox_directory, *library_paths])
    exclusions = "".join(rf"(?!{re.escape(path)}(?![\w.-]))" for path in shadowed)
    pattern = rf"{exclusions}({'|'.join(aliases)})(?![\w.-])"

    def get_target(match: re.Match[str]) -> str:
        return os.path.join(sandbox_directory, ALIASES[match[1]])

    for functions, prefix in ((_PATH_FUNCTIONS, r"\A"), (_COMMAND_FUNCTIONS, r"(?<![\w./~)}-])")):
        translate = functools.partial(re.compile(prefix + pattern).sub, get_target)
        wrapper = functools.partial(_call_with_translated_paths, translate)
        for module_name, names in functions.items():
            when_imported(module_name)(functools.partial(_wrap_functions, names.split(), wrapper))


def _replace_root(mount_point: str) -> None:
    """Enter new user and mount namespaces, whose root directory contains only `_HOST_ROOT`."""
    libc = ctypes.CDLL(None, use_errno=True)

    def call_libc(name: str, *arguments: bytes | int | None) -> None:
        if getattr(libc, name)(*arguments):
            raise OSError(ctypes.get_errno(), f"{name} failed")

    user_id, group_id, root = os.getuid(), os.getgid(), os.fsencode(mount_point)
    call_libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user_id} {user_id} 1")
    Path("/proc/self/gid_map").write_text(f"{group_id} {group_id} 1")
    call_libc("mount", b"tmpfs", root, b"tmpfs", 0, b"size=1m")
    os.mkdir(mount_point + _HOST_ROOT)
    call_libc("pivot_root", root, root + _HOST_ROOT.encode())


def _find_shadowed_entries(paths: Iterable[str]) -> set[str]:
    """Return the entries of the machine's own /tmp and other aliases that lead to `paths`."""
    return {
        f"{alias}/{PurePosixPath(path).relative_to(alias).parts[0]}"
        for path in paths
        for alias in ALIASES
        if path.rstrip("/").startswith(f"{alias}/")
    }


def _wrap_functions(names: list[str], wrapper: Callable[..., Any], module: Any) -> None:
    for name in names:
        with contextlib.suppress(AttributeError):  # another version of the library
            wrap_function_wrapper(module, name, wrapper)


def _call_with_translated_paths(
    translate: Callable[[str], str], function: Any, _: Any, args: Any, kwargs: dict[str, Any]
) -> Any:
    originals = {}

    def translate_argument(value: Any) -> Any:
        if type(value) is list:  # a command
            return list(map(translate_argument, value))
        if not isinstance(value, (str, PurePosixPath)):
            return value
        originals[translated := translate(str(value))] = str(value)
        return value if translated == str(value) else translated

    try:
        keywords = {name: translate_argument(value) for name, value in kwargs.items()}
        return function(*map(translate_argument, args), **keywords)
    except OSError as error:
        if isinstance(error.filename, str):
            error.filename = originals.get(error.filename, error.filename)
        raise
