"""Building actions from what people pass: addresses as text, payloads as text, options as keywords."""

import re
from collections.abc import Iterable, Mapping, Set
from datetime import date, timedelta
from pathlib import Path
from textwrap import dedent
from typing import Any

import msgspec

from blocktimer.devchain.spans import moment_ms
from blocktimer.files.actor import is_folder, read_actor
from blocktimer.files.pub_keys import parse_pub_key
from blocktimer.insight.jobs import Job
from blocktimer.insight.tokens import TokenInfo
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.replies import MAX_REASON_BYTES
from blocktimer.primitives import cbor
from blocktimer.primitives.address import Address, parse_address, parse_job_id, parse_timer_id, parse_token_id
from blocktimer.primitives.checks import MAX_AMOUNT, name_text, whole_number
from blocktimer.primitives.codec import T
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.text import normalise
from blocktimer.primitives.times import to_span_ms
from blocktimer.timers import updates
from blocktimer.timers.options import block_height, stated
from blocktimer.vm.inprocess.debugging.homes import note_home

AddressLike = bytes | str
Payload = bytes | str
JobLike = Job | bytes | str
TokenLike = TokenInfo | bytes | str
WatchKeys = Iterable[Payload | tuple[AddressLike, Payload]] | Payload
Messages = Iterable[tuple[AddressLike, str | bytes | Mapping[str, Any]]]

_OPTIONS = frozenset(tx.TimerOptions.__struct_fields__)
_PLAN = frozenset(tx.TimerPlan.__struct_fields__)
_TYPES = {"cron": (str, "text"), "missed": (str, '"latest" or "all"'), "booked": (bool, "True or False")}
_WORDED_HERE = _PLAN | {"retry_after", "cell_limit"}
"""The older options keep the error that release 1 gave for a wrong type."""


def as_bytes(value: Payload, what: str = "the payload") -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise InvalidInput(
        f"{what} must be bytes or text, not {type(value).__name__}; encode it, as JSON for one"
    )


def deploy(source: str | Path, payload: Payload, value: int) -> tx.Deploy:
    """`source` is the program's text, or the path of its file or folder."""
    if isinstance(source, str) and not _is_path(source):
        text = normalise(source)
        # Source written inside a test is indented as a whole.
        return tx.Deploy(dedent(text) if re.match(r"\s*[ \t]\S", text) else text, as_bytes(payload), value)
    if not isinstance(source, str | Path):
        raise InvalidInput(f"an actor's source must be text or a Path, not {type(source).__name__}")
    text, name = read_actor(Path(source))
    note_home(text, name, Path(source))
    return tx.Deploy(text, as_bytes(payload), value, name)


def _is_path(text: str) -> bool:
    """A mistyped folder should be reported as one, and not run as a division."""
    looks_like_one = text.endswith(".py") or re.fullmatch(r"(?=.*[^\W\d])(?=.*[/\\])[\w./\\:~-]+", text)
    return "\n" not in text and bool(looks_like_one or is_folder(text))


def set_timeout(
    target: AddressLike, due_height: int, payload: Payload, options: Mapping[str, object]
) -> tx.SetTimeout:
    height = due_height if type(due_height) is int else block_height(due_height)
    return tx.SetTimeout(parse_address(target, "the target"), height, as_bytes(payload), _options(options))


def set_state_watch(
    target: AddressLike, keys: WatchKeys, payload: Payload, options: Mapping[str, object]
) -> tx.SetStateWatch:
    actor = parse_address(target, "the target")
    watched = tuple(
        _watch_key(actor, key)
        for key in ([keys] if isinstance(keys, bytes | str) else _listed(keys, "watch_keys"))
    )
    return tx.SetStateWatch(actor, watched, as_bytes(payload), _options(options))


def set_timer(
    target: AddressLike, handler: str, payload: Payload, options: Mapping[str, object]
) -> tx.SetTimer:
    actor, name = parse_address(target, "the target"), name_text(handler, "the handler")
    plan = _take_plan(fields := _fields(options, _OPTIONS | _PLAN))
    return tx.SetTimer(actor, name, plan, as_bytes(payload), tx.TimerOptions(**fields))


def sponsor(owner: AddressLike, limit: int, per_blocks: int | None, expires_at: int | None) -> tx.Sponsor:
    _check_types({"limit": limit, "per_blocks": per_blocks, "expires_at": expires_at})
    return tx.Sponsor(parse_address(owner, "the owner"), limit, per_blocks, expires_at)


