"""Incidents: signs, seen inside the sandbox, that the environment made the student's code fail.

A submission can forge them, so the judge uses them only to make lost points pending.
"""

import errno
import json
import os
import socket
import traceback
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import NamedTuple

from .paths import HOME_DIRECTORY, WORK_DIRECTORY, get_directory

MAX_INCIDENTS, MAX_SUBJECT_LENGTH = 20, 200  # of one statement or check

_MAX_CHAIN_LENGTH = 20
_DENIAL_CODES = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EXDEV)
_SYSTEM_CALL_CODES = (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)  # see `seccomp_filter`
_GPU_MODULES = ("torch.cuda", "torch.mps")
_OFFLINE_HUB_ERRORS = ("LocalEntryNotFoundError", "OfflineModeIsEnabled")
# These raise an OSError without `filename` for a missing file or directory, named by `path`.
_PATH_CHECKING_MODULES = ("numpy.lib._datasource", "pandas.io.common")


class IncidentKind(StrEnum):
    DENIED_PATH = "denied path"  # subject: a path outside the working directory
    DENIED_NETWORK = "denied network"  # subject: the host, if it is known
    DENIED_SYSTEM_CALL = "denied system call"  # subject: the function that made it
    MISSING_GPU = "missing GPU"
    MISSING_MODULE = "missing module"  # subject: its name, or that of a program
    UNKNOWN_MAGIC = "unknown magic"
    PROMPT = "prompt"
    # These are the student's own mistakes, unless an earlier statement was prevented from working.
    MISSING_FILE = "missing file"  # in the working directory or /tmp
    MISSING_ATTRIBUTE = "missing attribute"  # subject: the package that lacks it


class Incident(NamedTuple):
    kind: IncidentKind
    subject: str = ""


_unreported: dict[Incident, None] = {}  # an ordered set


def record_incident(kind: IncidentKind, subject: object = "") -> None:
    if len(_unreported) < MAX_INCIDENTS:
        _unreported[Incident(kind, str(subject or "")[:MAX_SUBJECT_LENGTH])] = None


def record_exception(error: BaseException | None) -> None:
    """Record the incidents that `error` and the exceptions behind it indicate."""
    for _ in range(_MAX_CHAIN_LENGTH):
        if error is None:
            break
        if incident := _classify_exception(error):
            record_incident(*incident)
        error = error.__cause__ or error.__context__


def take_report() -> bytes:
    """Return the incidents since the last call, for `parse_report`; empty if there are none."""
    report = json.dumps(list(_unreported)).encode() if _unreported else b""
    _unreported.clear()
    return report


def parse_report(report: bytes) -> list[Incident]:
    """Return the incidents in the untrusted `report`, with printable subjects."""
    try:
        pairs = json.loads(report[: 16 * MAX_INCIDENTS * MAX_SUBJECT_LENGTH])[:MAX_INCIDENTS]
        return [
            Incident(IncidentKind(kind), "".join(filter(str.isprintable, str(subject))))
            for kind, subject in pairs
            if len(str(subject)) <= MAX_SUBJECT_LENGTH
        ]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []


def _classify_exception(error: BaseException) -> Incident | None:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    raising_module = str(frames[-1].f_globals.get("__name__")) if frames else ""
    if raising_module.startswith(_GPU_MODULES):
        return Incident(IncidentKind.MISSING_GPU)
    if any(base.__name__ in _OFFLINE_HUB_ERRORS for base in type(error).__mro__):
        return Incident(IncidentKind.DENIED_NETWORK, "huggingface.co")
    match error:
        case ImportError(name=str(name), path=path) if not _is_submitted(path):
            return Incident(IncidentKind.MISSING_MODULE, name)
        case AttributeError(obj=ModuleType() as module):
            return Incident(IncidentKind.MISSING_ATTRIBUTE, module.__name__.partition(".")[0])
        case socket.gaierror() | PermissionError(errno=errno.EACCES, filename=None):
            return Incident(IncidentKind.DENIED_NETWORK)
        case FileNotFoundError(filename=str(name)) if raising_module == "subprocess":
            if "/" not in name:  # a program that is not on the PATH, such as nvidia-smi
                return Incident(IncidentKind.MISSING_MODULE, name)
            return _classify_path(error, name)
        case OSError(filename=str() | bytes() | Path() as path):
            return _classify_path(error, os.fsdecode(path))
        case OSError(errno=None) if raising_module in _PATH_CHECKING_MODULES:
            return _classify_path(FileNotFoundError(), str(frames[-1].f_locals.get("path", "")))
        case OSError() if error.errno in _SYSTEM_CALL_CODES:
            function_name = frames[-1].f_code.co_qualname if frames else ""
            return Incident(IncidentKind.DENIED_SYSTEM_CALL, function_name)
        case FileNotFoundError():
            return Incident(IncidentKind.MISSING_FILE)
    if type(error) is LookupError:  # how nltk reports data that was not downloaded
        return Incident(IncidentKind.MISSING_FILE)
    if type(error).__module__ == "IPython.core.error":
        return Incident(IncidentKind.UNKNOWN_MAGIC)
    return None


def _classify_path(error: OSError, path: str) -> Incident | None:
    is_denied = error.errno in _DENIAL_CODES
    if not (is_denied or isinstance(error, FileNotFoundError)):
        return None
    absolute, home = Path(os.path.abspath(path)), get_directory(HOME_DIRECTORY)
    is_for_windows = bool(PureWindowsPath(path).drive) or "\\" in path
    if absolute.is_relative_to(get_directory(WORK_DIRECTORY)) and not is_for_windows:
        kind = IncidentKind.DENIED_SYSTEM_CALL if is_denied else IncidentKind.MISSING_FILE
        return Incident(kind)
    if path.startswith("/tmp/") and not (is_denied or absolute.is_relative_to(get_directory())):
        return Incident(IncidentKind.MISSING_FILE)  # only the notebook could have created it
    if absolute.is_relative_to(home):
        path = f"~/{absolute.relative_to(home)}"
    return Incident(IncidentKind.DENIED_PATH, path)


def _is_submitted(path: str | None) -> bool:
    return path is not None and Path(path).resolve().is_relative_to(get_directory())
