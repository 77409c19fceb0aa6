"""A pytest plugin that shows the status of each question. It is not used for grading."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parent
_DATA = json.loads((_ROOT / "pytest_questions.json").read_text(encoding="utf-8"))

sys.path[:0] = [str(_ROOT / path) for path in _DATA["import_paths"]]


def pytest_configure(config: Any) -> None:
    config.option.continue_on_collection_errors = True


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    passed_ids, failed_ids = set(), set()
    for reports in terminalreporter.stats.values():
        for report in reports:
            if hasattr(report, "nodeid") and hasattr(report, "passed"):
                path, separator, name = report.nodeid.partition("::")
                test_id = f"{(config.rootpath / path).resolve()}{separator}{name}"
                if not report.passed:
                    failed_ids.add(test_id)
                elif report.when == "call":
                    passed_ids.add(test_id)
    if not (passed_ids or failed_ids):
        return
    terminalreporter.section("questions")
    width = max(len(question["name"]) for question in _DATA["questions"])
    for question in _DATA["questions"]:
        status, details, color = _describe_question(question, passed_ids, failed_ids)
        line = f"{question['name']:<{width}}  {status:<8} {question['points']:g} points; {details}"
        terminalreporter.write_line(line.replace(" 1 points", " 1 point"), **{color: True})


def _describe_question(
    question: dict[str, Any], passed_ids: set[str], failed_ids: set[str]
) -> tuple[str, str, str]:
    """Return a status, its details and its color."""
    if question["answer"]:
        return "written", f"staff read {question['answer']}", "yellow"
    passed_count = failed_count = 0
    for relative_id in question["tests"]:
        path, separator, name = relative_id.partition("::")
        test_id = f"{_ROOT / path}{separator}{name}"
        if test_id in failed_ids or not failed_ids.isdisjoint(map(str, _list_containers(path))):
            failed_count += 1
        elif test_id in passed_ids:
            passed_count += 1
    test_count = len(question["tests"])
    details = [f"{passed_count} of {test_count} tests pass"] if test_count else []
    if question["other_test_count"]:
        details.append(f"{question['other_test_count']} more at grading")
    if failed_count:
        return "failed", ", ".join(details), "red"
    if test_count and passed_count == test_count:
        return "passed", ", ".join(details), "green"
    return "not run", ", ".join(details), "yellow"


def _list_containers(path: str) -> list[Path]:
    """Return the file and the directories whose collection can fail."""
    return [_ROOT / path, *(_ROOT / path).parents]
