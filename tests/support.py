"""Helpers for tests that drive a whole chain: an actor that does as it is told, and common checks."""

import json
from collections import Counter
from contextlib import contextmanager
from datetime import datetime

import pytest

from blocktimer import Reverted, envelope
from blocktimer.primitives.address import DEPOSITS_ADDRESS
from blocktimer.state import keys

POLICIES = ("fifo", "aging", "auction")
BASEFEE = 10_000
ONE_FP = 1 << 96
EVENTS_OF_PROTOCOL_2 = {
    *("TimerPlanned", "TimerSkipped", "TimerPaused", "TimerResumed", "TimerBooked", "BookingFailed"),
    *("AllowanceGranted", "AllowanceRevoked", "TipHeld", "TimerCharged"),
    *("JobRequested", "JobAnswered", "JobFailed", "JobTimedOut"),
    *("TokenCreated", "TokenMint", "TokenBurn", "TokenTransfer", "TokenApproval"),
    *("ConfigCancelled", "ValidatorChanged"),
}

PUPPET = """
import json


def _read(value):
    if isinstance(value, list):
        return [_read(item) for item in value]
    if isinstance(value, str) and value.startswith("0x"):
        return bytes.fromhex(value[2:])
    return value


def _written(value):
    if isinstance(value, dict):
        return {name: _written(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_written(item) for item in value]
    return "0x" + value.hex() if isinstance(value, bytes) else value


def _do(name, arguments, options):
    if name == "fail":
        raise ValueError("told to fail")
    while name == "spin":
        pass
    if name == "attempt":
        try:
            return _do(*arguments[0])
        except pvm_host.HostError as error:
            return {"refused": error.code}
    if name == "tell":
        return pvm_host.emit_event("told", json.dumps(_written(_do(*arguments[0]))).encode())
    return getattr(pvm_host, name)(*_read(arguments), **{key: _read(item) for key, item in options.items()})


def run(payload):
    if payload.startswith(b"["):
        return json.dumps(_written([_do(*step) for step in json.loads(payload)])).encode()


def init(payload):
    run(payload)


def handle_timer(payload):
    run(payload)


def handle_message(payload):
    run(payload)
"""

TICKER = """
def tick(payload):
    fire = pvm_host.trigger()
    pvm_host.emit_event("tick", b"%d %d" % (fire["slot"], fire["previous_slot"] or 0))

def flaky(payload):
    assert not pvm_host.get_state(b"broken"), "out of order"
    tick(payload)

def set_broken(payload):
    pvm_host.set_state(b"broken", payload)
"""


class _Steps:
    """`do.set_state(b"k", b"v")` is the step that makes the puppet call `pvm_host.set_state(b"k", b"v")`.

    There are also `fail()`, `spin()`, `attempt(step)` to catch a refusal, and `tell(step)` to emit a result.
    """

    def __getattr__(self, name):
        return lambda *arguments, **options: [name, arguments, options]


do = _Steps()


def script(*steps) -> bytes:
    return json.dumps(steps, default=lambda raw: "0x" + raw.hex(), separators=(",", ":")).encode()


def open_script(*steps) -> bytes:
    """A timer's payload for the puppet's public handler, which any owner may reach."""
    return envelope("run", script(*steps) if steps else b"")


def cron_script(*steps) -> str:
    return f'{{"run": {script(*steps).decode()}}}'


