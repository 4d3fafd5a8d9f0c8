"""One funded timer on a real chain, a rival who sends real transactions, and what those cost the rival."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import repeat
from typing import Any, Literal, NamedTuple

from blocktimer import COIN, Chain, envelope
from blocktimer.primitives.address import DEPOSITS_ADDRESS
from blocktimer.primitives.codec import u64
from blocktimer.primitives.hashing import keccak256

DUE = 1_500
"""Far enough ahead for the rival to prepare at leisure, and for the basefees to settle again."""
RICH = 10**12 * COIN
HIGH_FEE = 10**7
"""What a max_fee_per_cycle leaves for the basefee, so that nobody is priced out by accident."""

VICTIM = """
def work():
    pass

def place(payload):
    for number in range(int(payload)):
        pvm_host.set_state(b"order %d" % number, b"1")

def poke():
    pvm_host.set_state(b"price", b"%d" % pvm_host.block_height())
"""
RIVAL = """
import json

def _read(value):
    if isinstance(value, list):
        return [_read(item) for item in value]
    return bytes.fromhex(value[2:]) if isinstance(value, str) and value.startswith("0x") else value

def order(payload):
    name, count, arguments, options = json.loads(payload)
    call, arguments = getattr(pvm_host, name), _read(arguments)
    options = {key: _read(value) for key, value in options.items()}
    for _ in range(count):
        call(*arguments, **options)

def write(payload):
    for key in range(int(payload)):
        pvm_host.set_state(b"%d" % key, b"%d" % pvm_host.block_height())

def handle_timer(payload):
    if payload:
        pvm_host.charge_gas(int(payload))

def cancel(payload):
    for start in range(0, len(payload), 32):
        pvm_host.cancel_timer(payload[start : start + 32])
"""

Trigger = Literal["height", "clock", "watch"]


class Case(NamedTuple):
    preset: str
    policy: str
    trigger: Trigger = "height"
    tip: int = 0
    basefee_rise: int = 1
    """How many times dearer a cycle is when the timer is due than while the rival prepared."""


def bid(tip: int) -> dict[str, int]:
    """The same tip under each policy."""
    return {"bid_fp": tip << 96, "max_priority_fee_per_cycle": tip, "max_fee_per_cycle": tip + HIGH_FEE}


class Scene:
    def __init__(self, case: Case, blocks: int) -> None:
        self.case, self.heights = case, range(DUE, DUE + blocks)
        self.chain = chain = Chain(preset=case.preset, policy=case.policy)
        self.params = chain.params
        # Actors take turns by address, and a rival can choose lower ones.
        self.target = next(actor for actor in map(chain.deploy, repeat(VICTIM)) if actor >= b"\xe0")
        self._victim = chain.account("victim", RICH)
        self._rival = chain.account("rival", 10**6 * RICH)
        self._purses = [self._rival]
        self._budget = chain.balance(self._rival)
        self._moves: dict[int, list[Callable[[], object]]] = defaultdict(list)
        # One earlier fire gives the victim the lowest fairness weight.
        self.at(
            DUE - 20, lambda: chain.set_timeout(self.target, DUE - 19, envelope("work"), sender=self._victim)
        )

    def deploy(self, source: str = RIVAL, *, fund: int = RICH) -> bytes:
        """An actor can be used again and again, so deploying it is not counted."""
        before = self.chain.balance(self._rival)
        actor = self.chain.deploy(source, sender=self._rival, fund=fund)
        self._budget -= before - self.chain.balance(self._rival) - fund
        self._purses.append(actor)
        self.chain.advance()
        return actor

    def call(self, actor: bytes, handler: str, payload: bytes, gas_limit: int | None = None) -> list[Any]:
        return self.chain.call(actor, handler, payload, sender=self._rival, gas_limit=gas_limit).events

    def order(
        self, actor: bytes, call: str, count: int, *arguments: object, **options: object
    ) -> list[bytes]:
        """Make a host call many times, in a block of its own so that no basefee rises. Gives new timers."""
        payload = json.dumps([call, count, arguments, options], default=lambda raw: "0x" + raw.hex())
        events = self.call(actor, "order", payload.encode())
        self.chain.advance()
        return [event.timer_id for event in events if event.name == "TimerScheduled"]

    def crowd(
        self, size: int, call: str, *arguments: object, fund: int = RICH, **options: object
    ) -> list[bytes]:
        """As many timers, on as few new actors as can hold them. Gives the actors."""
        most, actors = self.params.max_timers_per_actor, []
        for done in range(0, size, most):
            actors.append(actor := self.deploy(fund=fund))
            self.order(actor, call, min(most, size - done), *arguments, **options)
        return actors

    def at(self, height: int, move: Callable[[], object]) -> None:
        """Send something in a later block."""
        self._moves[height].append(move)

    def time_at(self, height: int) -> int:
        return self.chain.time_ms + (height - self.chain.height) * 1_000

    def play(self) -> tuple[int, int] | None:
        """The rival's loss and the price of the full lanes, or None if the timer fired after all.

        The loss ends with the last block denied. Whatever is still held then counts as the rival's.
        """
        chain, full_lanes, timers = self.chain, 0, []
        self.at(DUE - 10, lambda: timers.append(self._set_timer()))
        if self.case.trigger == "watch":
            self._moves[DUE].insert(0, lambda: chain.call(self.target, "poke", gas_limit=50_000))
        if self.case.basefee_rise > 1:
            basefee = self.params.min_basefee * self.case.basefee_rise
            self.at(DUE - 5, lambda: chain.governance.update_config(cycle_basefee=basefee, at_height=DUE))
        for height in sorted({*self._moves, *self.heights}):
            chain.advance_to(height - 1)
            for move in self._moves[height]:
                move()
            if chain.height != height - 1:
                return None  # The moves did not fit in one block.
            block = chain.step()
            if height in self.heights:
                if chain.events("TimerFired", timer_id=timers[0]):
                    return None
                full_lanes += self.params.lane_cycles * (block.summary.prices.lane_basefee + self.case.tip)
        victims = sum(held.amount for held in chain.events("TipHeld", timer_id=timers[0]))
        kept = sum(map(chain.balance, self._purses)) + chain.balance(DEPOSITS_ADDRESS) - victims
        return self._budget - kept, full_lanes

    def _set_timer(self) -> bytes:
        """After the rival's, with the default gas limit, and on an actor that strangers may aim at too."""
        chain, owner, terms = self.chain, self._victim, {"sender": self._victim, **bid(self.case.tip)}
        if self.case.trigger == "clock":
            slot = self.time_at(DUE)
            return chain.set_timer(self.target, "work", _losing(owner, slot, bytes), at_ms=slot, **terms)
        if self.case.trigger == "watch":
            return chain.set_state_watch(self.target, [b"price"], _losing(owner, 0, _routed), **terms)
        return chain.set_timeout(self.target, DUE, _losing(owner, DUE, _routed), **terms)


def _routed(payload: bytes) -> bytes:
    return envelope("work", payload)


@cache
def _losing(owner: bytes, slot: int, wrap: Callable[[bytes], bytes]) -> bytes:
    """A payload that gives the owner's second timer nearly the last id, as a rival can choose lower ones."""
    payloads = (wrap(b"%d" % salt) for salt in range(200_000))
    return max(payloads, key=lambda payload: keccak256(owner + u64(slot) + payload + u64(1)))
