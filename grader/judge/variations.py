"""Propose other readings of a notebook, under which a failed question may pass."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..model.bundle import Question
from ..model.interventions import Intervention, InterventionKind
from ..notebooks.statements import normalize_source
from ..submissions.preparation import GivenCode, Variation
from ..submissions.program import GivenChange, Program, Step

# Each of these costs a run of the notebook, so a question gets only the first and the last cell.
_FIRST_AND_LAST = (0, -1)


@dataclass(frozen=True)
class Proposal:
    variation: Variation
    intervention: Intervention  # the cause of the failure, if the variation scores better


def find_replaced_files(submitted: Mapping[str, bytes], given: Mapping[str, bytes]) -> list[str]:
    """Return the given files that the student submitted with other content, modules first."""
    names = [
        name
        for name, content in given.items()
        if submitted.get(name, content) != content
        and submitted[name].splitlines() != content.splitlines()
    ]
    return sorted(names, key=lambda name: (not name.endswith(".py"), name))


def propose_for_files(replaced_files: Sequence[str]) -> Iterator[Proposal]:
    if replaced_files:
        first, *others = replaced_files
        detail = f"also {', '.join(others[:5])}" if others else ""
        intervention = Intervention(InterventionKind.REPLACED_FILE, first, detail)
        yield Proposal(Variation(keeps_submitted_files=True), intervention)


def propose_for_given_code(
    program: Program, question: Question, unapplied_changes: Sequence[GivenChange]
) -> Iterator[Proposal]:
    """Run the given code that the answer depends on as the handout has it, or as submitted."""
    dependencies = program.get_dependencies(question) | set(question.test_globals)
    for changes, given_code in (
        (unapplied_changes, GivenCode.HANDOUT),
        (program.corrections, GivenCode.SUBMITTED),
    ):
        for change in changes:
            usage = change.step.statement.names
            changed_names = usage.binds | usage.alters or usage.uses
            # `dependencies` lacks a constant that acts through mutation, as an epoch count does.
            if change.is_correction or changed_names & dependencies:
                intervention = Intervention(
                    InterventionKind.OTHER_HANDOUT, detail=change.step.location
                )
                yield Proposal(Variation(given_code=given_code), intervention)
                break
    if cells := ", ".join(map(str, program.restored_cells)):
        intervention = Intervention(InterventionKind.RESTORED_CELL, detail=f"cell {cells}")
        yield Proposal(Variation(keeps_locked_additions=True), intervention)


def propose_for_redefinitions(
    program: Program, question: Question, failed_steps: Collection[int]
) -> Iterator[Proposal]:
    """Skip the statements that replace a dependency before the check, from some cell on."""
    steps, position = program.steps, program.check_positions[question.name]
    redefinitions = {}
    for name in sorted(program.get_dependencies(question)):
        indices = [
            index
            for index in program.get_definitions(name)
            if index < position and index not in failed_steps
            if name in steps[index].statement.names.binds
        ]
        for previous, index in itertools.pairwise(itertools.dropwhile(program.is_stub, indices)):
            if _is_redefinition(program, question, name, steps[previous], steps[index]):
                redefinitions[index] = name
    if not (indices := sorted(redefinitions)):
        return
    for cell_name in dict.fromkeys(steps[indices[i]].cell_name for i in _FIRST_AND_LAST):
        first = next(index for index in indices if steps[index].cell_name == cell_name)
        skipped = frozenset(steps[index].key for index in indices if index >= first)
        detail = f"`{redefinitions[first]}` in {steps[first].location}"
        intervention = Intervention(InterventionKind.REDEFINITION, detail=detail)
        yield Proposal(Variation(skipped_steps=skipped), intervention)


def propose_for_later_answers(
    program: Program, question: Question, is_checked_at_end: bool
) -> Iterator[Proposal]:
    """Check the question after a later cell that changes the answer or completes it."""
    steps, position = program.steps, program.check_positions[question.name]
    dependencies = program.get_dependencies(question)
    names = {n for n in dependencies if min(program.get_definitions(n), default=0) >= position}
    names.update(question.names)
    indices = [
        index
        for index in range(position, len(steps))
        if not program.is_given(index) and program.may_change(index, names)
    ]
    for index in dict.fromkeys(indices[i] for i in _FIRST_AND_LAST if indices):
        cell_number = steps[index].cell_number
        end = 1 + max(i for i, step in enumerate(steps) if step.cell_number == cell_number)
        if not is_checked_at_end or program.is_defined_after(end, dependencies):
            intervention = Intervention(InterventionKind.LATER_ANSWER, detail=steps[index].location)
            yield Proposal(Variation(checked_after_cell=cell_number), intervention)


def _is_redefinition(
    program: Program, question: Question, name: str, previous: Step, step: Step
) -> bool:
    """Return whether `step` may be an experiment, rather than a part of computing `name`."""
    old, new, alignment = previous.statement, step.statement, program.alignment
    if not step.cell_number or alignment.is_unchanged(step.cell_number):
        return False
    if normalize_source(old.source) == normalize_source(new.source):
        return False
    if previous.cell_name == step.cell_name:  # a script has only one cell
        return len(alignment.cells) == 1 and old.is_definition and new.is_definition
    if name in new.names.uses and not new.is_definition:
        return False
    is_added = bool(alignment.handout) and not alignment.get_original(step.cell_number)
    return is_added or old.is_definition or new.is_definition or name in question.names
