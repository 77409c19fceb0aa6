"""The published results that the course teaches, reproduced with our references.

There is one module for each assignment. Its `figures()` yields rows of docs/course.md.
"""

from typing import NamedTuple


class Figure(NamedTuple):
    result: str
    published: str
    ours: str
