"""The request handlers of the review: its two pages, and the requests of review.js."""

import contextlib
import hashlib
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import flask
import msgspec

from ..errors import GraderError
from ..model.grades import Component, ManualScore
from ..reports.formatting import format_points
from ..reports.rendering import render_template
from ..storage.database import open_database
from ..storage.work_digest import compute_work_digest
from .anonymization import Anonymizer
from .service import ReviewQueue, ReviewService, ReviewState

T = TypeVar("T")


class DatabaseLocked(GraderError):
    """Another command holds the lock of the results directory."""


@dataclass
class _RubricRequest:
    id: int | None = None  # None adds an item
    text: str = ""
    points: float | None = None
    delete: bool = False


@dataclass
class _ScoreRequest:
    manual_score: ManualScore
    version: str  # of the manual score that the page displayed


class ReviewViews:
    """The query parameters `question`, `component` and `student` (a pseudonym) select an answer.

    A POST handler returns the new text of page elements, by element id.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._anonymizer = Anonymizer()
        self._request_lock = threading.Lock()

    @contextlib.contextmanager
    def open_service(self) -> Iterator[ReviewService]:
        """Open the database for one request, so that other commands can run between requests."""

        def reject_request() -> None:
            raise DatabaseLocked(
                f"Another command is using {self.directory}. Try again when it has finished."
            )

        with self._request_lock, open_database(self.directory, reject_request) as database:
            yield ReviewService(database, self.directory)

    def show_questions(self) -> str:
        with self.open_service() as service:
            queues = [(queue, _make_answer_url(queue)) for queue in service.get_queues().values()]
            return self._render_page("review_questions.html", service, queues=queues)

    def show_answer(self) -> str | flask.Response:
        """Show one answer. Without `student`, redirect to the first answer that needs review."""
        anonymizer = self._anonymizer
        with self.open_service() as service:
            queue = _get_requested_queue(service)
            labels, pending = anonymizer.make_labels(queue.states), set(queue.pending_students)
            students = list(labels)
            pseudonyms = {student: anonymizer.get_pseudonym(student) for student in students}
            urls = {s: _make_answer_url(queue, student=pseudonyms[s]) for s in students}
            if "student" not in flask.request.args:
                first = next((student for student in students if student in pending), students[0])
                return flask.Response(status=303, headers={"Location": urls[first]})
            student = self._get_requested_student(students)
            index, identifiers = students.index(student), service.get_identifiers(student)
            following_students = students[index + 1 :] + students[:index]
            score, manual_score = service.get_scores(student, queue.question, queue.component)
            comment = anonymizer.redact_text(identifiers, manual_score.comment)
            prompt, solution = service.get_prompt_and_solution(queue.question)
            return self._render_page(
                "review_answer.html",
                service,
                queue=queue,
                student_options=[(pseudonyms[s], labels[s], queue.states[s]) for s in students],
                pseudonym=pseudonyms[student],
                label=labels[student],
                previous_url=urls[students[index - 1]],
                next_url=urls[students[(index + 1) % len(students)]],
                next_pending_url=next((urls[s] for s in following_students if s in pending), "./"),
                prompt=prompt,
                solution=solution,
                score=anonymizer.redact_score(identifiers, score),
                manual_score=replace(manual_score, comment=comment),
                version=_compute_version(manual_score),
                work_digest=compute_work_digest(score, queue.component),
                rubric=service.get_rubric(queue.question).values(),
                status_texts=_get_status_texts(service, student, queue),
            )

    def save_score(self) -> dict[str, str]:
        body = _decode_body(_ScoreRequest)
        with self.open_service() as service:
            student = self._get_requested_student(service.database.get_current_result_ids())
            question, component = _get_requested_component()
            _, stored_score = service.get_scores(student, question, component)
            if body.version != _compute_version(stored_score):
                raise GraderError("Someone else has scored this answer. Reload the page to see it.")
            identifiers = service.get_identifiers(student)
            displayed_comment = self._anonymizer.redact_text(identifiers, stored_score.comment)
            if body.manual_score.comment == displayed_comment:  # unedited: keep the names in it
                body.manual_score.comment = stored_score.comment
            service.save_score(student, question, component, body.manual_score)
            _, saved_score = service.get_scores(student, question, component)
            status_texts = _get_status_texts(service, student, _get_requested_queue(service))
            return status_texts | {"version": _compute_version(saved_score)}

    def edit_rubric(self) -> dict[str, str]:
        body = _decode_body(_RubricRequest)
        with self.open_service() as service:
            queue = _get_requested_queue(service)
            student = self._get_requested_student(queue.states)
            if queue.component != Component.WRITTEN:
                raise GraderError("Only a written question has a rubric.")
            if body.delete and body.id is not None:
                service.delete_rubric_item(body.id, queue.question)
            else:
                service.set_rubric_item(body.id, queue.question, body.text, body.points)
            return _get_status_texts(service, student, _get_requested_queue(service))

    def set_anonymization(self) -> dict[str, str]:
        self._anonymizer.enabled = _decode_body(bool)
        return {}

    def _get_requested_student(self, students: Iterable[str]) -> str:
        pseudonym = flask.request.args.get("student")
        for student in students:
            if self._anonymizer.get_pseudonym(student) == pseudonym:
                return student
        raise GraderError("There is no such answer. Go back to all questions.")

    def _render_page(self, template: str, service: ReviewService, **context: Any) -> str:
        return render_template(
            template,
            assignment=service.database.assignment,
            is_anonymized=self._anonymizer.enabled,
            ReviewState=ReviewState,
            **context,
        )


def _get_requested_component() -> tuple[str, Component]:
    """Return the question and the component that the query string names."""
    if (component := flask.request.args.get("component")) not in list(Component):
        raise GraderError("That answer is no longer in the results. Go back to all questions.")
    return flask.request.args.get("question", ""), Component(component)


def _get_requested_queue(service: ReviewService) -> ReviewQueue:
    question, component = _get_requested_component()
    if queue := service.get_queues(question).get((question, component)):
        return queue
    raise GraderError("There is no such question. Go back to all questions.")


def _make_answer_url(queue: ReviewQueue, **parameters: str) -> str:
    query = {"question": queue.question, "component": queue.component, **parameters}
    return f"answer?{urlencode(query)}"


def _get_status_texts(service: ReviewService, student: str, queue: ReviewQueue) -> dict[str, str]:
    """Return the text of each page element that a save can change, by element id."""
    score, manual_score = service.get_scores(student, queue.question, queue.component)
    max_points, state = score.components[queue.component], queue.states[student]
    if state == ReviewState.AUTOMATIC:
        total: float | None = score.earned
    else:
        total = manual_score.compute_total(service.get_rubric(queue.question), max_points)
    return {
        "total": f"{format_points(total) or '–'} / {format_points(max_points)}",
        "state": state,
        "progress": f"{len(queue.pending_students):,} of {len(queue.states):,} left to score",
    }


def _compute_version(manual_score: ManualScore) -> str:
    """Return a digest of `manual_score`, by which a save detects a concurrent edit."""
    return hashlib.sha256(msgspec.json.encode(manual_score)).hexdigest()


def _decode_body(schema: type[T]) -> T:
    try:
        return msgspec.json.decode(flask.request.get_data(), type=schema)
    except msgspec.DecodeError as error:
        raise GraderError(f"The request is invalid ({error}). Reload the page.") from None
