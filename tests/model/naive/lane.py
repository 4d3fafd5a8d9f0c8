"""The timer phase of a block: admit, run, collect."""

from collections import Counter
from types import SimpleNamespace

from tests.model.naive import allowances, auction, bookings, fires, lists, repeats, slots, watches
from tests.model.naive.world import ONE


class Lane:
    def __init__(self, world):
        self.world, self.params = world, world.params
        self.removals_left = self.params.gc_cycles_per_block // self.params.gc_cost_per_removal
        self.cycles_left = self.params.lane_cycles
        self.manifest, self.dispatched = [], []

    def run(self):
        """Returns the manifest."""
        self.world.in_timer_phase = True
        watches.process_hits(self.world)
        repeats.take_in_clock_slots(self.world)
        booked = self.dispatch_booked()
        self.fill_window(*self.ranking())
        lists.carry_forward(self.world)
        for fire in booked + self.dispatched:
            fires.deliver(self.world, fire)
        self.collect()
        return [fire.id for fire in booked] + self.manifest

    def dispatch_booked(self):
        booked = bookings.booked_at(self.world, self.world.height)
        return [self.dispatch(t, limit=t.gas_limit, bid=0, booked=True, **vars(t.booking)) for t in booked]

    def dispatch(self, timer, **terms):
        world = self.world
        lists.dequeue(world, timer)
        timer.place, world.deliveries = "dispatched", world.deliveries + 1
        return SimpleNamespace(id=timer.id, deliver_seq=world.deliveries - 1, **terms)

    def ranking(self):
        """The ids in the policy's order, and the tip that each pays per 2^96 cycles."""
        world = self.world
        if self.params.policy == "fifo":
            ids = list(world.buckets.get(world.height, ()))
            return ids, dict.fromkeys(ids, 0)
        if self.params.policy == "aging":
            lists.age_and_insert(world)
            queued = [world.timers[timer_id] for _, timer_id in world.globalbox]
            bids = {t.id: lists.capped_bid(world, t, max(t.bid_fp, t.ranked_bid)) for t in queued}
            return list(bids), bids
        ids, tips = auction.rank(world)
        return ids, {timer_id: tip * ONE for timer_id, tip in tips.items()}

    def fill_window(self, ids, bids):
        world, params = self.world, self.params
        size = -(-params.gc_cycles_per_block // params.gc_cost_per_removal) - (
            -params.lane_cycles // world.fire_cap
        )
        funds_at_start = {id: allowances.funds_for(world, world.timers[id]) for id in ids}
        served, passed_over = Counter(), 0
        for timer in [world.timers[timer_id] for timer_id in ids]:
            if len(self.manifest) == size:
                break
            quota = timer.target, timer.owner == timer.target
            if params.policy == "aging" and served[quota] >= params.max_fires_per_target:
                passed_over += 1
                if passed_over > params.max_intake_per_block:
                    break
                continue
            self.manifest.append(timer.id)
            served[quota] += self.admit(timer, bids[timer.id], funds_at_start[timer.id])

    def admit(self, timer, bid, funds_at_start):
        world, params = self.world, self.params
        limit, cell_limit = min(timer.gas_limit, world.fire_cap), world.cell_limit_of(timer)
        cost = limit * world.fire_basefee + limit * max(bid, 0) // ONE + cell_limit * world.cell_basefee
        funds = allowances.funds_for(world, timer)
        over_quota = params.policy == "aging" and len(self.dispatched) >= params.max_fires_per_block
        if repeats.is_too_late(world, timer) and not repeats.can_run_a_later_slot(world, timer):
            self.drop_late(timer)
        elif funds_at_start < cost:
            self.drop_unfunded(timer, required=cost, available=funds_at_start)
        elif funds >= cost and not over_quota and bid >= 0 and limit <= self.cycles_left:
            self.cycles_left -= limit
            paid = {"source": allowances.take(world, timer, cost), "precharge": cost}
            prices = {"basefees": (world.fire_basefee, world.cell_basefee), "bid": bid, "booked": False}
            self.dispatched.append(self.dispatch(timer, limit=limit, cell_limit=cell_limit, **paid, **prices))
        return timer.place == "dispatched"

    def may_remove(self):
        """Takes one removal from the budget, if one is left."""
        if not self.removals_left:
            return False
        self.removals_left -= 1
        return True

    def drop_late(self, timer):
        if not self.may_remove():
            return
        if repeats.outlives_a_drop(timer):
            repeats.drop_run(self.world, timer, repeats.announce_skip(self.world, timer))
        else:
            lists.end(self.world, timer, "TimerExpired", expires_at=repeats.last_start(timer))

    def drop_unfunded(self, timer, **shortfall):
        if not self.may_remove():
            return
        if timer.repeats:
            repeats.pause(self.world, timer, "unfunded", **shortfall)
        else:
            lists.end(
                self.world, timer, "TimerCancelledInsufficientFunds", fee_payer=timer.fee_payer, **shortfall
            )

    def collect(self):
        world = self.world
        for timer in lists.dead_letters(world, world.height)[: self.removals_left]:
            self.removals_left -= 1
            self.dead_letter(timer)
        expired = [t for t in world.timers.values() if t.deadline is not None and t.deadline < world.height]
        for timer in sorted(expired, key=lambda t: (t.deadline, t.age_rank)):
            if self.may_remove():
                lists.end(world, timer, "TimerExpired", expires_at=timer.deadline)

    def dead_letter(self, timer):
        world, final = self.world, not (timer.watch_keys or repeats.outlives_a_drop(timer))
        world.emit(
            "TimerDeadLettered", timer, cause="carry_forward", retry_count=timer.retry_count, final=final
        )
        if final:
            lists.end(world, timer)
        elif timer.watch_keys:
            watches.rest(world, timer)
        else:
            repeats.drop_run(world, timer, slots.following(timer.plan, repeats.slot_to_serve(world, timer)))
