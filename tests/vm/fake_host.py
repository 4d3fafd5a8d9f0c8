"""A small in-memory chain: just enough of a host to run actors against."""

from textwrap import dedent

from blocktimer.fees.meter import Meter
from blocktimer.ledger import guards
from blocktimer.primitives.errors import CallFailed, InvalidInput, ReadOnly, TargetNotFound
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.hashing import keccak256
from blocktimer.rules.versions import PROTOCOL_1
from blocktimer.vm import Context, PythonExecutor

ALICE = b"\xa1" * 20
BOB = b"\xb0" * 20
HEIGHT = 7


class World:
    def __init__(self, executor=None):
        self.executor = executor or PythonExecutor()
        self.actors = {}

    def deploy(self, source, payload=b""):
        """Return the actor, whose `creation` is the outcome of its constructor."""
        address = bytes([len(self.actors) + 1]) * 20
        code = self.executor.prepare(dedent(source).lstrip("\n"))
        actor = self.actors[address] = Actor(self, address, code)
        actor.creation = actor.call(code.constructor, payload, creating=True)
        return actor


class Actor:
    def __init__(self, world, address, code):
        self.world, self.address, self.code = world, address, code
        self.storage = {}
        self.calls = []
        self.host_type = FakeHost
        self.rules = PROTOCOL_1

    def call(
        self,
        handler,
        payload=b"",
        *,
        sender=ALICE,
        cycles=1_000_000,
        creating=False,
        trigger=None,
        read_only=False,
    ):
        meter = Meter(cycles, 1_000_000)
        context = Context(
            self.address,
            sender,
            ALICE,
            HEIGHT,
            7_000,
            bytes(32),
            1,
            b"\x01" * 32,
            5,
            trigger,
            creating,
            self.rules,
        )
        before, self.calls = dict(self.storage), []
        host = self.host_type(self, meter, read_only)
        if refused := guards.refusal(self.code, handler, context):
            outcome = Outcome(failure=refused.as_failure())
        else:
            outcome = self.world.executor.invoke(self.code, handler, payload, context, host, meter)
        if outcome.failure:
            self.storage = before
        self.cycles = meter.cycles_used
        return outcome

    def fire(self, handler="handle_timer", payload=b"", **options):
        return self.call(handler, payload, sender=self.address, **options)

    def output(self, handler, payload=b"", **options):
        outcome = self.call(handler, payload, **options)
        assert outcome.failure is None, str(outcome.failure)
        return outcome.output


class FakeHost:
    def __init__(self, actor, meter, read_only):
        self.actor, self.meter, self.read_only = actor, meter, read_only

    def get_state(self, key):
        self.meter.charge(50)
        return self.actor.storage.get(key)

    def set_state(self, key, value):
        self.meter.charge(100, len(key) + len(value))
        if self.read_only:
            raise ReadOnly("a query cannot write")
        self.actor.calls.append(("set_state", key))
        self.actor.storage[key] = value

    set_reserved_state = set_state

    def delete_state(self, key):
        self.meter.charge(100)
        self.actor.storage.pop(key, None)

    def scan_state_prefix(self, prefix, limit, after=None):
        self.meter.charge(50)
        pairs = sorted(self.actor.storage.items())
        return [[key, value] for key, value in pairs if key.startswith(prefix) and key > (after or b"")][
            :limit
        ]

    def call_actor(self, target, handler, payload, cycles):
        if target not in self.actor.world.actors:
            raise TargetNotFound("no actor there")
        callee = self.actor.world.actors[target]
        limit = min(cycles or self.meter.cycles_left, self.meter.cycles_left)
        outcome = callee.call(handler, payload, sender=self.actor.address, cycles=limit)
        self.meter.charge(callee.cycles)
        if outcome.failure:
            raise CallFailed(outcome.failure)
        return outcome.output

    def schedule_timer(self, height, payload, **options):
        self.meter.charge(200)
        if height <= HEIGHT:
            raise InvalidInput("the height has passed")
        self.actor.calls.append(("schedule_timer", height, payload, options))
        return b"\x77" * 32

    def keccak256(self, data):
        return keccak256(data)

    def randomness(self, domain):
        self.meter.charge(50)
        return keccak256(domain)

    def __getattr__(self, name):
        def record(*arguments, **options):
            self.meter.charge(200)
            self.actor.calls.append((name, *arguments, options))
            return 1

        return record


def deploy(source, payload=b"", executor=None):
    actor = World(executor).deploy(source, payload)
    assert actor.creation.failure is None, str(actor.creation.failure)
    return actor
