"""Dates, spans and cron expressions as people type them. What could mean two things is refused."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone

from blocktimer.files.numbers import parse_whole, scaled
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.times import DAY_MS, LAST_TIME_MS, format_time, to_time_ms


class When(int):
    """A field that holds a whole number as it is written, or else one of these two."""


class Time(When):
    """In ms since 1970."""


class Span(When):
    """In ms."""


FIRST_LIKELY_TIME_MS = 10**11
"""Early in 1973. A smaller number is more likely a height, or a time in seconds."""

_MAX_CHARACTERS = 200
_A_DATE = "a date such as 2027-01-01T09:00:00Z or '1 January 2027 09:00 UTC'"
_A_SPAN = "a span such as 30d, 1h30m or '6 hours'"
# What word processors and web pages put in text that is copied from them.
_PLAIN_MARKS = str.maketrans(
    "\u2010\u2011\u2012\u2013\u2212", "-----", "\u200b\u200e\u200f\u2060\ufeff\u2018\u2019\u201c\u201d"
)

_LIKE_A_DATE = re.compile(r":|\d[-/.]\d+[-/.]\d|\d{8}T|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC")
_TIME_OF_DAY = re.compile(
    r"""(?:(?<=\d)T|(?<![\d:+.-]))
    (?P<clock> \d\d?(?::\d\d){0,2}\ ?[AP]\.?M\.? | \d\d?(?::\d\d){1,2}(?:[.,]\d+)? | (?<=T)\d{4}(?:\d\d)? )
    \ ?(?P<zone> [A-Z][A-Z_/]* )?
    \ ?(?P<offset> [+-]\d\d?(?::?[0-5]\d)? )?""",
    re.VERBOSE,
)
_UTC_NAMES = ("UTC", "GMT", "Z")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I%p", "%I:%M%p", "%I:%M:%S%p")
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")
_WEEKDAY = re.compile(r"\b(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*")
_FILLER = re.compile(r"(?<=\d)(ST|ND|RD|TH)\b|\b(AT|ON|OF)\b|(?<=SEP)T\b|(UTC|GMT|Z)$|[-/.,]")

_UNIT_MS = {
    name: size
    for names, size in (
        ("ms msec msecs millisecond milliseconds", 1),
        ("s sec secs second seconds", 1_000),
        ("m min mins minute minutes", 60_000),
        ("h hr hrs hour hours", 3_600_000),
        ("d day days", DAY_MS),
        ("w wk wks week weeks", 7 * DAY_MS),
    )
    for name in names.split()
}
_UNEVEN_UNITS = re.compile(r"mos?|mons?|months?|y|yrs?|years?")
_PART = re.compile(r"([0-9.][0-9.,_' ]*)([a-z]+)[ ,]*(?:and )?")


def parse_when(value: object, what: str) -> When:
    """A whole number, a date or a span, whichever it is written as."""
    text = _cleaned(value).upper() if isinstance(value, str) else ""
    if isinstance(value, date | time) or _LIKE_A_DATE.search(text):
        return parse_time(value, what)
    if not re.search("[A-DF-Z]", text):
        return When(parse_whole(value, what))
    return _span(value, what, f"a whole number, {_A_DATE}, or {_A_SPAN}")


def parse_moment(value: str, what: str) -> Time | Span:
    """A date, or a span from now."""
    text = _cleaned(value).upper()
    if _LIKE_A_DATE.search(text) or not re.search("[A-Z]", text):
        return parse_time(value, what)
    return _span(value, what, f"{_A_DATE}, or {_A_SPAN}")


def parse_time(value: object, what: str) -> Time:
    """A day alone means its 00:00 UTC, and a whole number is ms since 1970."""
    text = _cleaned(value).upper()
    if re.fullmatch("[0-9_,]{10,}", text):
        time_ms = _timestamp(parse_whole(text, what), what)
    else:
        time_ms = to_time_ms(_moment(text, what))
    if not 0 <= time_ms <= LAST_TIME_MS:
        raise InvalidInput(f"{what} must lie in the years 1970 to 9999; give {_A_DATE}")
    return Time(time_ms)


def parse_span(value: object, what: str) -> Span:
    """A bare number is taken only where the name says that it is ms."""
    if re.search("[A-DF-Za-df-z:]", _cleaned(value)):
        return _span(value, what, _A_SPAN)
    if what.endswith("ms"):
        return Span(parse_whole(value, what))
    raise InvalidInput(f"{what} needs a unit, which {_cleaned(value)[:80]!r} lacks; give {_A_SPAN}")


def plain_cron(expression: str) -> str:
    """With the spaces and dashes of ASCII, and without the quotes that Windows' shell leaves on."""
    return " ".join(expression.translate(_PLAIN_MARKS).split()).strip("'\"")


