"""Any bytes are an invalid transaction, or one with a single encoding that a block can run.

The chain is a dev chain, so no signature keeps an input from the code behind the decoder.
"""

from contextlib import suppress

import msgspec

from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.ledger import transactions as tx
from blocktimer.primitives import cbor
from blocktimer.primitives.address import FAUCET_ADDRESS
from blocktimer.primitives.errors import InvalidTransaction
from tests.fuzz.scene import CYCLES, scene
from tests.fuzz.values import changed

NAMES = (
    *tx.TimerOptions.__struct_fields__,
    *tx.TimerChanges.__struct_fields__,
    *tx.TimerPlan.__struct_fields__,
    "ask",
    "end",
    "value",
)


def actions():
    actor, timer_id = scene().actor, scene().timer_id
    job_id, token = scene().job_id, scene().senders_token
    options = tx.TimerOptions(fee_payer=DEFAULT_SENDER, gas_limit=90_000, expires_at=50, client_nonce=b"1")
    calls = ((actor, '{"handle_timer": {}}'),)
    return [
        tx.Transfer(actor, 5),
        tx.Transfer(actor, 1 << 64),
        tx.Deploy("def init(payload):\n    pass\n", b"payload", 1, "a.py"),
        tx.Call(actor, "handle_timer", b"payload", 1),
        tx.SetTimeout(actor, 3, b"payload", options),
        tx.SetTimeout(actor, 3, options=tx.TimerOptions(bid_fp=1 << 96, retries=1, max_fee_per_cycle=10**5)),
        tx.SetStateWatch(actor, ((actor, b"key"),), b"", options),
        tx.UpdateTimer(timer_id, tx.TimerChanges(payload=b"new", due_height=4, gas_limit=90_000)),
        tx.ExtendTimer(timer_id, 10**7, by_governance=True),
        tx.CancelTimer(timer_id, actor, by_governance=True),
        tx.UpdateConfig('{"policy": "auction", "max_payload_bytes": 1000}', 3),
        tx.AddSchedule("tick", 1, calls, "begin"),
        tx.UpdateSchedule("tick", 2, calls, "end"),
        tx.RemoveSchedule("tick"),
        tx.Mint(actor, 5),
        tx.SetTimer(
            actor, "ask", tx.TimerPlan(every=1, times=2, booked=True), b"", tx.TimerOptions(retries=1)
        ),
        tx.SetTimer(actor, "ask", tx.TimerPlan(every_ms=700, missed="all", grace_ms=900, max_failures=1)),
        tx.SetTimer(actor, "ask", tx.TimerPlan(cron="*/5 9-17 1,L JAN MON#2")),
        tx.UpdateTimer(
            timer_id, tx.TimerChanges(retry_after=2, cell_limit=9), tx.TimerPlan(every=2, grace=1)
        ),
        tx.PauseTimer(timer_id),
        tx.ResumeTimer(timer_id),
        tx.Sponsor(actor, 1 << 70, 2, 3),
        tx.RevokeSponsor(actor),
        tx.ReplyToJob(job_id, cbor.encode({"status": 200})),
        tx.FailJob(job_id, "down"),
        tx.CreateToken("Token", "T", 6, 1 << 70, 1 << 80, "uri"),
        tx.TransferToken(token, actor, 5),
        tx.TransferToken(token, actor, 5, DEFAULT_SENDER),
        tx.ApproveToken(token, actor, 5),
        tx.MintToken(token, actor, 5),
        tx.BurnToken(token, 5),
        tx.CancelChange(0),
        tx.SetValidator(bytes(32), 10, actor),
    ]


def seeds():
    ledger = scene().chain._ledger
    return [
        tx.encode_transaction(
            tx.Transaction(
                chain_id=ledger.identity.chain_id,
                sender=(sender := FAUCET_ADDRESS if type(action) is tx.Mint else DEFAULT_SENDER),
                nonce=ledger.accounts.nonce(sender),
                cycle_limit=CYCLES,
                cell_limit=10_000,
                action=action,
                tip_per_cycle=1,
            )
        )
        for action in actions()
    ]


def reshape(data, random):
    with suppress(InvalidTransaction, msgspec.ValidationError):
        fields = msgspec.to_builtins(tx.decode_transaction(data), builtin_types=[bytes])
        # Most of the code is behind the action.
        part = fields if random.random() < 0.2 else fields["action"]
        part |= changed(part, random, NAMES)
        return tx.encode_transaction(msgspec.convert(fields, tx.Transaction, builtin_types=[bytes]))


def check(data):
    """Gives what came of it."""
    try:
        transaction = tx.decode_transaction(data)
    except InvalidTransaction:
        return "refused"
    assert tx.encode_transaction(transaction) == data
    with scene().visited() as chain:
        chain._ledger.begin_block()
        try:
            return "done" if chain._ledger.apply(transaction).ok else "reverted"
        except InvalidTransaction:
            return "refused"
