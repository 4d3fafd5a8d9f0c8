"""From the spans and dates that people give to the blocks that they take."""

from datetime import date, datetime, timedelta

from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.times import format_time, to_span_ms, to_time_ms


def total_ms(**parts: float | None) -> int | None:
    """The sum of days, hours, minutes and seconds. None if none is given."""
    given = {unit: amount for unit, amount in parts.items() if amount is not None}
    for unit, amount in given.items():
        # Written so that NaN fails too.
        if type(amount) not in (int, float) or not amount >= 0:
            raise InvalidInput(f"{unit} must be a number from 0 up, as time goes forward, not {amount!r:.40}")
    try:
        return to_span_ms(timedelta(**given)) if given else None
    except OverflowError:
        raise InvalidInput("that span runs past the year 9999; give a shorter one") from None


def warp_ms(**parts: float | None) -> int:
    if (span_ms := total_ms(**parts)) is None:
        raise InvalidInput("a warp needs a span; give days, hours, minutes or seconds")
    return span_ms


def moment_ms(moment: date, what: str = "the time") -> int:
    if not isinstance(moment, datetime):
        raise InvalidInput(
            f"{what} ({moment}) is a day, not a moment; give a datetime with tzinfo=datetime.UTC"
        )
    return to_time_ms(moment, what)


def check_one_length(blocks: int | None, span_ms: int | None) -> None:
    if blocks is not None and span_ms is not None:
        raise InvalidInput("a number of blocks and a span of time contradict each other; give only one")


def height_after(ledger: Ledger, blocks: int | None, span_ms: int | None) -> int:
    check_one_length(blocks, span_ms)
    if span_ms is None:
        return ledger.height + whole_number(1 if blocks is None else blocks, "the number of blocks")
    return height_at(ledger, ledger.time_ms + span_ms)


def height_at(ledger: Ledger, time_ms: int) -> int:
    """The first block whose time has reached this. A time within the last block's beat means that block."""
    if time_ms > ledger.time_ms:
        return ledger.height_at(time_ms)
    if time_ms <= ledger.time_ms - ledger.identity.block_time_ms:
        raise InvalidInput(
            f"{format_time(time_ms)} has passed, as the chain is at {format_time(ledger.time_ms)}; "
            "give a later time"
        )
    return ledger.height
