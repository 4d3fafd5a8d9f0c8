"""Random scripts and timer options, with values on both sides of each limit."""

from tests.model.naive.world import ONE
from tests.model.parameters import ACTORS, NOBODY, SCHEDULE_NAMES, USERS
from tests.model.scripts import SLOTS, encode


class ScriptWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice

    def steps(self, depth):
        return [self.step(depth) for _ in range(self.pick((0, 1, 1, 2, 3) if depth < 2 else (1, 2, 3)))]

    def short_steps(self, most_bytes):
        while len(encode(steps := self.steps(1))) > most_bytes:
            pass
        return steps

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

    def chance(self, percent):
        return self.random.random() * 100 < percent
