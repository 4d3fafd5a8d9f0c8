"""Seeded operations, with parameters so small that every budget binds."""

import json

from tests.model.naive.world import ONE
from tests.model.scripts import SLOTS, address, encode, resolve

ACTORS, USERS, GOVERNOR, NOBODY = (1, 2, 3, 4), (11, 12, 13), 21, 99
SCHEDULE_NAMES = ("a", "ab", "B", "c", "é")
CHOICES = {
    "policy": ("fifo", "aging", "auction"),
    "carry_order": ("append", "oldest_first"),
    "lane_cycles": (30_000, 45_000, 60_000, 120_000),
    "max_cycles_per_fire": (15_000, 20_000, 30_000),
    "auction_max_cycles_per_fire": (12_000, 25_000),
    "max_cells_per_fire": (600, 2_000),
    "max_ttl_blocks": (8, 40, 500),
    "max_timers_per_actor": (3, 8, 30),
    "max_foreign_timers_per_target": (3, 20),
    "max_share_per_owner": (2, 10),
    "max_payload_bytes": (500, 5_000),
    "gc_cycles_per_block": (1_000, 2_500, 20_000),
    "max_carry_forward": (1, 2, 4, 9, 30),
    "max_retries": (1, 3),
    "max_intake_per_block": (1, 3, 100),
    "ring_blocks": (1, 4, 256),
    "epoch_blocks": (2, 7, 3_600),
    "cycle_basefee": (100, 400),
    "cell_basefee": (100, 900),
    "min_basefee": (0, 20, 100),
    "max_fires_per_block": (1, 3, 100),
    "max_fires_per_target": (1, 2, 10),
    "w_age": (0, 10 * ONE, 100 * ONE),
    "w_bid": (0, 1, 3),
    "fairness_window_blocks": (1, 5, 30),
    "bid_cycles_per_quote": (2_000, 10_000),
    "bid_cycles_per_block": (1_000, 5_000, 100_000),
    "max_watch_keys": (2, 4),
    "max_watchers_per_prefix": (2, 10),
    "max_watch_hits_per_block": (1, 3, 100),
    "message_cycles_per_block": (900, 11_000, 100_000),
    "max_messages_per_actor": (2, 10),
    "cron_limit": (1, 2, 5),
    "cron_cycles_per_schedule": (2_000, 50_000),
    "cron_order": ("name", "most_overdue"),
}
FIXED = {
    "min_gas_limit": 6_000,
    "gc_cost_per_removal": 1_000,
    "tx_cycles": 60_000_000,
    "tx_cells": 1_000_000,
    "block_cycles": 10**12,
    "block_cells": 10**12,
    "system_deployers": [address(GOVERNOR).hex()],
    "security_address": "0x" + address(ACTORS[0]).hex(),
}
KINDS = {
    "call": 22, "crowd": 5, "set_timeout": 12, "set_state_watch": 4, "write": 8, "update": 4, "rebid": 4,
    "extend": 2, "cancel": 3, "fund": 3, "heavy": 1, "configure": 3, "switch": 2, "cron": 3,
    "step": 6, "advance": 7, "skip": 0.4, "rollback": 1, "snapshot": 1, "revert": 1, "reopen": 1,
}  # fmt: skip