def _read(value):
    if isinstance(value, dict):
        return {name: _read(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_read(item) for item in value]
    return bytes.fromhex(value[2:]) if isinstance(value, str) and value.startswith("0x") else value


class Puppet:
    """A deployed actor that runs scripts of host calls, in transactions, fires, messages and cron."""

    def __init__(self, chain, **deployment):
        self.chain = chain
        self.address = chain.deploy(PUPPET, **deployment)

    def run(self, *steps, **call):
        """The result of each step."""
        return _read(json.loads(self.chain.call(self.address, "run", script(*steps), **call).output))

    def schedule(self, height, *steps, sender=None, **options):
        payload = script(*steps) if steps else b""
        return self.run(do.schedule_timer(height, payload, **options), sender=sender)[0]

    def schedule_many(self, count, height, **options):
        step = do.schedule_timer(height, b"", **options)
        return [one for done in range(0, count, 200) for one in self.run(*[step] * min(200, count - done))]

    def set_timer(self, *steps, sender=None, **options):
        payload = script(*steps) if steps else b""
        return self.run(do.set_timer("handle_timer", payload, **options), sender=sender)[0]

    def watch(self, watched, *steps, **options):
        payload = script(*steps) if steps else b""
        return self.run(do.set_state_watch(self.address, watched, payload, **options))[0]

    def told(self):
        return [_read(json.loads(event.data)) for event in self.chain.events("told", self.address)]

    def stored(self, key):
        return self.chain.storage(self.address, key)

    @property
    def balance(self):
        return self.chain.balance(self.address)


def lane_for(fires, limit=100_000):
    """Parameters under which a block has room for this many default fires, whatever the policy."""
    return {
        "lane_cycles": fires * limit,
        "max_cycles_per_fire": limit,
        "auction_max_cycles_per_fire": limit,
        "max_fires_per_target": 10_000,
    }


def fired(chain, height=None):
    """The ids of the fires so far, or of one block's, in order."""
    return [event.timer_id for event in chain.events("TimerFired") if height in (None, event.height)]


def heights(chain, name, timer_id=None):
    return [event.height for event in chain.events(name, timer_id=timer_id)]


def story(chain, timer_id):
    """(event name, height) for all that happened to a timer after it was scheduled."""
    return [(event.name, event.height) for event in chain.events(timer_id=timer_id)][1:]


@contextmanager
def reverts(code, match=None):
    with pytest.raises(Reverted, match=match) as caught:
        yield caught
    assert caught.value.code == code, str(caught.value)


@contextmanager
def refused(chain, code, match=None):
    """The transaction fails, and changes no timer, booking or allowance."""
    kinds = (*_TIMER_KEYS, "TIMER_OWNER", "ALLOWANCE")

    def stored():
        return [(key, chain._ledger.state.get(key)) for _, key in keys_left(chain, kinds)]

    before = stored()
    with reverts(code, match) as caught:
        yield caught
    assert stored() == before


def slots_run(chain):
    """The slots that `TICKER`'s good runs served."""
    return [int(event.data.split()[0]) for event in chain.events("tick")]


def at(utc):
    return int(datetime.fromisoformat(f"{utc}Z").timestamp()) * 1_000


_TIMER_KEYS = (
    *("CALENDAR", "CALENDAR_LOAD", "GLOBALBOX", "TIMER", "TIMER_BY_ACTOR", "TIMER_BY_CLIENT_NONCE"),
    *(
        "TIMER_BY_TIP",
        "TIMER_PAYLOAD",
        "TIMER_QUOTA",
        *("DEADLINE", "CLOCK", "BOOKING", "BOOKED_LOAD", "EXPRESS"),
        "WATCH_HIT",
        "WATCHED_LENGTHS",
        "WATCHER",
    ),
)


def keys_left(chain, kinds=_TIMER_KEYS):
    state = chain._ledger.state
    return [(kind, key) for kind in kinds for key, _ in state.scan_prefix(getattr(keys, kind))]


def assert_all_ended(chain):
    """Each timer had one closing event and left nothing in any index, and no money was lost."""
    state = chain._ledger.state
    assert keys_left(chain) == []
    assert state.get(keys.COUNTER + b"backlog") is None
    assert not any(int.from_bytes(counts[8:]) for _, counts in state.scan_prefix(keys.TIMER_OWNER))
    closed = Counter(event.timer_id for event in chain.events() if getattr(event, "closes", False))
    assert closed == Counter(event.timer_id for event in chain.events("TimerScheduled"))
    assert chain.balance(DEPOSITS_ADDRESS) == 0
    assert sum(chain.balances().values()) + chain.burned == chain.minted
