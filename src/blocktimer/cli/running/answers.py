"""The canned answers in a block that did not end their jobs. They leave no event, only a receipt."""

import msgspec

from blocktimer.devchain.chain import Chain
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Block
from blocktimer.primitives.address import Address
from blocktimer.primitives.events import JobEvent


class AnswerFailed(msgspec.Struct, frozen=True, kw_only=True):
    """It has the fields of a failed event, and is listed with those."""

    name: str = "AnswerFailed"
    height: int
    job_id: bytes
    actor: Address
    runner: Address
    code: str
    error: str


def failed_answers(block: Block, chain: Chain) -> dict[bytes, AnswerFailed]:
    """By transaction hash. `block` is the chain's last."""
    return {
        receipt.tx_hash: AnswerFailed(
            height=block.height,
            job_id=sent.action.job_id,
            actor=_actor_of(sent.action.job_id, block, chain),
            runner=sent.sender,
            code=receipt.code,
            error=receipt.error,
        )
        for sent, receipt in zip(block.body.transactions, block.body.receipts, strict=True)
        if isinstance(sent.action, tx.ReplyToJob | tx.FailJob) and not receipt.ok
    }


def _actor_of(job_id: bytes, block: Block, chain: Chain) -> Address:
    """The job is still open, or it timed out later in that block."""
    if job := chain.job(job_id):
        return job.actor
    return next(
        one.actor for one in block.body.events() if isinstance(one, JobEvent) and one.job_id == job_id
    )
