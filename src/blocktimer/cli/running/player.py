"""Playing a plan. All the steps of one height go into one block, which is stored whole or not at all.

So a chain's height alone tells which steps are done, however its last run ended.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Protocol

import msgspec

from blocktimer.cli import remedies
from blocktimer.cli.scenario.format import AnswerJobs, Call, Query, Step, TokenBalanceOf, Warp
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.payloads import is_same, payload_bytes
from blocktimer.cli.scenario.plan import Plan, Planned
from blocktimer.cli.scenario.steps import bind
from blocktimer.cli.scenario.tokens import learn_tokens
from blocktimer.devchain.chain import Chain
from blocktimer.devchain.sending import Reverted
from blocktimer.insight.decoding import preview
from blocktimer.ledger.blocks import Block
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import InvalidInput, InvalidTransaction, Rejected
from blocktimer.vm.protocol import Codec

_NO_TRANSACTIONS = (Query, TokenBalanceOf, Warp, AnswerJobs)


class StepResult(msgspec.Struct, frozen=True):
    height: int
    sender: str | None
    action: str
    included: bool
    """Whether it is a transaction of the block: a read, a warp or a refused transaction is not."""
    output: bytes = b""
    code: str = ""
    """That of a failure which the scenario expects."""
    error: str = ""
    codec: Codec = "raw"


class Audience(Protocol):
    def on_step(self, result: StepResult) -> None: ...
    def on_block(self, block: Block) -> None: ...


class BlocksOnly:
    def __init__(self, on_block: Callable[[Block], None]) -> None:
        self._on_block = on_block

    def on_step(self, result: StepResult) -> None:
        pass

    def on_block(self, block: Block) -> None:
        self._on_block(block)


def last_step_height(plan: Plan, *, until: int) -> int:
    return max((planned.height for planned in plan.steps if planned.height <= until), default=0)


def answering_steps(plan: Plan, *, until: int) -> list[Planned]:
    return [one for one in plan.steps if isinstance(one.step, AnswerJobs) and one.height <= until]


def play(plan: Plan, chain: Chain, names: Names, until: int, audience: Audience) -> None:
    """Go from the chain's height to `until`, and add to `names` what the steps create."""

    def advance_to(height: int) -> None:
        try:
            chain.advance_to(height, on_block=audience.on_block)
        except InvalidTransaction as error:
            refused = f"a canned answer in block {chain.height + 1:,} was refused"
            raise InvalidInput(f"{plan.path}: {refused}: {names.put_into(str(error))}") from None

    pending = [planned for planned in plan.steps if chain.height < planned.height <= until]
    for height, group in groupby(pending, key=lambda planned: planned.height):
        advance_to(height - 1)
        if plan.speaks_of_time:
            # A warp is stored ahead of its block, so a run that stopped between the two has left one.
            chain._ledger.archive.set_warp(0)
        for _, step, location in group:
            with plan.blame(*location):
                result = _perform(step, chain, names)
                if chain.height == height:
                    raise InvalidInput(f"block {height:,} is full before this step; move it to a later one")
            audience.on_step(result)
        advance_to(height)
    advance_to(until)


def _perform(step: Step, chain: Chain, names: Names) -> StepResult:
    learn_tokens(chain, names)
    text, run = bind(step, names)
    height = chain.height + 1
    what, is_transaction = f"{text} in block {height:,}", not isinstance(step, _NO_TRANSACTIONS)
    try:
        returned = run(chain, names.maybe_address(step.sender))
    except (Reverted, Rejected) as error:
        if not step.fails:
            raise InvalidInput(f"{what} failed: {remedies.for_new_chain(str(error), chain.params)}") from None
        if isinstance(step.fails, str) and step.fails != error.code and step.fails not in str(error):
            raise InvalidInput(f"{what} should fail with {step.fails!r}, but failed with: {error}") from None
        included = is_transaction and isinstance(error, Reverted)
        return StepResult(height, step.sender, text, included, code=error.code, error=str(error))
    if step.fails:
        raise InvalidInput(f"{what} should fail, but succeeded; correct it, or remove its fails")
    output = returned if isinstance(returned, bytes) else b""
    if not isinstance(step, Call | Query):
        return StepResult(height, step.sender, text, is_transaction, output)
    codec = chain.interface(names.address(step.actor)).codec(step.handler)
    if step.returns is not None and not is_same(
        output, step.returns, wanted := payload_bytes(step.returns, names)
    ):
        should, did = preview(wanted, codec), preview(output, codec)
        if should == did:
            should, did = to_hex(wanted), to_hex(output)
        raise InvalidInput(f"{what} should return {should!r}, but returned {did!r}")
    return StepResult(height, step.sender, text, is_transaction, output, codec=codec)
