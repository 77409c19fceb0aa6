"""The code that runs in a container."""

from ...environment import require_modules
from ...execution.container_isolation import select_container_isolation
from ...execution.limits import Limits
from ...judge.judge import Judge
from ...judge.settings import JudgeSettings
from ...model.bundle import Bundle


def create_judge(bundle: Bundle, limits: Limits) -> Judge:
    remedy = "Add that to the requirements.txt in the zip, then grade."
    require_modules(bundle.manifest.name, bundle.manifest.modules, remedy)
    return Judge(bundle, JudgeSettings(limits, select_container_isolation()))
