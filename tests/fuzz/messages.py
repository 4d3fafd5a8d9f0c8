"""Whatever a guest sends ends as a receipt. An input is one byte that picks a handler, and then a message."""

import marshal
from contextlib import suppress

from blocktimer import Reverted
from blocktimer.ledger.transactions import TimerChanges, TimerOptions, TimerPlan
from blocktimer.primitives.errors import HANDLER_RAISED
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.builder.prices import TERMS
from blocktimer.vm.sandbox.messages import BadMessage, TooManyItems, parse
from tests.fuzz.job_requests import REQUEST
from tests.fuzz.scene import CYCLES, scene
from tests.fuzz.values import changed
from tests.vm.sandbox.test_messages import as_lists

HANDLERS = ("ask", "end")
NAMES = (
    *HANDLERS,
    "self",
    "access_limit",
    *TimerOptions.__struct_fields__,
    *TimerChanges.__struct_fields__,
    *TimerPlan.__struct_fields__,
)


def seeds():
    actor, places = scene().actor, [[1, "ask", 0]]
    arguments = {
        **dict.fromkeys(("key", "prefix", "after", "domain", "data", "value"), b"key"),
        "payload": REQUEST,
        **dict.fromkeys(("target", "to", "address", "owner", "sponsor", "spender"), actor),
        **dict.fromkeys(("name", "handler", "symbol", "metadata_uri"), "handle_timer"),
        "height": 3,
        **dict.fromkeys(
            ("limit", "count", "per_blocks", "cell_limit", "decimals", "initial_supply", "max_supply"), 5
        ),
        "amount": 1,
        **dict.fromkeys(("cycles", "gas_limit"), 50_000),
        "expires_at": 1 << 40,
        "keys": [b"k", [actor, b"key"]],
        "timer_id": scene().timer_id,
        "token_id": scene().actors_token,
        "transfer_hook": None,
    }
    options = {"gas_limit": 90_000, "fee_payer": actor, "retries": 1, "client_nonce": 7, "due_height": 4}
    questions = [
        (wire.CONTEXT, (), []),
        (wire.REFUSE, ("ERR_UNSUPPORTED", "why"), []),
        *(
            (number, [arguments[name] for name in call.parameters], pairs)
            for number, call in enumerate(TERMS.calls)
            for pairs in [[], *([pair] for pair in options.items() if call.takes_options)]
        ),
    ]
    replies = [
        (wire.DONE, b"output"),
        (wire.RAISED, 0, "ValueError: no", "no", places),
        (wire.REFUSED, 0, places),
        (wire.NO_HANDLER, ["ends", "ask"]),
    ]
    return [
        bytes([handler]) + marshal.dumps(message, wire.FORMAT)
        for handler, messages in enumerate((questions, replies))
        for message in messages
    ]


def reshape(data, random):
    with suppress(BadMessage, TooManyItems):
        return data[:1] + marshal.dumps(changed(parse(data[1:], 1_000)[0], random, NAMES), wire.FORMAT)


def check(data):
    """Gives what came of it."""
    handler, message = HANDLERS[sum(data[:1]) % 2], data[1:]
    with suppress(BadMessage, TooManyItems):
        assert parse(message, 1_000)[0] == as_lists(marshal.loads(message))
    with scene().visited() as chain:
        try:
            receipt = chain.call(scene().actor, handler, message, gas_limit=CYCLES)
        except Reverted as reverted:
            receipt = reverted.receipt
        assert receipt.cycles_used <= CYCLES
    if handler == "ask" and receipt.ok:
        return "answered" if marshal.loads(receipt.output)[0] == wire.ANSWER else "refused"
    return "raised" if receipt.code == HANDLER_RAISED else receipt.code or "done"
