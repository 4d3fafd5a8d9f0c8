"""The one timer record that height timers and watches share under every policy."""

from typing import Literal

import msgspec
from msgspec.structs import astuple

from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import DamagedRecord, StorageError
from blocktimer.primitives.execution import TimerKind
from blocktimer.rules.versions import NEWEST
from blocktimer.state import State, keys

CODEC_VERSION = NEWEST.timer_record

Status = Literal["scheduled", "waiting", "running", "watching"]
"""A fire is in the calendar; that fire is overdue; a one-shot timer has left it to run; a watch has none."""

WatchKey = tuple[Address, bytes]


class Timer(msgspec.Struct, array_like=True, gc=False):
    """Stored by position, and read with defaults for the fields that an older record lacks.

    A record keeps the version that it was made with. A new field goes last, under a new version.
    """

    version: int
    id: TimerId
    kind: TimerKind
    """Its trigger."""
    owner: Address
    target: Address
    fee_payer: Address
    handler: str
    payload_size: int
    gas_limit: int
    scheduled_at: int
    expires_at: int
    serial: int
    """Its place among all timers ever scheduled."""
    generation: int = 0
    """How many fires in a row, each scheduling the next, led to this timer."""
    loop_id: TimerId | None = None
    """The first timer of that row."""
    height: int = 0
    """When its fire is due, while it is scheduled."""
    sequence: int = 0
    """Its place in that height's bucket."""
    rank_key: bytes = b""
    """Its entry in a policy's index, if it has one."""
    ranked_bid_fp: int = 0
    bid_fp: int = 0
    max_fee_per_cycle: int | None = None
    max_priority_fee_per_cycle: int | None = None
    bid_agent: Address | None = None
    retries: int = 0
    retry_count: int = 0
    fire_seq: int = 0
    client_nonce: bytes | None = None
    access_limit: int | None = None
    watch_keys: tuple[WatchKey, ...] = ()
    matched_keys: tuple[WatchKey, ...] = ()
    matched_keys_cut: bool = False
    status: Status = "scheduled"
    """Waiting costs no write, so only `status_at` says "waiting"."""

    @property
    def is_watch(self) -> bool:
        return self.kind == "STATE_WATCH"

    @property
    def is_foreign(self) -> bool:
        return self.owner != self.target

    @property
    def is_sponsored(self) -> bool:
        return self.fee_payer != self.owner

    @property
    def is_scheduled(self) -> bool:
        """Whether it has a fire in the calendar, due or not."""
        return self.status == "scheduled"

    def status_at(self, sealed_height: int) -> Status:
        return "waiting" if self.is_scheduled and self.height <= sealed_height else self.status

    def blocks_skipped(self, sealed_height: int) -> int:
        return max(0, sealed_height - self.height + 1) if self.is_scheduled else 0


_timers: Decoder[Timer] = Decoder(Timer)
_FIELDS_OF_OLD_VERSIONS = {1: Timer.__struct_fields__.index("status")}


def decode_timer(record: bytes) -> Timer:
    timer = _timers.decode(record)
    if timer.version > CODEC_VERSION:
        raise StorageError(f"a timer record has version {timer.version}; upgrade blocktimer to read it")
    if timer.version == 1 and not timer.height:
        timer.status = "watching"
    return timer


def timer_key(timer_id: TimerId) -> bytes:
    return keys.TIMER + timer_id


def find_timer(state: State, timer_id: TimerId) -> Timer | None:
    record = state.get(keys.TIMER + timer_id)
    return None if record is None else decode_timer(record)


def load_timer(state: State, timer_id: TimerId) -> Timer:
    """A timer that an index names."""
    if (record := state.get(keys.TIMER + timer_id)) is None:
        raise DamagedRecord("an index names a timer that does not exist")
    return decode_timer(record)


def save_timer(state: State, timer: Timer) -> None:
    fields = _FIELDS_OF_OLD_VERSIONS.get(timer.version)
    state.set(keys.TIMER + timer.id, encode(timer if fields is None else astuple(timer)[:fields]))


def load_payload(state: State, timer: Timer) -> bytes:
    return (state.get(keys.TIMER_PAYLOAD + timer.id) or b"") if timer.payload_size else b""


def set_rank(state: State, timer: Timer, key: bytes, entry: bytes = b"") -> None:
    """Move a timer's entry in the policy indexes, or drop it. The caller saves the record."""
    if timer.rank_key:
        state.delete(timer.rank_key)
    timer.rank_key = key
    if key:
        state.set(key, entry)
