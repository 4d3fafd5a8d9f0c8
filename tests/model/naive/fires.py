"""One dispatched run, and what becomes of its timer."""

from types import SimpleNamespace

from tests.model.naive import allowances, bookings, lists, repeats, stakes, watches
from tests.model.naive.host import run_handler
from tests.model.naive.world import BASE_CYCLES, ONE, Failed, Meter


def deliver(world, fire):
    if (timer := world.timers.get(fire.id)) is None:
        if not fire.booked:  # The cancel itself returns a deposit.
            forfeit = world.stakes_in_precharge.get(fire.id, 0)
            world.burned += forfeit
            allowances.give_back(world, fire.source, fire.precharge - forfeit)
        return
    if fire.booked:
        bookings.release(world, timer)
    elif timer.plan and repeats.is_too_late(world, timer):
        timer.plan.slot = repeats.announce_skip(world, timer)
    position, is_last, codes = len(world.events), timer.has_one_run_left, ""
    trigger = start(world, timer, fire)
    meter = Meter(fire.limit, fire.cell_limit, BASE_CYCLES)
    try:
        with world.all_or_nothing():
            run(world, timer, trigger, meter)
    except Failed as failure:
        codes = failure.codes
    final = is_last and not (codes and timer.retries)
    world.events[position] |= {
        "ok": not codes,
        "code": codes,
        "final": final,
        **settle(world, fire, meter, timer.owner),
    }
    if fire.id in world.timers:
        (after_failure if codes else go_on)(world, world.timers[fire.id])


def start(world, timer, fire):
    """Returns the trigger."""
    seen = {"due_height": timer.due, "fire_seq": timer.fire_seq, "deliver_seq": fire.deliver_seq}
    terms = {"gas_limit": fire.limit, "precharge": fire.precharge, "fee_payer": timer.fee_payer}
    world.emit("TimerFired", timer, **terms, **seen)
    if plan := timer.plan:
        plan.slot = repeats.slot_to_serve(world, timer)
    seen |= {"kind": timer.kind, "slot": plan and plan.slot, "previous_slot": plan and plan.previous_slot}
    timer.place = "in its last run" if timer.has_one_run_left else "running"
    timer.due, timer.fire_seq = 0, timer.fire_seq + 1
    return SimpleNamespace(timer_id=timer.id, matched_keys=timer.matched_keys, **seen)


def run(world, timer, trigger, meter):
    """The handler finds its timer as a success leaves it. A failure undoes that with all the rest."""
    meter.charge(world.costs.payload_per_kib * (len(timer.payload) // 1_024))
    if timer.plan and timer.plan.cron:
        meter.charge(world.costs.cron_search)
    if timer.watch_keys:
        timer.retry_count = 0
    elif timer.place == "running":
        repeats.step(timer, failed=False)
    run_handler(world, timer.target, "handle_timer", timer.payload, timer.owner, meter, trigger=trigger)


def settle(world, fire, meter, owner):
    tip = meter.cycles * fire.bid // ONE
    fee = world.account_for(meter, *fire.basefees, tip)
    allowances.give_back(world, fire.source, fire.precharge - fee)
    if not fire.booked:
        world.lane_cycles += meter.cycles
        world.tip_rates.append(fire.bid // ONE)
        world.fires.append((world.height, owner))
    return {"cycles_used": meter.cycles, "cells_used": meter.cells, "fee": fee, "tip": tip}


def after_failure(world, timer):
    if timer.retry_count < timer.retries:
        timer.retry_count += 1
        lists.enqueue(world, timer, world.height + timer.retry_after)
        stakes.hold(world, timer)
        return
    is_last = timer.place == "in its last run"
    if timer.retries:
        world.emit("TimerDeadLettered", timer, cause="retries", retry_count=timer.retry_count, final=is_last)
    if timer.plan and not is_last:
        repeats.step(timer, failed=True)
        if repeats.fails_too_often(timer.plan):
            repeats.pause(world, timer, "failures")
    go_on(world, timer)


def go_on(world, timer):
    """One that is paused, or that its handler has paused and resumed, has its place already."""
    if timer.place == "in its last run":
        lists.end(world, timer)
    elif timer.place == "running":
        (watches.rest if timer.watch_keys else repeats.book_or_await_slot)(world, timer)
