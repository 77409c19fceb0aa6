"""The result of parsing a download, before any file is extracted."""

from dataclasses import dataclass

from ..model.submission import SubmissionMetadata
from .archives import Entry


@dataclass
class Attempt:
    """One upload by one student. It has no `metadata` if it follows no LMS layout."""

    student: str
    metadata: SubmissionMetadata | None
    files: dict[str, Entry]  # by original file name; "" for a directory of files
    order: float = 0  # greater for a later attempt; 0 if the download does not state the order
    batch: str = ""  # the name of the directory, such as `late`, that holds an attempt in a class
