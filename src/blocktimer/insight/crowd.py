"""The timers that were ahead in a block's window and never ran."""

from collections import Counter
from typing import Literal

from blocktimer.ledger.blocks import Body
from blocktimer.primitives.events import TimerFired
from blocktimer.timers.report import LaneReport, Verdict

IdleCause = Literal["unfunded", "expired", "cancelled", "payer_busy", "priced_out"]

_CAUSES: dict[int, IdleCause] = {
    Verdict.UNFUNDED: "unfunded",
    Verdict.UNFUNDED_AWAITING_GC: "unfunded",
    Verdict.EXPIRED: "expired",
    Verdict.EXPIRED_AWAITING_GC: "expired",
    Verdict.CANCELLED: "cancelled",
    Verdict.PAYER_BUSY: "payer_busy",
    Verdict.PRICED_OUT: "priced_out",
}


def never_ran(lane: LaneReport, place: int | None, recalled: int = 0) -> dict[IdleCause, int]:
    """Of those before `place`, or of the whole window, by cause. The commonest comes first."""
    counts: Counter[IdleCause] = Counter({"cancelled": recalled})
    for verdict, cause in _CAUSES.items():
        counts[cause] += lane.verdicts.count(verdict, 0, place)
    return dict((+counts).most_common())


def recalled_in(lane: LaneReport, place: int | None, body: Body | None) -> int:
    """How many were cancelled after their dispatch. Their verdicts do not show that."""
    if body is None:
        return 0
    fired = {event.timer_id for event in body.end_events if isinstance(event, TimerFired)}
    ahead = zip(lane.manifest[:place], lane.verdicts, strict=False)
    return sum(verdict == Verdict.DISPATCHED and timer_id not in fired for timer_id, verdict in ahead)


def are_most(counts: dict[IdleCause, int], timers: int) -> bool:
    return 2 * sum(counts.values()) > timers


def in_words(counts: dict[IdleCause, int]) -> str:
    causes = ", ".join(f"{count:,} {cause.replace('_', ' ')}" for cause, count in counts.items())
    return f"{sum(counts.values()):,} never ran ({causes})"
