"""Playing a plan. All the steps of one height go into one block, which is stored whole or not at all.

So a chain's height alone tells which steps are done, however its last run ended.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Protocol

import msgspec

from blocktimer.cli import remedies
from blocktimer.cli.scenario.format import Call, Query, Step, Warp
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.payloads import is_same, payload_bytes
from blocktimer.cli.scenario.plan import Plan
from blocktimer.cli.scenario.steps import bind
from blocktimer.devchain.chain import Chain
from blocktimer.devchain.sending import Reverted
from blocktimer.insight.decoding import preview
from blocktimer.ledger.blocks import Block
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import InvalidInput, Rejected
from blocktimer.vm.protocol import Codec


class StepResult(msgspec.Struct, frozen=True):
    height: int
    sender: str | None
    action: str
    included: bool
    """Whether it is a transaction of the block: a query, a warp and a refused transaction are not."""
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


def play(plan: Plan, chain: Chain, names: Names, until: int, audience: Audience) -> None:
    """Go from the chain's height to `until`, and add to `names` what the steps create."""
    pending = [planned for planned in plan.steps if chain.height < planned.height <= until]
    for height, group in groupby(pending, key=lambda planned: planned.height):
        chain.advance_to(height - 1, on_block=audience.on_block)
        if plan.speaks_of_time:
            # A warp is stored ahead of its block, so a run that stopped between the two has left one.
            chain._ledger.archive.set_warp(0)
        for _, step, location in group:
            with plan.blame(*location):
                result = _perform(step, chain, names)
                if chain.height == height:
                    raise InvalidInput(f"block {height:,} is full before this step; move it to a later one")
            audience.on_step(result)
        chain.advance(1, on_block=audience.on_block)
    chain.advance_to(until, on_block=audience.on_block)


def _perform(step: Step, chain: Chain, names: Names) -> StepResult:
    text, run = bind(step, names)
    height = chain.height + 1
    what, is_transaction = f"{text} in block {height:,}", not isinstance(step, Query | Warp)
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
