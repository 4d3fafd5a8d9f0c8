"""Where a timer waits, and the order of each policy that needs no bids from agents."""

from tests.model.naive.world import ONE


def enqueue(world, timer, due):
    dequeue(world, timer)
    timer.due, timer.order, timer.place, timer.ranked_bid = due, world.tick(), "listed", 0
    timer.behind_carried = due == world.height or (world.in_timer_phase and due == world.height + 1)
    timer.taken_in = world.params.policy == "auction"
    if world.params.policy == "fifo":
        world.buckets.setdefault(due, []).append(timer.id)


def dequeue(world, timer):
    for bucket in world.buckets.values():
        if timer.id in bucket:
            bucket.remove(timer.id)
    world.globalbox = [entry for entry in world.globalbox if entry[1] != timer.id]


def set_aside(world, timer, place):
    dequeue(world, timer)
    timer.place, timer.due = place, 0


def end(world, timer, event=None, **fields):
    dequeue(world, timer)
    del world.timers[timer.id]
    if event:
        world.emit(event, timer, **fields)


def oldest_first(world, place="listed"):
    return sorted((t for t in world.timers.values() if t.place == place), key=lambda t: (t.due, t.order))


def due_timers(world):
    return [timer for timer in oldest_first(world) if timer.due <= world.height]


def take_in(world):
    new = [timer for timer in due_timers(world) if not timer.taken_in][: world.params.max_intake_per_block]
    for timer in new:
        timer.taken_in = True
    return new


def carry_forward(world):
    if waiting := world.buckets.pop(world.height, None):
        join(world, waiting, world.height + 1)


def switch_policy(world):
    world.switched_at, world.buckets, world.globalbox = world.height, {}, []
    for timer in oldest_first(world):
        timer.taken_in, timer.updated, timer.ranked_bid = False, False, 0


def rebuild_buckets(world):
    """The backlog becomes one run, oldest first, as if the block before had just carried it."""
    world.buckets, backlog = {}, []
    for timer in oldest_first(world):
        (backlog if timer.due < world.height else world.buckets.setdefault(timer.due, [])).append(timer.id)
    join(world, backlog, world.height)


def join(world, backlog, height):
    there = world.buckets.get(height, [])
    ahead = [timer_id for timer_id in there if not world.timers[timer_id].behind_carried]
    ahead = ahead if world.params.carry_order == "append" else []
    world.buckets[height] = ahead + backlog + there[len(ahead) :]


def dead_letters(world, last_block):
    """Those that have waited too long once `last_block` has run."""
    limit = float("inf") if world.params.policy == "aging" else world.params.max_carry_forward
    overdue = [t for t in due_timers(world) if last_block >= max(t.due, world.switched_at) + limit - 1]
    return sorted(overdue + oldest_first(world, "doomed"), key=lambda t: (t.due, t.order))


def doom_the_overdue(world, last_block):
    for timer in dead_letters(world, last_block):
        dequeue(world, timer)
        timer.place = "doomed"


def capped_bid(world, timer, bid):
    return min(bid, world.cycle_basefee * ONE) if timer.sponsored else bid


def age_and_insert(world):
    params = world.params
    for entry in world.globalbox:
        entry[0] += params.w_age
    new = take_in(world)
    for timer in new:
        timer.ranked_bid = capped_bid(world, timer, timer.bid_fp)
    score = {t.id: params.w_age * (world.height - t.due) + params.w_bid * t.ranked_bid for t in new}

    def turn(timer):
        rivals = [(t.due, t.id) for t in new if (t.target, score[t.id]) == (timer.target, score[timer.id])]
        return sorted(rivals).index((timer.due, timer.id))

    for timer in sorted(new, key=lambda t: (-score[t.id], turn(t), t.due, t.target, t.id)):
        ahead = [entry for entry in world.globalbox if entry[0] >= score[timer.id]]
        world.globalbox.insert(len(ahead), [score[timer.id], timer.id])
