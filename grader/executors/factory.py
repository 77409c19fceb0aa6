"""Select the executor for a run. Register a new one here."""

from dataclasses import replace
from pathlib import Path

from ..environment import require_modules
from ..errors import GraderError
from ..execution.gpus import find_gpus
from ..execution.read_allowlist import get_confinement_error
from ..judge.settings import JudgeSettings
from ..model.bundle import Bundle
from ..progress import Progress
from .base import Executor
from .container.engine import ContainerEngine, EngineError, find_engine
from .local import LocalExecutor


def select_container_engine(
    *, container: bool, sandbox: bool, cluster: str | None, device: str
) -> ContainerEngine | None:
    """Return an engine if `container` is true or this machine cannot confine submissions."""
    if cluster is not None or not sandbox:
        if container:
            raise GraderError("--container cannot be combined with --cluster or --no-sandbox.")
        return None
    reason = "" if container else get_confinement_error()
    if not (container or reason):
        return None
    if device not in ("auto", "cpu"):
        raise GraderError(f"A container has no GPU, so the device is auto or cpu, not {device!r}.")
    try:
        return find_engine()
    except EngineError as error:
        if container:
            raise
        raise GraderError(
            f"Submissions cannot be confined here: {reason}. To grade in a container, start Podman "
            f"or Docker. If you trust every submission, pass --no-sandbox.\n{error}"
        ) from None


def create_executor(
    bundle: Bundle,
    settings: JudgeSettings,
    *,
    bundle_path: Path,
    engine: ContainerEngine | None,
    cluster: str | None,
    device: str,
    jobs: int | None,
    progress: Progress,
) -> Executor:
    """Return an executor in `engine`, on the Dask scheduler at `cluster`, or on this machine."""
    if engine:
        from .container.executor import ContainerExecutor
        from .container.image import read_software

        software = read_software(bundle_path)
        return ContainerExecutor(engine, software, bundle, settings.limits, jobs, progress)
    manifest = bundle.manifest
    require_modules(manifest.name, manifest.modules, "Install that here, then grade.")
    checks = [check for question in manifest.questions for check in question.checks]
    if device == "auto" and not any(check.takes_device for check in checks):
        device = "cpu"
    if cluster is None:
        return LocalExecutor(bundle, replace(settings, gpus=find_gpus(device)), jobs)
    from .dask.executor import DaskExecutor

    return DaskExecutor(cluster, bundle, settings, device, jobs, progress)
