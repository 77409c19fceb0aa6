"""Parse a time as an LMS displays it in the user's language: `lundi 1 mars 2027, 23:59`."""

import contextlib
import functools
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from .timestamps import parse_timestamp

_OTHER_LANGUAGES = (
    *("ar", "bg", "ca", "cs", "cy", "da", "de", "de_AT", "el", "es", "et", "eu", "fi", "fr"),
    *("ga", "gl", "he", "hi", "hr", "hu", "id", "is", "it", "ja", "ko", "lt", "lv", "ms", "nb"),
    *("nl", "pl", "pt", "ro", "ru", "sk", "sl", "sr", "sv", "tr", "uk", "ur", "vi", "zh"),
)
_CLOCK = re.compile(r"(?<![\d.])(\d\d?)[:.h](\d\d)(?::\d\d)?(?!\d|\.\d)")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?(?![\d:]|\s*[ap]\.?m)", re.IGNORECASE)
_MAX_LENGTH = 300


@dataclass
class _Language:
    months: dict[str, int]  # by lowercase name
    weekdays: re.Pattern[str]
    periods: dict[str, int]  # the hours to add, by the name of AM or PM without dots and spaces

    def parse_time(self, text: str) -> datetime | None:
        """Return the one time in the lowercase `text`, which may contain other words."""
        text = re.sub(r"(?<!\d)0(?=\d[月월])", "", self.weekdays.sub(" ", text))
        names = [n for n in self.months if n in text and re.search(_make_month_pattern(n), text)]
        if not names:
            return None
        month_name = max(names, key=len)
        text = re.sub(_make_month_pattern(month_name), " ", text)
        clock, year = _CLOCK.search(text), _YEAR.search(text)
        days = re.findall(r"\d+", _YEAR.sub(" ", _CLOCK.sub(" ", text)))
        if not (clock and year and len(days) == 1):
            return None
        hour = int(clock[1])
        suffix = re.sub(r"(?<=\w)\.\s?(?=\w\b)|\.", "", text[clock.end() :])
        prefix = text[: clock.start()]
        for word in (*re.findall(r"\w+", suffix)[:1], *re.findall(r"\w+", prefix)[-1:]):
            if word in self.periods and hour <= 12:
                hour = hour % 12 + self.periods[word]
                break
        with contextlib.suppress(ValueError):
            month = self.months[month_name]
            return datetime(int(year[0]), month, int(days[0]), hour, int(clock[2]))
        return None


def contains_time(text: str) -> bool:
    """Return whether `text` has a year and a time of day, even if it cannot be parsed."""
    return bool(_YEAR.search(text) and _CLOCK.search(text))


@functools.lru_cache(maxsize=256)  # most due dates of a class are equal
def parse_display_time(text: str) -> datetime | None:
    """Return the time in `text`, or None if it has none or it is ambiguous, as `01/03/2027` is.

    A month's name can denote different months in two languages. The weekday's name then decides.
    """
    if iso_match := _ISO_TIME.search(text):
        return parse_timestamp(text) or parse_timestamp(iso_match[0])
    text = " ".join(unicodedata.normalize("NFC", text[:_MAX_LENGTH]).lower().split())
    english = _load_language("en")
    may_be_english = english.weekdays.search(text) or re.search(r"\d ?[ap]\.?m\b", text)
    if may_be_english and (time := english.parse_time(text)):
        return time
    languages = [english, *map(_load_language, _OTHER_LANGUAGES)]
    identified = [language for language in languages if language.weekdays.search(text)]
    times = {language.parse_time(text) for language in identified or languages} - {None}
    return times.pop() if len(times) == 1 else None


def _make_month_pattern(name: str) -> str:
    """A name of six or more letters may have a case ending, as in Basque."""
    if name[0].isdigit():  # `3月`
        return rf"(?<!\d){re.escape(name)}"
    return rf"(?<!\w){re.escape(name)}" + (r"(?!\d)" if len(name) > 5 else r"(?!\w)")


@functools.cache
def _load_language(code: str) -> _Language:
    from babel import dates  # on use: most downloads have no such times

    months = {
        name.lower().rstrip("."): number
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in dates.get_month_names(width, context, code).items()
        if not name.rstrip(".").isdigit()
    }
    weekdays = "|".join(re.escape(n.lower()) for n in dates.get_day_names(locale=code).values())
    names = dates.get_period_names("abbreviated", "format", code)
    periods = {"am": 0, "pm": 12}
    periods |= {re.sub(r"[.\s]", "", names[key].lower()): hours for key, hours in periods.items()}
    return _Language(months, re.compile(weekdays), periods)
