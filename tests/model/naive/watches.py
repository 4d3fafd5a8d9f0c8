"""From a change in storage to a watch's fire."""

from collections import Counter
from dataclasses import dataclass

from tests.model.naive import allowances, lists, stakes
from tests.model.naive.world import Meter

HITS_PER_TURN = 64


@dataclass(order=True)
class Change:
    surfaces_at: int
    actor: bytes
    key: bytes
    written_at: int
    resume_at: tuple = ()
    """The place of the first watcher that an earlier block had no budget for."""


def watchers(world, actor, key):
    """(place, watch): shortest prefix first, then oldest."""
    return sorted(
        ((len(prefix), timer.age_rank), timer)
        for timer in world.timers.values()
        for watched, prefix in timer.watch_keys
        if watched == actor and key.startswith(prefix)
    )


def note_change(world, actor, key):
    if watchers(world, actor, key):
        place = (world.height + world.in_timer_phase, actor, key)
        others = [change for change in world.hits if (change.surfaces_at, change.actor, change.key) != place]
        world.hits = sorted([*others, Change(*place, world.height)])


def process_hits(world):
    """Actors with changes take turns, in address order, going on from where the last block stopped."""
    budget, paid = world.params.max_watch_hits_per_block, Counter()
    while budget and world.hits:
        world.last_served = min({c.actor for c in world.hits}, key=lambda a: (a <= world.last_served, a))
        budget -= take_turn(world, world.last_served, min(budget, HITS_PER_TURN), paid)
    if not world.hits:
        world.last_served = b""
    for timer_id in list(paid):
        announce_charge(world, world.timers[timer_id], paid)


def take_turn(world, actor, units, paid):
    """Returns the units spent: one for each watcher of a change, and at least one."""
    left = units
    for change in [change for change in world.hits if change.actor == actor]:
        untold = [found for found in watchers(world, actor, change.key) if found[0] >= change.resume_at]
        for _, timer in untold[:left]:
            if not pays_for_hit(world, timer, paid):
                continue
            if timer.scheduled_at < change.written_at and timer.place != "paused":
                hit(world, timer, change)
        if len(untold) > left:
            change.resume_at = untold[left][0]
            return units
        world.hits.remove(change)
        if not (left := left - max(1, len(untold))):
            break
    return units - left


def pays_for_hit(world, timer, paid):
    """A watch that cannot is removed. `paid` counts each one's cycles in this block."""
    if not (cycles := world.costs.hit):
        return True
    clear_dead_letter(world, timer)
    fee, funds = cycles * world.cycle_basefee, allowances.funds_for(world, timer)
    if funds < fee:
        announce_charge(world, timer, paid)
        shortfall = {"fee_payer": timer.fee_payer, "required": fee, "available": funds}
        lists.end(world, timer, "TimerCancelledInsufficientFunds", **shortfall)
        return False
    allowances.take(world, timer, world.account_for(Meter(cycles, 0, cycles), world.cycle_basefee, 0))
    paid[timer.id] += cycles
    return True


def announce_charge(world, timer, paid):
    if cycles := paid.pop(timer.id, 0):
        fee = cycles * world.cycle_basefee
        world.emit("TimerCharged", timer, fee_payer=timer.fee_payer, cause="hits", cycles=cycles, fee=fee)


def clear_dead_letter(world, timer):
    if timer.place == "doomed":
        world.emit("TimerDeadLettered", timer, cause="carry_forward", final=False)
        rest(world, timer)


def hit(world, timer, change):
    clear_dead_letter(world, timer)
    timer.matched_keys = tuple(
        sorted({*timer.matched_keys, (change.actor, change.key)}, key=lambda pair: pair[::-1])
    )
    if timer.place == "idle":
        lists.enqueue(world, timer, world.height)
        world.emit("WatchHit", timer, key_actor=change.actor, key=change.key)
        stakes.hold(world, timer)


def rest(world, timer):
    lists.dequeue(world, timer)
    stakes.release(world, timer)
    timer.place, timer.due, timer.matched_keys, timer.retry_count = "idle", 0, (), 0
