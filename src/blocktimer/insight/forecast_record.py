"""What a forecast says."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from blocktimer.insight.fires import Fire
from blocktimer.insight.wording import coins, counted, page, section
from blocktimer.ledger.advice.funding import LackCause
from blocktimer.primitives.address import Address, TimerId, short
from blocktimer.primitives.times import format_time

StopReason = Literal["dry", "horizon", "idle", "work_limit", "cancelled"]


class Shortfall(msgspec.Struct, frozen=True, kw_only=True):
    """The first timer that is dropped or paused for lack of funds."""

    timer_id: TimerId
    fee_payer: Address
    required: int
    available: int
    """The payer's balance, or what its allowance has left if that is less."""
    cause: LackCause = "balance"
    pauses: bool = False
    """A repeat is paused, and any other timer dropped."""
    renews_at: int | None = None
    """The height at which a spent allowance renews."""
    remedy: str = "Fund the payer before then."


class Forecast(msgspec.Struct, frozen=True, kw_only=True):
    actor: Address
    height: int
    """The last sealed block when the forecast was made."""
    horizon: int
    """How many blocks ahead it was asked to look."""
    reached_height: int
    """The last block that it covers."""
    stopped_by: StopReason
    assumption: str
    dry_height: int | None
    """The block that drops or pauses a timer for lack of funds, if one up to `reached_height` does."""
    shortfall: Shortfall | None
    estimated_dry_height: int | None
    """From the rate of spending, when the money outlasts the run and timers are left."""
    balance: int
    final_balance: int
    fire_count: int
    failed_count: int
    total_fees: int
    cost_per_fire: int | None
    """The mean fee, rounded down."""
    next_fires: tuple[Fire, ...]
    last_fire: Fire | None
    timers_left: int
    warnings: tuple[str, ...]
    """The first of those that the coming blocks give, and the runs and bookings that they lose."""
    booked_count: int = 0
    """How many of the fires are booked runs."""
    total_premiums: int = 0
    """For the bookings still to be made. `total_fees` leaves them out."""
    paused_count: int = 0
    """How many of its timers are paused now. The forecast resumes none."""
    reached_time_ms: int | None = None
    """The time of the last block that it covers, if one of its timers goes by the clock."""
    total_charges: int = 0
    """For forfeited tips, skipped runs and watch hits. `total_fees` leaves them out."""
    held: int = 0
    """What backs its tips, beside `balance`."""
    final_held: int = 0
    job_count: int = 0
    """How many jobs it has open or goes on to ask for. No runner answers in a forecast."""
    total_timeout_fees: int = 0
    """For hearing that those timed out. `total_fees` leaves them out."""

    def __str__(self) -> str:
        return page(
            f"Forecast for {short(self.actor)} from block {self.height:,}, with a horizon of "
            f"{counted(self.horizon, 'block')}, assuming that {self.assumption}.",
            *self._verdict(),
            *self._jobs(),
            *self._costs(),
            *section("Next fires", self.next_fires),
            *section("Warnings", self.warnings),
        )

    def _verdict(self) -> Iterator[str]:
        reached = f"block {self.reached_height:,}"
        if self.reached_time_ms is not None:
            reached += f" ({format_time(self.reached_time_ms)})"
        if self.paused_count:
            yield f"Paused now, and so left out: {counted(self.paused_count, 'timer')}; see explain."
        if short_of := self.shortfall:
            fate = "paused" if short_of.pauses else "dropped"
            has = "has" if short_of.cause == "balance" else "allows"
            yield (
                f"Runs dry at {reached}: timer {short(short_of.timer_id)} is {fate}, as it needs "
                f"{coins(short_of.required)} on hand and {short(short_of.fee_payer)} {has} "
                f"{coins(short_of.available)}. {short_of.remedy}"
            )
        elif self.stopped_by == "work_limit":
            yield f"Not dry by {reached}, where it met its work limit; raise max_cycles to see further."
        elif self.stopped_by == "cancelled":
            yield f"Not dry by {reached}, where the forecast was stopped."
        elif not self.timers_left:
            yield f"Not dry by {reached}, and it has no timer left then."
        else:
            yield f"The money outlasts the horizon, {reached}."
        if self.estimated_dry_height is not None:
            yield f"At this rate it runs dry near block {self.estimated_dry_height:,} (an estimate)."

    def _jobs(self) -> Iterator[str]:
        if self.job_count:
            yield (
                f"No runner answers its {counted(self.job_count, 'job')} here, so what an answer would do is "
                f"left out. Timeouts cost it {coins(self.total_timeout_fees)}, which a runner would spare it."
            )

    def _costs(self) -> Iterator[str]:
        if self.last_fire is None or self.cost_per_fire is None:
            if not (self.total_charges or self.total_timeout_fees):
                yield f"No fires. Balance: {_funds(self.balance, self.held)}."
                return
            yield "No fires."
        else:
            counts = {"failed": self.failed_count, "booked": self.booked_count}
            some = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
            yield (
                f"{counted(self.fire_count, 'fire')}{some and f' ({some})'}, the last at block "
                f"{self.last_fire.height:,}; {coins(self.cost_per_fire)} a fire, "
                f"{coins(self.total_fees)} in all."
            )
        if self.total_premiums:
            yield f"Premiums for bookings: {coins(self.total_premiums)} more."
        if self.total_charges:
            yield f"Forfeited tips, skipped runs and watch hits: {coins(self.total_charges)} more."
        now, then = _funds(self.balance, self.held), _funds(self.final_balance, self.final_held)
        yield f"Balance: {now} now, {then} at the end."


def _funds(balance: int, held: int) -> str:
    return coins(balance) + (f" (and {coins(held)} held for tips)" if held else "")
