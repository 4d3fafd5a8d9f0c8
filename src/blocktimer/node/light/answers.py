"""What CometBFT's RPC says of blocks and validators. Every number fits the field that it is hashed in."""

import re
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from blocktimer.primitives.times import to_time_ms

MAX_VALIDATORS = 10_000
"""CometBFT's own limit on the votes for a block."""

T = TypeVar("T")
Int32 = Annotated[int, Meta(ge=0, lt=2**31)]
Int64 = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Positive = Annotated[int, Meta(ge=1, le=2**63 - 1)]
ChainId = Annotated[str, Meta(max_length=50)]

_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)", re.ASCII)


class Hex(bytes):
    """Written as hexadecimal digits. CometBFT writes other bytes in base64."""


class Nanoseconds(int):
    """Since 1970. Written as a date with up to nine decimals, of which `datetime` would keep six."""


class PartSet(Struct, frozen=True):
    total: Int32
    hash: Hex


class BlockId(Struct, frozen=True):
    hash: Hex
    parts: PartSet


class Version(Struct, frozen=True):
    block: Int64
    app: Int64 = 0


class Header(Struct, frozen=True):
    version: Version
    chain_id: ChainId
    height: Positive
    time: Nanoseconds
    last_block_id: BlockId
    last_commit_hash: Hex
    data_hash: Hex
    validators_hash: Hex
    next_validators_hash: Hex
    consensus_hash: Hex
    app_hash: Hex
    last_results_hash: Hex
    evidence_hash: Hex
    proposer_address: Hex


class Vote(Struct, frozen=True):
    block_id_flag: int
    validator_address: Hex
    timestamp: Nanoseconds
    signature: bytes | None


class Commit(Struct, frozen=True):
    height: Positive
    round: Int32
    block_id: BlockId
    signatures: Annotated[list[Vote], Meta(max_length=MAX_VALIDATORS)]


class SignedHeader(Struct, frozen=True):
    header: Header
    commit: Commit


class CommitResult(Struct, frozen=True):
    signed_header: SignedHeader


class PublicKey(Struct, frozen=True):
    type: Literal["tendermint/PubKeyEd25519"]
    value: Annotated[bytes, Meta(min_length=32, max_length=32)]


class Validator(Struct, frozen=True):
    pub_key: PublicKey
    voting_power: Positive


class ValidatorPage(Struct, frozen=True):
    validators: list[Validator]
    total: Annotated[int, Meta(ge=1, le=MAX_VALIDATORS)]


class Refusal(Struct, frozen=True):
    message: str
    data: str = ""


class Reply(Struct, Generic[T], frozen=True):
    result: T | None = None
    error: Refusal | None = None


def decode(kind: type[T], content: bytes | str) -> T:
    """Whatever is wrong with the content, this raises a `ValueError`."""
    try:
        # Not strict, as CometBFT writes its wide numbers as text.
        return msgspec.json.decode(content, type=kind, strict=False, dec_hook=_from_text)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)[:200]) from None


def _from_text(kind: type, text: Any) -> Hex | Nanoseconds:
    if kind is Hex:
        return Hex.fromhex(text)
    if not (parts := _TIME.fullmatch(text)):
        raise ValueError("Expected a time such as 2027-01-01T09:00:00Z")
    whole_ms = to_time_ms(datetime.fromisoformat(parts[1] + parts[3]))
    return Nanoseconds(whole_ms * 10**6 + int((parts[2] or "").ljust(9, "0")))
