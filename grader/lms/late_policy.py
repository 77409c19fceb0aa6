"""Deadlines and late penalties. A missing or ambiguous time is reported, never guessed."""

import math
import re
import zoneinfo
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo

from ..discovery.display_times import parse_display_time
from ..discovery.timestamps import parse_timestamp
from ..errors import GraderError

WAIVED = "waived"  # in place of a deadline: nothing is late


class UnknownLateness(Exception):
    """The lateness of one submission cannot be determined. The message gives the cause."""


@dataclass
class SubmissionTime:
    time: datetime | None
    late_flag: bool | None = None  # only Canvas states it
    gradebook_text: str = ""  # the time as Moodle's worksheet has it, even if it cannot be parsed
    due_text: str = ""  # the student's own due date or extension in Moodle's worksheet


@dataclass(frozen=True)
class Penalty:
    percent: float = 0  # of the possible points
    description: str = ""  # how late the submission was; empty if it was on time


@dataclass
class LatePolicy:
    """The penalties are percentages of the possible points."""

    due: datetime | None = None
    late_penalty: float = 0  # deducted once
    daily_penalty: float = 0  # deducted for each started period of 24 hours
    timezone: tzinfo | None = None  # of naive times
    # The deadlines that replace `due`, by any identifier of a student. None waives the deadline.
    extensions: Mapping[str, datetime | None] = field(default_factory=dict)

    def validate_times(self, times: Sequence[SubmissionTime]) -> None:
        """Raise `GraderError` if this policy needs data that none of the class's `times` has."""
        has_flags = any(time.late_flag is not None for time in times)
        has_times = any(time.time or time.gradebook_text for time in times)
        if (self.due or self.daily_penalty) and not has_times:
            if has_flags:
                raise GraderError(
                    "Canvas's download has no times, only a late flag for its own deadline. Omit "
                    "--due and --daily-penalty: --late-penalty applies to the flagged submissions."
                )
            raise GraderError(
                "These submissions have no times, so lateness is unknown. Grade the unmodified LMS "
                "download, or omit --due and the penalties."
            )
        needs_deadline = self.daily_penalty or (self.late_penalty and not has_flags)
        if self.due or any(time.due_text for time in times):
            return
        if needs_deadline:
            raise GraderError("A penalty needs a deadline. Add --due.")
        for student, deadline in self.extensions.items():
            if deadline:
                raise GraderError(
                    f"The extension for {student} needs --due. If the download has no times, like "
                    f"Canvas's, write {student}={WAIVED}."
                )

    def compute_penalty(self, submitted: SubmissionTime, extension: datetime | None) -> Penalty:
        """Return the penalty of one submission.

        `extension` replaces every other deadline. Without one, the deadline is the later of `due`
        and the student's own due date in the LMS.
        """
        if not (extension or self.due):
            if submitted.late_flag:
                return Penalty(self.late_penalty, "flagged late by Canvas")
            if submitted.late_flag is not None or not (self.late_penalty or self.daily_penalty):
                return Penalty()
            if not submitted.due_text:
                raise UnknownLateness("the submission has no late flag or due date")
        if not submitted.time:
            if submitted.gradebook_text:
                raise UnknownLateness(f"the time {submitted.gradebook_text!r} cannot be parsed")
            raise UnknownLateness("the submission has no time")
        time = submitted.time.replace(second=0, microsecond=0)
        day_counts = [self._count_days_late(time, due)] if (due := extension or self.due) else []
        if submitted.due_text and not extension and day_counts != [0]:
            if not (own_due := parse_display_time(submitted.due_text)):
                raise UnknownLateness(f"the due date {submitted.due_text!r} cannot be parsed")
            day_counts.append(self._count_days_late(time, own_due))
        if not (days_late := min(day_counts)):
            return Penalty()
        time_text = f"{time:%Y-%m-%d %H:%M %Z}".strip()
        return Penalty(
            min(self.late_penalty + days_late * self.daily_penalty, 100),
            f"submitted {time_text}, on day {days_late} after the deadline",
        )

    def _count_days_late(self, time: datetime, due: datetime) -> int:
        """Return the number of started 24-hour periods from `due` to `time`, or 0 if on time."""
        if not self.timezone and (due.tzinfo is None) != (time.tzinfo is None):
            aware_time, naive_time = (due, time) if due.tzinfo else (time, due)
            raise GraderError(
                f"{aware_time} has a time zone and {naive_time} has none. Give the zone of the "
                "latter with --timezone, such as Europe/Paris."
            )
        day_counts = {
            max(math.ceil((end - start) / timedelta(days=1)), 0)
            for start in self._resolve_instants(due)
            for end in self._resolve_instants(time)
        }
        if len(day_counts) > 1:
            raise UnknownLateness(f"a daylight saving change makes {time} or {due} ambiguous")
        return day_counts.pop()

    def _resolve_instants(self, time: datetime) -> set[datetime]:
        """Return the instants that `time` can mean: two during a daylight saving change."""
        if time.tzinfo or not self.timezone:
            return {time}
        return {time.replace(tzinfo=self.timezone, fold=fold).astimezone(UTC) for fold in (0, 1)}


def parse_late_policy(
    due: str | None,
    late_penalty: float,
    daily_penalty: float,
    timezone: str | None,
    extensions: Mapping[str, str],
) -> LatePolicy:
    for percent in (late_penalty, daily_penalty):
        if not 0 <= percent <= 100:
            raise GraderError(f"A penalty is a percentage from 0 to 100, not {percent}.")
    if timezone is not None and timezone not in zoneinfo.available_timezones():
        raise GraderError(f"{timezone!r} is not a time zone. Name one such as Europe/Paris or UTC.")
    if due == WAIVED:
        return LatePolicy()
    return LatePolicy(
        due=None if due is None else parse_deadline(due),
        late_penalty=late_penalty,
        daily_penalty=daily_penalty,
        timezone=zoneinfo.ZoneInfo(timezone) if timezone else None,
        extensions={
            student: None if text == WAIVED else parse_deadline(text)
            for student, text in extensions.items()
        },
    )


def parse_deadline(text: str) -> datetime:
    """Parse `text` like `parse_timestamp`, but reject an ambiguous zone abbreviation."""
    time = parse_timestamp(text)
    if not time or (not time.tzinfo and re.search(r"[^\d\s]\s*$", text)):
        raise GraderError(
            f"{text!r} is an invalid or ambiguous deadline. Write it as '2027-03-01 23:59', "
            "optionally followed by a zone such as +01:00, UTC or Europe/Paris."
        )
    return time
