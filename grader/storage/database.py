"""results.db: every automatic grade, each student's current one, manual scores and rubrics."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec

from ..errors import GraderError
from ..model.bundle import Cell, Manifest
from ..model.bundle_schema import StoredCell
from ..model.grades import Component, Grade, GradeSummary, ManualScore, QuestionSummary, RubricItem
from .grade_schema import StoredGrade, StoredManualScore, make_stored_summary, read_stored_summary
from .manual_scores import ScoresByQuestion, apply_manual_scores
from .migrations import FORMAT_VERSION, get_format_version, migrate_database
from .renamed_questions import find_renamed_questions

DATABASE_NAME = "results.db"

T = TypeVar("T")


class _InvalidRecord(Exception):
    """A JSON column does not match its schema."""


class ResultsDatabase:
    """Methods with a `student` parameter that defaults to None then cover the whole class."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @property
    def assignment(self) -> str | None:
        """The name of the assignment; None until `set_assignment` is called."""
        row = self.connection.execute("SELECT name FROM assignment").fetchone()
        return row and row[0]

    def set_assignment(self, manifest: Manifest) -> None:
        """Store the name, and the cells that review and similarity detection need."""
        cells = [
            _encode_json([StoredCell.from_model(cell) for cell in notebook])
            for notebook in (manifest.handout, manifest.solution)
        ]
        with self.connection:
            self.connection.execute("DELETE FROM assignment")
            self.connection.execute(
                "INSERT INTO assignment (name, handout, solution) VALUES (?, ?, ?)",
                [manifest.name, *cells],
            )

    def get_cells(self) -> tuple[list[Cell], list[Cell]]:
        """Return the cells of the handout and of the solution."""
        row = self.connection.execute("SELECT handout, solution FROM assignment").fetchone()
        handout, solution = (
            [cell.to_model() for cell in _decode_json(text, list[StoredCell])]
            for text in row or ("[]", "[]")
        )
        return handout, solution

    def add_grade(self, grade: Grade, cache_key: str | None, bundle_digest: str) -> None:
        """Store `grade` as its student's current one. Without a `cache_key` it is never reused."""
        summary, details = make_stored_summary(grade), StoredGrade.from_model(grade)
        with self.connection:
            cursor = self.connection.execute(
                "INSERT INTO results (student, inputs, bundle, brief, grade) VALUES (?,?,?,?,?)",
                [grade.student, cache_key, bundle_digest, *map(_encode_json, (summary, details))],
            )
            self._set_current_result(grade.student, cursor.lastrowid)

    def reuse_grades(self, cache_keys: Mapping[str, str]) -> set[str]:
        """Make current each student's latest grade with that cache key. Return those students."""
        query = (
            "SELECT student, max(id) FROM results WHERE student = ? AND inputs = ? GROUP BY student"
        )
        rows = [row for item in cache_keys.items() for row in self.connection.execute(query, item)]
        with self.connection:
            for student, result_id in rows:
                self._set_current_result(student, result_id)
        return {student for student, _ in rows}

    def remove_students(self, students: Iterable[str]) -> None:
        """Leave `students` without a current grade. Their results and manual scores are kept."""
        with self.connection:
            self.connection.executemany("DELETE FROM current WHERE student = ?", zip(students))

    def get_current_result_ids(self) -> dict[str, int]:
        """Return the row id of each student's current grade, ordered by student."""
        return dict(self.connection.execute("SELECT student, result FROM current ORDER BY student"))

    def list_grades(self, student: str | None = None) -> Iterator[Grade]:
        """Yield the current grades with manual scores applied, ordered by student."""
        (latest_bundle_digest,) = self.connection.execute(
            "SELECT bundle FROM results WHERE id = "
            "(SELECT result FROM current ORDER BY rowid DESC LIMIT 1)"
        ).fetchone() or [None]
        manual_scores, rubric = self.get_manual_scores(student), self.get_rubric()
        for bundle_digest, text in self._select_current("bundle, grade", student):
            grade = _decode_json(text, StoredGrade).to_model()
            if bundle_digest != latest_bundle_digest:
                grade.staff_notes.append(
                    "Graded with an earlier bundle; not part of the latest run."
                )
            apply_manual_scores(grade, manual_scores.get(grade.student, {}), rubric)
            yield grade

    def list_automatic_grades(self, student: str | None = None) -> Iterator[Grade]:
        """Yield the current grades as the judge computed them."""
        for (text,) in self._select_current("grade", student):
            yield _decode_json(text, StoredGrade).to_model()

    def list_summaries(self, student: str | None = None) -> Iterator[GradeSummary]:
        for (text,) in self._select_current("brief", student):
            yield read_stored_summary(_decode_json(text, StoredGrade))

    def set_manual_score(
        self, student: str, question: str, component: Component, score: ManualScore
    ) -> None:
        with self.connection:
            self._write_manual_score(student, question, component, score)

    def get_manual_scores(self, student: str | None = None) -> dict[str, ScoresByQuestion]:
        """Return the manual scores by student, question and component."""
        query = "SELECT student, question, part, decision FROM manual_marks"
        if student is not None:
            query += " WHERE student = :student"
        scores: dict[str, ScoresByQuestion] = defaultdict(dict)
        for name, question, component, text in self.connection.execute(query, {"student": student}):
            score = _decode_json(text, StoredManualScore).to_model()
            scores[name].setdefault(question, {})[Component(component)] = score
        return dict(scores)

    def get_rubric(self) -> dict[int, RubricItem]:
        rows = self.connection.execute("SELECT id, question, text, points FROM rubric ORDER BY id")
        return {row[0]: RubricItem(*row) for row in rows}

    def set_rubric_item(self, item_id: int | None, question: str, text: str, points: float) -> None:
        """Update a rubric item, or add one if `item_id` is None."""
        with self.connection:
            self.connection.execute(
                "REPLACE INTO rubric VALUES (?, ?, ?, ?)", [item_id, question, text, points]
            )

    def delete_rubric_item(self, item_id: int) -> None:
        with self.connection:
            self.connection.execute("DELETE FROM rubric WHERE id = ?", [item_id])

    def get_cache_entry(self, name: str) -> str | None:
        row = self.connection.execute("SELECT value FROM memos WHERE name = ?", [name]).fetchone()
        return row and row[0]

    def set_cache_entries(self, entries: Mapping[str, str]) -> None:
        """Store values that only save time. Losing them changes no output."""
        with self.connection:
            self.connection.executemany("REPLACE INTO memos VALUES (?, ?)", entries.items())

    def _set_current_result(self, student: str, result_id: int | None) -> None:
        """Change the current grade, and move the manual scores of questions that it renames."""
        manual_scores = self.get_manual_scores(student).get(student, {})
        previous = self._list_questions(student) if manual_scores else []
        self.connection.execute("REPLACE INTO current VALUES (?, ?)", [student, result_id])
        if manual_scores:
            current = self._list_questions(student)
            renames = find_renamed_questions(manual_scores, previous, current)
            self._rename_manual_scores(student, manual_scores, renames)
            current_names = {summary.question for summary in current}
            self.connection.executemany(  # also the rubric items that no score uses
                "UPDATE rubric SET question = ? WHERE question = ?",
                [(new, old) for old, new in renames.items() if old not in current_names],
            )

    def _list_questions(self, student: str) -> list[QuestionSummary]:
        return [summary for grade in self.list_summaries(student) for summary in grade.questions]

    def _rename_manual_scores(
        self, student: str, manual_scores: ScoresByQuestion, renames: Mapping[str, str]
    ) -> None:
        self.connection.executemany(
            "DELETE FROM manual_marks WHERE student = ? AND question = ?",
            [(student, old_name) for old_name in renames],
        )
        for old_name, new_name in renames.items():
            for component, score in manual_scores[old_name].items():
                self._write_manual_score(student, new_name, component, score)
                self.connection.executemany(
                    "UPDATE rubric SET question = ? WHERE id = ?",
                    [(new_name, item_id) for item_id in score.item_ids],
                )

    def _write_manual_score(
        self, student: str, question: str, component: Component, score: ManualScore
    ) -> None:
        row = student, question, str(component), _encode_json(StoredManualScore.from_model(score))
        self.connection.execute("REPLACE INTO manual_marks VALUES (?, ?, ?, ?)", row)

    def _select_current(self, columns: str, student: str | None) -> sqlite3.Cursor:
        condition = "" if student is None else "WHERE current.student = :student"
        return self.connection.execute(
            f"SELECT {columns} FROM current JOIN results ON id = result {condition} "
            "ORDER BY current.student",
            {"student": student},
        )


