"""What a scenario file may say. Keys and kinds of step are named after the methods of `Chain`."""

from typing import Any, TypeAlias

from msgspec import Struct

from blocktimer.cli.scenario.payloads import Payload
from blocktimer.cron.schedules import Stage
from blocktimer.devchain.accounts import ACTOR_FUNDS
from blocktimer.files.times import Span, Time, When
from blocktimer.files.toml import Coins
from blocktimer.primitives.execution import Missed

Tokens: TypeAlias = Any
"""A number of whole tokens, kept as it was written until the token's decimals are known."""


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Actor(_Table, frozen=True, kw_only=True):
    source: str
    fund: Coins = Coins(ACTOR_FUNDS)
    payload: Payload = ""
    sender: str | None = None
    at: When | None = None
    gas_limit: int | None = None
    address: str | None = None
    """With one, genesis places the actor there."""
    tokens: dict[str, str] = {}
    """A name for each token that it will make, and that token's symbol."""


class Step(_Table, frozen=True, kw_only=True, tag_field="do"):
    at: When
    """A height, a date, or a span from the start."""
    sender: str | None = None
    fails: bool | str = False
    """True, or the code or a part of the message that the step must fail with."""


class Deploy(Step, frozen=True, kw_only=True):
    """Not written as a step: each actor that genesis does not place becomes one."""

    name: str
    source: str
    filename: str
    fund: int
    payload: Payload
    gas_limit: int | None = None


class _Invocation(Step, frozen=True, kw_only=True):
    actor: str
    handler: str
    payload: Payload = ""
    returns: Payload | None = None


class Call(_Invocation, frozen=True, kw_only=True, tag="call"):
    value: Coins = Coins(0)
    gas_limit: int | None = None
    name: str | None = None
    """For the first timer that the call schedules."""


class Query(_Invocation, frozen=True, kw_only=True, tag="query"):
    pass


class Transfer(Step, frozen=True, kw_only=True, tag="transfer"):
    to: str
    amount: Coins


class Faucet(Step, frozen=True, kw_only=True, tag="faucet"):
    to: str
    amount: Coins


class Priced(Step, frozen=True, kw_only=True):
    gas_limit: int | None = None
    bid_fp: int | None = None
    max_fee_per_cycle: int | None = None
    max_priority_fee_per_cycle: int | None = None
    cell_limit: int | None = None
    retries: int | None = None
    retry_after: int | None = None


class NewTimer(Priced, frozen=True, kw_only=True):
    actor: str
    handler: str | None = None
    payload: Payload = ""
    name: str | None = None
    expires_at: int | None = None
    client_nonce: int | None = None
    fee_payer: str | None = None
    bid_agent: str | None = None


class SetTimeout(NewTimer, frozen=True, kw_only=True, tag="set_timeout"):
    due_height: int


class WatchKey(_Table, frozen=True, kw_only=True):
    prefix: Payload
    actor: str | None = None


class SetStateWatch(NewTimer, frozen=True, kw_only=True, tag="set_state_watch"):
    keys: list[str | WatchKey]


class Slotted(Priced, frozen=True, kw_only=True):
    at_ms: When | None = None
    every: When | None = None
    every_ms: Span | None = None
    cron: str | None = None
    times: int | None = None
    missed: Missed | None = None
    grace: When | None = None
    grace_ms: Span | None = None
    max_failures: int | None = None


class SetTimer(Slotted, frozen=True, kw_only=True, tag="set_timer"):
    actor: str
    handler: str
    payload: Payload = ""
    name: str | None = None
    height: int | None = None
    booked: bool | None = None
    max_premium: int | None = None
    client_nonce: int | None = None
    fee_payer: str | None = None
    bid_agent: str | None = None


class UpdateTimer(Slotted, frozen=True, kw_only=True, tag="update_timer"):
    timer: str
    due_height: int | None = None
    handler: str | None = None
    payload: Payload | None = None


class PauseTimer(Step, frozen=True, kw_only=True, tag="pause_timer"):
    timer: str


