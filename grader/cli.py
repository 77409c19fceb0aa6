"""The command line. Each command parses its options and calls one function of `grader`."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import grader

from .console import (
    print_export_summary,
    print_grading_summary,
    print_held_answers,
    print_message,
    print_warnings,
    show_progress,
)
from .errors import GraderError

_PATH = click.Path(path_type=Path)


class _ByteSize(click.ParamType):
    """Converts a size such as 512M or 4GiB to bytes."""

    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGT])(?:I?B)?", str(value).strip().upper())
        if not match:
            self.fail(f"{value!r} is not a size such as 512M or 4G.", param, ctx)
        return int(float(match[1]) * 1024 ** (1 + "KMGT".index(match[2])))


class _CommandGroup(click.Group):
    """Converts input errors and interrupts to a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (GraderError, OSError, UnicodeDecodeError) as error:
            print_message(f"Error: {error}", err=True, fg="red")
            # For these two commands, status 1 means that they ran and found a failure.
            ctx.exit(2 if ctx.invoked_subcommand in ("audit", "check") else 1)
        except KeyboardInterrupt:
            message = "Interrupted."
            if ctx.invoked_subcommand == "grade":
                message += " Run the same command to resume."
            print_message(message, err=True)
            ctx.exit(130)


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="grader")
@click.option("-v", "--verbose", is_flag=True, help="Log each step to standard error.")
def main(verbose: bool) -> None:
    """Author assignments that check themselves, and grade a class in seconds."""
    if verbose:
        from .logs import configure_logging

        configure_logging(verbose)


@main.command()
@click.option("-o", "--output", type=_PATH, default="grader-demo", show_default=True, metavar="DIR")
def demo(output: Path) -> None:
    """Build the example and grade a small class."""
    with show_progress() as progress:
        graded = grader.demo(output, progress=progress)
    print_message(
        f"Source:   {output / 'smoothing'}\n"
        f"Handout:  {output / 'dist/smoothing/student/smoothing.ipynb'}"
    )
    print_grading_summary(graded, output / "results")


@main.command()
@click.argument("name", type=_PATH)
@click.option("--project", is_flag=True, help="A package with a pytest suite, not a notebook.")
def new(name: Path, project: bool) -> None:
    """Write a working assignment to edit."""
    grader.new(name, project=project)
    main_file = name / ("assignment.toml" if project else "assignment.md")
    print_message(f"Wrote {name}. Edit {main_file}, then run: grader build {name} -o dist")


@main.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=_PATH)
@click.option("-o", "--output", type=_PATH, required=True, metavar="DIR")
@click.option(
    "--gradescope-timeout",
    default=10,
    show_default=True,
    metavar="MINUTES",
    help="The autograder timeout that is selected on Gradescope.",
)
def build(sources: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Build a handout, a solution and a bundle from each assignment directory or notebook."""
    from .authoring.source_files import get_assignment_name

    names = list(map(get_assignment_name, sources))
    if duplicates := {name for name in names if names.count(name) > 1}:
        raise GraderError(
            f"Two sources are named {min(duplicates)}. "
            "Rename one, or build it into another output directory."
        )
    failed_names = []
    for source, name in zip(sources, names, strict=True):
        try:
            with show_progress() as progress:
                built = grader.build(source, output, progress=progress, **options)
        except (GraderError, OSError) as error:
            if len(sources) == 1:
                raise
            print_message(f"Error in {name}: {error}", err=True, fg="red")
            failed_names.append(name)
            continue
        print_warnings(built.warnings)
        questions = built.manifest.questions
        print_message(
            f"Built {built.name}: {len(questions)} questions, {built.manifest.possible:g} points",
            fg="green",
        )
        print_message(
            f"  for students:  {built.student}\n  keep private:  {built.solution}, {built.bundle}"
        )
        print_message(f"  on Gradescope: {built.gradescope_needs}")
    if failed_names:
        raise GraderError(
            f"{len(failed_names)} of {len(sources)} sources failed: {', '.join(failed_names)}."
        )


@main.command()
@click.argument("notebook", type=_PATH)
def check(notebook: Path) -> None:
    """Run a notebook's self-checks. Exits 1 if any fails."""
    with show_progress() as progress:
        progress(f"running {notebook}", 0, 0)
        report = grader.check(notebook)
    for cell_number, error in report.errors.items():
        print_message(f"Cell {cell_number}: {error}", fg="yellow")
    for result in report.verdicts:
        headline, _, details = result.text.partition("\n")
        print_message(headline, fg="green" if result.passed else "red")
        if details and not result.passed:
            print_message(details)
    sys.exit(0 if report else 1)


@main.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=_PATH)
@click.option(
    "--question", "questions", multiple=True, metavar="NAME", help="Audit only this question."
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="Seeds for each random check.",
)
@click.option(
    "--jobs", type=click.IntRange(1), help="Worker processes. Default: one for each core."
)
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    help="Device for training checks.",
)
def audit(sources: tuple[Path, ...], **options: Any) -> None:
    """Test an assignment's checks on wrong and correct answers. Exits 1 if they fail."""
    passed = True
    for source in sources:
        with show_progress() as progress:
            report = grader.audit(source, progress=progress, **options)
        print_warnings(report.warnings)
        print_message(report.text())
        passed &= bool(report)
    sys.exit(0 if passed else 1)


