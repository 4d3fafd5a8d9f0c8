"""Blocks that use up budgets counted in places and not in cycles, and one that uses up every budget."""

import json
from functools import partial

from benchmarks.measure import Timing, require
from benchmarks.worst_block.actors import DENSE_CRON, FAR, stepping, tipping
from benchmarks.worst_block.calls import stepper
from benchmarks.worst_block.fires import AGENT, DUE, add_schedules, counting_quotes, light_fires, repeat
from benchmarks.worst_block.rig import SIGNER, Kind, Rig
from blocktimer.ledger.transactions import Call
from blocktimer.primitives.address import Address

_SPEND_ALL = f"def spend_all():\n    pvm_host.transfer_balance({SIGNER!r}, pvm_host.balance())"
_WORKER = """
def work(payload):
    me = pvm_host.self_address()
    for n in range(int(payload)):
        {step}

def handle_message(payload):
    work(payload)
"""
_ORDINARY = (
    "key = pvm_host.randomness(b'%d' % n); pvm_host.get_state(key); "
    f"pvm_host.set_state(key, pvm_host.schedule_timer({FAR} + n, b''))"
)
_SLOW = f"pvm_host.set_timer('work', cron='{DENSE_CRON}')"


def _removals(rig: Rig) -> int:
    params = rig.chain.params
    return params.gc_cycles_per_block // params.gc_cost_per_removal


def _expiring(rig: Rig, count: int, payload: str = "b''", batch: int = 200) -> None:
    repeat(rig, f"pvm_host.schedule_timer({FAR}, {payload}, expires_at={DUE - 1})", count, batch=batch)


def _unfunded_clock_timers(rig: Rig, agent: Address | None = None) -> None:
    """Enough for both intakes. Their tips are held, and their payer then has nothing left for the fires."""
    options = f"at_ms={rig.ledger.time_at(DUE)}, gas_limit=10_000, {tipping('1')}"
    step = f"pvm_host.set_timer('nothing', {options}, bid_agent={agent!r})"
    rig.chain.call(repeat(rig, step, 2 * rig.chain.params.max_intake_per_block, body=_SPEND_ALL), "spend_all")