def job_id(job: JobLike) -> bytes:
    return parse_job_id(job.id if isinstance(job, Job) else job)


def reply(job: JobLike, result: object) -> tx.ReplyToJob:
    return tx.ReplyToJob(job_id(job), cbor.encode(result))


def fail(job: JobLike, reason: str) -> tx.FailJob:
    return tx.FailJob(job_id(job), name_text(reason, "the reason", most=MAX_REASON_BYTES))


def create_token(
    name: str, symbol: str, decimals: int, initial_supply: int, max_supply: int | None, uri: str | None
) -> tx.CreateToken:
    return tx.CreateToken(
        name_text(name, "a token's name"),
        name_text(symbol, "its symbol"),
        token_amount(decimals, "decimals"),
        token_amount(initial_supply, "initial_supply"),
        None if max_supply is None else token_amount(max_supply, "max_supply"),
        None if uri is None else name_text(uri, "its metadata_uri"),
    )


def token_id(token: TokenLike) -> bytes:
    return parse_token_id(token.id if isinstance(token, TokenInfo) else token)


def token_amount(value: int, what: str = "the amount") -> int:
    return whole_number(value, what, most=MAX_AMOUNT)


def set_validator(pub_key: object, power: int, fee_address: AddressLike | None) -> tx.SetValidator:
    _check_types({"power": power})
    fees = None if fee_address is None else parse_address(fee_address, "the fee address")
    return tx.SetValidator(parse_pub_key(pub_key), power, fees)


def update_timer(timer_id: bytes | str, changes: Mapping[str, object]) -> tx.UpdateTimer:
    plan = _take_plan(fields := _fields(changes, updates.OPTIONS))
    return tx.UpdateTimer(
        parse_timer_id(timer_id), tx.TimerChanges(**fields), plan if tx.stated(plan) else None
    )


def cron_messages(msgs: Messages) -> tuple[tuple[Address, str], ...]:
    drafted = []
    for pair in _listed(msgs, "msgs"):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InvalidInput("msgs must be a list of (contract, msg) pairs")
        text = msgspec.json.encode(pair[1]) if isinstance(pair[1], Mapping) else as_bytes(pair[1], "a msg")
        drafted.append(
            (parse_address(pair[0], "a schedule's contract"), text.decode(errors="surrogateescape"))
        )
    return tuple(drafted)


def _listed(items: Iterable[T], what: str) -> list[T]:
    if not isinstance(items, Iterable):
        raise InvalidInput(f"{what} must be a list, not {type(items).__name__}")
    return list(items)


def _fields(options: Mapping[str, object], known: Set[str]) -> dict[str, Any]:
    fields = {name: _as_sent(name, value) for name, value in stated(options, known).items()}
    _check_types({name: fields[name] for name in fields.keys() & _WORDED_HERE})
    return fields


def _options(options: Mapping[str, object]) -> tx.TimerOptions:
    return tx.TimerOptions(**_fields(options, _OPTIONS))


def _take_plan(fields: dict[str, Any]) -> tx.TimerPlan:
    return tx.TimerPlan(**{name: fields.pop(name) for name in _PLAN & fields.keys()})


def _as_sent(name: str, value: Any) -> object:
    if name in ("fee_payer", "bid_agent"):
        return parse_address(value, name)
    if name == "payload":
        return as_bytes(value)
    if name == "at_ms" and isinstance(value, date):
        return moment_ms(value, name)
    if name in ("every_ms", "grace_ms") and isinstance(value, timedelta):
        return to_span_ms(value)
    if name in ("height", "every", "grace") and isinstance(value, date | timedelta):
        raise InvalidInput(f"{name} counts blocks; give a time as {'at' if name == 'height' else name}_ms")
    return value


def _check_types(fields: Mapping[str, object]) -> None:
    """A wrong type would otherwise be reported as a transaction that cannot be decoded."""
    for name, value in sorted(fields.items()):
        wanted, words = _TYPES.get(name, (int, "a whole number"))
        if type(value) is not wanted and (value is not None or name in ("limit", "power")):
            raise InvalidInput(f"{name} must be {words}, not {value!r:.40}")


def _watch_key(target: Address, key: Payload | tuple[AddressLike, Payload]) -> tuple[Address, bytes]:
    if isinstance(key, tuple | list):
        if len(key) != 2:
            raise InvalidInput("a watch key is a prefix, or a pair (actor, prefix)")
        return parse_address(key[0], "the watched actor"), as_bytes(key[1], "a watched prefix")
    return target, as_bytes(key, "a watched prefix")
