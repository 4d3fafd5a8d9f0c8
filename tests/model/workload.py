"""Seeded transactions, and how often each kind of operation comes up."""

import json

from tests.model.parameters import ACTORS, CHOICES, GOVERNOR, NOBODY, SCHEDULE_NAMES, USERS
from tests.model.script_writer import ScriptWriter
from tests.model.scripts import SLOTS, address, encode, resolve

KINDS = {
    "call": 22, "crowd": 5, "set_timeout": 12, "set_state_watch": 4, "write": 8, "update": 4, "rebid": 4,
    "extend": 2, "cancel": 3, "fund": 3, "heavy": 1, "configure": 3, "switch": 2, "cron": 3,
    "step": 6, "advance": 7, "skip": 0.4, "rollback": 1, "snapshot": 1, "revert": 1, "reopen": 1,
}  # fmt: skip


class Workload(ScriptWriter):
    """Each kind of transaction is a method that returns (a method of `Chain`, the sender, the arguments)."""

    def __init__(self, random, world):
        super().__init__(random)
        self.world = world
        self.height = world.height + (not world.is_open)

    def call(self, steps=None):
        payload = encode(steps or self.steps(2))
        return "call", self.user(), {"actor": self.actor(), "handler": "run", "payload": payload}

    def crowd(self):
        delay = self.pick((1, 2, 3))
        shared = {"bid_agent": self.pick(ACTORS)} if self.chance(40) else {}
        return self.call(
            [["own", slot, delay, self.steps(1), self.options() | shared] for slot in range(SLOTS)]
        )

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
        return method, sender, {"target": target, "payload": encode(self.short_steps(750)), **when, **options}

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
            "msgs": [(self.actor(), json.dumps({"run": self.short_steps(380)})) for _ in msgs],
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