def require_results_directory(path: str | Path) -> Path:
    if not Path(path, DATABASE_NAME).is_file():
        raise GraderError(f"{path} has no {DATABASE_NAME}. Give the directory that `grade` wrote.")
    return Path(path)


@contextlib.contextmanager
def open_database(
    directory: Path, on_wait: Callable[[], None] = lambda: None
) -> Iterator[ResultsDatabase]:
    """Open or create the database in `directory`, and hold the directory's exclusive lock.

    `on_wait` is called before blocking if another process holds the lock.
    """
    path = directory / DATABASE_NAME
    with contextlib.ExitStack() as stack:
        with report_write_errors(directory):
            directory.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(directory / ".lock")
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                on_wait()
                lock.acquire()
        stack.callback(lock.release)
        try:
            connection = stack.enter_context(contextlib.closing(sqlite3.connect(path)))
            if (version := get_format_version(connection)) > FORMAT_VERSION:
                raise GraderError(
                    f"{path} has format {version}, from a newer grader. Upgrade grader."
                )
            migrate_database(connection)
            yield ResultsDatabase(connection)
        except sqlite3.OperationalError as error:
            raise _make_write_error(directory, str(error)) from None
        except sqlite3.DatabaseError as error:
            raise GraderError(
                f"{path} is not a results file ({error}). Choose another directory."
            ) from None
        except _InvalidRecord as error:
            raise GraderError(
                f"{path} has a record that is not valid in format {FORMAT_VERSION} ({error})."
            ) from None


@contextlib.contextmanager
def report_write_errors(directory: Path) -> Iterator[None]:
    """Convert an `OSError` to a `GraderError`. The block must only write to `directory`."""
    try:
        yield
    except OSError as error:
        raise _make_write_error(directory, error.strerror or str(error)) from None


def _make_write_error(directory: Path, cause: str) -> GraderError:
    return GraderError(
        f"Cannot write to {directory}: {cause}. Fix that, then run the same command to resume."
    )


def _encode_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _decode_json(text: str, schema: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=schema)
    except msgspec.DecodeError as error:
        raise _InvalidRecord(error) from None
