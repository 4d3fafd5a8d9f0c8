"""What the chain's own work costs, in cycles: each price list, for each executor."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace


class SizeCharge(Struct, frozen=True, kw_only=True):
    """A price that starts above ordinary use."""

    free: int
    cycles_each: int
    unit: int = 1
    """Only whole units are paid for."""

    def __call__(self, size: int) -> int:
        return max(0, size - self.free) // self.unit * self.cycles_each


class Costs(Struct, frozen=True, kw_only=True, eq=False):
    """In cycles. An executor prices an actor's own code, under its fingerprint."""

    deploy: int
    deploy_per_source_byte: int
    deploy_per_token: int
    """For each word or other sign in a source, which the time to compile it follows."""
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
    job: int
    """For keeping a job and ending it, beside sending its request. A timeout counts it against its budget."""
    job_per_byte: int
    """For reading its request."""
    token_read: int
    token_write: int
    by_name: Mapping[str, int]
    """The host calls and transactions that take another time than their kind, and what they cost instead."""
    unfunded_message: int
    """Nobody pays this or `quote`. They count against their budgets, so that free work has an end."""
    quote: int
    planning: int
    """For making or changing a plan, beside the request."""
    cron_search: int
    """For each search of a cron expression, and in each run of a timer that has one."""
    cron_day: int
    """For each day that a requested search looks at."""
    cron_run_days: SizeCharge
    """For the days that a run looks at to find the next slot."""
    hit: int
    """A watch's payer pays this for each change of a key that it watches."""
    watch_key: int
    """For each key of a watch that is set or cancelled, beside the request."""
    governed_item: int
    """For each waiting change of parameters, or message of a schedule, that a transaction has to check."""
    cron_call: int
    """For each message that a schedule runs."""
    refusal: int
    """In process, for each one that an actor meets, and for an unknown handler. A guest has its own price."""
    stored_item: int
    """For each item of a container that an actor in process turns into CBOR, or back."""
    bytes_per_kib: int
    """For the bytes that a block has to keep: a transaction's bulk, and the cells that an actor uses."""
    payload_per_kib: int
    """For a timer's payload or a job's request, when it is used or dropped: a node keeps it to undo that."""
    routing: SizeCharge
    """For the bytes of a timer's payload that has to be read as JSON, and of JSON to or from CBOR."""
    json_item: SizeCharge
    """For the signs that begin an item in JSON that becomes CBOR, and for the bytes of a bid in CBOR."""
    code: SizeCharge
    """In each frame, for the bytes of the actor's source, which a node may have to load."""
    replaced: SizeCharge
    """For each KiB of the value that a write or a delete replaces, which a node keeps to undo it."""
    sdk_value: SizeCharge
    """For the bytes of one value that the SDK encodes or decodes."""
    sdk_steps: SizeCharge
    """For the turns of the SDK's own loops in one frame, beyond those that its cycles earn."""

    def of(self, name: str, usual: int = 0) -> int:
        """The price of a host call or a transaction, given that of its kind."""
        return self.by_name.get(name, usual)

    def of_closing_job(self, request_bytes: int) -> int:
        """Its request is read, and kept so that the block can be undone."""
        return (self.read_per_kib + self.payload_per_kib) * (request_bytes // 1024)

    def of_bytes(self, count: int) -> int:
        return self.bytes_per_kib * count // 1024


_FREE = SizeCharge(free=0, cycles_each=0)

SPEC_1 = Costs(
    deploy=50_000,
    deploy_per_source_byte=100,
    deploy_per_token=0,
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
    job=1_000,
    job_per_byte=8,
    token_read=100,
    token_write=1_000,
    by_name={"token_create": 10_000, "token_transfer_from": 1_500, "token_approve": 500, "token_burn": 500},
    unfunded_message=1_000,
    quote=1_000,
    planning=0,
    cron_search=2_000,
    cron_day=40,
    cron_run_days=_FREE,
    hit=0,
    watch_key=0,
    governed_item=0,
    cron_call=0,
    refusal=0,
    stored_item=0,
    bytes_per_kib=0,
    payload_per_kib=0,
    routing=_FREE,
    json_item=_FREE,
    code=_FREE,
    replaced=_FREE,
    sdk_value=_FREE,
    # This and `sdk_value_bytes` lie where release 1 stalled or depended on the machine's memory.
    sdk_steps=SizeCharge(free=20_000_000, cycles_each=10),
)

SPEC_2 = replace(
    SPEC_1,
    routing=SizeCharge(free=4_096, cycles_each=4),
    json_item=SizeCharge(free=48, cycles_each=50),
    sdk_value=SizeCharge(free=1_024, cycles_each=8),
    sdk_steps=SizeCharge(free=100_000, cycles_each=10),
)

SPEC_2_SANDBOXED = replace(
    SPEC_2,
    routing=SizeCharge(free=128, cycles_each=6),
    planning=600,
    cron_search=3_000,
    cron_day=70,
    code=SizeCharge(free=0, cycles_each=256, unit=1_024),
    replaced=SizeCharge(free=1, cycles_each=256),
)

MEASURED = replace(
    SPEC_2,
    deploy_per_token=700,
    timer_request=3_500,
    send=800,
    call=1_200,
    read=200,
    scan_per_entry=120,
    # It also pays for noting the change, as a price must not show whether a stranger watches.
    write=1_900,
    event=250,
    transfer=700,
    hash=150,
    job=5_000,
    job_per_byte=30,
    token_read=300,
    token_write=2_500,
    by_name={
        "token_create": 5_000,
        "token_transfer_from": 3_500,
        "token_approve": 1_500,
        "scan_state_prefix": 500,
        "charge_gas": 100,
        **dict.fromkeys(("timer", "next_runs", "quote", "allowance", "sponsor", "revoke_sponsor"), 1_000),
        **dict.fromkeys(("Sponsor", "RevokeSponsor"), 1_000),
        **dict.fromkeys(("SetTimeout", "SetStateWatch", "SetTimer", "UpdateTimer"), 7_000),
        **dict.fromkeys(
            ("UpdateConfig", "CancelChange", "SetValidator", "AddSchedule", "UpdateSchedule"), 3_000
        ),
        **dict.fromkeys(("ReplyToJob", "FailJob"), 4_000),
    },
    quote=3_000,
    planning=600,
    cron_search=4_000,
    cron_day=120,
    cron_run_days=SizeCharge(free=64, cycles_each=120),
    hit=2_200,
    watch_key=2_000,
    governed_item=700,
    cron_call=1_200,
    refusal=2_000,
    stored_item=25,
    bytes_per_kib=512,
    payload_per_kib=192,
    code=SizeCharge(free=512, cycles_each=2),
    routing=SizeCharge(free=0, cycles_each=10),
    replaced=SizeCharge(free=1, cycles_each=256),
    sdk_value=SizeCharge(free=0, cycles_each=10),
    sdk_steps=SizeCharge(free=1_000, cycles_each=10),
)
"""Each is about the time that its work takes, in cycles of arithmetic: see the worst-block benchmark."""

MEASURED_SANDBOXED = replace(MEASURED, deploy_per_token=0, scan_per_entry=80, code=SPEC_2_SANDBOXED.code)
"""A guest charges for compiling, and for what crosses to it."""
