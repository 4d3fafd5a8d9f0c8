"""The parameters in force, and governance's changes that wait for their height."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from blocktimer.fees import market
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.primitives.address import Address
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.codec import T, u64
from blocktimer.primitives.errors import DamagedRecord, InvalidInput, NotFound, QuotaExceeded
from blocktimer.primitives.events import ConfigCancelled, ConfigUpdated, Event
from blocktimer.primitives.jsontext import parse_json
from blocktimer.primitives.plain import to_plain
from blocktimer.rules.params import PARAMETERS, UPGRADES, Params, clean_changes, parse_guest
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


class Pending(NamedTuple):
    height: int
    number: int
    changes: dict[str, Any]

    @property
    def key(self) -> bytes:
        return keys.PENDING_PARAMS + u64(self.height) + u64(self.number)


def pending_changes(state: State) -> Iterator[Pending]:
    """In the order in which they will apply."""
    for key, record in state.scan(keys.PENDING_PARAMS, _PENDING_END):
        yield Pending(int.from_bytes(key[1:9]), int.from_bytes(key[9:]), _read_json(record, dict[str, Any]))


def _due(state: State, height: int) -> Iterator[Pending]:
    return takewhile(lambda pending: pending.height <= height, pending_changes(state))


def is_upgrade_due(state: State, height: int) -> bool:
    return next_change_height(state) == height and any(
        name in UPGRADES for pending in _due(state, height) for name in pending.changes
    )


def drop_upgrade(state: State, height: int) -> list[Event]:
    """Take the versions out of the changes that are due. The rest stays, as a later change may rest on it."""
    events: list[Event] = []
    for pending in _due(state, height):
        if dropped := {name: pending.changes.pop(name) for name in UPGRADES if name in pending.changes}:
            state.set(pending.key, changes_to_json(pending.changes).encode() if pending.changes else None)
            events.append(ConfigCancelled(height, height, changes_to_json(dropped), None))
    return events


def coming_guests(state: State) -> list[str]:
    """Those that governance has named for later heights, soonest first."""
    named = (pending.changes.get("guest") for pending in pending_changes(state))
    return list(dict.fromkeys(map(parse_guest, filter(None, named))))


def next_change_height(state: State) -> int | None:
    return leading_number(state.first(keys.PENDING_PARAMS, _PENDING_END))


def enter_block(timers: TimerEngine, last: Params, height: int) -> tuple[Params, Prices]:
    """Apply the changes that are due at `height`, and give that block's parameters and prices."""
    state, params = timers.state, last
    prices = market.prices_at(state, last, height)
    if next_change_height(state) == height:
        for pending in _due(state, height):
            state.delete(pending.key)
            before, params = params, params.changed(pending.changes)
            prices = market.repriced(prices, before, params, pending.changes)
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
    queued, text = Pending(height, block.take_numbers(b"config"), changes), changes_to_json(changes)
    _try_in_order(block.params, sorted([*pending, queued], key=attrgetter("key")))
    block.state.set(queued.key, text.encode())
    block.events.append(ConfigUpdated(block.height, height, text))


def cancel_change(block: OpenBlock, governor: Address, number: int) -> None:
    pending = list(pending_changes(block.state))
    if (cancelled := next((one for one in pending if one.number == number), None)) is None:
        raise NotFound("no change with this id waits; list those that do, as it may have applied already")
    try:
        _try_in_order(block.params, [one for one in pending if one is not cancelled])
    except InvalidInput as error:
        raise InvalidInput(
            f"a later change rests on this one, so cancel that first; alone, {error}"
        ) from None
    block.state.delete(cancelled.key)
    block.events.append(
        ConfigCancelled(block.height, cancelled.height, changes_to_json(cancelled.changes), governor)
    )


def _try_in_order(params: Params, pending: Iterable[Pending]) -> None:
    """Done whenever the queue changes, so that no change can fail when it is due."""
    for _, steps in groupby(pending, key=attrgetter("height")):
        # Versions are compared by height, so that a later change for the same one can call off an upgrade.
        version = params.protocol_version
        for step in steps:
            params = params.changed(step.changes)
        if params.protocol_version < version:
            raise InvalidInput(f"protocol_version cannot go back from {version}")
