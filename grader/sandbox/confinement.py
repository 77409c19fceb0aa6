"""Confine a Linux process without privileges, using Landlock, seccomp and resource limits."""

import contextlib
import ctypes
import glob
import os
import resource
import signal
import struct
import threading
from pathlib import Path

from landlockpy import AccessFS, Ruleset, Scope, abi_version
from landlockpy.flags import fs_for_abi

from . import multiprocessing_shims, rename_shims
from .channel import Channel, MessageType
from .seccomp_filter import build_filter

_READ_ACCESS = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_DEVICE_ACCESS = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
_FILE_ACCESS_MASK = _DEVICE_ACCESS | AccessFS.EXECUTE  # the rights that apply to a non-directory
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_SIGNAL_SCOPE_ABI, _UNIX_SOCKET_ABI = 6, 9  # the first Landlock versions that restrict these
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def adopt_orphans() -> None:
    """Make this process the parent of its orphaned descendants, so that it can wait for them."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def switch_user(user_id: int, sandbox_directory: str, disk_limit: int) -> None:
    """Confine a root process without Landlock, by making it `user_id`.

    That user owns only `sandbox_directory`. Permissions protect files, and seccomp the network.
    """
    _limit_resources(disk_limit)
    for path in (Path(sandbox_directory), *Path(sandbox_directory).rglob("*")):
        os.chown(path, user_id, user_id, follow_symlinks=False)
    os.setgroups([])
    os.setgid(user_id)
    os.setuid(user_id)
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    build_filter(kernel_scopes_signals=True, kernel_scopes_sockets=False).load()


class Confinement:
    """The rules that the fork server prepares once, and that each sandbox then applies.

    `landlock_abi` selects an older version of Landlock; None selects the kernel's.
    """

    def __init__(
        self,
        readable_paths: list[str],
        listable_paths: list[str],
        uses_gpu: bool,
        landlock_abi: int | None,
    ) -> None:
        self._abi = landlock_abi or abi_version()
        self._scopes_signals = self._abi >= _SIGNAL_SCOPE_ABI
        self._seccomp_filter = build_filter(self._scopes_signals, self._abi >= _UNIX_SOCKET_ABI)
        self._path_rules = [(path, _READ_ACCESS) for path in (*readable_paths, "/proc/self")]
        self._path_rules += [(path, AccessFS.READ_DIR) for path in listable_paths]
        self._path_rules += [(path, _DEVICE_ACCESS) for path in _DEVICES]
        if uses_gpu:
            devices = [*glob.glob("/dev/nvidia*"), "/dev/dxg", "/proc/self/task"]
            self._path_rules += [(path, _DEVICE_ACCESS) for path in devices]
            metadata = ["/sys", "/proc/sys/vm", "/proc/devices", *glob.glob("/proc/driver/nvidia*")]
            self._path_rules += [(path, _READ_ACCESS) for path in metadata]
        multiprocessing_shims.install_shims()
        if self._abi == 1:
            rename_shims.install_shims()

    def enter(
        self,
        sandbox_directory: str,
        disk_limit: int,
        judge_channel: Channel,
        readable_paths: list[str],
        shared_directories: list[str],
    ) -> None:
        """Irreversibly confine this process and its descendants.

        They can write only in `sandbox_directory` and `shared_directories`, and no file above twice
        `disk_limit` bytes. Besides the libraries, they can read `readable_paths`.
        """
        _limit_resources(disk_limit)
        self._restrict_files([sandbox_directory, *shared_directories], readable_paths)
        _drop_capabilities()
        self._seccomp_filter.load()
        if not self._scopes_signals:
            _delegate_signals(judge_channel)

    def _restrict_files(self, writable_directories: list[str], readable_paths: list[str]) -> None:
        all_access = fs_for_abi(self._abi)
        scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET if self._scopes_signals else Scope.NONE
        with Ruleset(handled_fs=all_access, scoped=scopes) as ruleset:
            device_creation = AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK
            for directory in writable_directories:
                ruleset.allow_path(directory, all_access & ~device_creation)
            for path, access in [*self._path_rules, *((p, _READ_ACCESS) for p in readable_paths)]:
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    is_directory = os.path.isdir(path)
                    ruleset.allow_path(path, access if is_directory else access & _FILE_ACCESS_MASK)
            ruleset.restrict()


def _limit_resources(disk_limit: int) -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.nice(5)  # the judge needs CPU time to enforce the limits
    for resource_type, limit in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_FSIZE, 2 * disk_limit),
        (resource.RLIMIT_NOFILE, 1024),
    ):
        _, hard_limit = resource.getrlimit(resource_type)
        if hard_limit != resource.RLIM_INFINITY:
            limit = min(limit, hard_limit)
        resource.setrlimit(resource_type, (limit, limit))


def _drop_capabilities() -> None:
    """Remove root's privileges. Its user id stays, because Python may be installed in its home."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    if _libc.capset(header, bytes(24)):
        raise OSError(ctypes.get_errno(), "cannot drop capabilities")


def _delegate_signals(judge_channel: Channel) -> None:
    """Replace `os.kill` with a request to the judge, for a kernel that cannot scope signals."""

    def kill(pid: int, signal_number: int) -> None:
        if pid == os.getpid() and signal_number == signal.SIGKILL:
            os._exit(1)
        is_main_thread = threading.current_thread() is threading.main_thread()
        if judge_channel.socket.fileno() < 0 or not is_main_thread:
            raise ProcessLookupError(pid)
        payload = struct.pack("ii", pid, signal_number)
        if not judge_channel.request(payload, message_type=MessageType.SIGNAL):
            raise ProcessLookupError(pid)

    os.kill = kill
