"""Write grades.csv, the feedback pages and report.html from the results database."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from ..environment import get_package_digest
from ..model.grades import Grade
from ..storage.database import ResultsDatabase, report_write_errors
from .class_summary import ClassSummary
from .file_names import make_page_names
from .grades_csv import format_header, format_row
from .leaderboard import Leaderboard
from .rendering import render_feedback, render_template
from .similarity import SimilarityCluster, find_similarity_clusters

logger = logging.getLogger(__name__)

# The names of two cache entries in results.db. A feedback page's entry has the page's path.
_TABLE_ENTRY, _SIMILARITY_ENTRY = "table", "leads"

T = TypeVar("T")


@dataclass
class _GradeTable:
    """The content of grades.csv. It is cached, so that a manual score formats only one row."""

    questions: list[str]
    rows: dict[str, str]  # lines by student


def write_outputs(database: ResultsDatabase, directory: Path) -> list[Grade]:
    """Write every output to `directory`. Return the grades without check results and images."""
    grades, summary = [], ClassSummary()
    leaderboards = {
        "leaderboard.csv": Leaderboard(is_private=False),
        "leaderboard_private.csv": Leaderboard(is_private=True),
    }
    result_ids = database.get_current_result_ids()
    page_names = make_page_names(result_ids)
    for grade in _write_feedback_pages(database, directory, database.list_grades(), page_names):
        summary.add_grade(grade)
        for leaderboard in leaderboards.values():
            leaderboard.add_grade(grade)
        grades.append(grade.without_details())
    questions = list(summary.questions)
    table = _GradeTable(
        questions, {grade.student: format_row(grade, questions) for grade in grades}
    )
    _write_table(database, directory, table, _compute_cache_key(result_ids))
    for name, leaderboard in leaderboards.items():
        if leaderboard.columns or (directory / name).exists():
            _write_file(directory, name, leaderboard.format_csv())
    report = render_template(
        "report.html",
        assignment=database.assignment or "",
        grades=grades,
        page_names=page_names,
        summary=summary,
        leaderboards=[board for board in leaderboards.values() if board.columns],
        clusters=_get_similarity_clusters(database, grades),
    )
    _write_file(directory, "report.html", report)
    logger.info("Wrote the outputs of %d students to %s", len(grades), directory)
    return grades


def update_outputs(database: ResultsDatabase, directory: Path, students: Iterable[str]) -> None:
    """Write the rows and feedback pages of `students`, whose manual scores changed.

    report.html is not updated, unless the cached table is invalid: then every output is written.
    """
    result_ids = database.get_current_result_ids()
    cache_key = _compute_cache_key(result_ids)
    table = _read_cache(database, _TABLE_ENTRY, cache_key, _GradeTable)
    if table is None:
        write_outputs(database, directory)
        return
    grades = (grade for student in students for grade in database.list_grades(student))
    for grade in _write_feedback_pages(database, directory, grades, make_page_names(result_ids)):
        table.rows[grade.student] = format_row(grade, table.questions)
    _write_table(database, directory, table, cache_key)


def delete_feedback_pages(
    database: ResultsDatabase, directory: Path, students: Iterable[str]
) -> None:
    page_names = make_page_names(database.get_current_result_ids())
    with report_write_errors(directory):
        for student in students:
            (directory / "feedback" / page_names[student]).unlink(missing_ok=True)


def _write_feedback_pages(
    database: ResultsDatabase,
    directory: Path,
    grades: Iterable[Grade],
    page_names: Mapping[str, str],
) -> Iterator[Grade]:
    """Yield each of `grades`, after writing its page if that is missing, modified or outdated."""
    with report_write_errors(directory):
        (directory / "feedback").mkdir(exist_ok=True)
    assignment, new_entries = database.assignment or "", {}
    for grade in grades:
        name, cache_key = f"feedback/{page_names[grade.student]}", _compute_cache_key(grade)
        if database.get_cache_entry(name) != cache_key + _hash_bytes(_read_file(directory, name)):
            content = _write_file(directory, name, render_feedback(assignment, grade))
            new_entries[name] = cache_key + _hash_bytes(content)
        yield grade
    database.set_cache_entries(new_entries)
    logger.debug("Rendered %d feedback pages", len(new_entries))


def _write_table(
    database: ResultsDatabase, directory: Path, table: _GradeTable, cache_key: str
) -> None:
    _write_cache(database, _TABLE_ENTRY, cache_key, table)
    lines = [format_header(table.questions), *table.rows.values()]
    _write_file(directory, "grades.csv", "".join(lines))


def _get_similarity_clusters(
    database: ResultsDatabase, grades: list[Grade]
) -> list[SimilarityCluster]:
    """Return the cached clusters, or compute them if the handout or any answer has changed."""
    handout_cells, _ = database.get_cells()
    handout_sources = [cell.source for cell in handout_cells if cell.role != "setup"]
    answers = {
        grade.student: [(s.question, s.code, s.answer) for s in grade.question_scores]
        for grade in grades
    }
    cache_key = _compute_cache_key([handout_sources, answers])
    clusters = _read_cache(database, _SIMILARITY_ENTRY, cache_key, list[SimilarityCluster])
    if clusters is None:
        clusters = find_similarity_clusters(grades, handout_sources)
        _write_cache(database, _SIMILARITY_ENTRY, cache_key, clusters)
    return clusters


def _compute_cache_key(inputs: object) -> str:
    """Return a digest of `inputs` and of this package's code and templates."""
    return _hash_bytes(get_package_digest().encode() + msgspec.json.encode(inputs))


def _hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_cache(database: ResultsDatabase, name: str, cache_key: str, schema: type[T]) -> T | None:
    """Return the entry `name`, or None if it is missing, has another key or cannot be decoded."""
    entry = database.get_cache_entry(name) or ""
    if not entry.startswith(cache_key):
        logger.debug("The cache entry %r is missing or outdated", name)
        return None
    try:
        return msgspec.json.decode(entry.removeprefix(cache_key), type=schema)
    except msgspec.DecodeError as error:
        logger.debug("The cache entry %r cannot be decoded: %s", name, error)
        return None


def _write_cache(database: ResultsDatabase, name: str, cache_key: str, value: object) -> None:
    database.set_cache_entries({name: cache_key + msgspec.json.encode(value).decode()})


def _read_file(directory: Path, name: str) -> bytes:
    """Return the content of an output that may be replaced, or b"" if it does not exist."""
    path = directory / name
    with report_write_errors(directory):
        return path.read_bytes() if path.is_file() else b""


def _write_file(directory: Path, name: str, text: str) -> bytes:
    """Replace the file `name` atomically if its content differs from `text`. Return its bytes."""
    content = text.encode(errors="replace")
    if _read_file(directory, name) != content:
        path = directory / name
        temporary_path = path.with_name(".partial")
        with report_write_errors(directory):
            temporary_path.write_bytes(content)
            temporary_path.replace(path)
    return content
