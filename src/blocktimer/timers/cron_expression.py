"""Cron expressions: five fields, in UTC. What cronsim accepts and finds is consensus, so it is pinned."""

import re
from collections.abc import Callable
from datetime import date

from cronsim import CronSim, CronSimError

from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.libraries import require_pinned
from blocktimer.primitives.times import DAY_MS, to_datetime, to_time_ms
from blocktimer.rules import plan_refusals

MAX_CHARACTERS = 128

# The name, the values, the widest step, and what a step of 1 lasts.
_FIELDS = (
    ("minute", "0 to 59, as in 0,30 or 10-20", 60, 60_000),
    ("hour", "0 to 23, as in 9-17 or 22-23,0-2", 24, 3_600_000),
    ("day-of-month", "1 to 31, as in 1,15 or 1-7, or L", 31, DAY_MS),
    ("month", "1 to 12, as in 3-5 or NOV,DEC,JAN", 12, None),
    ("day-of-week", "0 to 7, as in MON-FRI or SAT,SUN", 7, DAY_MS),
)
_TERM = re.compile(r"(\*|\w+(?:-\w+|#\d)?)(?:/(\d+))?")
_FIVE_FIELDS = "give minute, hour, day of month, month and day of week, as in '0 9 * * 1-5'"
_NEVER = "never matches; check its days against its months, or write L for a month's last day"

OnDay = Callable[[], object]


class _Search(CronSim):
    """Reports each day that it looks at, as its time grows with those."""

    on_day: OnDay | None = None
    first_day = date.min
    _day: date | None = None

    def match_day(self, d: date) -> bool:
        if d < self.first_day:
            raise StopIteration
        if self.on_day and d != self._day:
            self._day = d
            self.on_day()
        return super().match_day(d)


def normalised(value: object) -> str:
    """An expression in its one spelling, or a refusal. It may still never match."""
    if type(value) is not str:
        raise InvalidInput(f"cron must be text, not {type(value).__name__}; {_FIVE_FIELDS}")
    if len(value) > MAX_CHARACTERS:
        raise plan_refusals.bad_cron(value, f"has over {MAX_CHARACTERS} characters; use ranges and steps")
    if not value.isascii():
        raise plan_refusals.bad_cron(
            value, "has a character that is not ASCII; type its spaces and dashes anew"
        )
    fields = re.sub(r"\s*([,/#-])\s*", r"\1", value).upper().split()
    if len(fields) != len(_FIELDS):
        count = f"{len(fields)} field{'' if len(fields) == 1 else 's'}"
        raise plan_refusals.bad_cron(value, f"has {count}, not 5; {_FIVE_FIELDS}")
    for place, field in enumerate(fields):
        _check_field(value, field, place)
    day_of_month, day_of_week = fields[2], fields[4]
    # A day then has to fit both fields, and a search could look at every day of many years.
    if _both_must_match(day_of_month, day_of_week) and re.search("[#L]", day_of_month + day_of_week):
        raise plan_refusals.bad_cron(
            value, "has L or # beside a step over * in the other day field; make that *"
        )
    return " ".join(fields)


def _both_must_match(*day_fields: str) -> bool:
    return "*" not in day_fields and any(field.startswith("*") for field in day_fields)


def _check_field(expression: str, field: str, place: int) -> None:
    name, values, widest_step, unit_ms = _FIELDS[place]
    terms = [_TERM.fullmatch(term) for term in field.split(",")]
    for step in (int(term[2]) for term in terms if term and term[2]):
        if not step:
            raise plan_refusals.bad_cron(expression, f"has a step of 0 in its {name} field; use 1 or more")
        if step > widest_step:
            raise plan_refusals.cron_step_too_wide(expression, name, step, unit_ms)
    alone = ["0"] * 2 + ["*"] * 3
    alone[place] = field
    if not all(terms) or not _parses(" ".join(alone)):
        raise plan_refusals.bad_cron(expression, f"has a bad {name} field, {field[:40]!r}; use * or {values}")


def _parses(expression: str) -> bool:
    try:
        _search(expression, 0)
    except CronSimError:
        return False
    return True


def first_match(expression: str, after_ms: int, on_day: OnDay | None = None) -> int:
    if (match := match_after(expression, after_ms, on_day)) is None:
        raise plan_refusals.bad_cron(expression, _NEVER)
    return match


def match_after(expression: str, time_ms: int, on_day: OnDay | None = None) -> int | None:
    """None if there is none in 50 years, or before the end of time."""
    try:
        search = _search(expression, time_ms)
        search.on_day = on_day
        return to_time_ms(next(search))
    except (CronSimError, StopIteration, OverflowError):
        return None


def last_match(expression: str, earliest_ms: int, latest_ms: int) -> int | None:
    """The last one in a span, which bounds the search."""
    # The search starts from the whole second under an odd millisecond, and includes it.
    search = _search(expression, latest_ms // 1_000 * 1_000 + 1, reverse=True)
    search.first_day = to_datetime(earliest_ms).date()
    match = next(search, None)
    return None if match is None or (match_ms := to_time_ms(match)) < earliest_ms else match_ms


def matches_either_day(expression: str) -> bool:
    """Whether it runs on its days of the month and also on its days of the week, not only on both."""
    _, _, day_of_month, _, day_of_week = expression.split()
    return not day_of_month.startswith("*") and not day_of_week.startswith("*")


def _search(expression: str, time_ms: int, *, reverse: bool = False) -> _Search:
    require_pinned("cronsim")
    return _Search(expression, to_datetime(time_ms), reverse)
