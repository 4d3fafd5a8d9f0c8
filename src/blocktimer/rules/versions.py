"""Every protocol version. A released one never changes, and the next states only how it differs.

Code asks the open block's `Rules` for a price, a limit or a trait. It never compares version numbers.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from blocktimer.primitives.checks import MAX_HEIGHT
from blocktimer.primitives.errors import Incompatible, Rejected
from blocktimer.rules.params import PARAMETERS, Params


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


class Limits(Struct, frozen=True, kw_only=True):
    """The bounds that governance cannot change."""

    source_bytes: int
    call_depth: int
    event_bytes: int
    value_bytes: int
    """Of one stored value."""
    scan_entries: int
    scan_bytes: int
    access_limit: int
    window: int
    bookings: int
    """At one height, however small."""
    drops_in_a_row: int
    """Nobody pays for dropping a repeat's run, so after this many with no run between it pauses."""
    days_per_removal: int
    """A drop takes one more removal for each time that its cron search looks at this many days."""
    previewed_runs: int
    bid_answer_bytes: int
    matched_keys: int
    matched_bytes: int
    hits_per_turn: int
    """Watch hits of one actor's storage, before the next actor has its turn."""
    scanned_schedules: int
    """Name order picks among this many due cron schedules, the most overdue."""
    pending_changes: int
    sdk_value_bytes: int
    """The longest value that the SDK's own code may build in one step."""


class Rules(Struct, frozen=True, kw_only=True):
    defaults: Params
    """The parameters of a chain that starts at this version."""
    parameters: frozenset[str]
    """The names that a genesis or governance may set."""
    lacks: frozenset[str]
    """The calls, options, transactions and genesis fields that only a later version has."""
    costs: Costs
    limits: Limits
    target_cycles: int
    """The use of a block at which its basefee stays level."""
    target_cells: int
    timer_record: int
    """The version of the record that a new timer gets."""
    actors_read: Literal["codes", "messages", "messages with file names"]
    """How much of a refusal. A code comes with the words that a failed callee itself raised."""
    guards_every_executor: bool
    """Whether the chain protects the entry points of an executor that does not ask it to."""
    accepts_high_s: bool
    """Whether a block may hold the twin that anyone can make of a signature."""
    time_may_go_back: bool

    @property
    def version(self) -> int:
        return self.defaults.protocol_version

    def text_for_actors(self, refusal: Rejected) -> str:
        """What an actor can read of a refusal, or of the failure of an actor that it called."""
        match self.actors_read:
            case "codes":
                return f"{refusal.code}: {refusal.own_words}" if refusal.own_words else refusal.code
            case "messages":
                return refusal.first_wording or str(refusal)
            case "messages with file names":
                return str(refusal)


_FREE = SizeCharge(free=0, cycles_each=0)
_NEW_IN_2 = """
    set_timer pause_timer resume_timer timer next_runs quote sponsor revoke_sponsor allowance
    retry_after cell_limit at_ms every every_ms cron times missed grace grace_ms max_failures update_retries
    SetTimer PauseTimer ResumeTimer Sponsor RevokeSponsor
    block_time_ms warp
"""

PROTOCOL_1 = Rules(
    defaults=Params(),
    parameters=PARAMETERS - {"guest", "max_horizon_days", "booked_cycles_per_block"},
    lacks=frozenset(_NEW_IN_2.split()),
    costs=Costs(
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
        routing=_FREE,
        code_per_kib=0,
        replaced=_FREE,
        sdk_value=_FREE,
        # This and `sdk_value_bytes` lie where release 1 stalled or depended on the machine's memory.
        sdk_steps=SizeCharge(free=20_000_000, cycles_each=10),
    ),
    limits=Limits(
        source_bytes=200_000,
        call_depth=32,
        event_bytes=4_096,
        value_bytes=MAX_HEIGHT,
        scan_entries=1_000,
        scan_bytes=MAX_HEIGHT,
        access_limit=375,
        window=4_096,
        bookings=4_096,
        drops_in_a_row=16,
        days_per_removal=64,
        previewed_runs=1_000,
        bid_answer_bytes=4_096,
        matched_keys=64,
        matched_bytes=4_096,
        hits_per_turn=64,
        scanned_schedules=16_384,
        pending_changes=256,
        sdk_value_bytes=2**28,
    ),
    target_cycles=20_000_000,
    target_cells=4_000_000,
    timer_record=1,
    actors_read="messages",
    guards_every_executor=False,
    accepts_high_s=True,
    time_may_go_back=True,
)

PROTOCOL_2 = replace(
    PROTOCOL_1,
    defaults=Params(protocol_version=2),
    parameters=PARAMETERS,
    lacks=frozenset(),
    costs=replace(
        PROTOCOL_1.costs,
        routing=SizeCharge(free=4_096, cycles_each=4),
        sdk_value=SizeCharge(free=1_024, cycles_each=8),
        sdk_steps=SizeCharge(free=100_000, cycles_each=10),
    ),
    limits=replace(PROTOCOL_1.limits, sdk_value_bytes=2**23),
    timer_record=2,
    actors_read="codes",
    guards_every_executor=True,
    accepts_high_s=False,
    time_may_go_back=False,
)

VERSIONS = {rules.version: rules for rules in (PROTOCOL_1, PROTOCOL_2)}
NEWEST = VERSIONS[max(VERSIONS)]


def _for_strangers(rules: Rules) -> Rules:
    """Anyone may deploy on a sandboxed chain, so it also prices and bounds what honest actors never do."""
    return replace(
        rules,
        # A bid pays for its module's body, which in the SDK's style is more than the usual limit.
        defaults=replace(rules.defaults, bid_cycles_per_quote=40_000),
        costs=replace(
            rules.costs,
            routing=SizeCharge(free=128, cycles_each=6),
            planning=600,
            cron_search=3_000,
            cron_day=70,
            code_per_kib=256,
            replaced=SizeCharge(free=1, cycles_each=256),
        ),
        limits=replace(rules.limits, value_bytes=1 << 20, scan_bytes=4 << 20),
    )


_SANDBOXED = {
    version: _for_strangers(rules) for version, rules in VERSIONS.items() if "guest" in rules.parameters
}


def as_release_1_ran(rules: Rules) -> Rules:
    """Release 1 let a callee's file name reach its caller, and blocks that it made so still verify."""
    return replace(rules, actors_read="messages with file names") if rules is PROTOCOL_1 else rules


def rules_for(params: Params) -> Rules:
    if (rules := (_SANDBOXED if params.guest else VERSIONS).get(params.protocol_version)) is None:
        raise Incompatible(
            f"the chain is at protocol version {params.protocol_version}, and this release knows "
            f"{NEWEST.version}; upgrade blocktimer"
        )
    return rules
