"""Changes by governance that are accepted, and that may stop the chain."""

from collections.abc import Iterable, Iterator
from typing import Any

from blocktimer.fees.block import OpenBlock
from blocktimer.ledger import upgrades, validators
from blocktimer.ledger.blocks import Notice
from blocktimer.ledger.validators import format_validator
from blocktimer.primitives.address import Address
from blocktimer.primitives.events import ConfigUpdated, Event, ValidatorChanged
from blocktimer.vm.protocol import Executor


def on_governing(
    block: OpenBlock, executor: Executor[Any], governor: Address, events: Iterable[Event]
) -> Iterator[Notice]:
    for event in events:
        if type(event) is ConfigUpdated:
            for version in upgrades.lacking(event.changes, executor):
                message = (
                    f"this node lacks {version}, and stops before block {event.effective_height:,} without "
                    "it; if that is a typo, call the change off before then"
                )
                yield Notice(block.height, "version_missing", b"", governor, message)
        elif type(event) is ValidatorChanged and _is_newly_needed(block, event):
            message = (
                f"validator {format_validator(event.address)} gets a third of the power or more, so from "
                f"block {block.height + 2:,} there are blocks only while its node runs; "
                "make sure that it does"
            )
            yield Notice(block.height, "validator_needed", b"", governor, message)


def _is_newly_needed(block: OpenBlock, change: ValidatorChanged) -> bool:
    total = sum(one.power for one in validators.all_validators(block.state))
    total_before = total - change.power + change.previous_power
    return 3 * change.power >= total and 3 * change.previous_power < total_before
