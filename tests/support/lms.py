"""Read LMS downloads, and export grades to gradebooks."""

import csv
import io

import grader
from grader.discovery import downloads
from grader.model.bundle import Manifest
from grader.model.grades import Grade, QuestionScore
from grader.model.submission import SubmissionMetadata
from grader.storage.database import open_database
from grader.submissions import files
from tests.support.files import make_zip

CANVAS_TEMPLATE = (
    "Student,ID,SIS Login ID,Section,Quiz (70),HW (71),Current Score\n"
    "    Points Possible,,,,5.00,3.00,(read only)\n"
    '"A, Student",11,a@example.edu,S1,4.00,{},80.00\n'
    '"A, Student",12,a2@example.edu,S1,,{},\n'
    '"C, Student",13,c@example.edu,S1,,{},\n'
    '"D, Student",14,d@example.edu,S1,,,\n'
)
CANVAS_GRADEBOOK = CANVAS_TEMPLATE.format("", "", "")


def write_file(path, content):
    """Write `content` exactly: unlike `write_tree`, this does not dedent text."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_class(*paths, layout=None):
    """Return by student: their files by name or the extraction error, and their metadata."""
    with downloads.open_class(paths, "hw", [], layout) as sources:
        return {
            source.student: (
                source.extraction_error
                or {
                    str(name): content.decode("latin-1")
                    for name, content in files.collect_files(source.paths).items()
                },
                source.metadata,
            )
            for source in sources
        }


def store_grades(directory, metadata_by_student, assignment="hw", points=None, pending=0):
    """Store a grade out of 3 for each student. It is 2.5 unless `points` has another."""
    with open_database(directory) as database:
        database.set_assignment(Manifest(assignment))
        for student, metadata in metadata_by_student.items():
            scores = [QuestionScore("q", 3, (points or {}).get(student, 2.5), pending)]
            database.add_grade(Grade(student, "", "graded", 3, scores, metadata=metadata), None, "")
    return directory


def export_grades(
    directory, gradebook, metadata_by_student=None, pending=0, output="filled.csv", **options
):
    """Store 2.5 of 3 points for each student, and export them to a gradebook with this content."""
    default_metadata = {"a": SubmissionMetadata("Canvas", ["11"], late=True)}
    store_grades(directory / "out", metadata_by_student or default_metadata, pending=pending)
    gradebook_path = write_file(directory / "gradebook.csv", gradebook)
    return grader.export(directory / "out", gradebook_path, directory / output, **options)


def export_download(directory, points_by_file, gradebook, **options):
    """Export a download whose files score `points_by_file`, without running them."""
    download = {name: str(points) for name, points in points_by_file.items()}
    students = read_class(write_file(directory / "submissions.zip", make_zip(download)))
    points = {student: float(*content.values()) for student, (content, _) in students.items()}
    metadata_by_student = {student: metadata for student, (_, metadata) in students.items()}
    store_grades(directory / "out", metadata_by_student, points=points)
    gradebook_path = write_file(directory / "gradebook.csv", gradebook)
    return grader.export(directory / "out", gradebook_path, directory / "filled.csv", **options)


def read_column(exported, header=None):
    """Return the cells of the filled-in column, or of the one with `header`."""
    rows = csv.DictReader(io.StringIO(exported.gradebook.read_text("utf-8-sig")))
    return [row[header or exported.column] for row in rows]


def get_skip_reasons(exported):
    return {skipped.student: skipped.reason for skipped in exported.untouched}
