"""Classify the names of files and directories: does a name identify a student?"""

import re
from collections.abc import Sequence

from ..model.bundle import Artifact
from ..submissions.artifact_selection import list_equivalent_suffixes
from .archives import Entry, list_children

SUBMISSION_SUFFIXES = (".ipynb", ".py", ".zip")

# Files that staff keep beside the submissions of a class.
_STAFF_FILE = re.compile(
    r"readme(\..*)?|requirements\.txt|.*\.(csv|tsv|xlsx?|npy|npz|ya?ml|db)", re.IGNORECASE
)
_KNOWN_EXTENSIONS = re.compile(
    r"(\.(ipynb|py|zip|txt|json|pdf|html?|docx?|md|rar|7z|tar|t?gz|bz2|xz|png|jpe?g))+$",
    re.IGNORECASE,
)
# A batch's name has one of these words. `group` and `team` are absent: those submit as one.
_BATCH_WORD = re.compile(
    r"lates?|later|early|(on)?time|overdue|extensions?|extended|excused|deferred|make(ups?)?"
    r"|re(submi(ts?|tted|ssions?)|grades?|sits?|takes?|dos?)|submissions|submitted|uploads"
    r"|e?mail(s|ed)?|inbox|incoming|received|downloads?|(un)?graded|pending|stragglers"
    r"|accommodations?|students|class(es)?|cohorts?|sections?|sec|batch(es)?|round|wave|period"
    r"|(mon|tues|wednes|thurs|fri)day|morning|afternoon|evening|online|(under)?grads?"
)
# These words, single letters and numbers identify nobody.
_GENERIC_WORD = re.compile(
    r"\w|\d+|st|nd|rd|th|first|second|third|one|two|all|more|other|new|old|very|extra|days?|hours?"
    r"|on|by|of|up|re|with|my|mine|copy|final|draft|main|untitled|notebooks?|solutions?|answers?"
    r"|submission|work|files?|homework|hw|assignment|lab|project|problem|exercise|part"
)


def get_student_name(entry: Entry, artifacts: Sequence[Artifact] = ()) -> str | None:
    """Return the student that `entry` of a class directory names, or None for a staff file."""
    if entry.is_dir():
        return entry.name
    if any(entry.name.lower().endswith(list_equivalent_suffixes(a.name)) for a in artifacts):
        return strip_extensions(entry.name.rpartition(".")[0])
    return None if _STAFF_FILE.fullmatch(entry.name) else strip_extensions(entry.name)


def strip_extensions(file_name: str) -> str:
    """Return `file_name` without its known extensions: `j.doe.ipynb` gives `j.doe`."""
    return _KNOWN_EXTENSIONS.sub("", file_name) or file_name


def is_gradable(entry: Entry) -> bool:
    """Return whether `entry` is a notebook, a script, a zip or a directory."""
    return entry.name.lower().endswith(SUBMISSION_SUFFIXES) or entry.is_dir()


def is_handout_name(stem: str, assignment: str) -> bool:
    """Return whether `stem` is `assignment`, allowing for additions such as `Copy of` or `(1)`."""
    pattern = rf"(copy[ _]of[ _])*{re.escape(assignment)}([ _-]*(\(\d+\)|copy\d*))*"
    return bool(re.fullmatch(pattern, stem, re.IGNORECASE))


def is_generic_name(stem: str, assignment: str) -> bool:
    """Return whether `stem` describes work, like `hw1_final` or `solution`, and not its author."""
    words = _split_words(stem)
    is_identifier = not re.search(r"[^\W\d]{2}", stem) or re.search(r"\d{5}", stem)
    has_only_generic_words = not (is_identifier or _remove_generic_words(words, assignment))
    return has_only_generic_words or is_handout_name(stem, assignment)


def is_batch(name: str, children: list[Entry], assignment: str) -> bool:
    """Return whether a directory or zip holds students' submissions, as `late/lee.ipynb` does.

    It must be named like a status, a section or a batch, and its content must name a student.
    `late/hw.ipynb` has no other name, so it is the submission of a student called `late`.
    """
    stem = strip_extensions(name)
    words = _remove_generic_words(_split_words(stem), assignment)
    if not words or not all(map(_BATCH_WORD.fullmatch, words)) or is_handout_name(stem, assignment):
        return False
    notebooks = [child for child in children if child.name.lower().endswith((".ipynb", ".zip"))]
    notebooks += [child for child in children if any(map(is_gradable, list_children(child)))]
    return not all(
        is_generic_name(strip_extensions(child.name), assignment)
        for child in notebooks or children
        if get_student_name(child)
    )


def expand_batches(entries: list[Entry], assignment: str) -> list[tuple[str, Entry]]:
    """Replace each batch among a class's `entries` by its content.

    Return each entry with the name of its batch, or with "" if it is in none.
    """
    children_by_entry = {entry: list_children(entry) for entry in entries}
    batches = {e for e in entries if is_batch(e.name, children_by_entry[e], assignment)}
    # A notebook's name that other students use too identifies nobody: `early` is then a surname.
    common_names = {c.name for e in entries if e not in batches for c in children_by_entry[e]}
    expanded = []
    for entry, children in children_by_entry.items():
        if entry in batches and not any(
            child.name.endswith(".ipynb") and child.name in common_names for child in children
        ):
            nested = expand_batches(children, assignment)
            expanded += [(batch or entry.name, child) for batch, child in nested]
        else:
            expanded.append(("", entry))
    return expanded


def _split_words(name: str) -> list[str]:
    """`lateWork_2` gives `late`, `work` and `2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def _remove_generic_words(words: list[str], assignment: str) -> list[str]:
    assignment_words = _split_words(assignment)
    return [w for w in words if w not in assignment_words and not _GENERIC_WORD.fullmatch(w)]
