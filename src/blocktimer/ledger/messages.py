"""Messages between actors. They wait in one queue, and run oldest first in a later block."""

from collections.abc import Callable
from functools import partial

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.deposits import Deposit, run_on_deposit
from blocktimer.fees.meter import Meter
from blocktimer.fees.settlement import Rate
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.codec import Decoder, encode, u64
from blocktimer.primitives.errors import InsufficientFunds
from blocktimer.primitives.events import MessageDelivered, MessageFailed
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.money import format_coins
from blocktimer.rules import refusals
from blocktimer.state import State, keys, prefix_end

_QUEUE_END = prefix_end(keys.MESSAGE)


class Message(msgspec.Struct, frozen=True, array_like=True, gc=False):
    sender: Address
    target: Address
    payload: bytes


_messages: Decoder[Message] = Decoder(Message)

Deliver = Callable[[Message, bytes, Meter], Outcome]
"""Runs a message's handler. The bytes are unique to the message."""


def send(block: OpenBlock, message: Message) -> None:
    if _count_waiting(block.state, message.sender, 0) >= (most := block.params.max_messages_per_actor):
        raise refusals.too_many_messages(message.sender, most)
    _count_waiting(block.state, message.sender, +1)
    block.state.set(keys.MESSAGE + u64(block.height) + u64(block.take_numbers(b"message")), encode(message))


def any_waiting(state: State) -> bool:
    return state.first(keys.MESSAGE, _QUEUE_END) is not None


def deliver_waiting(block: OpenBlock, deliver: Deliver) -> None:
    budget = block.params.message_cycles_per_block
    for key, record in block.state.scan(keys.MESSAGE, keys.MESSAGE + u64(block.height)):
        message = _messages.decode(record)
        block.state.delete(key)
        _count_waiting(block.state, message.sender, -1)
        if (budget := budget - _run(block, message, key, deliver)) <= 0:
            return


def _run(block: OpenBlock, message: Message, key: bytes, deliver: Deliver) -> int:
    """Return the cycles that count against the budget."""
    sender, target = message.sender, message.target
    rate = Rate(block.prices.cycle_basefee, block.prices.cell_basefee)
    limits = block.params.fire_cap, block.params.max_cells_per_fire
    if block.till.accounts.balance(sender) < (needed := rate.cost(*limits)):
        error = f"{short(sender)} needs {format_coins(needed)} coins on hand for a message to run; fund it"
        block.events.append(MessageFailed(block.height, target, sender, 0, 0, InsufficientFunds.code, error))
        return block.rules.costs.unfunded_message
    bill = run_on_deposit(block, Deposit(sender, needed, rate, *limits), partial(deliver, message, key))
    facts = block.height, target, sender, bill.cycles, bill.fee
    failure = bill.outcome.failure
    event = MessageFailed(*facts, failure.code, str(failure)) if failure else MessageDelivered(*facts)
    block.events.insert(bill.first_event, event)
    return bill.cycles


def _count_waiting(state: State, sender: Address, change: int) -> int:
    key = keys.MESSAGE_COUNT + sender
    waiting = int.from_bytes(state.get(key) or b"") + change
    if waiting:
        state.set(key, u64(waiting))
    else:
        state.delete(key)
    return waiting
