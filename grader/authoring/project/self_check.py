"""Add to a handout the pytest plugin that shows each question's status."""

import json
from collections.abc import Mapping
from pathlib import Path

from ...checks.model import CheckKind
from ...errors import GraderError
from ...model.bundle import Manifest

_PLUGIN_FILE, _DATA_FILE = "pytest_questions.py", "pytest_questions.json"
_LOADER = b"""
# After the tests, show the status of each question.
import os as _os
import sys as _sys

_sys.path.append(_os.path.dirname(_os.path.abspath(__file__)))
_plugins = globals().get("pytest_plugins", [])
pytest_plugins = [*(_plugins.split(",") if isinstance(_plugins, str) else _plugins)]
pytest_plugins.append("pytest_questions")
"""


def create_self_check_files(manifest: Manifest, handout: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files that are added to `handout`, or that replace one in it."""
    assert manifest.project
    if paths := {_PLUGIN_FILE, _DATA_FILE} & handout.keys():
        raise GraderError(f"The build writes {min(paths)}. Remove it from the project.")
    questions = []
    for question in manifest.questions:
        tests = [
            c.name for c in question.checks if c.kind is CheckKind.PYTEST_TEST and not c.hidden
        ]
        questions.append(
            {
                "name": question.name,
                "points": question.points + question.manual_points,
                "tests": tests,
                "other_test_count": len(question.checks) - len(tests),
                "answer": manifest.project.answer_paths.get(question.name),
            }
        )
    data = {"import_paths": manifest.project.import_paths, "questions": questions}
    conftest = handout.get("conftest.py", b"")
    return {
        "conftest.py": conftest + b"\n" + _LOADER if conftest else _LOADER.lstrip(),
        _PLUGIN_FILE: Path(__file__).with_name(_PLUGIN_FILE).read_bytes(),
        _DATA_FILE: f"{json.dumps(data, indent=1)}\n".encode(),
    }