class Workload:
    """Each kind of transaction is a method that returns (a method of `Chain`, the sender, the arguments)."""

    def __init__(self, random, world):
        self.random, self.pick, self.world = random, random.choice, world
        self.height = world.height + (not world.is_open)

    def call(self, steps=None):
        payload = encode(steps or self.steps(2))
        return "call", self.user(), {"actor": self.actor(), "handler": "run", "payload": payload}

    def crowd(self):
        delay = self.pick((1, 2, 3))
        return self.call([["own", slot, delay, self.steps(1), self.options()] for slot in range(SLOTS)])

    def write(self):
        return self.call([self.writing() for _ in range(self.pick((1, 2, 3)))])

    def heavy(self):
        return self.call([["burn", self.pick((25_000_000, 70_000_000))]])

    def set_timeout(self):
        return self.request("set_timeout", due_height=max(0, self.height + self.delay()))

    def set_state_watch(self):
        return self.request("set_state_watch", watch_keys=[(address(a), p.encode()) for a, p in self.keys()])

    def request(self, method, **when):
        sender, target = self.user(), self.actor() if self.chance(97) else address(NOBODY)
        options = resolve(self.options(), self.height, sender)
        return method, sender, {"target": target, "payload": encode(self.steps(1)), **when, **options}

    def update(self):
        timer_id, sender = self.some_timer()
        return "update_timer", sender, {"timer_id": timer_id, **resolve(self.changes(), self.height, sender)}

    def rebid(self):
        """Change the bid of a timer that is already waiting, or else add one that is likely to wait."""
        names = ("bid_fp", "max_priority_fee_per_cycle")
        bids = {name: self.pick(self.terms()[name][1]) for name in names}
        waiting = [t for t in self.world.timers.values() if t.owner[0] in USERS and 0 < t.due < self.height]
        if not waiting:
            return self.request("set_timeout", due_height=self.height + 1)
        timer = self.pick(waiting)
        return "update_timer", timer.owner, {"timer_id": timer.id, **bids}

    def extend(self):
        return self.about_a_timer("extend_timer", expires_at=self.height + self.pick((0, 1, 5, 1_000)))

    def cancel(self):
        return self.about_a_timer("cancel_timer")

    def about_a_timer(self, method, **arguments):
        timer_id, sender = self.some_timer()
        if self.chance(25):
            return self.govern(method, timer_id=timer_id, **arguments)
        return method, sender, {"timer_id": timer_id, **arguments}

    def fund(self):
        return "transfer", self.user(), {"to": self.actor(), "amount": self.pick((10**6, 10**7, 10**9))}

    def configure(self, names=None):
        changes = {name: self.pick(CHOICES[name]) for name in names or self.random.sample(list(CHOICES), 3)}
        if self.chance(4):
            changes["lane_cycles"] = 14_000
        return self.govern(
            "update_config", at_height=self.pick((None, None, self.height + self.delay())), **changes
        )

    def switch(self):
        return self.configure(self.pick((["policy"], ["policy"], ["carry_order"], ["max_carry_forward"])))

    def cron(self):
        name, msgs = self.pick(SCHEDULE_NAMES), range(self.pick((0, 1, 1, 1, 1, 2, 2)))
        fields = {
            "period": self.pick((0, 1, 2, 2, 3, 3, 5, 20)),
            "msgs": [(self.actor(), json.dumps({"run": self.steps(1)})) for _ in msgs],
            "stage": self.pick(("begin", "end", "end")),
        }
        if self.chance(65):
            return self.govern("add_schedule", name=name, **fields)
        if self.chance(50):
            return self.govern(
                "update_schedule", name=name, **dict(self.random.sample(list(fields.items()), 2))
            )
        return self.govern("remove_schedule", name=name)

    def govern(self, method, **arguments):
        return f"governance.{method}", address(GOVERNOR), arguments

    def steps(self, depth):
        return [self.step(depth) for _ in range(self.pick((0, 1, 1, 2, 3) if depth < 2 else (1, 2, 3)))]

    def step(self, depth):
        pick, slot = self.pick, self.random.randrange(SLOTS)
        known = "running" if depth < 2 and self.chance(25) else slot
        plain = (
            lambda: ["burn", pick((100, 900, 4_000, 9_000, 40_000))],
            lambda: ["fail", pick((2, 3, 4))],
            self.writing,
            self.writing,
            lambda: ["cancel", known],
            lambda: ["cancel", known],
            lambda: ["update", known, self.changes()],
            lambda: ["extend", known, pick((0, 1, 9, 1_000))],
            lambda: ["again", slot, pick((1, 1, 2, 5)), self.options()],
            lambda: pick(
                (["spend", pick(ACTORS + USERS), pick((50, 99, 101))], ["fill", pick((300, 1_000))])
            ),
            lambda: pick((["unschedule", pick(SCHEDULE_NAMES)], ["send", pick((*ACTORS, NOBODY)), []])),
        )
        nesting = (
            lambda: ["own", slot, self.delay(), self.steps(depth - 1), self.options()],
            lambda: ["own", slot, self.delay(), self.steps(depth - 1), self.options()],
            lambda: ["timeout", slot, pick(ACTORS), self.delay(), self.steps(depth - 1), self.options()],
            lambda: ["watch", slot, pick(ACTORS), self.keys(), self.steps(depth - 1), self.options()],
            lambda: ["send", pick(ACTORS), self.steps(depth - 1)],
        )
        name, *arguments = pick(nesting if self.chance((0, 20, 70)[depth]) else plain)()
        return [name + "!" * self.chance(15), *arguments]

    def writing(self):
        return ["write", self.pick(("a", "ab", "abc", "b")), self.pick((None, 0, 1, "height", "height"))]

    def keys(self):
        prefixes = ("", "a", "a", "ab", "b")
        return [(self.pick(ACTORS), self.pick(prefixes)) for _ in range(self.pick((1, 1, 2, 2, 3)))]

    def delay(self):
        return self.pick((-1, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 9, 45))

    def terms(self):
        return {
            "gas_limit": (50, (5_999, 6_000, 7_000, 7_000, 9_000, 9_000, 15_000, 15_000, 15_001, 20_000)),
            "bid_fp": (40, (0, ONE // 3, 10 * ONE, 100 * ONE, 1_000 * ONE + 7)),
            "max_fee_per_cycle": (25, (20, 100, 130, 500, 3_000)),
            "max_priority_fee_per_cycle": (35, (0, 5, 10, 60, 2_000)),
        }

    def options(self):
        return self.some_of(
            self.terms(),
            fee_payer=(14, ("sender", "sender", "sender", "sender", USERS[0])),
            expires_at=(15, (0, 1, 2, 3, 4, 8, 9)),
            bid_agent=(15, ACTORS),
            retries=(22, (1, 1, 2, 3)),
            client_nonce=(12, (0, 1)),
        )

    def changes(self):
        changes = self.some_of(
            self.terms(), due_height=(35, (0, 1, 1, 2, 4)), payload=(20, ([], [["fail", 2]]))
        )
        return dict(self.random.sample(list(changes.items()), min(2, len(changes)))) or {"payload": []}

    def some_of(self, terms, **more):
        return {
            name: self.pick(values) for name, (odds, values) in (terms | more).items() if self.chance(odds)
        }

    def some_timer(self):
        """Mostly a live timer and a user who has a say in it."""
        timers = [t for t in self.world.timers.values() if t.fee_payer[0] in USERS or self.chance(10)]
        if not timers or self.chance(4):
            return bytes(32), self.user()
        timer = self.pick(timers)
        return timer.id, timer.fee_payer if timer.fee_payer[0] in USERS and self.chance(92) else self.user()

    def actor(self):
        return address(self.pick(ACTORS))

    def user(self):
        return address(self.pick(USERS))

    def chance(self, percent):
        return self.random.random() * 100 < percent
