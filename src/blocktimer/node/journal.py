"""What a node tells its operator. Arguments are given by name, so that the JSON form has them as fields."""

import logging
import platform
from importlib.metadata import version
from time import monotonic

from blocktimer.insight import pending
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.validators import format_validator
from blocktimer.node.health import Finding, Status
from blocktimer.primitives import events
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import BlocktimerError
from blocktimer.vm.executors import announcement

QUIET_SECONDS = 60
"""Between two lines about empty blocks."""
REMINDER_SECONDS = 600
"""Between two warnings of the same upgrade."""

_log = logging.getLogger(__name__)


class Journal:
    def __init__(self) -> None:
        self._told_at = self._reminded_at = monotonic()
        self._status: Status | None = None

    def chain(self, ledger: Ledger) -> None:
        identity, params = ledger.identity, ledger.params
        _log.info(
            "Chain %(chain_id)d at height %(height)d, under protocol %(protocol_version)d; "
            "blocktimer %(version)s on Python %(python)s",
            {
                "chain_id": identity.chain_id,
                "height": ledger.height,
                "protocol_version": params.protocol_version,
                "version": version("blocktimer"),
                "python": platform.python_version(),
            },
        )
        _log.info("%s", announcement(identity.executor_name, params.guest))
        self._warn_of_upgrades(ledger)

    def block(self, ledger: Ledger, block: Block | None, seconds: float) -> None:
        now, happened = monotonic(), list(block.body.events()) if block else []
        if block:
            self._told_at = now
            _tell_block(block, happened, seconds)
        elif now - self._told_at >= QUIET_SECONDS:
            self._told_at = now
            _log.info("Block %(height)d: empty, like those since the last line", {"height": ledger.height})
        governed = [event for event in happened if isinstance(event, _Governed)]
        for event in governed:
            _tell_change(event)
        if governed or now - self._reminded_at >= REMINDER_SECONDS:
            self._warn_of_upgrades(ledger)

    def dropped(self, tx_hash: bytes, reason: str) -> None:
        fields = {"tx_hash": to_hex(tx_hash), "reason": reason}
        _log.debug("Dropped transaction %(tx_hash)s: %(reason)s", fields)

    def health(self, finding: Finding) -> None:
        """Only a change gets a line."""
        if finding.status != self._status:
            self._status = finding.status
            level = logging.INFO if finding.status in ("ok", "starting") else logging.WARNING
            words = "Health is %(status)s" + (": %(cause)s" if finding.cause else "")
            _log.log(level, words, finding._asdict())

    def _warn_of_upgrades(self, ledger: Ledger) -> None:
        self._reminded_at = monotonic()
        try:
            waiting = pending.listed(ledger)
        except (BlocktimerError, OSError) as error:  # It looks at guests' files, and must not stop a block.
            _log.warning("Cannot tell whether this node has what the waiting changes need: %s", error)
            return
        for change in waiting:
            if change.missing:
                _log.warning(
                    "This node lacks %(missing)s, which change %(change)d needs from block %(at_height)d; "
                    "install that, or have the change cancelled",
                    {
                        "missing": " and ".join(change.missing),
                        "change": change.id,
                        "at_height": change.height,
                    },
                )


def _tell_block(block: Block, happened: list[events.Event], seconds: float) -> None:
    fires = [event for event in happened if isinstance(event, events.TimerFired)]
    _log.info(
        "Block %(height)d: transactions %(transactions)d (%(failed_transactions)d failed), "
        "fires %(fires)d (%(failed_fires)d failed), events %(events)d, %(ms).1f ms, app hash %(app_hash)s",
        {
            "height": block.height,
            "transactions": len(block.body.receipts),
            "failed_transactions": sum(not receipt.ok for receipt in block.body.receipts),
            "fires": len(fires),
            "failed_fires": sum(not fire.ok for fire in fires),
            "events": len(happened),
            "ms": round(1_000 * seconds, 1),
            "app_hash": to_hex(block.header.digest),
        },
    )


_Governed = events.ConfigUpdated | events.ConfigCancelled | events.ValidatorChanged | events.ScheduleChanged


def _tell_change(event: _Governed) -> None:
    fields, level = event.as_dict(), logging.INFO
    match event:
        case events.ConfigUpdated():
            words = "Governance sets %(changes_json)s from block %(effective_height)d"
        case events.ConfigCancelled(by=None):
            words, level = (
                "Skipped the upgrade %(changes_json)s at block %(effective_height)d",
                logging.WARNING,
            )
        case events.ConfigCancelled():
            words = "Governance has cancelled %(changes_json)s for block %(effective_height)d"
        case events.ScheduleChanged():
            words = "Governance has %(change)s the schedule %(schedule)r"
        case events.ValidatorChanged():
            words = "Validator %(address)s goes from power %(previous_power)d to %(power)d (%(cause)s)"
            fields["address"] = format_validator(event.address)
    _log.log(level, words, fields)
