"""From a change in storage to a watch's fire."""

from dataclasses import dataclass

from tests.model.naive import lists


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
        place = (world.height + world.carried, actor, key)
        others = [change for change in world.hits if (change.surfaces_at, change.actor, change.key) != place]
        world.hits = sorted([*others, Change(*place, world.height)])


def process_hits(world):
    budget = world.params.max_watch_hits_per_block
    while budget and world.hits and world.hits[0].surfaces_at <= world.height:
        change = world.hits[0]
        untold = [
            found for found in watchers(world, change.actor, change.key) if found[0] >= change.resume_at
        ]
        for _, timer in untold[:budget]:
            if timer.scheduled_at < change.written_at:
                hit(world, timer, change)
        if len(untold) > budget:
            change.resume_at = untold[budget][0]
            return
        world.hits.pop(0)
        budget -= max(1, len(untold))


def hit(world, timer, change):
    timer.matched_keys = tuple(
        sorted({*timer.matched_keys, (change.actor, change.key)}, key=lambda pair: pair[::-1])
    )
    if timer.place == "idle":
        lists.enqueue(world, timer, world.height)
        world.emit("WatchHit", timer, key_actor=change.actor, key=change.key)


def rest(world, timer):
    lists.dequeue(world, timer)
    timer.place, timer.due, timer.matched_keys, timer.retry_count = "idle", 0, (), 0
