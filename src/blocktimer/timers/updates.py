"""Changing a live timer in place. The changes are checked on a copy, and then the copy is stored."""

from msgspec.structs import replace

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Charge
from blocktimer.primitives.checks import byte_string
from blocktimer.rules import plan_refusals, refusals
from blocktimer.rules.versions import Rules
from blocktimer.state import keys
from blocktimer.timers import announce, calendar, deadlines, lifecycle, overhead, planning
from blocktimer.timers import options as checked
from blocktimer.timers.options import Options
from blocktimer.timers.record import Timer, save_timer
from blocktimer.timers.routing import came_as_json
from blocktimer.timers.table import TimerTable

OPTIONS = checked.PRICE_OPTIONS | checked.RUN_OPTIONS | planning.PLAN_OPTIONS | {"payload", "due_height"}
_MOVES = frozenset({"due_height", "at_ms", *planning.REPEATS})
_SOLD = _MOVES | {"gas_limit", "cell_limit"}
"""What a booking has fixed."""


def lacking(rules: Rules) -> frozenset[str]:
    """Protocol 1 has retries for a new timer, and not for an update."""
    return rules.lacks | {"retries"} if "update_retries" in rules.lacks else rules.lacks


def apply(table: TimerTable, old: Timer, changes: Options, charge: Charge) -> None:
    block = table.block
    if old.booking and (fixed := _SOLD & changes.keys()):
        raise plan_refusals.is_booked(old.id, f"change its {min(fixed)}")
    new = replace(old, version=block.rules.timer_record, plan=old.plan and replace(old.plan))
    checked.apply_prices(block, new, changes)
    checked.apply_run_options(block, new, changes)
    is_signers = old.is_sponsored and not old.on_allowance
    if is_signers and ("payload" in changes or _costs_more(block, new, old)):
        raise refusals.payer_agreed_as_is(old.fee_payer)
    due_height = _apply_slots(block, new, changes, charge)
    if is_signers:
        checked.check_signer_pays(new, old.fee_payer)
    payload = _apply_payload(block, new, changes["payload"]) if "payload" in changes else None
    overhead.check_limit(block.rules.costs, new)

    if payload is not None:
        table.state.set(keys.TIMER_PAYLOAD + new.id, payload or None)
    is_moved = due_height != old.height if new.plan is None else not _MOVES.isdisjoint(changes)
    first_event = len(block.events)
    if old.is_swept:
        deadlines.remove(table.state, old)
        deadlines.add(table.state, new)
    if is_moved:
        _move(table, old, new, due_height)
    else:
        if old.is_scheduled:
            calendar.change_load(table.state, old.height, timers=0, cycles=new.gas_limit - old.gas_limit)
        table.save_ranked(new)
    block.events.insert(first_event, announce.updated(block.height, new, changes))
    if new.plan and new.plan != old.plan:
        block.events.insert(first_event + 1, announce.planned(block.height, new, new.plan))


def _apply_slots(block: OpenBlock, new: Timer, changes: Options, charge: Charge) -> int:
    """Gives the due height of a timer that has no plan."""
    of_a_plan = planning.PLAN_OPTIONS & changes.keys()
    if new.is_watch and "due_height" in changes:
        raise refusals.watch_has_no_height()
    if new.is_watch and of_a_plan:
        raise plan_refusals.watch_cannot_take(min(of_a_plan))
    if new.plan or of_a_plan:
        _plan_again(block, new, changes, charge)
    elif "due_height" in changes:
        return planning.not_in_the_past(block, new, checked.block_height(changes["due_height"]))
    return new.height


def _plan_again(block: OpenBlock, new: Timer, changes: Options, charge: Charge) -> None:
    """A retry belongs to its slot. Only a single timer, which has no other, takes one along when it moves."""
    leaves_slot = not changes.keys().isdisjoint(_MOVES if new.repeats else planning.REPEATS)
    if leaves_slot and new.plan:
        lifecycle.give_up_retry(new, new.plan)
    elif leaves_slot:
        new.retry_count = 0
    if planning.plan_again(block, new, changes, charge).runs_left == 0 and leaves_slot:
        raise plan_refusals.no_run_left(new.id)


def _apply_payload(block: OpenBlock, new: Timer, value: object) -> bytes:
    """A timer with a plan names its handler apart, so its payload is not routed."""
    if new.plan:
        payload = byte_string(value, "the payload", most=block.params.max_payload_bytes)
        new.payload_is_json = False
    else:
        whole, new.handler, payload = checked.routed_payload(block, value)
        new.payload_is_json = came_as_json(whole, payload)
    new.payload_size = len(payload)
    return payload


def _move(table: TimerTable, old: Timer, new: Timer, due_height: int) -> None:
    if old.status in ("paused", "running"):
        # It is armed when it is resumed, or when its handler returns.
        new.height = 0 if new.plan else due_height
        save_timer(table.state, new)
        return
    table.dequeue(old)
    new.rank_key, new.height, new.sequence, new.ranked_bid_fp, new.stake = b"", 0, 0, 0, None
    if new.plan:
        table.arm(new, new.plan)
    else:
        table.enqueue(new, due_height)


def _costs_more(block: OpenBlock, new: Timer, old: Timer) -> bool:
    # A default bid follows the market, so stating any figure in its place could cost more.
    pairs = ((getattr(new, name), getattr(old, name)) for name in checked.PRICE_OPTIONS)
    dearer = any(now != before and (before is None or now > before) for now, before in pairs)
    return dearer or new.cells(block.params) > old.cells(block.params)
