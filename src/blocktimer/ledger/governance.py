"""What only governance may do to cron schedules, and who counts as governance."""

from typing import cast

import msgspec

from blocktimer.cron import schedules
from blocktimer.cron.schedules import Schedule, Stage
from blocktimer.fees.block import OpenBlock
from blocktimer.ledger.transactions import AddSchedule, UpdateSchedule
from blocktimer.primitives.address import Address, to_hex
from blocktimer.primitives.events import ScheduleChanged
from blocktimer.rules import refusals


def require_governor(block: OpenBlock, sender: Address) -> None:
    if to_hex(sender) not in block.params.system_deployers:
        raise refusals.not_a_governor(sender)


def add_schedule(block: OpenBlock, sender: Address, action: AddSchedule) -> None:
    require_governor(block, sender)
    schedule = Schedule(action.name, action.period, action.msgs, cast(Stage, action.stage), block.height)
    schedules.add(block.state, schedule)
    block.events.append(ScheduleChanged(block.height, action.name, "added"))


def update_schedule(block: OpenBlock, sender: Address, action: UpdateSchedule) -> None:
    """The next run stays one period after the last."""
    require_governor(block, sender)
    old = schedules.require(block.state, action.name)
    stated = {name: value for name, value in msgspec.structs.asdict(action).items() if value is not None}
    schedules.validate(new := msgspec.structs.replace(old, **stated))
    schedules.replace(block.state, old, new)
    block.events.append(ScheduleChanged(block.height, action.name, "updated"))


def remove_schedule(block: OpenBlock, sender: Address, name: str) -> None:
    if to_hex(sender) != block.params.security_address:
        require_governor(block, sender)
    if schedules.remove(block.state, name):
        block.events.append(ScheduleChanged(block.height, name, "removed"))
