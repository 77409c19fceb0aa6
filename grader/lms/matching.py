"""Match grades to the rows of a gradebook. A doubtful match is reported, never made."""

import html
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from ..discovery.lms_layouts import parse_submitter_name
from ..errors import GraderError
from ..model.grades import Grade
from ..model.submission import BRIGHTSPACE, CANVAS, MOODLE, SubmissionMetadata
from .gradebook import Gradebook, GradebookStudent

logger = logging.getLogger(__name__)

_Students = list[GradebookStudent]


@dataclass(eq=False)
class Match:
    """A row that gets a grade. The grade of a group has one match for each member."""

    grade: Grade
    student: GradebookStudent
    name: str  # `Grade.student`, followed by the row's label if the grade is a group's


@dataclass
class Matching:
    matches: list[Match]
    unmatched: dict[str, str]  # the reason, for each `Grade.student` that has no unique row
    missing: _Students  # those whom no grade matches
    warnings: list[str]


@dataclass
class _Candidates:
    """The rows that one grade could belong to."""

    students: _Students = field(default_factory=list)
    is_group: bool = False  # all of `students` get the grade
    is_by_name: bool = False
    mismatch: str = "no row has this student's identifier"  # the reason if `students` is empty


def match_grades(
    grades: Iterable[Grade], gradebook: Gradebook, identifiers: Mapping[str, str]
) -> Matching:
    """Match `grades` to the students of `gradebook`, so that no row has two grades.

    `identifiers` overrides the search for some values of `Grade.student`, with a row's identifier
    or a comma-separated list of them for a group.
    """
    finder = _RowFinder(gradebook)
    grade_candidates = [
        (grade, finder.find_listed(identifiers[grade.student]))
        if grade.student in identifiers
        else (grade, finder.find(grade))
        for grade in grades
    ]
    warnings = []
    if gradebook.system == CANVAS:
        warnings += _add_canvas_group_members(grade_candidates, gradebook)
    names_by_student = defaultdict(list)
    for grade, candidates in grade_candidates:
        for student in candidates.students:
            names_by_student[student].append(grade.student)

    matches, unmatched, name_match_count = [], {}, 0
    for grade, candidates in grade_candidates:
        students = candidates.students
        if not students:
            unmatched[grade.student] = candidates.mismatch
        elif len(students) > 1 and not candidates.is_group:
            line_numbers = " and ".join(str(student.row.line_number) for student in students)
            unmatched[grade.student] = f"lines {line_numbers} all match"
        elif contested := [student for student in students if len(names_by_student[student]) > 1]:
            names = " and ".join(names_by_student[contested[0]])
            unmatched[grade.student] = f"{names} all match {contested[0].label}"
        else:
            name_match_count += candidates.is_by_name
            for student in students:
                name = f"{grade.student}: {student.label}" if candidates.is_group else grade.student
                matches.append(Match(grade, student, name))
                logger.debug("Matched %r to line %d", grade.student, student.row.line_number)
    if name_match_count:
        warnings.append(
            f"Matched {name_match_count} of the students by their unique full names, because this "
            "Brightspace download has no user names."
        )
    logger.info(
        "Matched %d grades to %d rows", len(grade_candidates) - len(unmatched), len(matches)
    )
    missing = [student for student in gradebook.students if student not in names_by_student]
    return Matching(matches, unmatched, missing, warnings)


class _RowFinder:
    def __init__(self, gradebook: Gradebook) -> None:
        def index_by(get_keys: Callable[[GradebookStudent], set[str]]) -> dict[str, _Students]:
            index = defaultdict(list)
            for student in gradebook.students:
                for key in get_keys(student) - {""}:
                    index[key].append(student)
            return dict(index)

        self._system = gradebook.system
        self._by_lms_id = index_by(lambda student: {student.lms_id.casefold()})
        self._by_external_id = index_by(lambda student: student.external_ids)
        self._by_identifier = index_by(lambda student: student.identifiers)
        self._by_name = index_by(lambda student: {_make_name_key(student.name)})
        self._by_group = index_by(lambda student: _make_moodle_keys(student.group))

    def find(self, grade: Grade) -> _Candidates:
        metadata = grade.metadata or SubmissionMetadata("", [grade.student])
        if metadata.system != self._system:
            if metadata.system in (CANVAS, MOODLE, BRIGHTSPACE):
                return _Candidates(mismatch=f"its id is valid only in {metadata.system}")
            return _Candidates(_look_up(self._by_external_id, metadata.ids))
        if metadata.system == BRIGHTSPACE:
            return self._find_in_brightspace(parse_submitter_name(metadata))
        students = _look_up(self._by_lms_id, metadata.ids)
        if metadata.system == MOODLE and (name := parse_submitter_name(metadata)):
            return self._find_in_moodle(name, students)
        return _Candidates(students)

    def find_listed(self, identifiers: str) -> _Candidates:
        students = []
        for identifier in map(str.strip, identifiers.split(",")):
            if len(found := _look_up(self._by_identifier, [identifier])) != 1:
                raise GraderError(
                    f"--match names {identifier!r}, which is the identifier of {len(found)} rows. "
                    "Give a row's id, login or email address."
                )
            students += found
        students = list(dict.fromkeys(students))
        return _Candidates(students, is_group=len(students) > 1)

    def _find_in_moodle(self, name: str, same_id_students: _Students) -> _Candidates:
        """A download does not say whether its ids are participants' or groups', so `name` does."""
        key = _clean_moodle_name(name)
        if students := [s for s in same_id_students if key in _list_moodle_names(s)]:
            return _Candidates(students)
        if members := self._by_group.get(key):
            if len(groups := {member.group for member in members}) > 1:
                return _Candidates(mismatch=f"it could be the group {' or '.join(sorted(groups))}")
            return _Candidates(members, is_group=True)
        for student in same_id_students:
            if student.group:
                return _Candidates(mismatch=f"the worksheet has no group named {name}")
            if not _could_be_same_person(name, student):
                return _Candidates(mismatch=f"its id is that of another student, {student.label}")
        return _Candidates(same_id_students)

    def _find_in_brightspace(self, name: str) -> _Candidates:
        """A download's id is in no gradebook. At some schools, `name` starts with an identifier."""
        first_word, _, rest = name.partition(" ")
        first_word, rest = first_word.strip(","), rest.removeprefix("- ")
        is_never_a_name = bool(re.search(r"[\d@_]|\w\.\w\w", first_word))
        if students := [
            student
            for student in _look_up(self._by_external_id, [first_word])
            if is_never_a_name
            or (rest and _make_name_key(rest) == _make_name_key(student.name))
            or (not student.name and " " in rest and first_word.islower())
        ]:
            return _Candidates(students)
        if not self._by_name:
            return _Candidates(mismatch="the gradebook has no First Name and Last Name columns")
        students = self._by_name.get(_make_name_key(name), [])
        return _Candidates(students, is_by_name=True, mismatch="no row has this student's name")