class ResumeTimer(Step, frozen=True, kw_only=True, tag="resume_timer"):
    timer: str


class Sponsor(Step, frozen=True, kw_only=True, tag="sponsor"):
    owner: str
    limit: Coins
    per_blocks: int | None = None
    expires_at: int | None = None


class RevokeSponsor(Step, frozen=True, kw_only=True, tag="revoke_sponsor"):
    owner: str


class Warp(Step, frozen=True, kw_only=True, tag="warp"):
    """Its block comes that much later."""

    span: Span


class ExtendTimer(Step, frozen=True, kw_only=True, tag="extend_timer"):
    timer: str
    expires_at: int
    by_governance: bool = False


class CancelTimer(Step, frozen=True, kw_only=True, tag="cancel_timer"):
    timer: str
    by_governance: bool = False


class UpdateConfig(Step, frozen=True, kw_only=True, tag="update_config"):
    params: dict[str, Any]
    at_height: int | None = None


class Message(_Table, frozen=True, kw_only=True):
    actor: str
    handler: str
    arguments: Any = {}


class AddSchedule(Step, frozen=True, kw_only=True, tag="add_schedule"):
    schedule: str
    period: int
    msgs: list[Message]
    stage: Stage = "end"


class UpdateSchedule(Step, frozen=True, kw_only=True, tag="update_schedule"):
    schedule: str
    period: int | None = None
    msgs: list[Message] | None = None
    stage: Stage | None = None


class RemoveSchedule(Step, frozen=True, kw_only=True, tag="remove_schedule"):
    schedule: str


class Answer(_Table, frozen=True, kw_only=True):
    """Exactly one of the first three is given."""

    result: Any = None
    fail: str | None = None
    silent: bool = False
    times: int = 1


class AnswerJobs(Step, frozen=True, kw_only=True, tag="answer_jobs"):
    answers: list[Answer]
    repeat: bool = False
    """After the last answer, start over. Without it, the last one serves from then on."""
    actor: str | None = None
    kind: str | None = None
    delay: When = When(1)


class TokenCreate(Step, frozen=True, kw_only=True, tag="token_create"):
    name: str
    symbol: str
    decimals: int = 0
    initial_supply: Tokens = 0
    max_supply: Tokens = None
    metadata_uri: str | None = None


class TokenAmount(Step, frozen=True, kw_only=True):
    token: str
    amount: Tokens


class TokenTransfer(TokenAmount, frozen=True, kw_only=True, tag="token_transfer"):
    to: str
    owner: str | None = None
    """Whose approval the sender spends."""


class TokenApprove(TokenAmount, frozen=True, kw_only=True, tag="token_approve"):
    spender: str


class TokenMint(TokenAmount, frozen=True, kw_only=True, tag="token_mint"):
    to: str


class TokenBurn(TokenAmount, frozen=True, kw_only=True, tag="token_burn"):
    pass


class TokenBalanceOf(Step, frozen=True, kw_only=True, tag="token_balance_of"):
    token: str
    owner: str
    returns: Tokens = None


class Scenario(_Table, frozen=True, kw_only=True):
    blocks: int | None = None
    until: When | None = None
    start: Time | None = None
    block_time_ms: Span | None = None
    executor: str | None = None
    preset: str | None = None
    params: dict[str, Any] = {}
    accounts: dict[str, Coins] = {}
    actors: dict[str, Actor] = {}
    step: list[
        Call
        | Query
        | Transfer
        | Faucet
        | SetTimeout
        | SetStateWatch
        | SetTimer
        | UpdateTimer
        | PauseTimer
        | ResumeTimer
        | ExtendTimer
        | CancelTimer
        | Sponsor
        | RevokeSponsor
        | Warp
        | UpdateConfig
        | AddSchedule
        | UpdateSchedule
        | RemoveSchedule
        | AnswerJobs
        | TokenCreate
        | TokenTransfer
        | TokenApprove
        | TokenMint
        | TokenBurn
        | TokenBalanceOf
    ] = []
