"""Receipts and events in CometBFT's terms, for `block_results`, `tx_search` and subscriptions."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from blocktimer.abci.proposals import Result
from blocktimer.ledger import validators
from blocktimer.ledger.blocks import Block, Receipt
from blocktimer.primitives.errors import BlocktimerError
from blocktimer.primitives.events import Event
from blocktimer.primitives.plain import to_plain
from blocktimer.primitives.text import printable
from blocktimer.rules.versions import Rules

REFUSED, REVERTED = 1, 2
"""CometBFT's codes are numbers. The `ERR_` code goes in the codespace."""

_PARTIES = ("actor", "owner", "sponsor", "runner", "recipient", "spender")
_INDEXED = frozenset({"timer_id", "job_id", "token_id", "schedule", *_PARTIES})
_MAX_LOG_CHARACTERS = 2_000


def refusal(error: BlocktimerError) -> dict[str, Any]:
    return {"code": REFUSED, "codespace": error.code, "log": _log_text(str(error))}


def transaction_results(results: Iterable[Result], block: Block | None, rules: Rules) -> list[dict[str, Any]]:
    included = block.body.transactions if block and rules.reports_gas_wanted else []
    gas_limits = (transaction.cycle_limit for transaction in included)
    return [_result(result, gas_limits) for result in results]


def _result(result: Result, gas_limits: Iterator[int]) -> dict[str, Any]:
    if result is None:
        return {}
    if not isinstance(result, Receipt):
        return refusal(result)
    return {
        "code": 0 if result.ok else REVERTED,
        "codespace": result.code,
        "log": _log_text(result.error),
        "data": result.output,
        "gas_wanted": next(gas_limits, 0),
        "gas_used": result.cycles_used,
        "events": _events(result.events),
    }


def block_events(block: Block | None) -> list[dict[str, Any]]:
    """Those of timers, cron, messages and timeouts, which belong to no transaction."""
    return _events([*block.body.begin_events, *block.body.end_events]) if block else []


def validator_updates(block: Block | None) -> list[dict[str, Any]]:
    seats = validators.updates_in(block.body.events() if block else ())
    return [{"pub_key": {"ed25519": pub_key}, "power": power} for pub_key, power in seats]


def _events(events: Iterable[Event]) -> list[dict[str, Any]]:
    return [{"type": event.name, "attributes": _attributes(event)} for event in events]


def _attributes(event: Event) -> list[dict[str, Any]]:
    return [
        {
            "key": key,
            "value": _log_text(value) if isinstance(value, str) and key == "error" else _text(value),
            "index": key in _INDEXED,
        }
        for key, value in to_plain(event).items()
        if key != "name"
    ]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _log_text(text: str) -> str:
    return printable(text[:_MAX_LOG_CHARACTERS], keep_newlines=True)
