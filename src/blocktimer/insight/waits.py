"""Why a due timer did not fire, block by block, from what each block's lane recorded."""

from collections.abc import Iterator
from typing import NamedTuple

from blocktimer.insight.explanation import Wait, WaitCause
from blocktimer.insight.story import Story
from blocktimer.insight.wait_wording import describe_wait
from blocktimer.ledger.blocks import Summary
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.events import TimerDeadLettered, TimerFired, TimerScheduled, TimerUpdated, WatchHit
from blocktimer.timers import calendar
from blocktimer.timers.lane import load_lane
from blocktimer.timers.policies import POLICY_TYPES
from blocktimer.timers.report import LaneReport, Verdict

MAX_BLOCKS = 5_000
"""Under aging a wait can be as long as a lifetime. Only this many of the latest blocks are read."""

_CAUSES: dict[int, WaitCause] = {
    Verdict.EXPIRED_AWAITING_GC: "expired_awaiting_removal",
    Verdict.UNFUNDED_AWAITING_GC: "unfunded_awaiting_removal",
    Verdict.PAYER_BUSY: "payer_busy",
    Verdict.BLOCK_QUOTA: "block_quota",
    Verdict.PRICED_OUT: "priced_out",
    Verdict.LANE_FULL: "lane_full",
}


class _Place(NamedTuple):
    """Where in the calendar a fire lay."""

    due_height: int
    sequence: int | None
    filed_at: int


def find_waits(ledger: Ledger, story: Story) -> tuple[list[Wait], int]:
    """The stretches of waiting, and how many earlier blocks of waiting were left unread."""
    waits: list[Wait] = []
    budget, unread = MAX_BLOCKS, 0
    for place, last in reversed(list(_times_due(story))):
        first = max(place.due_height, ledger.head.history_from + 1)
        heights = range(max(first, last - budget + 1), last + 1)
        budget -= len(heights)
        unread += max(0, last + 1 - first) - len(heights)
        waits[:0] = _stretches(ledger, story, place, heights)
    return waits, unread


def _times_due(story: Story) -> Iterator[tuple[_Place, int]]:
    """Each place that the timer held, and the last block that judged it there."""
    place: _Place | None = None
    for event, _, after_window in story.moments:
        last = event.height if after_window else event.height - 1
        if isinstance(event, TimerFired):
            yield _at(event.due_height, place), last
            retried = not event.ok and story.latest("kind") == "HEIGHT"
            place = _Place(last + 1, None, last) if retried and not event.final else None
        elif isinstance(event, TimerDeadLettered):
            if event.cause == "carry_forward":
                yield _at(last + 1 - event.skip_count, place), last
            place = None
        elif isinstance(event, TimerScheduled | TimerUpdated | WatchHit):
            due_height = event.height if isinstance(event, WatchHit) else event.due_height
            if place and place.due_height == due_height:
                continue
            if place and isinstance(event, TimerUpdated):
                yield place, last
            place = _Place(due_height, event.sequence, event.height) if due_height else None
        elif event.closes and place:
            yield place, last
    if (live := story.live) and live.is_scheduled:
        yield _at(live.height, place)._replace(sequence=live.sequence), story.sealed_height


def _at(due_height: int, known: _Place | None) -> _Place:
    return known if known and known.due_height == due_height else _Place(due_height, None, due_height - 1)


def _stretches(ledger: Ledger, story: Story, place: _Place, heights: range) -> Iterator[Wait]:
    filed, era = ledger.history.summary(place.filed_at), load_lane(ledger.state)
    filed_under = filed.lane.policy if filed else None
    first_block: Summary | None = None
    stretch: tuple[WaitCause | None, str] = (None, "")
    for summary in filter(None, map(ledger.history.summary, heights)):
        in_this_era = summary.prices.height >= era.since
        is_older = place.filed_at < era.since if in_this_era else filed_under != summary.lane.policy
        cause = _cause(summary.lane, story, place, is_older)
        if (cause, summary.lane.policy) != stretch:
            if first_block and stretch[0]:
                yield describe_wait(story, stretch[0], first_block, summary.prices.height - 1)
            first_block, stretch = summary, (cause, summary.lane.policy)
    if first_block and stretch[0]:
        yield describe_wait(story, stretch[0], first_block, heights[-1])


def _cause(lane: LaneReport, story: Story, place: _Place, is_older: bool) -> WaitCause | None:
    """None if the block dispatched or removed the timer. `is_older` if an earlier policy filed it."""
    if (index := lane.place_of(story.timer_id)) is not None:
        return _CAUSES.get(lane.verdicts[index])
    if place.due_height < lane.first_live_height:
        return "dead_letter_awaiting_removal"
    policy = POLICY_TYPES[lane.policy]
    needs_intake = policy.takes_in_older_timers if is_older else policy.takes_in_own_timers
    # A retry's sequence is in no event. It was added late, so it counts as the last of its height.
    sequence = calendar.LAST_SEQUENCE if place.sequence is None else place.sequence
    at_quota = (story.actor, story.owner != story.actor) in lane.targets_at_quota
    if (
        needs_intake
        and lane.intake_cursor
        and calendar.position(place.due_height, sequence) >= lane.intake_cursor
    ):
        unsure = place.sequence is None and calendar.position(place.due_height) < lane.intake_cursor
        if not (unsure and at_quota):
            return "intake_limit"
    return "target_quota" if at_quota else "window_full"
