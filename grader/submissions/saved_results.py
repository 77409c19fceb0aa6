"""Read the results of self-checks from a notebook's saved outputs, which a student can forge."""

import re

from ..model.bundle import Question
from .alignment import Alignment

# The text of `selfcheck.display.SelfCheckReport` in every release, and of Otter's own results.
_HEADING = re.compile(r"(\S.*?)(?: results)?:( .*)?")
_RESULT = re.compile(r"  ([✓✗–]) (.*)")
_OUTCOME_SUFFIX = re.compile(r" \([a-z ]+\)$")
_ALL_QUESTIONS = "All questions"
_COMPLETE_PASSES = (" All test cases passed", " your answer has the right form")


def find_saved_passes(alignment: Alignment, question: Question) -> set[str]:
    """Return the titles of the public checks that passed in the latest saved run of `question`."""
    titles = {check.title for check in question.checks if not check.hidden}
    runs: list[tuple[int, int, set[str]]] = []
    for number, cell in enumerate(alignment.cells, 1):
        if (run := cell.saved_run) is None:
            continue
        original = alignment.get_original(number)
        if original and original.question == question.name and alignment.is_nbgrader_test(number):
            passes = titles if run.execution_count and not run.has_error else set()
            runs.append((run.execution_count, number, passes))
        elif (parsed := _parse_reports(run.text, question.name, titles)) is not None:
            runs.append((run.execution_count, number, parsed))
    return max(runs)[2] if runs else set()


def _parse_reports(text: str, question_name: str, titles: set[str]) -> set[str] | None:
    """Return those of `titles` that pass in the last report on the question; None without one."""
    passes: dict[str, bool] | None = None
    heading = ""
    for line in text.splitlines():
        if match := _HEADING.fullmatch(line):
            heading = match[1]
            if heading == question_name:
                is_complete = (match[2] or "").startswith(_COMPLETE_PASSES)
                passes = dict.fromkeys(titles, True) if is_complete else {}
        elif match := _RESULT.fullmatch(line):
            has_passed, title = match[1] == "✓", match[2]
            if heading == _ALL_QUESTIONS and title.startswith(f"{question_name}: "):
                passes, title = passes or {}, title.removeprefix(f"{question_name}: ")
            elif heading != question_name or passes is None:
                continue
            title = title if has_passed else _OUTCOME_SUFFIX.sub("", title)
            passes[title] = passes.get(title, True) and has_passed
    return None if passes is None else {title for title in titles if passes.get(title)}
