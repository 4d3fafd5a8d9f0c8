"""Routes for transactions."""

from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.transactions import Transaction, decode_transaction
from blocktimer.node.admission import Gate
from blocktimer.node.api.common import Node, RawBody, Services, parse_hash, read_body, reply
from blocktimer.node.api.schema import described
from blocktimer.node.errors import StillPending, TooLarge
from blocktimer.node.limits import TRANSACTION_POINTS, charge
from blocktimer.node.records import Accepted, Batch, Included, Submission, Verdict, Verdicts
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import BlocktimerError, InvalidTransaction, NotFound

MAX_WAIT_SECONDS = 60
MAX_BATCH = 1_000

router = APIRouter(tags=["transactions"])

Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the block.")]


@router.post("/submit", **described(Accepted, takes=Submission))
def submit(node: Node, body: RawBody) -> Response:
    """Hand in a signed transaction."""
    return reply(Accepted(_submit(node, body)))


@router.post("/submit_batch", **described(Verdicts, takes=Batch))
def submit_batch(node: Node, body: RawBody) -> Response:
    """Hand in up to 1,000 signed transactions. Each is accepted or refused in turn."""
    _require_open(node)
    read = [_decoded(raw) for raw in _batch(body)]
    charge(len(read) * TRANSACTION_POINTS)
    refusals = iter(node.submitter.submit_all([one for one in read if isinstance(one, Transaction)]))
    verdicts = [
        _verdict(one.hash, next(refusals)) if isinstance(one, Transaction) else _verdict(b"", one)
        for one in read
    ]
    return reply(Verdicts(verdicts))


@router.post("/submit_wait", **described(Receipt, takes=Submission))
async def submit_wait(node: Node, body: RawBody, wait: Wait = 30) -> Response:
    """Hand in a signed transaction, and wait for its receipt."""
    tx_hash = await run_in_threadpool(_submit, node, body)
    if response := await _receipt_within(node, tx_hash, wait):
        return response
    raise StillPending(f"transaction {to_hex(tx_hash)} is in no block yet; ask for its receipt later")


@router.post("/estimate_gas", **described(Receipt, takes=Submission))
def estimate_gas(node: Node, body: RawBody) -> Response:
    """Run a signed transaction as the first of the next block, on a copy, and give its receipt."""
    transaction = _transaction(body)
    with node.simulations.taken(), node.long_view() as ledger:
        # Without the signature, anyone could run code of their own here in a deployer's name.
        Gate(ledger).check_alone(transaction)
        ledger.begin_block()
        return reply(ledger.apply(transaction))


@router.get("/transaction/{hash}", **described(Included))
def transaction(node: Node, hash: str) -> Response:
    """A transaction that is in a block, with its receipt."""
    tx_hash = parse_hash(hash, "a transaction's hash")
    with node.long_view() as ledger:
        height = ledger.history.height_of(tx_hash)
        if height is not None and (body := ledger.history.body(height)):
            for included, its_receipt in zip(body.transactions, body.receipts, strict=True):
                if its_receipt.tx_hash == tx_hash:
                    return reply(Included(included, its_receipt))
    raise _in_no_block(tx_hash)


@router.get("/transaction/{hash}/receipt", **described(Receipt))
async def receipt(node: Node, hash: str, wait: Wait = 0) -> Response:
    """A transaction's receipt."""
    tx_hash = parse_hash(hash, "a transaction's hash")
    if response := await _receipt_within(node, tx_hash, wait):
        return response
    raise _in_no_block(tx_hash)


def _transaction(body: bytes) -> Transaction:
    return decode_transaction(read_body(Submission, body).transaction)


def _require_open(node: Services) -> None:
    node.core.require_running()
    node.core.require_ledger()


def _submit(node: Services, body: bytes) -> bytes:
    _require_open(node)
    (refusal,) = node.submitter.submit_all([submitted := _transaction(body)])
    if refusal:
        raise refusal
    return submitted.hash


def _batch(body: bytes) -> list[bytes]:
    # No hexadecimal holds a comma, so this refuses a long list before any of it is parsed.
    if body.count(b",") >= MAX_BATCH:
        raise TooLarge(f"a batch holds at most {MAX_BATCH:,} transactions; split it")
    return read_body(Batch, body).transactions


def _decoded(raw: bytes) -> Transaction | InvalidTransaction:
    try:
        return decode_transaction(raw)
    except InvalidTransaction as refusal:
        return refusal


def _verdict(tx_hash: bytes, refusal: BlocktimerError | None) -> Verdict:
    return Verdict(tx_hash, refusal.code, str(refusal)) if refusal else Verdict(tx_hash)


async def _receipt_within(node: Services, tx_hash: bytes, seconds: float) -> Response | None:
    core, deadline = node.core, monotonic() + seconds
    while True:
        version = core.version
        if response := await run_in_threadpool(_find_receipt, node, tx_hash):
            return response
        if reason := core.dropped.get(tx_hash):
            raise InvalidTransaction(f"the transaction was dropped: {reason}")
        if (left := deadline - monotonic()) <= 0 or core.stopping.is_set():
            return None
        await core.changed_since(version, left)


def _find_receipt(node: Services, tx_hash: bytes) -> Response | None:
    with node.view() as ledger:
        return reply(found) if (found := ledger.history.receipt(tx_hash)) else None


def _in_no_block(tx_hash: bytes) -> NotFound:
    return NotFound(f"transaction {to_hex(tx_hash)} is in no stored block; it may still wait, or be pruned")
