"""The cycles for a request whose work grows with what it names. They are charged before the work is done."""

import re

from blocktimer.cron import schedules
from blocktimer.fees.block import OpenBlock
from blocktimer.ledger import config
from blocktimer.ledger import transactions as tx
from blocktimer.primitives.address import parse_timer_id
from blocktimer.primitives.errors import InvalidInput
from blocktimer.timers import overhead
from blocktimer.timers.record import Timer, find_timer

_TOKEN = re.compile(rb"\w+|\S")


def of_tokens(block: OpenBlock, source: bytes) -> int:
    """Counted over bytes, so that no version of Python or of Unicode can change the count."""
    price = block.rules.costs.deploy_per_token
    return price and price * len(_TOKEN.findall(source))


def of_watching(block: OpenBlock, keys: object) -> int:
    """Keys that will be refused are free, so that their sender sees the refusal."""
    if not isinstance(keys, list | tuple) or len(keys) > block.params.max_watch_keys:
        return 0
    return block.rules.costs.watch_key * len(keys)


def of_cancelling(block: OpenBlock, timer_id: object) -> int:
    costs, timer = block.rules.costs, _named(block, timer_id)
    return costs.watch_key * len(timer.watch_keys) + overhead.of_payload(costs, timer) if timer else 0


def of_updating(block: OpenBlock, timer_id: object, payload: object) -> int:
    """A node keeps the payload that a new one replaces."""
    timer = None if payload is None else _named(block, timer_id)
    return overhead.of_payload(block.rules.costs, timer) if timer else 0


def _named(block: OpenBlock, timer_id: object) -> Timer | None:
    """It is read only where its size has a price. A bad id is for the request itself to refuse."""
    if not (block.rules.costs.watch_key or block.rules.costs.payload_per_kib):
        return None
    try:
        return find_timer(block.state, parse_timer_id(timer_id))
    except InvalidInput:
        return None


def of_governing(
    block: OpenBlock, action: tx.UpdateConfig | tx.CancelChange | tx.AddSchedule | tx.UpdateSchedule
) -> int:
    if not (price := block.rules.costs.governed_item):
        return 0
    if isinstance(action, tx.UpdateConfig | tx.CancelChange):
        return price * sum(1 for _ in config.pending_changes(block.state))
    if action.msgs is not None:
        return price * len(action.msgs)
    return price * len(schedules.require(block.state, action.name).msgs)
