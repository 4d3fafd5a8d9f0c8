"""The first pass over a block's window: remove, pre-charge, or leave waiting. No handler runs."""

from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from blocktimer.fees.deposits import Deposit
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.primitives.address import Address
from blocktimer.primitives.events import TimerCancelledInsufficientFunds
from blocktimer.timers.collector import Collector
from blocktimer.timers.policies import Offer, Policy
from blocktimer.timers.record import Timer
from blocktimer.timers.report import LaneReport, Verdict, window_size
from blocktimer.timers.table import TimerTable


class Dispatch(Struct, frozen=True, gc=False):
    timer: Timer
    deposit: Deposit


class Admission:
    def __init__(self, table: TimerTable, policy: Policy, collector: Collector) -> None:
        self._table, self._policy, self._collector = table, policy, collector
        self._block = block = table.block
        self._cap = block.params.fire_cap
        self._lane_left = block.params.lane_cycles
        self._untipped = Rate(block.prices.lane_basefee, block.prices.cell_basefee)
        self._balances: dict[Address, int] = {}  # As they were before any pre-charge of this block.
        self._held: dict[Address, int] = {}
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

    def _judge(self, offer: Offer) -> Verdict:
        block, timer, payer = self._block, offer.timer, offer.timer.fee_payer
        if block.height > timer.expires_at:
            return Verdict.EXPIRED if self._collector.expire(timer) else Verdict.EXPIRED_AWAITING_GC

        limit, cells = min(timer.gas_limit, self._cap), block.params.max_cells_per_fire
        rate = replace(self._untipped, tip_fp=offer.tip_fp) if offer.tip_fp else self._untipped
        max_cost = rate.cost(limit, cells)
        if (balance := self._balances.get(payer)) is None:
            balance = self._balances[payer] = block.till.accounts.balance(payer)
        if balance < max_cost:
            event = TimerCancelledInsufficientFunds(
                block.height, timer.id, timer.target, timer.owner, payer, max_cost, balance
            )
            return Verdict.UNFUNDED if self._collector.remove(timer, event) else Verdict.UNFUNDED_AWAITING_GC
        if balance < (held := self._held.get(payer, 0) + max_cost):
            return Verdict.PAYER_BUSY

        if (objection := self._policy.objection(offer)) is not None:
            return objection
        if limit > self._lane_left:
            return Verdict.LANE_FULL

        block.till.precharge(payer, max_cost)
        self._held[payer] = held
        self._lane_left -= limit
        self._table.dispatch(timer)
        self._policy.note_dispatch(timer)
        self.dispatches.append(Dispatch(timer, Deposit(payer, max_cost, rate, limit, cells)))
        return Verdict.DISPATCHED
