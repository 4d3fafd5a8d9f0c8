"""What the blocks of a forecast did to one actor's timers."""

from blocktimer.insight.fires import Fire, fire_of
from blocktimer.insight.forecast_record import Shortfall
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.events import (
    TimerCancelledInsufficientFunds,
    TimerDeadLettered,
    TimerEvent,
    TimerExpired,
    TimerFired,
)
from blocktimer.timers.table import timers_of

LISTED = 10


class ForecastLog:
    def __init__(self, actor: Address) -> None:
        self.actor = actor
        self.fire_count = self.failed_count = self.total_fees = 0
        self.first_fires: list[Fire] = []
        self.last_fire: TimerFired | None = None
        self.shortfall: Shortfall | None = None
        self.warnings: list[str] = []

    def read(self, block: Block) -> list[TimerCancelledInsufficientFunds]:
        """Returns the timers that the block dropped for lack of funds."""
        timer_events = (event for event in block.body.end_events if isinstance(event, TimerEvent))
        events = [
            event
            for event in timer_events
            if self.actor in (event.actor, event.owner, getattr(event, "fee_payer", None))
        ]
        for event in events:
            self._read_event(event)
        for notice in block.body.notices:
            if notice.actor == self.actor:
                self._warn(block.height, notice.message)
        return [event for event in events if isinstance(event, TimerCancelledInsufficientFunds)]

    def find_shortfall(self, dropped: list[TimerCancelledInsufficientFunds], fork: Ledger) -> bool:
        """Another payer's empty purse counts only if the actor pays for no timer itself."""
        own = [event for event in dropped if event.fee_payer == self.actor]
        if not dropped or (
            not own and any(timer.fee_payer == self.actor for timer in timers_of(fork.state, self.actor))
        ):
            return False
        first = (own or dropped)[0]
        self.shortfall = Shortfall(**{name: getattr(first, name) for name in Shortfall.__struct_fields__})
        return True

    def _read_event(self, event: TimerEvent) -> None:
        if isinstance(event, TimerFired):
            self.fire_count += 1
            self.failed_count += not event.ok
            self.total_fees += event.fee
            self.last_fire = event
            if len(self.first_fires) < LISTED:
                self.first_fires.append(fire_of(event))
        elif isinstance(event, TimerCancelledInsufficientFunds) and event.fee_payer != self.actor:
            self._warn(event.height, f"{short(event.fee_payer)} cannot pay for timer {short(event.timer_id)}")
        elif isinstance(event, TimerExpired):
            self._warn(event.height, f"timer {short(event.timer_id)} is removed as expired")
        elif isinstance(event, TimerDeadLettered):
            self._warn(event.height, f"timer {short(event.timer_id)} is dead-lettered ({event.cause})")

    def _warn(self, height: int, message: str) -> None:
        if len(self.warnings) < LISTED:
            self.warnings.append(f"block {height:,}: {message}")

    def extrapolate(self, start: int, reached: int, balance: int, final_balance: int) -> int | None:
        """Where the balance falls under a pre-charge, if it goes on falling as it did."""
        if self.last_fire is None or self.fire_count < LISTED or final_balance >= balance:
            return None
        spare = max(0, final_balance - self.last_fire.precharge)
        return reached + spare * (reached - start) // (balance - final_balance) + 1
