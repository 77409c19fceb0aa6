"""An autograder and assignment packager for machine-learning courses.

Each command is a function of this module. They are imported on first use, so that `grader --help`
starts quickly and the sandbox never imports the judge.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .auditing.audit import audit as audit
    from .authoring.build import build as build
    from .authoring.scaffold import new as new
    from .demo_class import demo as demo
    from .errors import GraderError as GraderError
    from .grading.batch import grade as grade
    from .grading.manual import list_causes as list_causes
    from .grading.manual import mark as mark
    from .grading.manual import remove as remove
    from .grading.manual import settle as settle
    from .lms.export import export as export
    from .local_check import check as check
    from .reviewing.server import review as review

_MODULES_BY_NAME = {
    "GraderError": "errors",
    "audit": "auditing.audit",
    "build": "authoring.build",
    "check": "local_check",
    "demo": "demo_class",
    "export": "lms.export",
    "grade": "grading.batch",
    "list_causes": "grading.manual",
    "mark": "grading.manual",
    "new": "authoring.scaffold",
    "remove": "grading.manual",
    "review": "reviewing.server",
    "settle": "grading.manual",
}
__all__ = list(_MODULES_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES_BY_NAME[name]}", __name__), name)
