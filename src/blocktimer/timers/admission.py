"""A block's window of due timers, and which of them run. Each `lane_accounting` is a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from blocktimer.fees.allowances import Claim
from blocktimer.fees.deposits import Deposit
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.timers import payers, slots, stakes
from blocktimer.timers.collector import Collector
from blocktimer.timers.policies import Offer, Policy
from blocktimer.timers.record import Timer, save_timer
from blocktimer.timers.report import LaneReport
from blocktimer.timers.table import TimerTable


class Dispatch(Struct, frozen=True, gc=False):
    timer: Timer
    deposit: Deposit | None
    """None for a booked run, whose deposit is held until it starts."""
    claim: Claim | None = None


class Admission(ABC):
    def __init__(self, table: TimerTable, policy: Policy, collector: Collector, report: LaneReport) -> None:
        self._table, self._policy, self._collector, self._report = table, policy, collector, report
        self._block = block = table.block
        self._cap = block.params.fire_cap
        self._untipped = Rate(block.prices.lane_basefee, block.prices.cell_basefee)

    def fix_window(self) -> None:
        """No handler runs, so the window can be in a block's proposal."""
        offers, report = self._take_offers(), self._report
        report.window = b"".join([offer.timer.id for offer in offers])
        if any(offer.tip_fp for offer in offers):
            report.tips = [offer.tip_fp >> FIXED_POINT_BITS for offer in offers]
        report.max_fees = [offer.max_fee_per_cycle for offer in offers if offer.max_fee_per_cycle is not None]
        report.targets_at_quota = self._policy.targets_at_quota()
        report.intake_cursor = self._policy.lane.intake_cursor

    @abstractmethod
    def _take_offers(self) -> list[Offer]: ...

    @abstractmethod
    def dispatches(self) -> Iterable[Dispatch]:
        """The caller runs each, and adds its cycles to the report, before it asks for the next."""

    def _rate(self, offer: Offer) -> Rate:
        return replace(self._untipped, tip_fp=offer.tip_fp) if offer.tip_fp else self._untipped

    def _dispatch(self, timer: Timer, deposit: Deposit) -> Dispatch:
        """What backed its tip becomes part of the pre-charge."""
        block = self._block
        self._table.dispatch(timer)
        if timer.stake:
            self._table.tips_in_precharge[timer.id] = min(timer.stake.amount, deposit.amount)
            stakes.release(block, timer)
            save_timer(block.state, timer)
        block.till.precharge(timer.fee_payer, deposit.amount)
        self._policy.note_dispatch(timer)
        return Dispatch(timer, deposit, payers.claim(block, timer, deposit.amount))


def is_too_late(timer: Timer, now: int) -> bool:
    """A repeat that has a later slot in grace is not: it keeps its place, and skips the older slots."""
    if now <= timer.expires_at:
        return False
    if (plan := timer.plan) is None or slots.is_stale_retry(timer, plan, now):
        return True
    return slots.latest_between(plan, now - plan.grace, now) is None
