"""Whether a payer can cover a run's worst case, and if it cannot, which of its means is short."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from blocktimer.fees import allowances
from blocktimer.fees.allowances import Allowance
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.settlement import Rate
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.money import format_coins
from blocktimer.timers.policies import POLICY_TYPES
from blocktimer.timers.record import Timer

LackCause = Literal[
    "balance", "allowance_spent", "allowance_too_small", "allowance_expired", "allowance_revoked"
]
_RUNS_PROVIDED_FOR = 12
"""Of a repeat that has no end."""


class Need(NamedTuple):
    payer: Address
    owner: Address
    on_allowance: bool
    amount: int
    """What one run holds."""
    runs: int = 0
    """How many runs of a repeat the advice is to provide for."""
    each: int = 0
    """What one of those costs."""

    @property
    def further(self) -> int:
        return self.runs * self.each

    @property
    def enough(self) -> int:
        """A repeat that has only `amount` pauses again after one run."""
        return self.amount + self.further

    @property
    def purpose(self) -> str:
        return f", to last for {self.runs:,} runs" if self.runs > 1 else ""

    def lasting(self, timer: Timer, fees: Iterable[int] = ()) -> "Need":
        """For a repeat, by the `fees` of its runs so far, or else by the worst case."""
        if not (timer.plan and timer.repeats):
            return self
        runs = _RUNS_PROVIDED_FOR if timer.plan.runs_left is None else timer.plan.runs_left
        return self._replace(runs=runs, each=max(fees, default=self.amount))


class Lack(NamedTuple):
    cause: LackCause
    available: int
    problem: str
    renews_at: int | None = None
    """The height from which a spent allowance covers the run again."""


def expected_rate(block: OpenBlock, timer: Timer) -> Rate:
    """What a fire would pay at this block's prices, if no agent says otherwise."""
    prices, policy = block.prices, POLICY_TYPES[block.params.policy]
    return Rate(prices.lane_basefee, prices.cell_basefee, policy.tip_fp(timer, prices, block.params))


def need_of(block: OpenBlock, timer: Timer, fees: Iterable[int] = ()) -> Need:
    """What an ordinary run holds, at this block's prices."""
    cycles, cells = min(timer.gas_limit, block.params.fire_cap), timer.cells(block.params)
    amount = expected_rate(block, timer).cost(cycles, cells)
    return Need(timer.fee_payer, timer.owner, timer.on_allowance, amount).lasting(timer, fees)


def lacks(block: OpenBlock, need: Need, height: int) -> Iterator[Lack]:
    """What a run at `height` would find short, if nothing is spent or given until then."""
    if (balance := block.till.accounts.balance(need.payer)) < need.amount:
        yield Lack("balance", balance, f"its payer {short(need.payer)} has {format_coins(balance)}")
    if need.on_allowance:
        allowance = allowances.find(block.state, need.payer, need.owner)
        if (allowance.left_at(height) if allowance else 0) < need.amount:
            yield _lack_of(allowance, need, height)


def _lack_of(allowance: Allowance | None, need: Need, height: int) -> Lack:
    whose = f"the allowance from {short(need.payer)}"
    if allowance is None:
        return Lack("allowance_revoked", 0, f"{whose} is revoked")
    if not allowance.stands_at(height):
        return Lack("allowance_expired", 0, f"{whose} stands only until block {allowance.expires_at:,}")
    left = allowance.left_at(height)
    if allowance.limit < need.amount:
        return Lack(
            "allowance_too_small", left, f"{whose} has a limit of {format_coins(allowance.limit)} coins"
        )
    spent = f"{whose} has {format_coins(left)} left of {format_coins(allowance.limit)} coins"
    return Lack("allowance_spent", left, spent, allowance.renews_after(height))


def new_grant(need: Need, replacing: int = 0) -> str:
    """`replacing` is the limit of a grant that will run out, but has not yet."""
    limit = max(need.enough, replacing + need.further)
    return (
        f"have {short(need.payer)} sponsor {short(need.owner)} anew, with a limit of "
        f"{format_coins(limit)} coins or more{need.purpose}"
    )


def lower_limits(block: OpenBlock, timer: Timer, available: int) -> str | None:
    """How to bring the worst case within `available`. None if no limits that the chain has would."""
    rate, params = expected_rate(block, timer), block.params
    if timer.repeats:
        available //= 2  # The rest is for its runs to spend.
    if "cell_limit" in block.rules.lacks or available < rate.cost(params.min_gas_limit, 0):
        return None
    spare = available - rate.cost(min(timer.gas_limit, params.fire_cap), 0)
    if spare <= 0:
        return "lower its gas_limit and cell_limit"
    return f"lower its cell_limit to {spare // block.prices.cell_basefee:,} or less"
