"""Decide what a submission may read: system files and installed libraries, but no denied path."""

import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from ..deployment import PACKAGE_DIRECTORY, SANDBOX_PACKAGES
from .extra_modules import find_course_material

_SYSTEM_PATHS = """
    /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share
    /usr/local/bin /usr/local/lib /usr/local/share/fonts /usr/local/cuda /usr/local/nvidia
    /etc/alternatives /etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release
    /etc/nsswitch.conf /etc/passwd /etc/group
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu
"""


def get_confinement_error() -> str:
    """Return why submissions cannot be confined on this machine; empty if they can."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    import ctypes

    import landlockpy

    if not landlockpy.supported():
        return "this kernel has no Landlock (Linux 5.13 or later, with Landlock enabled)"
    try:
        ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return "libseccomp is not installed (on Debian and Ubuntu: apt install libseccomp2)"
    return ""


def build_read_allowlist(
    denied_paths: Iterable[Path], extra_modules: Iterable[Path] = ()
) -> tuple[list[str], list[str]]:
    """Return the trees that a submission can read, and the directories that it can only list.

    Landlock has only allow rules, so a tree that contains a denied path is replaced by its other
    subtrees. The checkout of an editable install is on `sys.path`, but stays unreadable.
    """
    extra_trees = {path.resolve() for path in extra_modules}
    trees = find_library_trees() | extra_trees
    denied = {path.resolve() for path in denied_paths} | {*PACKAGE_DIRECTORY.glob("example*")}
    denied |= {path for tree in extra_trees for path in find_course_material(tree)}
    trees -= {tree for tree in extra_trees if denied.intersection(tree.parents)}
    for tree in {*trees, *map(Path, filter(None, sys.path))}:
        for pattern in ("solutions", "python*/*-packages/solutions"):  # of any interpreter
            denied |= {path.resolve() for path in tree.glob(pattern)}
    ancestors = {parent for path in denied if path.exists() for parent in path.parents}
    readable, listable = [], []
    stack = [tree for tree in trees if not trees & set(tree.parents)]
    while stack:
        path = stack.pop()
        if path in denied:
            continue
        if path in ancestors:
            listable.append(str(path))
            stack += [child for child in path.iterdir() if not child.is_symlink()]
        else:
            readable.append(str(path))
    return readable, listable


def find_library_trees() -> set[Path]:
    """Return the system's directories and those of the installed libraries."""
    roots = {*_SYSTEM_PATHS.split(), *site.getsitepackages()}
    roots |= {sysconfig.get_path(name) for name in ("stdlib", "platstdlib")}
    roots |= {path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")}
    roots |= {str(PACKAGE_DIRECTORY / package) for package in SANDBOX_PACKAGES}
    for prefix in (sys.prefix, sys.base_prefix):
        roots |= {f"{prefix}/{name}" for name in ("bin", "lib", "lib64", "share", "pyvenv.cfg")}
    return {Path(root).resolve() for root in roots if Path(root).exists()}
