"""The command line of Podman or Docker. Both accept every command that this package uses."""

import logging
import shutil
import subprocess
from dataclasses import dataclass

from ...errors import GraderError

logger = logging.getLogger(__name__)

_ENGINE_NAMES = ("podman", "docker")
_MAX_ERROR_LINES = 15


class EngineError(GraderError):
    """A command of the engine failed, or there is no engine."""


@dataclass(frozen=True)
class ContainerEngine:
    name: str
    path: str  # of the executable

    def run_command(self, *arguments: str) -> str:
        """Return the standard output, or raise `EngineError` with the end of the error output."""
        process = subprocess.run(
            [self.path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        logger.debug("%s %s:\n%s%s", self.name, arguments, process.stdout, process.stderr)
        if process.returncode:
            lines = (process.stderr or process.stdout).strip().splitlines()[-_MAX_ERROR_LINES:]
            raise EngineError("\n".join([f"`{self.name} {arguments[0]}` failed:", *lines]))
        return process.stdout.strip()


def find_engine() -> ContainerEngine:
    """Return the first engine that is installed and running, or raise `EngineError`."""
    errors = []
    for name in _ENGINE_NAMES:
        if path := shutil.which(name):
            engine = ContainerEngine(name, path)
            try:
                engine.run_command("info")
                return engine
            except EngineError as error:
                errors.append(f"{name} is installed, but may not be running. {error}")
    raise EngineError("\n".join(errors) or "Neither Podman nor Docker is installed.")
