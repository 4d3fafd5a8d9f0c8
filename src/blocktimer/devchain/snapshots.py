"""Marks to come back to. A mark copies no state: it keeps the undo records above its height alive."""

from dataclasses import dataclass, field
from weakref import WeakSet

from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.transactions import Transaction
from blocktimer.primitives.errors import InvalidInput


@dataclass(frozen=True, eq=False)
class Snapshot:
    height: int
    _digest: bytes = field(repr=False)
    _open_transactions: tuple[Transaction, ...] = field(repr=False)
    _time_ms: int = field(repr=False)
    _warp_ms: int = field(repr=False)


class Snapshots:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._alive: WeakSet[Snapshot] = WeakSet()

    def take(self) -> Snapshot:
        ledger = self._ledger
        mark = Snapshot(
            ledger.height,
            ledger.head.header.digest,
            tuple(ledger.builder.transactions if ledger.builder else ()),
            ledger.time_ms,
            ledger.head.warp_ms,
        )
        self._alive.add(mark)
        self.update_pin()
        return mark

    def update_pin(self) -> None:
        """Let go of what only dropped marks needed."""
        self._ledger.archive.pinned_height = min((mark.height for mark in self._alive), default=None)

    def revert(self, mark: Snapshot) -> None:
        ledger = self._ledger
        if not isinstance(mark, Snapshot) or mark not in self._alive:
            raise InvalidInput("this is not a snapshot of this chain; pass what its snapshot() returned")
        if mark.height < ledger.head.undo_from:
            raise InvalidInput(
                "the blocks since this snapshot are pruned; snapshots need keep_blocks above 0"
            )
        if (
            mark.height > ledger.height
            or ledger.archive.header_at(mark.height).digest != mark._digest
            or ledger.archive.time_at(mark.height) != mark._time_ms
        ):
            raise InvalidInput(
                f"the chain has since gone back past the snapshot at height {mark.height}; take a new one"
            )
        ledger.rewind(mark.height)
        ledger.archive.set_warp(mark._warp_ms)
        with ledger.showings.off():
            if mark._open_transactions:
                ledger.begin_block()
            for transaction in mark._open_transactions:
                ledger.apply(transaction)