def _look_up(index: Mapping[str, _Students], ids: Iterable[str]) -> _Students:
    return list(dict.fromkeys(student for key in ids for student in index.get(key.casefold(), ())))


def _add_canvas_group_members(
    grade_candidates: list[tuple[Grade, _Candidates]], gradebook: Gradebook
) -> list[str]:
    """Extend the candidates of each group's grade to its members, and return warnings.

    Canvas names a group's files with the group's name and one member's id.
    """
    members_by_group = defaultdict(list)
    for student in gradebook.students:
        members_by_group[student.group].append(student)
    submitters = {student for _, candidates in grade_candidates for student in candidates.students}
    other_names = []
    for grade, candidates in grade_candidates:
        name = _keep_alphanumerics(parse_submitter_name(grade.metadata)) if grade.metadata else ""
        if not name or len(candidates.students) != 1:
            continue
        (student,) = candidates.students
        if name == _keep_alphanumerics(student.group):
            members = members_by_group[student.group]
            candidates.students = [m for m in members if m is student or m not in submitters]
            candidates.is_group = True
        elif sorted(name) != sorted(_keep_alphanumerics(student.name)):
            other_names.append(grade.student)
    if other_names and len(submitters) < len(gradebook.students):
        return [
            f"These may be groups, and only one member's row was filled in: "
            f"{', '.join(other_names[:5])}. Give --groups to fill in the other members' rows."
        ]
    return []


def _list_words(name: str) -> list[str]:
    """Return the lowercase words of `name` without accents, which some file systems alter."""
    letters = [
        c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c)
    ]
    return re.findall(r"[^\W_]+", "".join(letters))


def _keep_alphanumerics(name: str) -> str:
    return "".join(_list_words(name))


def _make_name_key(name: str) -> str:
    """`O'Neil, Ann` and `Ann ONeil` give the same key."""
    last_name, _, first_name = name.partition(",")
    return _keep_alphanumerics(f"{first_name} {last_name}")


def _clean_moodle_name(name: str) -> str:
    """Return `name` without the characters that Moodle or a file system removes or replaces."""
    return re.sub(r"""[\s_&<>"`|':\\/?*]""", "", unicodedata.normalize("NFC", name))


def _make_moodle_keys(group: str) -> set[str]:
    """Moodle escapes a group's name for HTML first, so `R&D` becomes `Ramp;D`."""
    return {_clean_moodle_name(group), _clean_moodle_name(html.escape(group, quote=False))}


def _list_moodle_names(student: GradebookStudent) -> set[str]:
    """Return the names of `student`'s own directory. Before 4.1, each group member had one."""
    prefixes = ["", f"{student.group}-"] if student.group else [""]
    names = filter(None, (student.name, student.anonymous_name))
    return {_clean_moodle_name(prefix + name) for name in names for prefix in prefixes}


def _could_be_same_person(download_name: str, student: GradebookStudent) -> bool:
    """Allow for a changed name, blind marking, and a gradebook without names or not in UTF-8."""
    is_anonymous = student.name.startswith(f"{student.anonymous_name} {student.lms_id}")
    if is_anonymous or not student.name or not student.name.isprintable():
        return True
    download_words, gradebook_words = {*_list_words(download_name)}, {*_list_words(student.name)}
    shared_words = download_words & gradebook_words
    return download_words == gradebook_words or any(len(word) > 1 for word in shared_words)