def _watched(rig: Rig) -> Call:
    """The call that uses up the hits."""
    writer, watches = rig.deploy(stepping("pvm_host.set_state(b'%060d' % n, b'x')")), 16
    repeat(rig, f"pvm_host.set_state_watch(me, [({writer!r}, b'')], b'')", watches)
    return Call(writer, "go", b"0 %d" % (rig.chain.params.max_watch_hits_per_block // watches))


def _ended(rig: Rig, event: str, count: int) -> Timing:
    timing = rig.block_at(DUE)
    require(len(rig.events(event)) >= count, f"{count:,} of {event}, not {len(rig.events(event)):,}")
    return timing


def _sweep(rig: Rig) -> Timing:
    rig.start()
    _expiring(rig, _removals(rig))
    return _ended(rig, "TimerExpired", _removals(rig))


def _sweep_of_watches(rig: Rig) -> Timing:
    rig.start()
    keys = "[b'%c%d' % (65 + k, n) for k in range(16)]"
    repeat(rig, f"pvm_host.set_state_watch(me, {keys}, b'', expires_at={DUE - 1})", _removals(rig), batch=100)
    return _ended(rig, "TimerExpired", 1)


def _sweep_of_payloads(rig: Rig) -> Timing:
    rig.start()
    _expiring(rig, 100, "bytes(1_000_000)", batch=1)
    return _ended(rig, "TimerExpired", 1)


def _window(policy: str, rig: Rig) -> Timing:
    rig.start(policy=policy)
    _unfunded_clock_timers(rig)
    return _ended(rig, "TimerCancelledInsufficientFunds", rig.ledger.next_block().rules.limits.window)


def _switch(policy: str, rig: Rig) -> Timing:
    chain = rig.start(policy="fifo")
    repeat(rig, f"pvm_host.schedule_timer({DUE - 1}, b'')", 4 * chain.params.max_intake_per_block)
    chain.governance.update_config(policy=policy, at_height=DUE)
    return _ended(rig, "TimerFired", 1)


def _every_budget(step: str, rig: Rig, *, places: bool = True) -> Timing:
    """Transactions, fires, booked runs, messages and cron all do `step`. Only the auction has agents too."""
    chain = rig.start(policy="auction")
    params, worker = chain.params, rig.deploy(_WORKER.format(step=step))
    one, two = (chain.call(worker, "work", b"%d" % steps).cycles_used for steps in (1, 2))

    def work_for(cycles: int) -> bytes:
        return b"%d" % ((cycles * 0.97 - one) // (two - one) + 1)

    limit = params.booked_cycles_per_block // 10
    for _ in range(params.lane_cycles // limit + 5):
        chain.set_timer(
            worker, "work", work_for(limit), height=DUE, gas_limit=limit, max_priority_fee_per_cycle=9
        )
    for _ in range(10):
        chain.set_timer(
            worker, "work", work_for(limit), height=DUE, gas_limit=limit, booked=True, cell_limit=20_000
        )
    add_schedules(rig, [(worker, json.dumps({"work": int(work_for(params.cron_cycles_per_schedule))}))])
    agent = rig.deploy(AGENT)
    if places:
        _expiring(rig, _removals(rig))
        _unfunded_clock_timers(rig, agent)
    else:
        quotes = params.bid_cycles_per_block // rig.ledger.next_block().rules.costs.quote
        repeat(rig, f"pvm_host.schedule_timer({DUE}, b'', bid_agent={agent!r})", quotes)
    write, calls = _watched(rig), stepper(rig, step.replace("'work'", "'nothing'"))
    chain.advance_to(DUE - 2)
    messages = params.message_cycles_per_block // limit + 5
    repeat(rig, f"pvm_host.send_message({worker!r}, {work_for(limit)!r})", messages)

    rig.begin()
    if places:
        rig.fill(lambda _: write, most=1)
    rig.fill(calls)
    with counting_quotes() as quoted:
        timing = rig.seal()
    runs = [*rig.events("TimerFired"), *rig.events("ScheduleExecuted")]
    require(
        all(run.ok for run in runs),
        f"every run succeeds, not {[run.error for run in runs if not run.ok][:1]}",
    )
    used = {
        "block_cycles": sum(receipt.cycles_used for receipt in rig.block.body.receipts),
        "lane_cycles": rig.block.summary.lane.cycles_used,
        "message_cycles_per_block": sum(run.cycles_used for run in rig.events("MessageDelivered")),
        "bid_cycles_per_block": sum(quoted),
        "cron_limit": len(rig.events("ScheduleExecuted")) / 2,
    }
    if places:
        used["gc_cycles_per_block"] = len(rig.events("TimerExpired")) * params.gc_cost_per_removal
        used["max_intake_per_block"] = len(rig.events("TimerCancelledInsufficientFunds"))
    for budget, amount in used.items():
        require(amount >= 0.85 * getattr(params, budget), f"{budget} is used up, not {amount:,} of it")
    return timing


def light_timers_fired(policy: str, rig: Rig) -> int:
    repeat(rig, f"pvm_host.schedule_timer({DUE}, b'')", light_fires(rig.start(policy=policy)))
    rig.block_at(DUE)
    return sum(fire.ok for fire in rig.events("TimerFired"))


BLOCKS: dict[str, Kind] = {
    "every budget of cycles full, of reads, writes and timers": partial(
        _every_budget, _ORDINARY, places=False
    ),
    "every budget of cycles full, of dense cron expressions": partial(_every_budget, _SLOW, places=False),
    "every budget full, of reads, writes and timers": partial(_every_budget, _ORDINARY),
    "every budget full, of dense cron expressions": partial(_every_budget, _SLOW),
    "all removals": _sweep,
    "all removals, of watches with 16 keys": _sweep_of_watches,
    "removing 100 timers with 1 MB of payload": _sweep_of_payloads,
    "both intakes, and a window of unfunded timers, aging": partial(_window, "aging"),
    "both intakes, and a window of unfunded timers, auction": partial(_window, "auction"),
    "a switch to aging, with a backlog": partial(_switch, "aging"),
    "a switch to the auction, with a backlog": partial(_switch, "auction"),
}