def _cleaned(value: object) -> str:
    """Text that is too long keeps a mark that no form has."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).translate(_PLAIN_MARKS).split()).strip("'")
    return text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "?"


def _timestamp(number: int, what: str) -> int:
    if number < FIRST_LIKELY_TIME_MS:
        raise InvalidInput(
            f"{what} {number} looks like seconds; give milliseconds, {number * 1_000}, "
            f"or the date, '{format_time(number * 1_000)}'"
        )
    return number


def _moment(text: str, what: str) -> datetime:
    found = _TIME_OF_DAY.search(text)
    days = _days(text.replace(found[0], " ", 1) if found else text)
    clock = _clock(found["clock"]) if found else time()
    if not days or clock is None:
        raise InvalidInput(f"{what} must be {_A_DATE}, and one that exists, not {text[:80]!r}")
    if len(days) > 1:
        raise InvalidInput(
            f"{what} ({text}) may put the day or the month first; write the day as {days[0]} or as {days[1]}"
        )
    if (weekday := _WEEKDAY.search(text)) and weekday[1] != f"{days[0]:%a}".upper():
        raise InvalidInput(f"{what} names another weekday, as {days[0]} is a {days[0]:%A}; correct one")
    local = datetime.combine(days[0], clock)
    return local.replace(tzinfo=_zone(found["zone"], found["offset"], local, what) if found else UTC)


def _days(text: str) -> list[date]:
    """Every day that it can mean."""
    words = " ".join(_FILLER.sub(" ", _WEEKDAY.sub("", text)).split())
    with suppress(ValueError):
        return [date.fromisoformat(words)]
    return sorted({moment.date() for moment in _readings(words, _DAYS)})


def _clock(text: str) -> time | None:
    with suppress(ValueError):
        return time.fromisoformat(text)
    plain = re.sub(r" |(?<=[APM])\.", "", text)
    return next((moment.time() for moment in _readings(plain, _CLOCKS)), None)


def _readings(text: str, formats: tuple[str, ...]) -> list[datetime]:
    readings = []
    for one in formats:
        with suppress(ValueError):
            readings.append(datetime.strptime(text, one))
    return readings


def _zone(name: str | None, offset: str | None, local: datetime, what: str) -> timezone:
    remedy = f"write {local.isoformat()}Z for UTC, or its offset as in {local.isoformat()}+01:00"
    if name is None and offset is None:
        raise InvalidInput(f"{what} ({local}) has no time zone, so it could be any of many; {remedy}")
    if name not in (None, *_UTC_NAMES):
        raise InvalidInput(
            f"{what} names the zone {name}, and such a name can mean several offsets; {remedy}"
        )
    digits = (offset or "+0")[1:].replace(":", "")
    hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    if hours > 23:
        raise InvalidInput(f"{what} has the offset {offset}, which no zone has; {remedy}")
    return timezone(timedelta(hours=hours, minutes=minutes) * (-1 if "-" in (offset or "") else 1))


def _span(value: object, what: str, expected: str) -> Span:
    written = _cleaned(value)
    text = written.lower().removeprefix("+").removeprefix("in ")
    if text.startswith("p"):  # ISO 8601, in which an M before the T is months.
        days, _, within_day = text[1:].partition("t")
        text = days.replace("m", "mo") + within_day
    parts = [(number.strip(), unit) for number, unit in _PART.findall(text)]
    if re.fullmatch("[0-9. ]+M", written):
        raise InvalidInput(f"{what} ({written}) may be minutes or months; write min, or give days as in 30d")
    if any(_UNEVEN_UNITS.fullmatch(unit) for _, unit in parts):
        raise InvalidInput(
            f"{what} ({written}) counts months or years, whose length varies; give days, as in 30d or 365d. "
            "A timer keeps to the calendar with a cron expression, such as '0 0 1 * *'"
        )
    if not parts or _PART.sub("", text) or not all(unit in _UNIT_MS for _, unit in parts):
        raise InvalidInput(f"{what} must be {expected}, not {written[:80]!r}")
    if (span_ms := sum(_part_ms(number, unit, what) for number, unit in parts)) > LAST_TIME_MS:
        raise InvalidInput(f"{what} runs past the year 9999; give a shorter span")
    return Span(span_ms)


def _part_ms(number: str, unit: str, what: str) -> int:
    if _UNIT_MS[unit] > 1_000 and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", number):
        raise InvalidInput(f"{what} is ambiguous as {number} {unit}; write a whole number without the point")
    if (part_ms := scaled(number, what, _UNIT_MS[unit], _A_SPAN)) is None:
        raise InvalidInput(f"{what} is finer than a millisecond; round it")
    return part_ms
