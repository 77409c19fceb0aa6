"""Detect that a sandbox's files are no longer as they were when a snapshot was forked."""

import contextlib
import os
import stat
import time
from collections.abc import Hashable, Mapping
from pathlib import Path

from ..submissions.file_use import FileUse

_TIMESTAMP_RESOLUTION = 0.011  # seconds; a kernel updates the time of files at each tick

_FileStates = dict[str, tuple[int, int]]  # the modification time and the size, by path


class FileChanges:
    """Reads only metadata, because the submission controls `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._watched: dict[Hashable, tuple[FileUse, _FileStates]] = {}

    def watch(self, uses: Mapping[Hashable, FileUse]) -> None:
        """Record the current state of the files for each key of `uses`."""
        if not uses:
            return
        states = self._read_states()
        self._watched |= {key: (use, states) for key, use in uses.items()}
        newest = max((modified for modified, _ in states.values()), default=0)
        if abs(time.time() - newest / 1e9) < _TIMESTAMP_RESOLUTION:
            time.sleep(_TIMESTAMP_RESOLUTION)  # so that the next write has another time

    def unwatch(self, key: Hashable) -> None:
        self._watched.pop(key, None)

    def has_changed(self, key: Hashable) -> bool:
        if key not in self._watched:
            return False
        (use, recorded), current = self._watched[key], self._read_states()
        if use is FileUse.LISTS:
            return recorded != current
        return not recorded.items() <= current.items()

    def _read_states(self) -> _FileStates:
        states: _FileStates = {}
        directories = [str(self._directory)]
        while directories:
            with contextlib.suppress(OSError), os.scandir(directories.pop()) as entries:
                for entry in entries:
                    info = entry.stat(follow_symlinks=False)
                    if not stat.S_ISDIR(info.st_mode):
                        states[entry.path] = info.st_mtime_ns, info.st_size
                    elif entry.name != "__pycache__":
                        states[entry.path] = 0, 0
                        directories.append(entry.path)
        return states
