"""How a timer ended or where it stands, and what to change."""

from blocktimer.fees.block import OpenBlock
from blocktimer.insight.gas import suggest_gas_limit
from blocktimer.insight.story import Story
from blocktimer.insight.wording import coins, counted
from blocktimer.ledger.advice import expected_rate
from blocktimer.primitives import errors
from blocktimer.primitives.address import short
from blocktimer.primitives.events import (
    TimerCancelled,
    TimerCancelledInsufficientFunds,
    TimerDeadLettered,
    TimerExpired,
    TimerFired,
)


def outcome_of(story: Story) -> str:
    """What follows "it"."""
    match end := story.closing_event:
        case TimerFired():
            late = end.height - end.due_height
            when = f"block {end.height:,}, {counted(late, 'block') + ' late' if late else 'on time'}"
            return f"fired at {when}" if end.ok else f"fired at {when}, and failed with {end.code}"
        case TimerExpired():
            return f"was removed at block {end.height:,}, having expired at {end.expires_at:,}"
        case TimerCancelledInsufficientFunds():
            return (
                f"was dropped at block {end.height:,}: it needed {coins(end.required)} on hand, "
                f"and its payer {short(end.fee_payer)} had {coins(end.available)}"
            )
        case TimerCancelled():
            role = "governance" if end.by_governance else "its owner" if end.by == end.owner else "its payer"
            return f"was cancelled at block {end.height:,} by {role}, {short(end.by)}"
        case TimerDeadLettered():
            return f"was dead-lettered at block {end.height:,}, {why_dead(end)}"
    if story.due_height is None:
        return "is watching, with no fire waiting"
    waited = story.sealed_height - story.due_height + 1
    if waited > 0:
        return f"has been due since block {story.due_height:,}, and has waited {counted(waited, 'block')}"
    return f"is due at block {story.due_height:,}, in {counted(1 - waited, 'block')}"


def why_dead(event: TimerDeadLettered) -> str:
    if event.cause == "retries":
        return f"after failing {counted(event.retry_count + 1, 'time')}"
    return f"after waiting {counted(event.skip_count, 'block')}"


def precharge_of(story: Story, now: OpenBlock) -> int:
    """What one fire holds: at today's prices for a live timer, else as it last was."""
    if live := story.live:
        limit = min(live.gas_limit, now.params.fire_cap)
        return expected_rate(now, live).cost(limit, now.params.max_cells_per_fire)
    if held := story.latest("required") or story.latest("precharge"):
        return int(held)
    cycles: int = min(story.latest("gas_limit") or now.params.fire_cap, now.params.fire_cap)
    return cycles * now.prices.lane_basefee + now.params.max_cells_per_fire * now.prices.cell_basefee


def advise_on_ending(story: Story, now: OpenBlock) -> list[str]:
    advice = [_on_fire(story.fires[-1], now)] if story.fires else []
    match end := story.closing_event:
        case TimerExpired():
            due = story.due_height if story.latest("kind") == "HEIGHT" else None
            earliest = due if due and due > end.expires_at else end.height
            advice.append(
                f"Set expires_at to {earliest:,} or later, with room for waiting, or extend it in time."
            )
        case TimerCancelledInsufficientFunds():
            advice.append(
                f"Give {short(end.fee_payer)} at least {coins(end.required - end.available)} more, and "
                "schedule it again. A fire holds its worst case, so a lower gas_limit needs less."
            )
        case TimerDeadLettered(cause="carry_forward"):
            advice.append(
                f"Schedule it again: a timer waits at most {counted(now.params.max_carry_forward, 'block')} "
                "(max_carry_forward)."
            )
    return [line for line in (*advice, *_on_live(story, now)) if line]


def _on_fire(fire: TimerFired, now: OpenBlock) -> str:
    params = now.params
    if fire.ok:
        enough = suggest_gas_limit(fire.cycles_used, params)
        if enough is None or 2 * enough > fire.gas_limit:
            return ""
        return (
            f"It used {fire.cycles_used:,} of {fire.gas_limit:,} cycles; gas_limit={enough:_} would cover "
            "such a fire, with a smaller pre-charge and an easier fit in the lane."
        )
    if fire.code == errors.OUT_OF_GAS:
        if fire.gas_limit >= params.fire_cap:
            return f"Split the work over several fires: one may use at most {params.fire_cap:,} cycles."
        return f"Raise gas_limit above {fire.gas_limit:,}, to at most {params.fire_cap:,}; see profile."
    if fire.code == errors.OUT_OF_CELLS:
        return f"Write at most {params.max_cells_per_fire:,} bytes in one fire."
    if fire.code == errors.NO_SUCH_HANDLER:
        return f"Give the actor a handler {fire.handler!r}, or route the timer to one that it has."
    if fire.code == errors.Unauthorized.code and fire.owner != fire.actor:
        return f"The sender is the owner, {short(fire.owner)}; route the timer to a handler that it may call."
    return (
        f"Fix or catch the error in {fire.handler}. If it passes by itself, schedule with retries, "
        f"up to {params.max_retries:,}."
    )


def _on_live(story: Story, now: OpenBlock) -> list[str]:
    if (live := story.live) is None:
        return []
    advice = []
    if live.expires_at < (earliest := max(live.height, now.height)):
        advice.append(
            f"Extend it to {earliest:,} or later: it expires at {live.expires_at:,}, before it can fire."
        )
    needed, balance = precharge_of(story, now), now.till.accounts.balance(live.fee_payer)
    if balance < needed:
        advice.append(
            f"Give {short(live.fee_payer)} at least {coins(needed - balance)} more: a fire needs "
            f"{coins(needed)} on hand at today's prices."
        )
    return advice
