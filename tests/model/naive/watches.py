"""From a change in storage to a watch's fire."""

from dataclasses import dataclass

from tests.model.naive import lists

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
    budget = world.params.max_watch_hits_per_block
    while budget and world.hits:
        world.last_served = min({c.actor for c in world.hits}, key=lambda a: (a <= world.last_served, a))
        budget -= take_turn(world, world.last_served, min(budget, HITS_PER_TURN))
    if not world.hits:
        world.last_served = b""


def take_turn(world, actor, units):
    """Returns the units spent: one for each watcher of a change, and at least one."""
    left = units
    for change in [change for change in world.hits if change.actor == actor]:
        untold = [found for found in watchers(world, actor, change.key) if found[0] >= change.resume_at]
        for _, timer in untold[:left]:
            if timer.scheduled_at < change.written_at and timer.place != "paused":
                hit(world, timer, change)
        if len(untold) > left:
            change.resume_at = untold[left][0]
            return units
        world.hits.remove(change)
        if not (left := left - max(1, len(untold))):
            break
    return units - left


def hit(world, timer, change):
    if timer.place == "doomed":
        world.emit("TimerDeadLettered", timer, cause="carry_forward", final=False)
        rest(world, timer)
    timer.matched_keys = tuple(
        sorted({*timer.matched_keys, (change.actor, change.key)}, key=lambda pair: pair[::-1])
    )
    if timer.place == "idle":
        lists.enqueue(world, timer, world.height)
        world.emit("WatchHit", timer, key_actor=change.actor, key=change.key)


def rest(world, timer):
    lists.dequeue(world, timer)
    timer.place, timer.due, timer.matched_keys, timer.retry_count = "idle", 0, (), 0
