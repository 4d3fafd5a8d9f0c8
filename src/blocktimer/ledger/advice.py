"""Warnings about timers that the protocol accepts but that will probably disappoint. Never consensus."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.settlement import Rate
from blocktimer.ledger.actors import Actors
from blocktimer.ledger.blocks import Notice
from blocktimer.primitives.address import short
from blocktimer.primitives.errors import Failure
from blocktimer.primitives.events import Event, TimerScheduled, TimerUpdated
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.suggesting import suggest_quickly
from blocktimer.timers import calendar
from blocktimer.timers.policies import POLICY_TYPES
from blocktimer.timers.record import Timer, find_timer
from blocktimer.vm.protocol import Code


def on_scheduling(block: OpenBlock, actors: Actors, events: Iterable[Event]) -> list[Notice]:
    """Call once fees are settled, when balances are what the timers will find."""
    notices = []
    load_at = cache(partial(calendar.load_at, block.state))
    effort = _Effort()
    timer_ids = {
        event.timer_id: None for event in events if isinstance(event, (TimerScheduled, TimerUpdated))
    }
    for timer_id in timer_ids:
        if timer := find_timer(block.state, timer_id):
            for code, message in _doubts(block, actors, timer, load_at(timer.height), effort):
                notices.append(
                    Notice(block.height, code, timer.id, timer.target, f"timer {short(timer.id)} {message}")
                )
    return notices


class _Effort:
    """Nobody pays for advice, so the slow parts of it have a budget."""

    hints_left = 4
    loading_left = 10_000
    """In cycles."""

    def nearest(self, name: str, valid: Collection[str]) -> str:
        self.hints_left -= 1
        return suggest_quickly(name, valid) if self.hints_left >= 0 else "check its spelling"

    def target_of(self, timer: Timer, block: OpenBlock, actors: Actors) -> Code | None:
        """An actor that sets its own timer has just paid for loading its code."""
        if timer.owner != timer.target:
            if (price := actors.loading_cycles(timer.target, block.rules.costs)) > self.loading_left:
                return None
            self.loading_left -= price
        found = actors.find(timer.target)
        return found[0] if found else None


def on_failed_fire(block: OpenBlock, timer: Timer, failure: Failure, first_event: int) -> list[Notice]:
    """Call before the fire is rolled back."""
    tried_to_rearm = any(type(event) is TimerScheduled for event in block.events[first_event:])
    if timer.is_watch or timer.retry_count < timer.retries or not (timer.generation or tried_to_rearm):
        return []
    message = (
        f"timer {short(timer.id)} failed ({failure.message}), which ends its re-arming loop after "
        f"{timer.generation:,} earlier fires; catch the error before re-arming, or schedule with retries"
    )
    return [Notice(block.height, "loop_ended", timer.id, timer.target, message)]


def expected_rate(block: OpenBlock, timer: Timer) -> Rate:
    """What a fire would pay at this block's prices, if no agent says otherwise."""
    prices, policy = block.prices, POLICY_TYPES[block.params.policy]
    return Rate(prices.lane_basefee, prices.cell_basefee, policy.tip_fp(timer, prices))


def _doubts(
    block: OpenBlock, actors: Actors, timer: Timer, load: calendar.Load, effort: _Effort
) -> Iterator[tuple[str, str]]:
    params, cap, policy = block.params, block.params.fire_cap, POLICY_TYPES[block.params.policy]
    if timer.expires_at < max(timer.height, block.height + 1):
        due = f"it is due at {timer.height}" if timer.is_scheduled else "it can be hit"
        yield (
            "expires_before_due",
            f"expires at {timer.expires_at}, before {due}; raise expires_at or extend it",
        )

    if code := effort.target_of(timer, block, actors):
        handler = timer.handler
        if handler not in code.handlers:
            yield (
                "no_such_handler",
                f"names handler {handler!r}, which its actor lacks; {effort.nearest(handler, code.handlers)}",
            )
        elif timer.owner != timer.target and handler in code.self_only_handlers:
            yield (
                "handler_is_private",
                f"names handler {handler!r}, which only the actor's own timers reach; name a public one",
            )

    needed = expected_rate(block, timer).cost(min(timer.gas_limit, cap), params.max_cells_per_fire)
    if (balance := block.till.accounts.balance(timer.fee_payer)) < needed:
        yield (
            "payer_cannot_cover",
            (
                f"needs {format_coins(needed)} coins on hand to fire, and its payer {short(timer.fee_payer)} "
                f"has {format_coins(balance)}; fund the payer before then"
            ),
        )

    if timer.gas_limit > cap:
        yield (
            "gas_limit_cut",
            f"has gas_limit {timer.gas_limit:,}, which {policy.title} cuts to {cap:,} when it fires",
        )

    over_quota = (quotas := policy.quotas(params)) and load.timers > quotas.per_block
    if over_quota or min(load.cycles, load.timers * cap) > params.lane_cycles:
        yield (
            "height_full",
            (
                f"is due at height {timer.height}, which is already full ({load.timers:,} timers), "
                "so it may fire late; choose another height or a lower gas_limit"
            ),
        )
