"""What the chain's own work costs, in cycles: each price list, for each executor."""

from msgspec import Struct
from msgspec.structs import replace


class SizeCharge(Struct, frozen=True, kw_only=True):
    """A price that starts above ordinary use."""

    free: int
    cycles_each: int

    def __call__(self, size: int) -> int:
        return max(0, size - self.free) * self.cycles_each


class Costs(Struct, frozen=True, kw_only=True):
    """In cycles. An executor prices an actor's own code, under its fingerprint."""

    deploy: int
    deploy_per_source_byte: int
    timer_request: int
    send: int
    call: int
    read: int
    read_per_kib: int
    scan_per_entry: int
    write: int
    event: int
    transfer: int
    hash: int
    hash_per_word: int
    unfunded_message: int
    """Nobody pays this or `quote`. They count against their budgets, so that free work has an end."""
    quote: int
    planning: int
    """For making or changing a plan, beside the request."""
    cron_search: int
    """For each search of a cron expression, and in each run of a timer that has one."""
    cron_day: int
    """For each day that a requested search looks at."""
    hit: int
    """A watch's payer pays this for each change of a key that it watches."""
    routing: SizeCharge
    """For the bytes of a timer's payload that has to be read as JSON."""
    code_per_kib: int
    """In each frame, for the actor's source, which a node may have to load."""
    replaced: SizeCharge
    """For each KiB of the value that a write or a delete replaces, which a node keeps to undo it."""
    sdk_value: SizeCharge
    """For the bytes of one value that the SDK encodes or decodes."""
    sdk_steps: SizeCharge
    """For the turns of the SDK's own loops in one frame, beyond those that its cycles earn."""


_FREE = SizeCharge(free=0, cycles_each=0)

SPEC_1 = Costs(
    deploy=50_000,
    deploy_per_source_byte=100,
    timer_request=200,
    send=80,
    call=500,
    read=40,
    read_per_kib=7,
    scan_per_entry=20,
    write=80,
    event=40,
    transfer=100,
    hash=20,
    hash_per_word=6,
    unfunded_message=1_000,
    quote=1_000,
    planning=0,
    cron_search=2_000,
    cron_day=40,
    hit=0,
    routing=_FREE,
    code_per_kib=0,
    replaced=_FREE,
    sdk_value=_FREE,
    # This and `sdk_value_bytes` lie where release 1 stalled or depended on the machine's memory.
    sdk_steps=SizeCharge(free=20_000_000, cycles_each=10),
)

SPEC_2 = replace(
    SPEC_1,
    routing=SizeCharge(free=4_096, cycles_each=4),
    sdk_value=SizeCharge(free=1_024, cycles_each=8),
    sdk_steps=SizeCharge(free=100_000, cycles_each=10),
)

SPEC_2_SANDBOXED = replace(
    SPEC_2,
    routing=SizeCharge(free=128, cycles_each=6),
    planning=600,
    cron_search=3_000,
    cron_day=70,
    code_per_kib=256,
    replaced=SizeCharge(free=1, cycles_each=256),
)

MEASURED = replace(SPEC_2_SANDBOXED, timer_request=2_200, hit=2_200, write=2_000)
MEASURED_SANDBOXED = MEASURED
