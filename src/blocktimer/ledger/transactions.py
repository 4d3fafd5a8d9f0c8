"""Transactions: the only way in which anything outside the chain changes it."""

from collections.abc import Callable

import msgspec

from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import InvalidInput, InvalidTransaction
from blocktimer.primitives.hashing import keccak256

MAX_TRANSACTION_BYTES = 2 * 1024 * 1024
FREE_BYTES = 1_024


class _Signed(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Encoded by name and without defaults, so that a new field leaves old hashes as they are.

    That holds up to 15 fields. With more, msgspec writes a longer header whatever it leaves out.
    """

    def __post_init__(self) -> None:
        # msgspec knows a default by identity, so an equal copy of one would give a second hash.
        for name, default in zip(
            reversed(self.__struct_fields__), reversed(self.__struct_defaults__), strict=False
        ):
            value = getattr(self, name)
            if value is not default and type(value) is type(default) and value == default:
                msgspec.structs.force_setattr(self, name, default)


class _Record(_Signed, frozen=True, tag=True):
    """An action. Its class's name is part of its encoding."""


class TimerOptions(_Signed, frozen=True):
    fee_payer: Address | None = None
    gas_limit: int | None = None
    expires_at: int | None = None
    max_fee_per_cycle: int | None = None
    max_priority_fee_per_cycle: int | None = None
    bid_fp: int | None = None
    bid_agent: Address | None = None
    retries: int | None = None
    client_nonce: int | bytes | None = None
    retry_after: int | None = None
    cell_limit: int | None = None


class TimerPlan(_Signed, frozen=True):
    """An update takes all but the first and the last two."""

    height: int | None = None
    at_ms: int | None = None
    every: int | None = None
    every_ms: int | None = None
    cron: str | None = None
    times: int | None = None
    missed: str | None = None
    grace: int | None = None
    grace_ms: int | None = None
    max_failures: int | None = None
    booked: bool | None = None
    max_premium: int | None = None


class TimerChanges(_Signed, frozen=True):
    payload: bytes | None = None
    due_height: int | None = None
    gas_limit: int | None = None
    bid_fp: int | None = None
    max_fee_per_cycle: int | None = None
    max_priority_fee_per_cycle: int | None = None
    retries: int | None = None
    retry_after: int | None = None
    cell_limit: int | None = None


class Transfer(_Record, frozen=True):
    to: Address
    value: int


class Deploy(_Record, frozen=True):
    source: str
    payload: bytes = b""
    value: int = 0
    filename: str = "actor.py"
    """For tracebacks. It never reaches the state."""


class Call(_Record, frozen=True):
    actor: Address
    handler: str
    payload: bytes = b""
    value: int = 0


class SetTimeout(_Record, frozen=True):
    target: Address
    due_height: int
    payload: bytes = b""
    options: TimerOptions = TimerOptions()


class SetStateWatch(_Record, frozen=True):
    target: Address
    watch_keys: tuple[tuple[Address, bytes], ...]
    payload: bytes = b""
    options: TimerOptions = TimerOptions()


class SetTimer(_Record, frozen=True):
    target: Address
    handler: str
    plan: TimerPlan
    payload: bytes = b""
    options: TimerOptions = TimerOptions()


class PauseTimer(_Record, frozen=True):
    timer_id: TimerId


class ResumeTimer(_Record, frozen=True):
    timer_id: TimerId


class Sponsor(_Record, frozen=True):
    owner: Address
    limit: int
    per_blocks: int | None = None
    expires_at: int | None = None


class RevokeSponsor(_Record, frozen=True):
    owner: Address


class ReplyToJob(_Record, frozen=True):
    job_id: bytes
    result: bytes
    """One value in CBOR."""


class FailJob(_Record, frozen=True):
    job_id: bytes
    reason: str


class CreateToken(_Record, frozen=True):
    name: str
    symbol: str
    decimals: int
    initial_supply: int
    max_supply: int | None = None
    metadata_uri: str | None = None


class TransferToken(_Record, frozen=True):
    token_id: bytes
    to: Address
    amount: int
    owner: Address | None = None
    """Whose tokens, if the sender spends an allowance."""


class ApproveToken(_Record, frozen=True):
    token_id: bytes
    spender: Address
    amount: int


class MintToken(_Record, frozen=True):
    token_id: bytes
    to: Address
    amount: int


class BurnToken(_Record, frozen=True):
    token_id: bytes
    amount: int


class UpdateTimer(_Record, frozen=True):
    timer_id: TimerId
    changes: TimerChanges
    plan: TimerPlan | None = None


class ExtendTimer(_Record, frozen=True):
    timer_id: TimerId
    expires_at: int
    by_governance: bool = False


class CancelTimer(_Record, frozen=True):
    timer_id: TimerId
    target: Address | None = None
    by_governance: bool = False


class UpdateConfig(_Record, frozen=True):
    changes_json: str
    """A JSON object of parameters."""
    at_height: int | None = None
    """None means the next block."""


class CancelChange(_Record, frozen=True):
    change_id: int


class SetValidator(_Record, frozen=True):
    pub_key: bytes
    power: int
    """0 removes it."""
    fee_address: Address | None = None
    """None keeps the one that it has."""


class AddSchedule(_Record, frozen=True):
    name: str
    period: int
    msgs: tuple[tuple[Address, str], ...]
    stage: str = "end"


class UpdateSchedule(_Record, frozen=True):
    name: str
    period: int | None = None
    msgs: tuple[tuple[Address, str], ...] | None = None
    stage: str | None = None


class RemoveSchedule(_Record, frozen=True):
    name: str


class Mint(_Record, frozen=True):
    """The faucet of a dev chain. Its sender is the faucet's address, and it is free."""

    to: Address
    amount: int


Action = (
    Transfer
    | Deploy
    | Call
    | SetTimeout
    | SetStateWatch
    | UpdateTimer
    | ExtendTimer
    | CancelTimer
    | UpdateConfig
    | AddSchedule
    | UpdateSchedule
    | RemoveSchedule
    | Mint
    | SetTimer
    | PauseTimer
    | ResumeTimer
    | Sponsor
    | RevokeSponsor
    | ReplyToJob
    | FailJob
    | CreateToken
    | TransferToken
    | ApproveToken
    | MintToken
    | BurnToken
    | CancelChange
    | SetValidator
)


class Transaction(_Signed, frozen=True, kw_only=True):
    chain_id: int
    sender: Address
    nonce: int
    cycle_limit: int
    cell_limit: int
    action: Action
    tip_per_cycle: int = 0
    signature: bytes = b""

    @property
    def hash(self) -> bytes:
        """What is signed. It leaves the signature out, so nobody can give a transaction a second name."""
        return keccak256(encode(msgspec.structs.replace(self, signature=b"")))

    @property
    def value(self) -> int:
        return self.action.value if isinstance(self.action, (Transfer, Deploy, Call)) else 0

    @property
    def bulk(self) -> int:
        """The cells that it pays for if it fails before using any: the block stores it all the same."""
        return max(0, _size(self.action) + len(self.signature) - FREE_BYTES)


def stated(*parts: TimerOptions | TimerChanges | TimerPlan | None) -> dict[str, object]:
    fields = (field for part in parts if part for field in msgspec.structs.asdict(part).items())
    return {name: value for name, value in fields if value is not None}


def _size(value: object) -> int:
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, int):
        return value.bit_length() // 2
    if isinstance(value, str):
        return len(value.encode())
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    return 1 + sum(map(_size, value)) if isinstance(value, tuple) else 0


Verifier = Callable[[Transaction], bool]
"""Whether a transaction's signature is its sender's."""

_transactions: Decoder[Transaction] = Decoder(Transaction)


def encode_transaction(transaction: Transaction) -> bytes:
    try:
        return encode(transaction)
    except (TypeError, ValueError) as error:
        raise InvalidTransaction(f"the transaction cannot be encoded: {error}") from None


def decode_transaction(data: bytes) -> Transaction:
    if len(data) > MAX_TRANSACTION_BYTES:
        raise InvalidTransaction(
            f"the transaction has {len(data):,} bytes, over the limit of {MAX_TRANSACTION_BYTES:,}; shrink it"
        )
    try:
        return _transactions.decode_untrusted(data, "a transaction")
    except InvalidInput as error:
        raise InvalidTransaction(str(error)) from None
