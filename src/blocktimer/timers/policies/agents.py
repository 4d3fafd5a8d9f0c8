"""Bidding agents: actors that price a timer afresh in each block that it waits."""

from collections import Counter
from typing import NamedTuple

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Meter
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.checks import MAX_AMOUNT, whole_number
from blocktimer.primitives.errors import Failure, InvalidInput
from blocktimer.primitives.events import BidAgentFailed
from blocktimer.primitives.jsontext import parse_json
from blocktimer.timers.record import Timer
from blocktimer.timers.runner import Runner


class Bid(NamedTuple):
    max_fee_per_cycle: int
    tip_per_cycle: int


def ask_agents(block: OpenBlock, runner: Runner, timers: list[Timer]) -> dict[TimerId, Bid]:
    """The bids of those agents that were asked within the block's budget and answered well."""
    bids = {}
    budget = block.params.bid_cycles_per_block
    for timer, agent in _owners_taking_turns(timers):
        if budget <= 0:
            break
        meter = Meter(block.params.bid_cycles_per_quote, block.rules.limits.bid_answer_bytes)
        outcome = runner.quote(agent, timer.owner, _context(block, timer), meter)
        budget -= block.rules.costs.quote + meter.cycles_used
        answer = outcome.failure or _read_bid(outcome.output or b"")
        if isinstance(answer, Bid):
            bids[timer.id] = answer
        else:
            failed = BidAgentFailed(
                block.height, timer.id, timer.target, timer.owner, agent, answer.code, str(answer)
            )
            block.events.append(failed)
    return bids


def _owners_taking_turns(timers: list[Timer]) -> list[tuple[Timer, Address]]:
    turns: Counter[Address] = Counter()
    asked = []
    for height, timer_id, timer, agent in sorted(
        (t.height, t.id, t, t.bid_agent) for t in timers if t.bid_agent
    ):
        turns[timer.owner] += 1
        asked.append((turns[timer.owner], height, timer_id, timer, agent))
    return [(timer, agent) for *_, timer, agent in sorted(asked)]


def _context(block: OpenBlock, timer: Timer) -> bytes:
    prices = block.prices
    context = {
        "trigger_block_height": timer.height,
        "current_block_height": block.height,
        "basefee_cycle": prices.cycle_basefee,
        "basefee_cell": prices.cell_basefee,
        "basefee_lane_timer": prices.lane_basefee,
        "last_block_cycle_usage": prices.last_cycles_used,
        "previous_block_p50_priority_tip_per_cycle": prices.last_median_tip,
        "owner_actor_balance": block.till.accounts.balance(timer.owner),
    }
    return msgspec.json.encode(context)


def _read_bid(output: bytes) -> Bid | Failure:
    try:
        answer = parse_json(output)
        if not isinstance(answer, dict):
            raise InvalidInput("it is not an object")
        return Bid(*(whole_number(answer.get(name), name, most=MAX_AMOUNT) for name in Bid._fields))
    except InvalidInput as error:
        remedy = 'return {"max_fee_per_cycle": ..., "tip_per_cycle": ...}'
        return Failure(error.code, f"get_gas_bid gave a bad answer ({error}); {remedy}")
