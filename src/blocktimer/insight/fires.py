"""One fire, past or expected, as the answers show it."""

import msgspec

from blocktimer.insight.wording import coins, counted
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.events import TimerFired


class Fire(msgspec.Struct, frozen=True, kw_only=True):
    timer_id: TimerId
    height: int
    due_height: int
    handler: str
    ok: bool
    fee_payer: Address
    gas_limit: int
    cycles_used: int
    cells_used: int
    precharge: int
    refund: int
    fee: int
    """The burn plus the tip."""
    burned: int
    tip: int
    code: str
    error: str
    """With the actor's own traceback."""

    def __str__(self) -> str:
        late = self.height - self.due_height
        lateness = f" ({counted(late, 'block')} late)" if late else ""
        result = "ran" if self.ok else f"failed ({self.code})"
        return (
            f"block {self.height:,}{lateness}: {self.handler} {result}, "
            f"{self.cycles_used:,} of {self.gas_limit:,} cycles, {coins(self.fee)}"
        )


def fire_of(event: TimerFired) -> Fire:
    return Fire(**{name: getattr(event, name) for name in Fire.__struct_fields__})
