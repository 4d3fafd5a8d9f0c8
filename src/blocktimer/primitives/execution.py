"""What goes into and comes out of one run of a handler."""

from typing import Literal

from msgspec import Struct

from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.errors import Failure

TimerKind = Literal["HEIGHT", "CLOCK", "STATE_WATCH"]
Missed = Literal["latest", "all"]
PauseCause = Literal["owner", "unfunded", "failures", "starved", "search"]


class Trigger(Struct, frozen=True, gc=False):
    """The mailbox entry of a fire, which `pvm_host.trigger()` returns as a dict."""

    kind: TimerKind
    timer_id: TimerId
    deliver_id: bytes
    deliver_seq: int
    due_height: int
    fire_seq: int
    matched_keys: tuple[tuple[Address, bytes], ...]
    """The changed keys, as (actor, key), sorted."""
    matched_keys_cut: bool
    slot: int | None = None
    """The height or time that this run serves. None unless the timer has a plan, as `set_timer` gives it."""
    previous_slot: int | None = None


class Outcome(Struct, frozen=True, gc=False):
    output: bytes | None = None
    failure: Failure | None = None
