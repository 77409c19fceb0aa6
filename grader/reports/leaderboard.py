"""Rank a class by the values that its checks posted with `leaderboard()`."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model.grades import Grade
from .grades_csv import escape_formulas, format_line


class LeaderboardRow(NamedTuple):
    rank: int | None  # None without a value in the first column
    student: str
    values: list[float | None]


@dataclass
class Leaderboard:
    """The first column decides the rank. With `is_private`, the private columns come first."""

    is_private: bool
    _values: dict[str, dict[str, float]] = field(default_factory=dict)  # by student and column
    _orders: dict[str, str] = field(default_factory=dict)  # "asc" or "desc", by column
    _positions: dict[str, tuple[int, ...]] = field(default_factory=dict)  # by column

    def add_grade(self, grade: Grade) -> None:
        for question_index, score in enumerate(grade.question_scores):
            for check_index, result in enumerate(score.results):
                groups = result.private_leaderboard if self.is_private else [], result.leaderboard
                for group_index, entries in enumerate(groups):
                    for index, (name, value, order) in enumerate(entries):
                        column = name if group_index else f"{name} (private)"
                        position = group_index, question_index, check_index, index
                        self._positions.setdefault(column, position)
                        self._orders[column] = order
                        if math.isfinite(value):
                            self._values.setdefault(grade.student, {})[column] = value

    @property
    def columns(self) -> list[str]:
        """Empty if no check posted a value of this kind."""
        if self.is_private and all(position[0] for position in self._positions.values()):
            return []
        return sorted(self._positions, key=self._positions.__getitem__)

    def list_rows(self) -> list[LeaderboardRow]:
        """Return the best student first. Students with equal values share a rank."""
        if not (columns := self.columns):
            return []
        sign = 1 if self._orders[columns[0]] == "asc" else -1
        keys = {
            student: sign * values[columns[0]] if columns[0] in values else math.inf
            for student, values in self._values.items()
        }
        ranks: dict[float, int] = {}
        rows = []
        for number, student in enumerate(sorted(keys, key=lambda s: (keys[s], s)), 1):
            rank = ranks.setdefault(keys[student], number) if keys[student] < math.inf else None
            values = [self._values[student].get(column) for column in columns]
            rows.append(LeaderboardRow(rank, student, values))
        return rows

    def format_csv(self) -> str:
        lines = [format_line(["rank", "student", *map(escape_formulas, self.columns)])]
        for rank, student, values in self.list_rows():
            cells = ["" if value is None else f"{value:.12g}" for value in values]
            lines.append(format_line([str(rank or ""), escape_formulas(student), *cells]))
        return "".join(lines)
