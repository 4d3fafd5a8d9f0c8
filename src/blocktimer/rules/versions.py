"""Every protocol version. A released one never changes, and the next states only how it differs.

Code asks the open block's `Rules` for a price, a limit or a trait. It never compares version numbers.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from blocktimer.primitives.checks import MAX_HEIGHT
from blocktimer.primitives.errors import NO_SUCH_HANDLER, Incompatible, Rejected
from blocktimer.rules import costs
from blocktimer.rules.costs import Costs
from blocktimer.rules.params import PARAMETERS, Params, PriceList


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
    job_bytes: int
    """Of a job's request."""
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
    timer_record: int
    """The version of the record that a new timer gets."""
    actors_read: Literal["codes", "messages", "messages with file names"]
    """How much of a refusal. A code comes with the words that a failed callee itself raised."""
    guards_every_executor: bool
    """Whether the chain protects the entry points of an executor that does not ask it to."""
    has_breakpoint: bool
    """Whether an actor may name it."""
    accepts_high_s: bool
    """Whether a block may hold the twin that anyone can make of a signature."""
    reports_gas_wanted: bool
    """Whether a result gives CometBFT its transaction's gas limit, which the next header then covers."""
    time_may_go_back: bool
    keeps_validators: bool
    """Whether the state holds the validator set, so that it can change."""
    deploys_folders: bool
    lacks_modules: frozenset[str]
    """Those that an actor can import only under a later version."""
    runs_generated_init: bool
    """Whether an `init` that the SDK wrote is a constructor. Otherwise it is a handler like any other."""
    converts_json: bool
    """Whether a CBOR handler gets a cron message, a JSON envelope or a bid context as CBOR."""
    has_sdk_codes: bool
    """Whether a call to a missing actor, and one too deep, get the numbers that the SDK looks for."""
    dropped_by_queries: frozenset[str]
    """The calls that write, and that do nothing in a query or a bid instead of failing it."""

    @property
    def version(self) -> int:
        return self.defaults.protocol_version

    def text_for_actors(self, refusal: Rejected) -> str:
        """What an actor can read of a refusal, or of the failure of an actor that it called."""
        match self.actors_read:
            case "codes":
                return f"{refusal.code}: {refusal.own_words}" if refusal.own_words else refusal.code
            case "messages with file names" if refusal.code == NO_SUCH_HANDLER:
                return str(refusal)
            case _:
                return refusal.first_wording or str(refusal)


_PARAMETERS_NEW_IN_2 = """
    guest max_horizon_days booked_cycles_per_block
    preset lane_accounting backed_bids sweep_expired prices fairness_percent target_cycles target_cells
    runners job_timeout_blocks max_jobs_per_actor deployers_follow_governors
"""
_NEW_IN_2 = """
    set_timer pause_timer resume_timer timer next_runs quote sponsor revoke_sponsor allowance
    retry_after cell_limit at_ms every every_ms cron times missed grace grace_ms max_failures update_retries
    SetTimer PauseTimer ResumeTimer Sponsor RevokeSponsor
    submit_job ReplyToJob FailJob
    token_create token_mint token_burn token_transfer token_transfer_from token_approve
    token_total_supply token_balance_of token_allowance
    CreateToken TransferToken ApproveToken MintToken BurnToken
    CancelChange SetValidator
    block_time_ms warp
"""

PROTOCOL_1 = Rules(
    defaults=Params(),
    parameters=PARAMETERS - frozenset(_PARAMETERS_NEW_IN_2.split()),
    lacks=frozenset(_NEW_IN_2.split()),
    costs=costs.SPEC_1,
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
        job_bytes=65_536,
        sdk_value_bytes=2**28,
    ),
    timer_record=1,
    actors_read="messages",
    guards_every_executor=False,
    has_breakpoint=False,
    accepts_high_s=True,
    reports_gas_wanted=False,
    time_may_go_back=True,
    keeps_validators=False,
    deploys_folders=False,
    lacks_modules=frozenset({"codecs", "unicodedata"}),
    runs_generated_init=False,
    converts_json=False,
    has_sdk_codes=False,
    dropped_by_queries=frozenset(),
)

PROTOCOL_2 = replace(
    PROTOCOL_1,
    defaults=Params(protocol_version=2),
    parameters=PARAMETERS,
    lacks=frozenset(),
    costs=costs.SPEC_2,
    limits=replace(PROTOCOL_1.limits, sdk_value_bytes=2**23),
    timer_record=2,
    actors_read="codes",
    guards_every_executor=True,
    has_breakpoint=True,
    accepts_high_s=False,
    reports_gas_wanted=True,
    time_may_go_back=False,
    keeps_validators=True,
    deploys_folders=True,
    lacks_modules=frozenset(),
    runs_generated_init=True,
    converts_json=True,
    has_sdk_codes=True,
    dropped_by_queries=frozenset({"emit_event"}),
)

VERSIONS = {rules.version: rules for rules in (PROTOCOL_1, PROTOCOL_2)}
NEWEST = VERSIONS[max(VERSIONS)]


_SANDBOXED_2 = replace(
    PROTOCOL_2,
    # A bid pays for its module's body, which in the SDK's style is more than the usual limit.
    defaults=replace(PROTOCOL_2.defaults, bid_cycles_per_quote=40_000),
    costs=costs.SPEC_2_SANDBOXED,
    limits=replace(PROTOCOL_2.limits, value_bytes=1 << 20, scan_bytes=4 << 20),
)
"""Anyone may deploy on a sandboxed chain, so it also prices and bounds what honest actors never do."""

_RULES: dict[tuple[int, bool, PriceList], Rules] = {
    (1, False, "spec"): PROTOCOL_1,
    (2, False, "spec"): PROTOCOL_2,
    (2, False, "measured"): replace(PROTOCOL_2, costs=costs.MEASURED),
    (2, True, "spec"): _SANDBOXED_2,
    (2, True, "measured"): replace(_SANDBOXED_2, costs=costs.MEASURED_SANDBOXED),
}
"""By version, whether the chain is sandboxed, and its price list."""


def as_release_1_ran(rules: Rules) -> Rules:
    """Release 1 let a callee's file name reach its caller, and blocks that it made so still verify."""
    return replace(rules, actors_read="messages with file names") if rules is PROTOCOL_1 else rules


def rules_for(params: Params) -> Rules:
    if (rules := _RULES.get((params.protocol_version, bool(params.guest), params.prices))) is None:
        raise Incompatible(
            f"the chain is at protocol version {params.protocol_version}, and this release knows "
            f"{NEWEST.version}; upgrade blocktimer"
        )
    return rules
