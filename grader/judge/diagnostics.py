"""Explain how a notebook ran: notes for the student, and flags and interventions for staff."""

from ..execution.session import Session
from ..model.bundle import Question
from ..model.grades import QuestionScore
from ..model.interventions import Intervention, InterventionKind
from ..model.submission import Submission
from ..submissions.handout_versions import HandoutVersion
from ..submissions.program import Program
from ..submissions.saved_results import find_saved_passes
from .cause_tracing import CauseTracer

_MAX_LISTED = 5


class NotebookDiagnostics:
    """Keeps the step errors that `session` has when this object is created."""

    def __init__(
        self, submission: Submission, program: Program, version: HandoutVersion, session: Session
    ) -> None:
        self._submission, self._program, self._session = submission, program, session
        self._version, self._errors = version, session.step_errors
        self._tracer = CauseTracer(program, self._errors, session.step_incidents)

    def get_errors(self, question: Question) -> list[str]:
        return [self._format_error(index) for index in self._find_failed_steps(question)]

    def get_notes(self) -> list[str]:
        notes = [*self._submission.notes, *self._program.notes]
        notes += [f"Skipped {self._format_error(i)}" for i in list(self._errors)[:_MAX_LISTED]]
        if (unlisted_count := len(self._errors) - _MAX_LISTED) > 0:
            notes.append(f"{unlisted_count} more statements failed and were skipped.")
        deferred = [i for i in self._session.deferred_steps if i not in self._errors]
        cell_numbers = {number for i in deferred if (number := self._program.steps[i].cell_number)}
        if cells := ", ".join(map(str, sorted(cell_numbers))):
            notes.append(
                f"Code in cell {cells} stands above what it needs, and was run again at the end."
            )
        if self._session.is_over_budget:
            notes.append(
                "The submission used up its budget of time or restarts; some checks did not run."
            )
        return notes

    def get_review_flags(self) -> list[str]:
        return self._submission.review_flags

    def find_interventions(self, question: Question, score: QuestionScore) -> list[Intervention]:
        if self._program.is_unanswered(question):
            return self._tracer.find_stub_interventions(question)
        failures = [result for result in score.results if result.failed]
        found = self._tracer.find_interventions(question, failures)
        if self._version.has_other_signature(question):
            found.append(Intervention(InterventionKind.OTHER_HANDOUT, detail="other parameters"))
        if titles := {result.title for result in failures if not result.hidden}:
            saved_passes = sorted(titles & find_saved_passes(self._program.alignment, question))
            found += [Intervention(InterventionKind.SAVED_PASS, "", t) for t in saved_passes[:1]]
        return found

    def _format_error(self, step_index: int) -> str:
        step, message = self._program.steps[step_index], self._errors[step_index].message
        return f"{step.location}, `{step.statement.first_line}`: {message[:400]}"

    def _find_failed_steps(self, question: Question) -> list[int]:
        """Return the first failed steps that bind a dependency of `question`."""
        dependencies, steps = self._program.get_dependencies(question), self._program.steps
        indices = [i for i in self._errors if steps[i].statement.names.binds & dependencies]
        return indices[:_MAX_LISTED]
