"""Detect what a check left in the state that a snapshot shares with its forks.

A fork has its own memory, but shares the sandbox's files, open descriptors and shared mappings, and
can signal the sandbox's other processes. Any of these could pass a secret to a later check.
"""

import os
import re
import stat
import sys
import time
from collections.abc import Collection, Iterator
from pathlib import Path

_IDLE_TIMEOUT, _IDLE_POLL_INTERVAL = 1.0, 0.0002  # seconds
# The fields of /proc/PID/status that change when a thread runs or receives a signal.
_ACTIVITY_FIELD = re.compile(rb"^(?:State|\w+Pnd|\w+_ctxt_switches):.*", re.MULTILINE)
_SHARED_MAPPING = re.compile(rb" (?:.w.s |...s .*\(deleted\)$)", re.MULTILINE)


class FileBaseline:
    """The files under `directory` when this object was created."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        try:
            self._versions = {path: version for path, version, _ in self._list_entries()}
        except (OSError, RecursionError):
            self._versions = {"": ()}  # matches no directory

    def restore(self) -> bool:
        """Remove the new files. Return whether the others are unchanged."""
        unchanged_count = 0
        try:
            for path, version, parent_descriptor in self._list_entries():
                if path not in self._versions:
                    remove = os.rmdir if version == () else os.unlink
                    remove(os.path.basename(path), dir_fd=parent_descriptor)
                elif version == self._versions[path]:
                    unchanged_count += 1
        except (OSError, RecursionError):
            return False
        return unchanged_count == len(self._versions)

    def _list_entries(self) -> Iterator[tuple[str, tuple[int, ...], int]]:
        """Yield each entry's path, version and parent, children first. A directory's version is ().

        `os.fwalk` follows no symbolic link, even one that the sandbox creates during the walk.
        """

        def raise_error(error: OSError) -> None:
            raise error

        if not hasattr(os, "fwalk"):
            raise OSError("this platform has no directory descriptors")
        walk = os.fwalk(self._directory, topdown=False, onerror=raise_error)
        for parent, directories, files, descriptor in walk:
            for name in directories + files:
                info = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                version = () if stat.S_ISDIR(info.st_mode) else _get_version(info)
                yield f"{parent}/{name}", version, descriptor


class ProcessBaseline:
    """The state of the idle processes `pids`, one of which has just forked."""

    def __init__(self, pids: Collection[int], parent_pid: int) -> None:
        self._pids, self._parent_pid = pids, parent_pid
        deadline = time.monotonic() + _IDLE_TIMEOUT
        while (state := self._read_state()) is None and time.monotonic() < deadline:
            time.sleep(_IDLE_POLL_INTERVAL)  # the parent has replied, but is not yet blocked
        self._state = state

    def is_unchanged(self) -> bool:
        """Return whether the fork cannot have passed anything to the other processes."""
        if sys.platform != "linux":  # submissions are not confined there
            return True
        try:
            if _SHARED_MAPPING.search(Path(f"/proc/{self._parent_pid}/maps").read_bytes()):
                return False
        except OSError:
            return False
        return bool(self._state) and self._read_state() == self._state

    def _read_state(self) -> list[object] | None:
        """Return None while a thread is running, and [] if the state cannot be observed."""
        state: list[object] = []
        try:
            for pid in self._pids:
                for thread in os.listdir(f"/proc/{pid}/task"):
                    status = Path(f"/proc/{pid}/task/{thread}/status").read_bytes()
                    state += (fields := _ACTIVITY_FIELD.findall(status))
                    if fields[0].endswith(b"(running)"):
                        return None
                buffer_count = 0
                for descriptor in os.listdir(f"/proc/{pid}/fd"):
                    info = os.stat(f"/proc/{pid}/fd/{descriptor}")
                    if stat.S_ISFIFO(info.st_mode) or stat.S_ISSOCK(info.st_mode):
                        buffer_count += 1
                    elif not stat.S_ISCHR(info.st_mode):  # fdinfo has its offset or its counter
                        details = Path(f"/proc/{pid}/fdinfo/{descriptor}").read_bytes()
                        state += _get_version(info), details
                if buffer_count > 1:  # besides the judge's socket; /proc does not show its content
                    return []
        except OSError:
            return []
        return state


def _get_version(info: os.stat_result) -> tuple[int, ...]:
    return info.st_ino, info.st_size, info.st_ctime_ns
