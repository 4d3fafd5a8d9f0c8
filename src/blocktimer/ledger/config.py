"""The parameters in force, and governance's changes that wait for their height."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from blocktimer.fees import market
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.codec import T, u64
from blocktimer.primitives.errors import DamagedRecord, InvalidInput, QuotaExceeded
from blocktimer.primitives.events import ConfigUpdated
from blocktimer.primitives.jsontext import parse_json
from blocktimer.primitives.plain import to_plain
from blocktimer.rules.params import PARAMETERS, Params, clean_changes, parse_guest
from blocktimer.state import State, keys, leading_number, prefix_end
from blocktimer.timers.engine import TimerEngine

_PENDING_END = prefix_end(keys.PENDING_PARAMS)
_DEFAULTS = msgspec.structs.asdict(Params())


def load_params(state: State) -> Params:
    return _read_json(state.get(keys.PARAMS) or b"{}", Params)


def _read_json(record: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(record, type=shape)
    except (msgspec.MsgspecError, ValueError) as error:
        raise DamagedRecord(error) from None


def save_params(state: State, params: Params) -> None:
    # Only what differs from the defaults, so that a parameter added later leaves old roots as they are.
    stated = {
        name: value for name, value in msgspec.structs.asdict(params).items() if value != _DEFAULTS[name]
    }
    state.set(keys.PARAMS, changes_to_json(stated).encode())


def changes_to_json(changes: Mapping[str, object]) -> str:
    try:
        return json.dumps(to_plain(changes), sort_keys=True, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"parameters are numbers, text or addresses: {error}") from None


def pending_changes(state: State) -> Iterator[tuple[int, dict[str, Any]]]:
    """(height, changes), in the order in which they will apply."""
    for key, record in state.scan(keys.PENDING_PARAMS, _PENDING_END):
        yield int.from_bytes(key[1:9]), _read_json(record, dict[str, Any])


def coming_guests(state: State) -> list[str]:
    """Those that governance has named for later heights, soonest first."""
    named = (changes.get("guest") for _, changes in pending_changes(state))
    return list(dict.fromkeys(map(parse_guest, filter(None, named))))


def next_change_height(state: State) -> int | None:
    return leading_number(state.first(keys.PENDING_PARAMS, _PENDING_END))


def enter_block(timers: TimerEngine, last: Params, height: int) -> tuple[Params, Prices]:
    """Apply the changes that are due at `height`, and give that block's parameters and prices."""
    state, params = timers.state, last
    prices = market.prices_at(state, last, height)
    if next_change_height(state) == height:
        for key, record in state.scan(keys.PENDING_PARAMS, keys.PENDING_PARAMS + u64(height + 1)):
            state.delete(key)
            changes = _read_json(record, dict[str, Any])
            before, params = params, params.changed(changes)
            prices = market.repriced(prices, before, params, changes)
        save_params(state, params)
        timers.reconfigure(height, last, params)
    return params, prices


def queue_change(block: OpenBlock, changes_json: str, at_height: int | None) -> None:
    requested = parse_json(changes_json.encode())
    if not isinstance(requested, dict) or not requested:
        raise InvalidInput("name at least one parameter to change")
    if "protocol_version" in requested and (later := requested.keys() & PARAMETERS - block.rules.parameters):
        raise InvalidInput(
            f"the parameter {min(later)} needs protocol 2 to be in force; change protocol_version alone, and "
            "send the rest once that has applied"
        )
    changes = clean_changes(requested, block.rules.parameters)
    if "guest" in changes and (changes["guest"] is None) != (block.params.guest is None):
        raise InvalidInput(
            "a chain keeps its executor for life, and only a sandboxed one has a guest; "
            + ("name another guest" if block.params.guest else 'start a chain with the executor "sandbox"')
        )
    if changes.get("system_deployers") == ():
        raise InvalidInput("with no system_deployers, nobody could govern again; keep at least one")
    height = (
        block.height + 1
        if at_height is None
        else whole_number(at_height, "at_height", least=block.height + 1)
    )
    pending, most = list(pending_changes(block.state)), block.rules.limits.pending_changes
    # An urgent change must get through a queue that is full of distant ones.
    if len(pending) >= most * (2 if height == block.height + 1 else 1):
        raise QuotaExceeded(f"{most} changes are waiting for their height; let some apply first")
    # Each waiting change is tried again, as this one may come before it. So none can fail when it is due.
    params = block.params
    for _, steps in groupby(sorted([*pending, (height, changes)], key=itemgetter(0)), key=itemgetter(0)):
        # Versions are compared by height, so that a later change for the same one can call off an upgrade.
        version = params.protocol_version
        for _, step in steps:
            params = params.changed(step)
        if params.protocol_version < version:
            raise InvalidInput(f"protocol_version cannot go back from {version}")
    text = changes_to_json(changes)
    block.state.set(keys.PENDING_PARAMS + u64(height) + u64(block.take_numbers(b"config")), text.encode())
    block.events.append(ConfigUpdated(block.height, height, text))
