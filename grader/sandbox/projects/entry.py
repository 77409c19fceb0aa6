"""Start the process of a project in a sandbox."""

import contextlib
import os
import sys
import tempfile
from typing import NoReturn

from ...core.seeding import seed_all
from ..channel import Channel
from ..interpreter import Interpreter
from .messages import ProcessConfig, Role


def serve_project(channel: Channel, config: ProcessConfig) -> NoReturn:
    import_paths = [os.path.abspath(path) for path in config.import_paths]
    sys.path[:1] = import_paths  # in place of the working directory
    inherited_paths = filter(None, [os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join([*import_paths, *inherited_paths])
    sys.dont_write_bytecode = True
    seed_all(0)
    if config.role == Role.SERVER:
        tempfile.tempdir = os.environ["TMPDIR"] = config.writable_paths[0]
        _deny_links()
        Interpreter(channel).serve()
    if config.role == Role.ISOLATED:
        from .isolated_session import IsolatedSession

        IsolatedSession(channel, config).serve()
    from .session import PytestSession

    PytestSession(channel, config).serve()


def _deny_links() -> None:
    """A test would follow a link from the student's output to its own expected output."""
    with contextlib.suppress(ImportError, RuntimeError):  # only an unconfined platform lacks it
        from ..seccomp_filter import build_link_filter

        build_link_filter().load()
