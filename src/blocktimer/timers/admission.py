"""The first pass over a block's due timers: remove, pre-charge, or leave waiting. No handler runs."""

from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from blocktimer.fees import allowances
from blocktimer.fees.allowances import Claim
from blocktimer.fees.deposits import Deposit
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.timers import bookings, slots
from blocktimer.timers.collector import Collector
from blocktimer.timers.policies import Offer, Policy
from blocktimer.timers.record import Timer, load_timer
from blocktimer.timers.report import LaneReport, Verdict, window_size
from blocktimer.timers.table import TimerTable


class Dispatch(Struct, frozen=True, gc=False):
    timer: Timer
    deposit: Deposit | None
    """None for a booked run, whose deposit is held until it starts."""
    claim: Claim | None = None


class Admission:
    def __init__(self, table: TimerTable, policy: Policy, collector: Collector) -> None:
        self._table, self._policy, self._collector = table, policy, collector
        self._block = block = table.block
        self._cap = block.params.fire_cap
        self._lane_left = block.params.lane_cycles
        self._untipped = Rate(block.prices.lane_basefee, block.prices.cell_basefee)
        self._funds: dict[bytes, int] = {}
        """Each payer's balance, and under payer + owner its allowance, before this block's pre-charges."""
        self._held: dict[bytes, int] = {}
        self.dispatches: list[Dispatch] = []

    def judge_window(self, report: LaneReport) -> None:
        params = self._block.params
        offers, verdicts = [], bytearray()
        for offer in islice(self._policy.offers(), window_size(params)):
            offers.append(offer)
            verdicts.append(self._judge(offer))
        report.window = b"".join([offer.timer.id for offer in offers])
        report.verdicts = bytes(verdicts)
        if any(offer.tip_fp for offer in offers):
            report.tips = [offer.tip_fp >> FIXED_POINT_BITS for offer in offers]
        report.max_fees = [offer.max_fee_per_cycle for offer in offers if offer.max_fee_per_cycle is not None]
        report.targets_at_quota = self._policy.targets_at_quota()
        report.intake_cursor = self._policy.lane.intake_cursor
        report.cycles_reserved = params.lane_cycles - self._lane_left

    def put_bookings_first(self, report: LaneReport) -> None:
        """Nothing about them is judged: all that they need was settled when they were booked."""
        state = self._block.state
        timers = [load_timer(state, timer_id) for timer_id in bookings.booked_at(state, self._block.height)]
        for timer in timers:
            self._table.dispatch(timer)
        self.dispatches[:0] = [Dispatch(timer, None) for timer in timers]
        report.lead_with_booked([timer.id for timer in timers], sum(timer.gas_limit for timer in timers))

    def _judge(self, offer: Offer) -> Verdict:
        block, timer, payer = self._block, offer.timer, offer.timer.fee_payer
        if (now := slots.now(block, timer)) > timer.expires_at and not _has_later_slot_in_grace(timer, now):
            return Verdict.EXPIRED if self._collector.expire(timer) else Verdict.EXPIRED_AWAITING_GC

        limit, cells = min(timer.gas_limit, self._cap), timer.cells(block.params)
        rate = replace(self._untipped, tip_fp=offer.tip_fp) if offer.tip_fp else self._untipped
        max_cost = rate.cost(limit, cells)
        available, unheld = self._means_of(timer)
        if available < max_cost:
            turned_away = self._collector.turn_away(timer, required=max_cost, available=available)
            return Verdict.UNFUNDED if turned_away else Verdict.UNFUNDED_AWAITING_GC
        if unheld < max_cost:
            return Verdict.PAYER_BUSY

        if (objection := self._policy.objection(offer)) is not None:
            return objection
        if limit > self._lane_left:
            return Verdict.LANE_FULL

        claim = self._hold(timer, max_cost)
        self._lane_left -= limit
        self._table.dispatch(timer)
        self._policy.note_dispatch(timer)
        self.dispatches.append(Dispatch(timer, Deposit(payer, max_cost, rate, limit, cells), claim))
        return Verdict.DISPATCHED

    def _means_of(self, timer: Timer) -> tuple[int, int]:
        """What a run could draw on before this block's pre-charges, and after those so far."""
        funds, held, payer = self._funds, self._held, timer.fee_payer
        if (balance := funds.get(payer)) is None:
            balance = funds[payer] = self._block.till.accounts.balance(payer)
        if not timer.on_allowance:
            return balance, balance - held.get(payer, 0)
        if (allowed := funds.get(pair := payer + timer.owner)) is None:
            allowed = funds[pair] = allowances.left(self._block, payer, timer.owner)
        return min(balance, allowed), min(balance - held.get(payer, 0), allowed - held.get(pair, 0))

    def _hold(self, timer: Timer, amount: int) -> Claim | None:
        held, payer = self._held, timer.fee_payer
        self._block.till.precharge(payer, amount)
        held[payer] = held.get(payer, 0) + amount
        if not timer.on_allowance:
            return None
        held[payer + timer.owner] = held.get(payer + timer.owner, 0) + amount
        return allowances.claim(self._block, payer, timer.owner, amount)


def _has_later_slot_in_grace(timer: Timer, now: int) -> bool:
    """Such a repeat keeps its place, and skips the older slots when it runs."""
    if (plan := timer.plan) is None or slots.is_stale_retry(timer, plan, now):
        return False
    return slots.latest_between(plan, now - plan.grace, now) is not None
