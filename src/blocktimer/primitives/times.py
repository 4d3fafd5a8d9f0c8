"""Times and spans: milliseconds since 1970 in UTC inside the engine, datetimes for people."""

from datetime import UTC, datetime, timedelta

from blocktimer.primitives.errors import InvalidInput

DAY_MS = 86_400_000
DEFAULT_BLOCK_TIME_MS = 1_000
LAST_TIME_MS = 253_402_300_799_999
"""The end of the year 9999, after which there are no dates and no clock slots."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNITS = (("day", DAY_MS), ("hour", 3_600_000), ("minute", 60_000), ("second", 1_000))


def to_datetime(time_ms: int) -> datetime:
    try:
        return _EPOCH + time_ms * _MILLISECOND
    except OverflowError:
        raise InvalidInput(
            f"the time {time_ms:,} ms lies outside the years 1 to 9999, so it has no date; use time_ms"
        ) from None


def to_time_ms(moment: datetime, what: str = "the time") -> int:
    """Rounds up, so that nothing happens before the moment."""
    if moment.utcoffset() is None:
        raise InvalidInput(
            f"{what} ({moment}) has no time zone, so it could be any of many; give it tzinfo=datetime.UTC"
        )
    return to_span_ms(moment - _EPOCH)


def to_span_ms(span: timedelta) -> int:
    return -(-span // _MILLISECOND)


def format_time(time_ms: int) -> str:
    """As in "2027-01-01 09:00:00 UTC", with milliseconds only if it has any."""
    if not 0 <= time_ms <= LAST_TIME_MS:
        return f"{time_ms:,} ms"
    precision = "milliseconds" if time_ms % 1_000 else "seconds"
    return f"{to_datetime(time_ms).replace(tzinfo=None).isoformat(' ', precision)} UTC"


def format_span(span_ms: int) -> str:
    """Exact, in the largest unit that divides it: 7_200_000 is "2 hours"."""
    for name, size in _UNITS:
        if span_ms and span_ms % size == 0:
            return f"{span_ms // size:,} {name}{'' if span_ms == size else 's'}"
    return f"{span_ms:,} ms"
