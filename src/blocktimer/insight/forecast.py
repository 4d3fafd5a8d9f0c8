"""What an actor's timers will do, and when the money runs out: found by running a fork ahead."""

from contextlib import closing

from blocktimer.insight.ahead import ASSUMPTION, Lookahead, ShouldStop
from blocktimer.insight.fires import fire_of
from blocktimer.insight.forecast_log import ForecastLog
from blocktimer.insight.forecast_record import Forecast, StopReason
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import parse_address, short
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import NotFound
from blocktimer.timers.table import timers_of

__all__ = ["DEFAULT_HORIZON", "DEFAULT_MAX_CYCLES", "Forecast", "forecast"]

DEFAULT_HORIZON = 2_592_000
"""Thirty days of one-second blocks."""
DEFAULT_MAX_CYCLES = 500_000_000
# Cron or another actor may yet give an actor a timer, so having none does not end the run at once.
IDLE_BLOCKS = 1_000


def forecast(
    ledger: Ledger,
    actor: bytes | str,
    *,
    horizon: int = DEFAULT_HORIZON,
    max_cycles: int = DEFAULT_MAX_CYCLES,
    should_stop: ShouldStop | None = None,
) -> Forecast:
    """Follow the timers that `actor` owns, pays for or is the target of, until one lacks funds.

    `max_cycles` bounds the work, that of other actors included. `should_stop` is asked before each block.
    """
    address = parse_address(actor, "the actor")
    whole_number(horizon, "the horizon", least=1)
    if not (ledger.actors.exists(address) or ledger.accounts.exists(address)):
        raise NotFound(f"{short(address)} is neither an actor nor an account; check the address")
    log, balance = ForecastLog(address), ledger.accounts.balance(address)
    with closing(ledger.fork(keep_blocks=0)) as fork:
        stopped_by = _run(fork, Lookahead(fork, max_cycles, should_stop), ledger.height + horizon, log)
        reached, final_balance = fork.height, fork.accounts.balance(address)
        timers_left = sum(1 for _ in timers_of(fork.state, address))
    goes_on = timers_left and not log.shortfall
    return Forecast(
        actor=address,
        height=ledger.height,
        horizon=horizon,
        reached_height=reached,
        stopped_by=stopped_by,
        assumption=ASSUMPTION,
        dry_height=reached if log.shortfall else None,
        shortfall=log.shortfall,
        estimated_dry_height=log.extrapolate(ledger.height, reached, balance, final_balance)
        if goes_on
        else None,
        balance=balance,
        final_balance=final_balance,
        fire_count=log.fire_count,
        failed_count=log.failed_count,
        total_fees=log.total_fees,
        cost_per_fire=log.total_fees // log.fire_count if log.fire_count else None,
        next_fires=tuple(log.first_fires),
        last_fire=fire_of(log.last_fire) if log.last_fire else None,
        timers_left=timers_left,
        warnings=tuple(log.warnings),
    )


def _run(fork: Ledger, ahead: Lookahead, last_height: int, log: ForecastLog) -> StopReason:
    idle_blocks = 0
    for block in ahead.blocks_through(last_height):
        dropped = log.read(block)
        if log.find_shortfall(dropped, fork):
            return "dry"
        idle_blocks = 0 if next(timers_of(fork.state, log.actor), None) else idle_blocks + 1
        if idle_blocks >= IDLE_BLOCKS:
            return "idle"
    return ahead.interruption or "horizon"
