"""Terminal output: messages, progress, and the summaries of a grading run and of an export."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .progress import Progress
from .reports.formatting import format_count, format_points, replace_control_characters

if TYPE_CHECKING:  # `grader --help` imports this module, so it must load quickly
    from .grading.batch import Graded
    from .lms.export import Exported
    from .model.grades import Grade
    from .storage.settlements import HeldAnswer

_MAX_ROWS, _MAX_NOTE_LENGTH = 12, 150
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def print_message(text: str, **options: Any) -> None:
    """Call `click.secho` with `options`. Escape control characters, as `text` may quote input."""
    text = _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    click.secho(text.encode(encoding, "replace").decode(encoding), **options)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print_message(f"Warning: {warning}", err=True, fg="yellow")


def print_grading_summary(graded: "Graded", output_directory: Path) -> None:
    """Print each grade of a small class, or those of a large class that staff should review."""
    grades = graded.grades
    headline = f"Graded {format_count(len(grades), 'submission')}"
    if unchanged_count := len(grades) - graded.fresh:
        headline += f" ({unchanged_count} unchanged)"
    print_message(f"{headline}.", fg="green")
    layouts = ", ".join(f"{layout} ({count})" for layout, count in graded.layouts.items())
    print_message(f"Layout: {layouts}. If that is wrong, give --layout.")
    for rejection in graded.refusals:
        print_message(replace_control_characters(rejection), fg="yellow")
    if len(grades) > _MAX_ROWS:
        grades = [grade for grade in grades if _describe_problem(grade)]
    for grade in grades[:_MAX_ROWS]:
        details = f"{_format_score(grade)}  {_describe_problem(grade)}".strip()
        print_message(replace_control_characters(f"  {grade.student:<24} {details}"))
    if len(grades) > _MAX_ROWS:
        print_message(f"  and {len(grades) - _MAX_ROWS} more that need review")
    if graded.changes:
        print_message(f"Changed {format_count(len(graded.changes), 'grade')}:")
    for change in graded.changes:
        before, after = (_format_score(g) or g.status for g in (change.before, change.after))
        line = f"  {change.student:<24} {before} -> {after}  {', '.join(change.questions)}"
        print_message(replace_control_characters(line.rstrip()))
    print_message(
        f"Grades:   {output_directory / 'grades.csv'}\n"
        f"Feedback: {output_directory / 'feedback'}\n"
        f"Report:   {output_directory / 'report.html'}"
    )


def print_export_summary(exports: "list[Exported]") -> None:
    for exported in exports:
        count = format_count(len(exported.filled), "grade")
        headline = f"Filled in {count} for {exported.system}, in the column {exported.column}."
        if len(exports) > 1:
            headline = f"{exported.assignment}: {headline}"
        print_message(replace_control_characters(headline), fg="green")
        skipped = exported.untouched
        sections = {
            "Late": [f"{student}: {description}" for student, description in exported.late.items()],
            "Skipped": sorted(f"{s.reason:<11} {s.student}: {s.detail}" for s in skipped),
            "Note": exported.warnings,
        }
        for title, lines in sections.items():
            if lines:
                print_message("\n  ".join([f"{title}:", *map(replace_control_characters, lines)]))
        print_message(f"Feedback:  {exported.feedback}")
    print_message(f"Gradebook: {exports[0].gradebook}")


def print_held_answers(title: str, answers: "list[HeldAnswer]") -> None:
    points = format_points(sum(answer.points for answer in answers))
    headline = f"{title}: {format_count(len(answers), 'answer')}, worth {points}"
    lines = [f"  {answer.student:<24} {answer.question}" for answer in answers[:_MAX_ROWS]]
    if len(answers) > _MAX_ROWS:
        lines.append(f"  and {len(answers) - _MAX_ROWS} more")
    print_message("\n".join(map(replace_control_characters, [headline, *lines])))


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a callback that draws a bar on a terminal, and otherwise prints lines."""
    if not sys.stderr.isatty():
        yield _create_progress_logger()
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed} of {task.total}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda description, completed, total: bar.update(
            task, description=description, completed=completed, total=total or None
        )


def _create_progress_logger() -> Progress:
    """Return a callback that prints a line for each description and each tenth of its total."""
    printed_stages = set()

    def log_progress(description: str, completed: int, total: int) -> None:
        if (stage := (description, 10 * completed // (total or 1))) not in printed_stages:
            printed_stages.add(stage)
            line = f"{description} ({completed} of {total})" if total else description
            print_message(line, err=True)

    return log_progress


def _format_score(grade: "Grade") -> str:
    if grade.total is None:
        return ""
    score = f"{format_points(grade.total)} / {format_points(grade.possible)}"
    return f"{score} ({format_points(grade.pending)} more pending)" if grade.pending else score


def _describe_problem(grade: "Grade") -> str:
    """Return why staff should review `grade`; empty if there is no reason."""
    from .model.grades import GradeStatus

    if grade.status != GradeStatus.GRADED:
        return f"{grade.status}: {' '.join(grade.all_notes)[:_MAX_NOTE_LENGTH]}"
    if notes := grade.cause_notes + grade.staff_notes:
        return f"Review: {' '.join(notes)[:_MAX_NOTE_LENGTH]}"
    return ""
