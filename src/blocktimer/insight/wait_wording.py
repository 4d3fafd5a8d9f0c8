"""A stretch of waiting in numbers and words, and what would shorten it."""

from collections.abc import Iterator
from typing import assert_never

from msgspec.structs import replace

from blocktimer.fees.block import OpenBlock
from blocktimer.insight.explanation import Wait, WaitCause
from blocktimer.insight.story import Story
from blocktimer.insight.wording import coins, counted
from blocktimer.ledger.advice import remedies
from blocktimer.ledger.blocks import Summary
from blocktimer.primitives.address import short
from blocktimer.timers.policies import POLICY_TYPES
from blocktimer.timers.report import Verdict, window_size

_CONGESTION: frozenset[WaitCause] = frozenset(
    {"lane_full", "priced_out", "block_quota", "target_quota", "intake_limit", "window_full"}
)


def describe_wait(story: Story, cause: WaitCause, summary: Summary, last: int) -> Wait:
    """`summary` is that of the stretch's first block."""
    lane = summary.lane
    index, booked = lane.place_of(story.timer_id), lane.verdicts.count(Verdict.BOOKED)
    tips = lane.tips or [0] * len(lane.verdicts)
    winners = [tip for tip, verdict in zip(tips, lane.verdicts, strict=True) if verdict == Verdict.DISPATCHED]
    wait = Wait(
        first_height=summary.prices.height,
        last_height=last,
        cause=cause,
        policy=lane.policy,
        detail="",
        ahead=None if index is None else index - booked,
        window=len(lane.verdicts) - booked,
        fired=len(winners),
        backlog=lane.backlog,
        cycles_free=lane.lane_cycles - lane.cycles_reserved,
        lane_basefee=summary.prices.lane_basefee,
        tip_per_cycle=None if index is None else tips[index],
        max_fee_per_cycle=lane.max_fees[index] if index is not None and lane.max_fees else None,
        winning_tip=max(winners, default=None),
    )
    return replace(wait, detail=_detail(wait, story))


def _detail(wait: Wait, story: Story) -> str:
    at_first = "" if wait.first_height == wait.last_height else "at first "
    ahead = f"{at_first}{counted(wait.ahead or 0, 'timer')} ahead of it"
    backlog = f"{at_first}{counted(wait.backlog, 'timer')} waiting"
    match wait.cause:
        case "lane_full":
            tips = f"; it tipped {wait.tip_per_cycle:,} a cycle, and the best fire {wait.winning_tip or 0:,}"
            return (
                f"the lane was full, with {ahead}, {wait.fired:,} fired and {wait.cycles_free:,} cycles free"
                + (tips if POLICY_TYPES[wait.policy].takes_bids else "")
            )
        case "priced_out":
            return (
                f"priced out, as its max_fee_per_cycle of {wait.max_fee_per_cycle:,} was under the lane "
                f"basefee, {at_first}{wait.lane_basefee:,}"
            )
        case "block_quota":
            return f"the quota of {counted(wait.fired, 'fire')} (max_fires_per_block) was used, with {ahead}"
        case "target_quota":
            whose = "its own" if story.owner == story.actor else "others'"
            return (
                f"{short(story.actor)} had used its quota of fires for {whose} timers (max_fires_per_target)"
            )
        case "payer_busy":
            return "its payer's balance was held by the pre-charges of other fires in the block"
        case "intake_limit":
            return f"the policy had not taken it in yet (max_intake_per_block), with {backlog}"
        case "window_full":
            return f"the window ended after {counted(wait.window, 'timer')}, before its turn, with {backlog}"
        case "expired_awaiting_removal":
            return "it had expired, and the block's budget for removals was spent"
        case "unfunded_awaiting_removal":
            return "its payer could not cover it, and the block's budget for removals was spent"
        case "dead_letter_awaiting_removal":
            return "it was a dead letter, and the block's budget for removals was spent"
        case _:
            assert_never(wait.cause)


def advise_on_wait(wait: Wait, story: Story, now: OpenBlock, precharge: int) -> list[str]:
    """`precharge` is what one fire of the timer holds."""
    params = now.params
    match wait.cause:
        case "lane_full":
            fits = wait.cycles_free >= max([params.min_gas_limit, *(one.cycles_used for one in story.fires)])
            smaller = [f"Lower gas_limit to {wait.cycles_free:,} or less, which was free."] if fits else []
            return [*smaller, _go_sooner(wait, story, now)]
        case "block_quota":
            return [_go_sooner(wait, story, now)]
        case "window_full" if POLICY_TYPES[wait.policy].quotas(params) and wait.window < window_size(params):
            passed = counted(params.max_intake_per_block, "timer")
            return [
                f"A window ends after passing over {passed} at their quota. {_go_sooner(wait, story, now)}"
            ]
        case "window_full":
            judged = counted(window_size(params), "timer")
            return [f"A block judges at most {judged}. {_go_sooner(wait, story, now)}"]
        case "priced_out":
            return [
                f"Raise max_fee_per_cycle from {wait.max_fee_per_cycle:,} to {2 * wait.lane_basefee:,}, "
                "twice that basefee, or leave it out so that it follows the basefee."
            ]
        case "target_quota":
            return [
                f"Spread the timers of {short(story.actor)} out to at most {params.max_fires_per_target:,} "
                "a block, or do more work in each."
            ]
        case "payer_busy":
            where = "on the payer and in its allowance" if story.on_allowance else "on the payer"
            return [f"Keep {coins(precharge)} {where} for each of its timers that is due in one block."]
        case "intake_limit":
            return [
                f"Choose a quieter {'time' if story.is_clock else 'height'}: a block takes in "
                f"{counted(params.max_intake_per_block, 'timer')}, oldest first, whatever they bid."
            ]
        case "unfunded_awaiting_removal" if story.status == "waiting" and not story.on_allowance:
            fate = "paused" if story.live and story.live.repeats else "removed"
            return [f"Give the payer {coins(precharge)} before the timer is {fate}."]
        case "dead_letter_awaiting_removal" if story.live and not story.goes_on:
            return ["Schedule a new timer: this one can no longer fire."]
        case _:
            return []


def advise_on_booking(waits: list[Wait], story: Story, now: OpenBlock) -> Iterator[str]:
    """For a height timer that others have held up."""
    is_held_up = any(wait.cause in _CONGESTION for wait in waits)
    can_book = story.latest("kind") == "HEIGHT" and remedies.sells_bookings(now, story.latest("gas_limit"))
    if is_held_up and can_book and not story.books:
        yield (
            "To be sure of a block, set a new timer with set_timer and booked=True, at most "
            f"{counted(now.params.max_ttl_blocks, 'block')} ahead; quote gives the price."
            + (" Its payer must first call sponsor." if story.is_signers else "")
        )


def _go_sooner(wait: Wait, story: Story, now: OpenBlock) -> str:
    first = story.now_at(wait.first_height)
    quieter = f"time than {story.moment(first)}" if story.is_clock else f"height than {first:,}"
    quieter = f"a quieter {quieter}, which left {wait.backlog:,} waiting"
    # A sponsored tip is capped at the basefee, and winning can take twice the best rival's.
    can_outbid = story.latest("fee_payer") == story.owner or 2 * (wait.winning_tip or 0) < wait.lane_basefee
    bid = POLICY_TYPES[wait.policy].advise_bid(now.params, wait.winning_tip or 0, wait.lane_basefee)
    if bid and can_outbid:
        return f"{bid}, or choose {quieter}."
    return f"Choose {quieter}; quote shows how full a height is."
