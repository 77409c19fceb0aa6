"""The seccomp filter, which denies the dangerous system calls that Landlock does not restrict."""

import errno
import os
import socket
from typing import Any

_DENIED_SYSCALLS = """
    ptrace process_vm_readv process_vm_writev process_madvise process_mrelease kcmp pidfd_getfd
    perf_event_open bpf userfaultfd io_uring_setup fanotify_init syslog migrate_pages move_pages
    unshare setns mount open_by_handle_at name_to_handle_at keyctl add_key request_key ioprio_set
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
    mq_open mq_unlink truncate socketcall ipc
"""
# Libraries use a fallback when these fail with ENOSYS.
_UNIMPLEMENTED_SYSCALLS = """
    clone3 openat2 memfd_create memfd_secret inotify_init inotify_init1
"""
_UNSUPPORTED_SYSCALLS = """
    fallocate setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
    getxattr lgetxattr listxattr llistxattr
"""
# These report success and do nothing, so that `shutil.copy` and `subprocess` still work. Landlock
# does not protect a file's mode or times, and the judge kills a sandbox by its process group.
_IGNORED_SYSCALLS = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat
    setsid setpgid setpriority flock
"""
# Allowed only with a pid of 0, which means the caller.
_SELF_ONLY_SYSCALLS = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_SIGNAL_SYSCALLS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# System calls that are newer than these lists. Their numbers are the same on every architecture.
_UNREVIEWED_SYSCALL_NUMBERS = range(451, 512)

_CLONE_NEWUSER, _PR_SET_DUMPABLE, _F_SETOWN, _F_SETOWN_EX, _F_SETLEASE = 0x10000000, 4, 8, 15, 1024
_SET_OWNER_IOCTLS = (0x8901, 0x8902)  # FIOSETOWN and SIOCSPGRP can direct SIGIO to any process
_FILE_SYSTEM_IOCTL_TYPES = b"fX\x94"  # flags, attributes, verity, space and snapshots
_INT_MASK = 0xFFFFFFFF


def build_filter(kernel_scopes_signals: bool, kernel_scopes_sockets: bool) -> Any:
    """Return a `pyseccomp.SyscallFilter` that is not yet loaded.

    It denies signals unless `kernel_scopes_signals`, and `connect` unless `kernel_scopes_sockets`.
    These mean that the kernel already keeps such calls inside the sandbox.
    """
    import pyseccomp as seccomp

    syscall_filter = seccomp.SyscallFilter(seccomp.ALLOW)

    def deny_syscalls(names: str, error_code: int = errno.EPERM, *conditions: Any) -> None:
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
                syscall_filter.add_rule(seccomp.ERRNO(error_code), name, *conditions)

    def match_argument(index: int, mask: int, value: int) -> Any:
        return seccomp.Arg(index, seccomp.MASKED_EQ, mask, value)

    deny_syscalls(_DENIED_SYSCALLS)
    deny_syscalls(_UNIMPLEMENTED_SYSCALLS, errno.ENOSYS)
    deny_syscalls(_UNSUPPORTED_SYSCALLS, errno.EOPNOTSUPP)
    deny_syscalls(_IGNORED_SYSCALLS, 0)
    deny_syscalls(_SELF_ONLY_SYSCALLS, errno.EPERM, seccomp.Arg(0, seccomp.NE, 0))
    for number in _UNREVIEWED_SYSCALL_NUMBERS:
        syscall_filter.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    deny_syscalls("clone", errno.EPERM, match_argument(0, _CLONE_NEWUSER, _CLONE_NEWUSER))
    # The resource monitor cannot inspect a process that is not dumpable.
    deny_syscalls("prctl", errno.EPERM, match_argument(0, _INT_MASK, _PR_SET_DUMPABLE))
    for command in (_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE):
        deny_syscalls("fcntl", errno.EPERM, match_argument(1, _INT_MASK, command))
    for command in _SET_OWNER_IOCTLS:
        deny_syscalls("ioctl", errno.EPERM, match_argument(1, _INT_MASK, command))
    for ioctl_type in _FILE_SYSTEM_IOCTL_TYPES:
        deny_syscalls("ioctl", errno.ENOTTY, match_argument(1, 0xFF00, ioctl_type << 8))
    for mode in (os.O_RDONLY, os.O_ACCMODE):  # Landlock before version 3 lets these modes truncate
        for name, flags_index in (("open", 1), ("openat", 2)):
            truncates = match_argument(flags_index, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
            deny_syscalls(name, errno.EACCES, truncates)

    # Allow only connection-oriented Unix sockets, because a datagram can be sent to any address.
    deny_syscalls("socket socketpair", errno.EACCES, seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    for socket_type in (socket.SOCK_DGRAM, socket.SOCK_RAW):
        deny_syscalls("socket socketpair", errno.EACCES, match_argument(1, 0xF, socket_type))
    if not kernel_scopes_sockets:
        deny_syscalls("connect", errno.EACCES)
    if not kernel_scopes_signals:
        deny_syscalls(_SIGNAL_SYSCALLS)
    return syscall_filter


def build_link_filter() -> Any:
    """Return a `pyseccomp.SyscallFilter`, not yet loaded, that denies making symbolic links."""
    import pyseccomp as seccomp

    syscall_filter = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in ("symlink", "symlinkat"):
        syscall_filter.add_rule(seccomp.ERRNO(errno.EPERM), name)
    return syscall_filter
