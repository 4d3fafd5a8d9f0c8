"""Bids, agents and fairness weights."""

import json
from collections import Counter

from tests.model.naive import lists, stakes
from tests.model.naive.host import run_handler
from tests.model.naive.world import ONE, Failed, Meter, lower_median


def rank(world):
    """The due timers, best first, and each one's tip per cycle: below 0 if it is priced out."""
    lists.take_in(world)
    due = [timer for timer in lists.due_timers(world) if timer.taken_in or timer.updated]
    if world.params.backed_bids:
        due = those_priced(world, due)
    quotes = ask_agents(world, due)
    tips = {timer.id: best_tip(world, timer, quotes.get(timer.id)) for timer in due}
    first = world.height - world.params.fairness_window_blocks
    fires = Counter(owner for height, owner in world.fires if first <= height < world.height)
    median = max(1, lower_median(fires.values()))

    def place(timer):
        weight = max(10**6, 2 * 10**6 - fires[timer.owner] * 10**6 // median)
        share = 10**6 + (weight - 10**6) * world.params.fairness_percent // 100
        return -tips[timer.id] * share, -weight, timer.due, timer.id

    return [timer.id for timer in sorted(due, key=place)], tips


def those_priced(world, due):
    """Under `backed_bids`: as many as the window holds, by what is held for them."""

    def place(timer):
        if timer.priced_out:
            return 1, -timer.max_fee_per_cycle, timer.due, timer.id
        return 0, -backed_tip(world, timer), timer.due, timer.id

    can_run = [
        t for t in sorted(due, key=place) if t.priced_out and t.max_fee_per_cycle >= world.lane_basefee
    ]
    for timer in can_run[: world.params.max_intake_per_block]:
        timer.priced_out = False
        world.notes.add("filed again as priced in")
    priced = sorted(due, key=place)[: world.window_size]
    for timer in priced:
        max_fee = timer.max_fee_per_cycle
        if timer.priced_out or max_fee is None:
            continue
        if max_fee - world.lane_basefee < backed_tip(world, timer):
            world.cut_by_max_fee.add(timer.id)
        if max_fee < world.lane_basefee:
            timer.priced_out = True
            world.notes.add("filed again as priced out")
    if len(due) > len(priced):
        world.notes.add("more due than the auction prices")
    return priced


def backed_tip(world, timer):
    return stakes.within_backing(world, timer, (timer.max_priority_fee_per_cycle or 0) * ONE) // ONE


def best_tip(world, timer, quoted):
    """`quoted` is None if it has no agent, or that failed or was not asked."""
    stated = timer.max_fee_per_cycle, timer.max_priority_fee_per_cycle
    if not world.params.backed_bids:
        return tip_of(world, timer, *(quoted or (None, None) if timer.bid_agent else stated))
    backed = backed_tip(world, timer)
    max_fee = world.lane_basefee + backed if stated[0] is None else stated[0]
    return max(tip_of(world, timer, *bid) for bid in ((max_fee, backed), quoted) if bid)


def tip_of(world, timer, max_fee, priority_fee):
    basefee = world.lane_basefee
    max_fee = 2 * basefee if max_fee is None else max_fee
    tip = min(world.last_median_tip if priority_fee is None else priority_fee, max_fee - basefee)
    return min(tip, stakes.sponsors_cap(world, timer) // ONE) if timer.sponsored else tip


def ask_agents(world, due):
    asking = sorted((timer for timer in due if timer.bid_agent), key=lambda t: (t.due, t.id))
    turns = {t.id: [other for other in asking if other.owner == t.owner].index(t) for t in asking}
    quotes, budget = {}, world.params.bid_cycles_per_block
    for timer in sorted(asking, key=lambda t: turns[t.id]):
        if budget <= 0:
            continue
        meter = Meter(world.params.bid_cycles_per_quote, world.params.max_cells_per_fire)
        try:
            quotes[timer.id] = quote(world, timer, meter)
        except Failed:
            world.emit("BidAgentFailed", timer, agent=timer.bid_agent)
        budget -= world.costs.quote + meter.cycles
    return quotes


def quote(world, timer, meter):
    context = {
        "trigger_block_height": timer.due,
        "current_block_height": world.height,
        "basefee_cycle": world.cycle_basefee,
        "basefee_cell": world.cell_basefee,
        "last_block_cycle_usage": world.last_cycles,
        "owner_actor_balance": world.balance(timer.owner),
        "basefee_lane_timer": world.lane_basefee,
        "previous_block_p50_priority_tip_per_cycle": world.last_median_tip,
    }
    asked = json.dumps(context).encode()
    answer = json.loads(
        run_handler(world, timer.bid_agent, "get_gas_bid", asked, timer.owner, meter, read_only=True)
    )
    bid = answer.get("max_fee_per_cycle"), answer.get("tip_per_cycle")
    if not all(type(number) is int and number >= 0 for number in bid):
        raise Failed
    return bid
