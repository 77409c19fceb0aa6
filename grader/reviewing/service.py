"""The operations of manual scoring, independent of HTTP."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from ..errors import GraderError
from ..model.grades import Component, ManualScore, QuestionScore, QuestionSummary, RubricItem
from ..reports.outputs import update_outputs
from ..storage.database import ResultsDatabase
from ..storage.work_digest import compute_work_digest

logger = logging.getLogger(__name__)  # records name no student, because names may be hidden


class ReviewState(StrEnum):
    """The state of one component of one student's answer. The values are shown on the pages."""

    UNSCORED = "to score"  # its points are pending
    CHANGED = "changed"  # the work or its automatic score changed after the manual score
    SCORED = "scored"
    UNANSWERED = "unanswered"
    AUTOMATIC = "automatic"  # the automatic score is final and not overridden


@dataclass
class ReviewQueue:
    """All students' answers to one component of one question."""

    question: str
    component: Component
    max_points: float
    states: dict[str, ReviewState] = field(default_factory=dict)  # by student

    @property
    def state_counts(self) -> Counter[ReviewState]:
        return Counter(self.states.values())

    @property
    def pending_students(self) -> list[str]:
        """The students whose answers still need review."""
        return [
            student
            for student, state in self.states.items()
            if state in (ReviewState.UNSCORED, ReviewState.CHANGED)
        ]


class ReviewService:
    """Reads and changes manual scores. An instance lasts one request, like the database's lock."""

    def __init__(self, database: ResultsDatabase, directory: Path) -> None:
        self.database, self.directory = database, directory

    def get_queues(self, question: str | None = None) -> dict[tuple[str, Component], ReviewQueue]:
        """Return the queues of `question`, or of every question, by question and component."""
        queues: dict[tuple[str, Component], ReviewQueue] = {}
        scores_by_student, rubric = self.database.get_manual_scores(), self.database.get_rubric()
        for grade in self.database.list_summaries():
            for summary in grade.questions:
                if question not in (None, summary.question):
                    continue
                manual_scores = scores_by_student.get(grade.student, {}).get(summary.question, {})
                for component, max_points in summary.components.items():
                    queue = queues.setdefault(
                        (summary.question, component),
                        ReviewQueue(summary.question, component, max_points),
                    )
                    manual_score = manual_scores.get(component, ManualScore())
                    queue.states[grade.student] = _get_state(
                        summary, component, manual_score, rubric
                    )
        return queues

    def get_scores(
        self, student: str, question: str, component: Component
    ) -> tuple[QuestionScore, ManualScore]:
        """Return the automatic score of `question`, and the manual score of its `component`."""
        for grade in self.database.list_automatic_grades(student):
            for score in grade.question_scores:
                if score.question == question and component in score.components:
                    manual_scores = self.database.get_manual_scores(student).get(student, {})
                    return score, manual_scores.get(question, {}).get(component, ManualScore())
        raise GraderError("That answer is no longer in the results. Go back to all questions.")

    def get_identifiers(self, student: str) -> list[str]:
        """Return the name of `student` and each of their LMS identifiers."""
        identifiers = [student]
        for grade in self.database.list_summaries(student):
            if grade.metadata:
                identifiers += grade.metadata.ids
        return identifiers

    def get_rubric(self, question: str) -> dict[int, RubricItem]:
        items = self.database.get_rubric().values()
        return {item.id: item for item in items if item.question == question}

    def get_prompt_and_solution(self, question: str) -> tuple[str, str]:
        """Return the prompt of `question` and its solution, both as Markdown."""
        handout, solution = self.database.get_cells()
        indices = [index for index, cell in enumerate(handout) if cell.question == question]
        if indices and indices[0] > 0 and not handout[indices[0] - 1].question:
            indices.insert(0, indices[0] - 1)  # the preceding cell introduces the question
        prompt_sources = [
            handout[index].source
            for index in indices
            if handout[index].role == "given" and handout[index].cell_type == "markdown"
        ]
        solution_sources = [
            f"```\n{cell.source}\n```" if cell.is_code else cell.source
            for cell in solution
            if cell.question == question and cell.role == "answer"
        ]
        return "\n\n".join(prompt_sources), "\n\n".join(solution_sources)

    def save_score(
        self, student: str, question: str, component: Component, manual_score: ManualScore
    ) -> None:
        """Validate and store `manual_score`, whose `work_digest` must match the current work."""
        score, _ = self.get_scores(student, question, component)
        if manual_score.work_digest != compute_work_digest(score, component):
            raise GraderError("A regrade has changed this answer. Reload the page to see it.")
        rubric = self.get_rubric(question) if component == Component.WRITTEN else {}
        if not set(manual_score.item_ids) <= rubric.keys():
            raise GraderError("A rubric item has been deleted. Reload the page.")
        if manual_score.points is not None:
            max_points = score.components[component]
            min_points = -max_points if manual_score.item_ids else 0.0
            if not min_points <= manual_score.points <= max_points:
                raise GraderError(f"Give points from {min_points:g} to {max_points:g}.")
            if component == Component.AUTOMATIC and not manual_score.comment.strip():
                raise GraderError("An override needs a reason. Write one, or clear the points.")
        manual_score = replace(manual_score, automatic_points=score.earned)
        self.database.set_manual_score(student, question, component, manual_score)
        logger.info("Saved a manual score for the %s component of %r", component, question)
        update_outputs(self.database, self.directory, [student])

    def set_rubric_item(
        self, item_id: int | None, question: str, text: str, points: float | None
    ) -> None:
        """Update a rubric item and every score that uses it, or add one if `item_id` is None."""
        max_points = self.get_queues(question)[question, Component.WRITTEN].max_points
        if not text.strip() or points is None or not -max_points <= points <= max_points:
            raise GraderError(
                f"A rubric item needs a description, and points from {-max_points:g} to "
                f"{max_points:g}."
            )
        students = [] if item_id is None else self._find_students_with_item(item_id, question)
        self.database.set_rubric_item(item_id, question, text.strip(), points)
        logger.info("Saved a rubric item of %r that %d scores use", question, len(students))
        update_outputs(self.database, self.directory, students)

    def delete_rubric_item(self, item_id: int, question: str) -> None:
        """Delete a rubric item. An answer with no other item and no points is pending again."""
        students = self._find_students_with_item(item_id, question)
        self.database.delete_rubric_item(item_id)
        logger.info("Deleted a rubric item of %r that %d scores used", question, len(students))
        update_outputs(self.database, self.directory, students)

    def _find_students_with_item(self, item_id: int, question: str) -> list[str]:
        if item_id not in self.get_rubric(question):
            raise GraderError("That rubric item has been deleted. Reload the page.")
        return [
            student
            for student, scores in self.database.get_manual_scores().items()
            if item_id in scores.get(question, {}).get(Component.WRITTEN, ManualScore()).item_ids
        ]


def _get_state(
    summary: QuestionSummary,
    component: Component,
    manual_score: ManualScore,
    rubric: Mapping[int, RubricItem],
) -> ReviewState:
    work_digest = summary.work_digests[component]
    total = manual_score.compute_total(rubric, sum(summary.components.values()))
    if total is None:
        if component == Component.WRITTEN:
            return ReviewState.UNSCORED if work_digest else ReviewState.UNANSWERED
        return ReviewState.UNSCORED if summary.automatic_pending > 0 else ReviewState.AUTOMATIC
    if manual_score.work_digest != work_digest:
        return ReviewState.CHANGED
    is_override = component == Component.AUTOMATIC
    if is_override and summary.earned not in (manual_score.automatic_points, total):
        return ReviewState.CHANGED
    return ReviewState.SCORED
