"""The result of an audit."""

import textwrap
from dataclasses import dataclass, field

MIN_KILL_RATE = 0.9


@dataclass
class Margins:
    """The distances of training scores from a check's threshold. A negative margin fails."""

    right: list[float] = field(default_factory=list)  # of the solution and the alternatives
    wrong: list[tuple[float, str]] = field(default_factory=list)  # of mistakes, with locations


@dataclass
class Audit:
    """The findings of `grader.audit`. It is true if the checks pass the audit."""

    name: str
    killed: int = 0  # the number of mutants that lose points
    survivors: list[tuple[str, str]] = field(default_factory=list)  # question name and diff
    equivalent: list[tuple[str, str]] = field(default_factory=list)  # diff and reason
    mistakes: int = 0
    alternatives: int = 0
    seeds: int = 0
    random_checks: int = 0
    false_failures: int = 0  # the runs of random checks that the solution failed
    margins: dict[str, Margins] = field(default_factory=dict)  # by check name
    # For each question, the others that lose points when it is unanswered.
    knock_on: dict[str, list[str]] = field(default_factory=dict)
    misses: list[str] = field(default_factory=list)  # each unmet requirement but the kill rate
    warnings: list[str] = field(default_factory=list)  # about the conditions of the audit

    @property
    def kill_rate(self) -> float:
        return self.killed / (self.killed + len(self.survivors)) if self.survivors else 1.0

    def __bool__(self) -> bool:
        return self.kill_rate >= MIN_KILL_RATE and not self.misses

    def text(self) -> str:
        """Return the report that `grader audit` prints."""
        lines = [
            f"A mutant of {question} survives:\n{textwrap.indent(diff, '    ')}"
            for question, diff in self.survivors
        ]
        lines += self.misses
        lines += [
            f"{self.name}: {'passes' if self else 'fails'}",
            f"  mutants killed: {self.killed} of {self.killed + len(self.survivors)} "
            f"({self.kill_rate:.1%}; {MIN_KILL_RATE:.0%} required), "
            f"and {len(self.equivalent)} marked equivalent",
            f"  tested: {self.mistakes} mistakes, {self.alternatives} alternatives",
            f"  false failures: {self.false_failures}, "
            f"in {self.random_checks} random checks on {self.seeds} seeds",
        ]
        for question, dependents in self.knock_on.items():
            lines.append(
                f"  leaving {question} unanswered also costs points of: {', '.join(dependents)}"
            )
        for check_name, margins in self.margins.items():
            if margins.right:
                lines.append(
                    f"  {check_name}, margin from its threshold: {_format_margins(margins)}"
                )
        return "\n".join(lines)


def _format_margins(margins: Margins) -> str:
    text = f"worst correct run {min(margins.right):+.3g}"
    if margins.wrong:
        margin, location = max(margins.wrong)
        text += f", best wrong run {margin:+.3g} ({location})"
    return text