@main.command()
@click.argument("bundle", type=_PATH)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_PATH)
@click.option("-o", "--output", type=_PATH, required=True, metavar="DIR")
@click.option(
    "--layout",
    metavar="NAME",
    help="Layout of each PATH: canvas, blackboard, brightspace, moodle, gradescope, nbgrader, "
    "class (a file or directory for each student) or single (one student). Default: detected.",
)
@click.option(
    "--jobs", type=click.IntRange(1), help="Concurrent submissions. Default: one for each core."
)
@click.option(
    "--timeout", type=float, metavar="SECONDS", help="Timeout of each statement and check."
)
@click.option("--memory", type=_ByteSize(), help="Memory limit of each submission, such as 4G.")
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Device for training checks.",
)
@click.option("--cluster", metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
@click.option(
    "--container",
    is_flag=True,
    help="Grade in Podman or Docker. Default: only if there is no sandbox.",
)
@click.option(
    "--no-sandbox", is_flag=True, help="Run submissions unconfined. Only for trusted code."
)
def grade(
    bundle: Path, paths: tuple[Path, ...], output: Path, no_sandbox: bool, **options: Any
) -> None:
    """Grade submissions: files, directories, or an LMS download."""
    with show_progress() as progress:
        graded = grader.grade(
            bundle, paths, output, sandbox=not no_sandbox, progress=progress, **options
        )
    print_grading_summary(graded, output)


@main.command()
@click.argument("results", metavar="DIR", type=_PATH)
@click.argument("cause", required=False)
@click.option("--award/--confirm", default=None, help="Award the points, or confirm their loss.")
@click.option("--comment", default="", metavar="TEXT", help="The reason, which students see.")
@click.option(
    "--question", "questions", multiple=True, metavar="NAME", help="Settle only this question."
)
def settle(results: Path, cause: str | None, award: bool | None, **options: Any) -> None:
    """Settle all points that are pending for one cause. Without CAUSE, list the causes."""
    if (cause is None) != (award is None):
        raise click.UsageError("Give both CAUSE and --award or --confirm, or neither.")
    if cause is not None and award is not None:
        settled = grader.settle(results, cause, award=award, **options)
        print_held_answers(f"{'Awarded' if award else 'Rejected'} {cause}", settled)
    if not (causes := grader.list_causes(results)):
        print_message("No points are pending for a cause.")
    for name, answers in causes.items():
        print_held_answers(f"Pending for {name}", answers)


@main.command()
@click.argument("results", metavar="DIR", type=_PATH)
@click.argument("students", metavar="STUDENT...", nargs=-1, required=True)
def remove(results: Path, students: tuple[str, ...]) -> None:
    """Remove students' rows and feedback pages from the results."""
    grader.remove(results, students)
    print_message(f"Removed {', '.join(students)}.")


@main.command()
@click.argument("results", metavar="DIR", type=_PATH)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
def review(results: Path, port: int) -> None:
    """Grade written answers in the browser."""
    grader.review(
        results, port=port, announce=lambda url: print_message(f"Open {url}\nCtrl-C stops.")
    )


@main.command()
@click.argument("results", metavar="DIR...", nargs=-1, required=True, type=_PATH)
@click.argument("gradebook", type=_PATH)
@click.option("-o", "--output", type=_PATH, required=True, metavar="FILE")
@click.option(
    "--column", multiple=True, metavar="TITLE", help="Column to fill in, if several match."
)
@click.option("--scale/--no-scale", default=None, help="Scale scores to the column's maximum.")
@click.option("--due", multiple=True, metavar="TIME", help="Deadline, such as '2027-03-01 23:59'.")
@click.option(
    "--timezone", metavar="ZONE", help="Time zone of times without one, such as Europe/Paris."
)
@click.option("--late-penalty", default=0.0, metavar="PERCENT", help="Deducted once if late.")
@click.option(
    "--daily-penalty",
    default=0.0,
    metavar="PERCENT",
    help="Deducted for each day or part of a day late.",
)
@click.option(
    "--extension",
    multiple=True,
    metavar="STUDENT=TIME",
    help="A student's deadline, or STUDENT=waived. Repeatable.",
)
@click.option(
    "--match",
    multiple=True,
    metavar="STUDENT=ID",
    help="The row of an unmatched student. Repeatable.",
)
@click.option("--groups", type=_PATH, metavar="FILE", help="Roster of a Canvas group set.")
@click.option("--include-drafts", is_flag=True, help="Export Moodle's unsubmitted drafts too.")
def export(
    results: tuple[Path, ...],
    extension: tuple[str, ...],
    match: tuple[str, ...],
    **options: Any,
) -> None:
    """Fill in a gradebook from Canvas, Blackboard, Brightspace or Moodle.

    With several DIRs, name the assignment in each option that is about one: --column NAME=TITLE,
    --due NAME=TIME and --extension NAME/STUDENT=TIME.
    """
    for name in ("column", "due"):
        if len(results) > 1:
            options[name] = _parse_pairs(f"--{name} NAME=VALUE", options[name], str.partition)
        else:
            options[name] = options[name][-1] if options[name] else None
    exports = grader.export(
        results,
        extensions=_parse_pairs("--extension STUDENT=TIME", extension, str.rpartition),
        matches=_parse_pairs("--match STUDENT=ID", match, str.rpartition),
        **options,
    )
    assert isinstance(exports, list)
    print_export_summary(exports)


def _parse_pairs(
    usage: str, texts: tuple[str, ...], split: Callable[[str, str], tuple[str, str, str]]
) -> dict[str, str]:
    """Parse the `KEY=VALUE` texts of a repeatable option. `split` chooses among several `=`."""
    pairs: dict[str, str] = {}
    for text in texts:
        key, _, value = map(str.strip, split(text, "="))
        if not (key and value) or key in pairs:
            raise GraderError(f"{text!r} is incomplete or repeated. Write {usage}, once for each.")
        pairs[key] = value
    return pairs
