"""Building actions from what people pass: addresses as text, payloads as text, options as keywords."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any

import msgspec

from blocktimer.files.text import read_text
from blocktimer.ledger import transactions as tx
from blocktimer.primitives.address import Address, parse_address, parse_timer_id
from blocktimer.primitives.codec import T
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.text import normalise
from blocktimer.timers.options import block_height, stated
from blocktimer.vm.protocol import MAX_SOURCE_BYTES

AddressLike = bytes | str
Payload = bytes | str
WatchKeys = Iterable[Payload | tuple[AddressLike, Payload]] | Payload
Messages = Iterable[tuple[AddressLike, str | bytes | Mapping[str, Any]]]


def as_bytes(value: Payload, what: str = "the payload") -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise InvalidInput(
        f"{what} must be bytes or text, not {type(value).__name__}; encode it, as JSON for one"
    )


def deploy(source: str | Path, payload: Payload, value: int) -> tx.Deploy:
    """`source` is the program's text, or the path of its file."""
    if isinstance(source, str) and (not source.endswith(".py") or "\n" in source):
        text = normalise(source)
        # Source written inside a test is indented as a whole.
        return tx.Deploy(dedent(text) if re.match(r"\s*[ \t]\S", text) else text, as_bytes(payload), value)
    if not isinstance(source, str | Path):
        raise InvalidInput(f"an actor's source must be text or a Path, not {type(source).__name__}")
    # Twice the limit, as a file saved in UTF-16 or with CRLF shrinks when it is read.
    text = read_text(Path(source), max_bytes=2 * MAX_SOURCE_BYTES)
    return tx.Deploy(text, as_bytes(payload), value, Path(source).name.encode(errors="replace").decode())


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


def update_timer(timer_id: bytes | str, changes: Mapping[str, object]) -> tx.UpdateTimer:
    fields: dict[str, Any] = stated(changes, set(tx.TimerChanges.__struct_fields__))
    if "payload" in fields:
        fields["payload"] = as_bytes(fields["payload"])
    return tx.UpdateTimer(parse_timer_id(timer_id), tx.TimerChanges(**fields))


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


def _options(options: Mapping[str, object]) -> tx.TimerOptions:
    fields: dict[str, Any] = stated(options, set(tx.TimerOptions.__struct_fields__))
    for name in fields.keys() & {"fee_payer", "bid_agent"}:
        fields[name] = parse_address(fields[name], name)
    return tx.TimerOptions(**fields)


def _watch_key(target: Address, key: Payload | tuple[AddressLike, Payload]) -> tuple[Address, bytes]:
    if isinstance(key, tuple | list):
        if len(key) != 2:
            raise InvalidInput("a watch key is a prefix, or a pair (actor, prefix)")
        return parse_address(key[0], "the watched actor"), as_bytes(key[1], "a watched prefix")
    return target, as_bytes(key, "a watched prefix")
