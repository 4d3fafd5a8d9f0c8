"""The timer phase of a block: admit, run, collect."""

from collections import Counter
from types import SimpleNamespace

from tests.model.naive import auction, lists, watches
from tests.model.naive.host import run_handler
from tests.model.naive.world import BASE_CYCLES, ONE, Failed, Meter


class Lane:
    def __init__(self, world):
        self.world, self.params = world, world.params
        self.basefee = world.lane_basefee if self.params.policy == "auction" else world.cycle_basefee
        self.removals_left = self.params.gc_cycles_per_block // self.params.gc_cost_per_removal
        self.cycles_left = self.params.lane_cycles
        self.manifest, self.dispatched = [], []

    def run(self):
        """Returns the manifest."""
        watches.process_hits(self.world)
        self.fill_window(*self.ranking())
        lists.carry_forward(self.world)
        for fire in self.dispatched:
            self.deliver(fire)
        self.collect()
        return self.manifest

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
        funds_at_start, served, passed_over = dict(world.balances), Counter(), 0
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
            served[quota] += self.admit(timer, bids[timer.id], funds_at_start.get(timer.fee_payer, 0))

    def admit(self, timer, bid, funds_at_start):
        world, params = self.world, self.params
        limit = min(timer.gas_limit, world.fire_cap)
        cost = (
            limit * self.basefee + limit * max(bid, 0) // ONE + params.max_cells_per_fire * world.cell_basefee
        )
        funds = world.balance(timer.fee_payer)
        over_quota = params.policy == "aging" and len(self.dispatched) >= params.max_fires_per_block
        if world.height > timer.expires_at:
            self.remove(timer, "TimerExpired", expires_at=timer.expires_at)
        elif funds_at_start < cost:
            self.remove(timer, "TimerCancelledInsufficientFunds", fee_payer=timer.fee_payer, required=cost)
        elif funds >= cost and not over_quota and bid >= 0 and limit <= self.cycles_left:
            world.credit(timer.fee_payer, -cost)
            self.cycles_left -= limit
            lists.dequeue(world, timer)
            timer.place = "dispatched"
            fire = SimpleNamespace(id=timer.id, payer=timer.fee_payer, limit=limit, bid=bid, precharge=cost)
            fire.deliver_seq, world.deliveries = world.deliveries, world.deliveries + 1
            self.dispatched.append(fire)
        return timer.place == "dispatched"

    def remove(self, timer, event, **fields):
        if self.removals_left:
            self.removals_left -= 1
            lists.end(self.world, timer, event, **fields)

    def deliver(self, fire):
        world = self.world
        if (timer := world.timers.get(fire.id)) is None:
            world.credit(fire.payer, fire.precharge)
            return
        seen = {"due_height": timer.due, "fire_seq": timer.fire_seq, "deliver_seq": fire.deliver_seq}
        trigger = SimpleNamespace(timer_id=timer.id, matched_keys=timer.matched_keys, **seen)
        timer.place, timer.due, timer.fire_seq = "running", 0, timer.fire_seq + 1
        world.emit(
            "TimerFired", timer, gas_limit=fire.limit, precharge=fire.precharge, fee_payer=fire.payer, **seen
        )
        position, codes = len(world.events) - 1, ""
        meter = Meter(fire.limit, self.params.max_cells_per_fire, BASE_CYCLES)
        try:
            with world.all_or_nothing():
                run_handler(
                    world, timer.target, "handle_timer", timer.payload, timer.owner, meter, trigger=trigger
                )
        except Failed as failure:
            codes = failure.codes
        tip = meter.cycles * fire.bid // ONE
        fee = world.account_for(meter, self.basefee, tip)
        world.credit(fire.payer, fire.precharge - fee)
        world.lane_cycles += meter.cycles
        world.tip_rates.append(fire.bid // ONE)
        world.fires.append((world.height, timer.owner))
        final = not timer.watch_keys and not (codes and timer.retries)
        used = {"cycles_used": meter.cycles, "cells_used": meter.cells, "fee": fee, "tip": tip}
        world.events[position] |= {"ok": not codes, "code": codes, "final": final, **used}
        if fire.id in world.timers:
            self.after_fire(world.timers[fire.id], failed=bool(codes))

    def after_fire(self, timer, failed):
        if failed and timer.retry_count < timer.retries:
            timer.retry_count += 1
            lists.enqueue(self.world, timer, self.world.height + 1)
        elif failed and timer.retries:
            self.dead_letter(timer, "retries")
        else:
            self.finish_fire(timer)

    def dead_letter(self, timer, cause):
        fields = {"cause": cause, "retry_count": timer.retry_count, "final": not timer.watch_keys}
        self.world.emit("TimerDeadLettered", timer, **fields)
        self.finish_fire(timer)

    def finish_fire(self, timer):
        (watches.rest if timer.watch_keys else lists.end)(self.world, timer)

    def collect(self):
        world = self.world
        for timer in lists.dead_letters(world, world.height)[: self.removals_left]:
            self.removals_left -= 1
            self.dead_letter(timer, "carry_forward")
        expired = [t for t in world.timers.values() if t.watch_keys and t.expires_at < world.height]
        for timer in sorted(expired, key=lambda t: (t.expires_at, t.age_rank)):
            self.remove(timer, "TimerExpired", expires_at=timer.expires_at)
