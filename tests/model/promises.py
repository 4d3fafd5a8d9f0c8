"""What the chain promises, checked from its own blocks and balances. Nothing here asks the model."""

from collections import Counter, namedtuple

from blocktimer.timers.table import all_timers
from tests.model.audit import Disagreement
from tests.model.naive.world import DEPOSITS
from tests.model.parameters import CHOICES, PATRON
from tests.model.scripts import address

Booking = namedtuple("Booking", "height payer deposit budget")
Stake = namedtuple("Stake", "amount budget")
Budget = namedtuple("Budget", "grant_number period limit")
Run = namedtuple("Run", "kind slot tries ok")


def require(holds, promise, evidence):
    if not holds:
        raise Disagreement(f"broken promise: {promise}\n  {evidence}")


class Promises:
    def __init__(self, patron_balance, lane_accounting):
        self.patron_balance = patron_balance
        """With what is held for its tips."""
        self.accounting, self.changes = lane_accounting, []
        self.bookings, self.last_stakes, self.last_runs = {}, {}, {}
        self.grants, self.grant_count = {}, 0
        self.on_allowance, self.lost = set(), Counter()

    def follow(self, block, triggers):
        """`triggers` holds what the handlers were given, by `deliver_id`."""
        precharges_at_once, grants_at_dispatch = self.accounting_at(block) == "limit", None
        for event in block.body.events():
            match event.name:
                case "ConfigUpdated":
                    self.changes.append((event.effective_height, event.changes))
                case "ConfigCancelled":
                    self.changes.remove((event.effective_height, event.changes))
                case "AllowanceGranted":
                    self.grant_count += 1
                    self.grants[event.sponsor, event.owner] = self.grant_count, event
                case "AllowanceRevoked":
                    del self.grants[event.sponsor, event.owner]
                case "TimerScheduled" if budget_for(event, self.grants):
                    self.on_allowance.add(event.timer_id)
                case "TimerBooked":
                    self.booked(event)
                case "TimerCancelled" if event.timer_id in self.bookings:
                    booking = self.bookings.pop(event.timer_id)
                    allowed = event.by_governance or event.by in (event.owner, booking.payer)
                    require(allowed, "only its owner, its payer or governance cancels a booking", event)
                    self.spend(booking.payer, booking.budget, -booking.deposit)
                case "TipHeld":
                    budget = self.budget_of(event, self.grants, event.amount)
                    self.last_stakes[event.timer_id] = Stake(event.amount, budget)
                case "TimerCharged":
                    self.charged(event, grants_at_dispatch if precharges_at_once else None)
                case "TimerFired":
                    # By limit, all of a block's runs are pre-charged before the first can change a grant.
                    if grants_at_dispatch is None or not precharges_at_once:
                        grants_at_dispatch = dict(self.grants)
                    self.paid(event, grants_at_dispatch)
                    self.ran(event, triggers.get(event.deliver_id), block.header.time_ms)
        for transaction, receipt in zip(block.body.transactions, block.body.receipts, strict=True):
            self.spend(transaction.sender, None, receipt.fee)

    def accounting_at(self, block):
        """A block in which a change applies is never skipped."""
        for _, values in [change for change in self.changes if change[0] == block.height]:
            self.accounting = values.get("lane_accounting", self.accounting)
        self.changes = [change for change in self.changes if change[0] > block.height]
        return self.accounting

    def booked(self, event):
        require(event.timer_id not in self.bookings, "a timer holds one booking at a time", event)
        budget = self.budget_of(event, self.grants, event.premium + event.deposit)
        self.bookings[event.timer_id] = Booking(event.due_height, event.fee_payer, event.deposit, budget)
        self.spend(event.fee_payer, budget, event.premium + event.deposit)

    def paid(self, fire, grants):
        if booking := self.bookings.pop(fire.timer_id, None):
            require(fire.height == booking.height, "a booking runs in its block", fire)
            require(fire.fee <= booking.deposit, "a booked run costs at most its deposit", fire)
            self.spend(booking.payer, booking.budget, fire.fee - booking.deposit)
        else:
            self.spend(fire.fee_payer, self.budget_of(fire, grants, fire.fee), fire.fee)

    def charged(self, event, grants_at_precharge):
        """Once the runs are pre-charged, a forfeit comes out of the pre-charge."""
        if event.cause == "forfeit":
            stake = self.last_stakes.get(event.timer_id, Stake(0, None))
            require(event.fee <= stake.amount, "a forfeit is at most what was held", event)
            self.last_stakes[event.timer_id] = stake._replace(amount=stake.amount - event.fee)
        if event.cause == "forfeit" and grants_at_precharge is None:
            budget = stake.budget
        else:
            grants = self.grants if grants_at_precharge is None else grants_at_precharge
            budget = self.budget_of(event, grants, event.fee)
        self.spend(event.fee_payer, budget, event.fee)

    def budget_of(self, event, grants, cost):
        if event.timer_id not in self.on_allowance or not cost:
            return None
        require(budget := budget_for(event, grants), "a sponsor pays only while its allowance stands", event)
        return budget

    def spend(self, payer, budget, amount):
        if payer == address(PATRON):
            self.patron_balance -= amount
        if budget:
            self.lost[budget] += amount
            lost = self.lost[budget]
            require(lost <= budget.limit, "no sponsor loses more than it allowed", f"{lost} of {budget}")

    def ran(self, fire, trigger, time_ms):
        if trigger is None or trigger.slot is None:
            return
        now = time_ms if trigger.kind == "CLOCK" else fire.height
        require(trigger.slot <= now, "no slot runs before it has come", trigger)
        last, tries = self.last_runs.get(fire.timer_id), 1
        if last and last.kind == trigger.kind and trigger.slot <= last.slot:
            is_retry = trigger.slot == last.slot and not last.ok and last.tries <= max(CHOICES["max_retries"])
            require(is_retry, "no slot runs twice", f"{trigger} after {last}")
            tries = last.tries + 1
        self.last_runs[fire.timer_id] = Run(trigger.kind, trigger.slot, tries, fire.ok)

    def check(self, chain):
        missed = [booking for booking in self.bookings.values() if booking.height <= chain.height]
        require(not missed, "a booking runs in its block", missed)
        staked = self.live_stakes(chain)
        held = chain.balance(DEPOSITS)
        owed = sum(booking.deposit for booking in self.bookings.values()) + staked.total()
        require(held == owed, "the system account holds the live deposits and stakes", f"{held}, not {owed}")
        balance = chain.balance(address(PATRON)) + staked[address(PATRON)]
        require(balance == self.patron_balance, "a sponsor loses only what events show", balance)

    def live_stakes(self, chain):
        """By payer. No event tells of a stake's return, so the timers' records say which still stand."""
        staked, standing = Counter(), {}
        for timer in [timer for timer in all_timers(chain._ledger.state) if timer.stake]:
            require(timer.status in ("scheduled", "timed"), "a tip is held only for a run that waits", timer)
            standing[timer.id] = stake = self.last_stakes[timer.id]
            staked[timer.fee_payer] += stake.amount
        self.last_stakes = standing
        return staked


def budget_for(event, grants):
    """The grant and period in which the event's payer stands for its owner, if it does."""
    number, grant = grants.get((event.fee_payer, event.owner), (0, None))
    if grant is None or (grant.expires_at is not None and event.height > grant.expires_at):
        return None
    return Budget(
        number, (event.height - grant.height) // grant.per_blocks if grant.per_blocks else 0, grant.limit
    )
