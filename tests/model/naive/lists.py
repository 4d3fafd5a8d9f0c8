"""Where a timer waits, and the order of each policy that needs no bids from agents."""

from tests.model.naive import stakes


def enqueue(world, timer, due):
    dequeue(world, timer)
    timer.due, timer.order, timer.place, timer.ranked_bid = due, world.tick(), "listed", 0
    timer.behind_carried = due == world.height or (world.in_timer_phase and due == world.height + 1)
    timer.reached = timer.taken_in = world.params.policy == "auction"
    file(world, timer)
    if world.params.policy == "fifo":
        world.buckets.setdefault(due, []).append(timer.id)


def file(world, timer):
    """Note what a policy knows of a timer until it next looks at it."""
    max_fee = timer.max_fee_per_cycle
    timer.may_go_express = world.params.policy == "aging"
    timer.priced_out = world.params.backed_bids and max_fee is not None and max_fee < world.lane_basefee


def dequeue(world, timer):
    for bucket in world.buckets.values():
        if timer.id in bucket:
            bucket.remove(timer.id)
    world.globalbox = [entry for entry in world.globalbox if entry[1] != timer.id]


def set_aside(world, timer, place):
    dequeue(world, timer)
    timer.place, timer.due, timer.ranked_bid = place, 0, 0


def end(world, timer, event=None, **fields):
    dequeue(world, timer)
    stakes.release(world, timer)
    del world.timers[timer.id]
    if event:
        world.emit(event, timer, **fields)


def oldest_first(world, place="listed"):
    return sorted((t for t in world.timers.values() if t.place == place), key=lambda t: (t.due, t.order))


def due_timers(world):
    return [timer for timer in oldest_first(world) if timer.due <= world.height]


def intake(world, timers, moment, may_go_express):
    """The first of `timers` that the budget allows, and as many again of the rest that have a tip held."""
    most = world.params.max_intake_per_block
    if len(timers) > most:
        world.notes.add("a full intake")
    express = [timer for timer in timers[most:] if timer.stake and may_go_express(timer)]
    express.sort(key=lambda t: (-top_bits(t.stake.backed), moment(t), t.age_rank))
    return timers[:most], express[:most]


def top_bits(number):
    cut = max(0, number.bit_length() - 7)
    return number >> cut << cut


def take_in(world):
    """Returns those that are new to the policy. The ordinary intake counts the express ones as it passes."""
    unreached = [timer for timer in due_timers(world) if not timer.reached]
    ordinary, express = intake(
        world, unreached, lambda t: t.due, lambda t: t.may_go_express and not t.taken_in
    )
    if express:
        world.notes.add("express intake under aging")
    new = [timer for timer in ordinary + express if not timer.taken_in]
    for timer in ordinary:
        timer.reached = True
    for timer in new:
        timer.taken_in = True
        file(world, timer)
    return new


def carry_forward(world):
    if waiting := world.buckets.pop(world.height, None):
        join(world, waiting, world.height + 1)


def rank_afresh(world):
    world.switched_at, world.globalbox = world.height, []
    for timer in world.timers.values():
        timer.reached = timer.taken_in = timer.updated = timer.may_go_express = False
        timer.ranked_bid = 0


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
    bid = stakes.within_backing(world, timer, bid)
    return min(bid, stakes.sponsors_cap(world, timer)) if timer.sponsored else bid


def age_and_insert(world):
    for entry in world.globalbox:
        entry[0] += world.params.w_age
    insert(world, take_in(world), world.height)


def rank_by_new_bid(world, timer):
    is_queued = any(timer_id == timer.id for _, timer_id in world.globalbox)
    if is_queued and world.params.backed_bids and timer.ranked_bid != capped_bid(world, timer, timer.bid_fp):
        dequeue(world, timer)
        # The queue is aged as the timer phase begins.
        insert(world, [timer], world.height if world.in_timer_phase else world.height - 1)


def insert(world, new, height):
    params = world.params
    for timer in new:
        timer.ranked_bid = capped_bid(world, timer, timer.bid_fp)
    score = {t.id: params.w_age * (height - t.due) + params.w_bid * t.ranked_bid for t in new}

    def turn(timer):
        rivals = [(t.due, t.id) for t in new if (t.target, score[t.id]) == (timer.target, score[timer.id])]
        return sorted(rivals).index((timer.due, timer.id))

    for timer in sorted(new, key=lambda t: (-score[t.id], turn(t), t.due, t.target, t.id)):
        ahead = [entry for entry in world.globalbox if entry[0] >= score[timer.id]]
        world.globalbox.insert(len(ahead), [score[timer.id], timer.id])
