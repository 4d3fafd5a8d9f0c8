"""Cycles by handler and source line, from running an actor on a fork."""

from collections import Counter
from contextlib import closing

from blocktimer.fees.meter import Meter
from blocktimer.insight.ahead import Lookahead, ShouldStop, horizon_for
from blocktimer.insight.gas import suggest_gas_limit
from blocktimer.insight.profile_record import CostProfile, HandlerCost, LineCost
from blocktimer.insight.profiler import Profiler
from blocktimer.ledger.host import Execution
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address, parse_address, short
from blocktimer.primitives.checks import byte_string, name_text, whole_number
from blocktimer.primitives.errors import NO_SUCH_HANDLER, InvalidInput, TargetNotFound, Unauthorized
from blocktimer.primitives.hashing import ZERO_HASH
from blocktimer.rules.params import BASE_CYCLES, Params
from blocktimer.timers.table import timers_of
from blocktimer.vm import HandlerProfile

__all__ = ["DEFAULT_HORIZON", "DEFAULT_MAX_CYCLES", "CostProfile", "profile"]

DEFAULT_HORIZON = 100_000
DEFAULT_MAX_CYCLES = 20_000_000


def profile(
    ledger: Ledger,
    actor: bytes | str,
    handler: str | None = None,
    payload: bytes = b"",
    *,
    sender: bytes | str | None = None,
    horizon: int | None = None,
    max_cycles: int = DEFAULT_MAX_CYCLES,
    should_stop: ShouldStop | None = None,
) -> CostProfile:
    """Call `handler` if one is given, then run `horizon` blocks, and record every run of the actor's code."""
    address, notes = parse_address(actor, "the actor"), []
    if horizon is not None:
        whole_number(horizon, "the horizon")
    params, profiler = ledger.next_block().params, Profiler(ledger.actors.executor, address)
    if (found := ledger.actors.find(address)) is None:
        raise TargetNotFound(f"{short(address)} is not a deployed actor; check the address")
    with closing(ledger.fork(executor=profiler, keep_blocks=0)) as fork:
        profiler.clear()  # The fork has replayed the open block.
        profiler.overdraft = params.max_cycles_per_fire
        ahead = Lookahead(fork, max_cycles, should_stop)
        if handler is not None:
            code, deployer = found
            if name_text(handler, "the handler") in getattr(code, "private_handlers", ()):
                raise InvalidInput(
                    f"only the actor's own set_timer reaches {handler!r}; name the handler that sets that "
                    "timer, or none if it is set, and its runs are profiled"
                )
            default_sender = address if handler in code.self_only_handlers else deployer
            caller = default_sender if sender is None else parse_address(sender, "sender")
            notes += _call(fork, address, handler, payload, caller)
        if horizon is None:
            horizon = horizon_for(fork, address, least=DEFAULT_HORIZON, runs=1)
        costs = fork.next_block().rules.costs
        loading = fork.actors.loading_cycles(address, costs)
        # What a fire would pay before its handler starts, for a handler that the fork may not see fire.
        extra = Counter({handler: costs.payload_per_kib * (len(payload) // 1024)} if handler else {})
        for name in {one.handler for one in timers_of(fork.state, address) if one.plan and one.plan.cron}:
            extra[name] += costs.cron_search
        for _ in ahead.blocks_through(ledger.height + horizon):
            pass
        reached = fork.height
    handlers = tuple(
        _cost(one, profiler, BASE_CYCLES + loading + extra[one.handler], params) for one in profiler.recorded
    )
    if ahead.interruption == "work_limit":
        notes.append(f"The run met its work limit at block {reached:,}; raise max_cycles to see further.")
    elif ahead.interruption:
        notes.append(f"The run was stopped at block {reached:,}.")
    if not handlers:
        notes.append("None of its code ran. Name a handler to call, or look further ahead.")
    return CostProfile(
        actor=address,
        filename=ledger.actors.filename(address),
        height=ledger.height,
        reached_height=reached,
        default_gas_limit=params.fire_cap,
        handlers=handlers,
        notes=tuple(notes),
        loading_cycles=loading,
        executor=ledger.identity.executor_name,
    )


def _call(fork: Ledger, actor: Address, handler: str, payload: bytes, sender: Address) -> list[str]:
    """Run a handler as a transaction would, but with no fee and no signature. Returns a note if it fails."""
    runtime = (fork.builder or fork.begin_block()).runtime
    block, params = runtime.block, runtime.block.params
    byte_string(payload, "the payload", most=params.max_payload_bytes)
    execution = Execution(ZERO_HASH, None if sender == actor else sender)
    mark, meter = block.mark(), Meter(params.tx_cycles, params.tx_cells)
    if (failure := runtime.execute(execution, actor, handler, payload, sender, meter).failure) is None:
        return []
    if failure.code == NO_SUCH_HANDLER or (failure.code == Unauthorized.code and not meter.cycles_used):
        raise InvalidInput(failure.message)
    block.revert(mark)
    return [f"The call to {handler} failed, so a run that succeeds may cost more: {failure}"]


def _line_cost(runs: HandlerProfile, line: int, cycles: int) -> LineCost:
    file, own_line = runs.place(line)
    return LineCost(line=own_line, cycles=cycles, source=runs.text(line), file=file)


def _cost(runs: HandlerProfile, profiler: Profiler, least_before: int, params: Params) -> HandlerCost:
    before = max(least_before, profiler.paid_before[runs.handler])
    by_cost = sorted(runs.cycles_by_line.items(), key=lambda entry: (-entry[1], entry[0]))
    return HandlerCost(
        handler=runs.handler,
        runs=runs.runs,
        failed_runs=profiler.failures[runs.handler],
        total_cycles=runs.total_cycles,
        worst_cycles=runs.worst_cycles,
        suggested_gas_limit=suggest_gas_limit(before + runs.worst_cycles, params),
        lines=tuple(_line_cost(runs, line, cycles) for line, cycles in by_cost),
    )
