"""Live timers as users see them, and proofs about them."""

import msgspec
from msgspec.structs import force_setattr

from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.errors import InvalidProof
from blocktimer.primitives.execution import TimerKind
from blocktimer.state import Proof, verify_proof
from blocktimer.timers.record import Status, Timer, load_payload, timer_key
from blocktimer.timers.table import all_timers, timers_of


class TimerInfo(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    id: TimerId
    kind: TimerKind
    actor: Address
    """The target, whose handler runs."""
    owner: Address
    fee_payer: Address
    height: int
    """When it is due. 0 for a watch with no fire waiting."""
    skip_count: int
    """How many blocks it has waited."""
    handler: str
    payload: bytes
    """What the handler will receive."""
    gas_limit: int
    scheduled_at: int
    expires_at: int
    bid_fp: int
    max_fee_per_cycle: int | None
    max_priority_fee_per_cycle: int | None
    bid_agent: Address | None
    retries: int
    retry_count: int
    fire_seq: int
    watch_keys: tuple[tuple[Address, bytes], ...]
    matched_keys: tuple[tuple[Address, bytes], ...]
    status: Status = "scheduled"
    """Either "scheduled", "waiting" once it is overdue, or "watching" for a watch with no fire."""

    def __post_init__(self) -> None:
        # An older node sends no status, and its other fields imply one.
        if self.status == "scheduled" and self.skip_count:
            force_setattr(self, "status", "waiting")
        elif self.status == "scheduled" and self.kind == "STATE_WATCH" and not self.height:
            force_setattr(self, "status", "watching")

    @property
    def is_scheduled(self) -> bool:
        """Whether it has a fire at `height`, overdue or not."""
        return self.status in ("scheduled", "waiting")


_COPIED = [
    name for name in TimerInfo.__struct_fields__ if name in Timer.__struct_fields__ and name != "status"
]


def describe(ledger: Ledger, timer: Timer) -> TimerInfo:
    return TimerInfo(
        actor=timer.target,
        status=timer.status_at(ledger.height),
        skip_count=timer.blocks_skipped(ledger.height),
        payload=load_payload(ledger.state, timer),
        **{name: getattr(timer, name) for name in _COPIED},
    )


def live_timers(ledger: Ledger, actor: Address | None = None) -> list[TimerInfo]:
    """Those that `actor` owns, pays for or is the target of, or all. Soonest first, idle watches last."""
    timers = all_timers(ledger.state) if actor is None else timers_of(ledger.state, actor)
    return [
        describe(ledger, timer)
        for timer in sorted(timers, key=lambda t: (not t.is_scheduled, t.height, t.sequence, t.serial))
    ]


class TimerProof(msgspec.Struct, frozen=True):
    """That a timer is pending, or that it is not, at the end of a sealed block."""

    timer_id: TimerId
    height: int
    proof: Proof

    def verify(self, state_root: bytes) -> bool:
        """True if the timer is pending under this root, False if it is gone, or raise `InvalidProof`."""
        if self.proof.key != timer_key(self.timer_id):
            raise InvalidProof("the proof is about something other than this timer")
        return verify_proof(state_root, self.proof) is not None


def prove_timer(ledger: Ledger, timer_id: TimerId) -> TimerProof:
    return TimerProof(timer_id, ledger.height, ledger.state.prove(timer_key(timer_id)))
