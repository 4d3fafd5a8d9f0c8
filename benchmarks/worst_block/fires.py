"""Blocks with no transactions: fires, bookings, hits, quotes, messages and cron."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import Timing, in_a_new_process, require
from benchmarks.worst_block.actors import DENSE_CRON, IDLE, functions, stepping, table, tipping
from benchmarks.worst_block.rig import SIGNER, Kind, Rig
from blocktimer import Chain, envelope
from blocktimer.fees.meter import Meter
from blocktimer.ledger.runtime import Runtime
from blocktimer.ledger.transactions import Call
from blocktimer.primitives.address import Address
from blocktimer.primitives.execution import Outcome
from blocktimer.rules.params import BASE_CYCLES, POLICIES

DUE = 500
"""Late enough for any kind to be prepared."""
_BATCH = 200
_LEAP_DAY = datetime(2028, 2, 29, tzinfo=UTC)
_RARE = "0 0 * 2 2#5"
"""It matches on `_LEAP_DAY`, and then not for 28 years."""
_TIMER = f"pvm_host.schedule_timer({DUE}, b'')"

COUNTER = """
def tick():
    count = int.from_bytes(pvm_host.get_state(b"count") or b"", "big")
    pvm_host.set_state(b"count", (count + 1).to_bytes(8, "big"))
    pvm_host.set_timer("tick", height=pvm_host.block_height() + 1)
"""
AGENT = """
def get_gas_bid(context):
    return {"max_fee_per_cycle": 50_000, "tip_per_cycle": 5}
"""
_SDK_AGENT = """
from cowboy_sdk import codec

def init():
    pvm_host.set_state(b"tips", codec.encode([{"h": number, "tip": 5} for number in range(%d)]))

def get_gas_bid(context):
    tips = codec.decode(pvm_host.get_state(b"tips"))
    return {"max_fee_per_cycle": 50_000, "tip_per_cycle": tips[-1]["tip"]}
"""


def repeat(rig: Rig, step: str, times: int, *, body: str = "", batch: int = _BATCH) -> Address:
    """Deploy an actor, and have it do `step` this often."""
    actor = rig.deploy(stepping(step, body=body))
    for first in range(0, times, batch):
        rig.chain.call(actor, "go", b"%d %d" % (first, min(batch, times - first)))
    return actor


def light_fires(chain: Chain) -> int:
    return chain.params.lane_cycles // BASE_CYCLES


def _fired(rig: Rig, timing: Timing, *, ok: bool = True) -> Timing:
    fires = rig.events("TimerFired")
    require(
        {fire.ok for fire in fires} == {ok}, f"the fires end as meant, not as {[f.error for f in fires[:1]]}"
    )
    return timing


def _lane(step: str, *, body: str = "", ok: bool = True, **params: object) -> Kind:
    def kind(rig: Rig) -> Timing:
        repeat(rig, step, light_fires(rig.start(**params)), body=body)
        return _fired(rig, rig.block_at(DUE), ok=ok)

    return kind


def _large_payloads(options: str, rig: Rig, *, handler: str = "nothing") -> Timing:
    params = rig.start().params
    step = f"pvm_host.set_timer('{handler}', bytes(1_000_000), height={DUE}, {options})"
    repeat(rig, step, params.lane_cycles // params.fire_cap, batch=1)
    return _fired(rig, rig.block_at(DUE), ok=handler == "nothing")


def _booked(rig: Rig) -> Timing:
    params = rig.start().params
    step = f"pvm_host.set_timer('nothing', height={DUE}, every=9, booked=True, gas_limit=10_000)"
    repeat(rig, step, params.booked_cycles_per_block // 10_000)
    return _fired(rig, rig.block_at(DUE))


def _sponsored(rig: Rig) -> Timing:
    chain = rig.start()
    owner = rig.deploy(
        stepping(f"pvm_host.set_timer('nothing', height={DUE}, every=9, fee_payer={SIGNER!r})")
    )
    chain.sponsor(owner, 10**18, sender=SIGNER)
    for _ in range(0, light_fires(chain), _BATCH):
        chain.call(owner, "go", b"0 %d" % _BATCH)
    return _fired(rig, rig.block_at(DUE))


def _cron_runs(expression: str, rig: Rig, *, gas_limit: int | None = None, ok: bool = True) -> Timing:
    """The runs at one slot, each of which looks for the next."""
    chain = rig.start()
    chain.advance()
    chain.warp(seconds=_LEAP_DAY.timestamp() - rig.ledger.time_ms / 1_000 - 50)
    repeat(rig, f"pvm_host.set_timer('nothing', cron='{expression}', gas_limit={gas_limit})", 300, batch=20)
    return _fired(rig, rig.block_at(rig.ledger.height_at(int(_LEAP_DAY.timestamp()) * 1_000)), ok=ok)


def sdk_fires(rows: int, fires: int, rig: Rig, *, gas_limit: int | None = None, ok: bool = True) -> Timing:
    chain = rig.start()
    actor = rig.deploy(table(rows))
    for number in range(fires):
        chain.set_timeout(actor, DUE, envelope("read"), gas_limit, client_nonce=number)
    return _fired(rig, rig.block_at(DUE), ok=ok)


def _first_block(folder: Path) -> Timing:
    """A node loads its guest before it takes part, so that is not timed."""
    with Chain.open(folder) as chain:
        (rig := Rig(folder, None, {})).attach(chain)
        rig.ledger.make_ready()
        return _fired(rig, rig.block_at(DUE))


def after_a_restart(size: int, actors: int, gas_limit: int | None, rig: Rig) -> Timing:
    chain = rig.start()
    timer = f"pvm_host.schedule_timer({DUE}, b'', gas_limit={gas_limit})"
    for number in range(actors):
        rig.deploy(f"def init():\n    {timer}\n{IDLE}SALT = {number}\n{functions(size, number)}")
    chain.advance_to(DUE - 1)
    chain.close()
    rig.chain = None
    return in_a_new_process(_first_block, rig.folder)


def _hits(watches: int, keys: int, rig: Rig) -> Timing:
    chain = rig.start()
    writer = rig.deploy(stepping("pvm_host.set_state(b'%060d' % n, b'x')"))
    repeat(rig, f"pvm_host.set_state_watch(me, [({writer!r}, b'')], b'')", watches)
    chain.advance()
    rig.begin()
    rig.fill(lambda _: Call(writer, "go", b"0 %d" % keys), most=1)
    return _fired(rig, rig.seal())


@contextmanager
def counting_quotes() -> Iterator[list[int]]:
    """A quote has no receipt, so this notes what each counts against the block's budget for bids."""
    counted, quote = [], Runtime.quote

    def counting(runtime: Runtime, agent: Address, owner: Address, context: bytes, meter: Meter) -> Outcome:
        outcome = quote(runtime, agent, owner, context, meter)
        counted.append(runtime.block.rules.costs.quote + meter.cycles_used)
        return outcome

    with patch.object(Runtime, "quote", counting):
        yield counted


def quotes(agent: str, rig: Rig) -> Timing:
    """Only the fixing of the window is timed, or the fires would hide the quotes."""
    chain = rig.start(policy="auction")
    most = chain.params.bid_cycles_per_block // rig.ledger.next_block().rules.costs.quote
    repeat(rig, f"pvm_host.schedule_timer({DUE}, b'', bid_agent={rig.deploy(agent)!r})", min(most, 1_000))
    chain.advance_to(DUE - 1)
    rig.begin()
    with counting_quotes() as counted, rig.clocked():
        rig.ledger.plan_timers()
    require(sum(counted) >= chain.params.bid_cycles_per_block, "the agent used up the budget for bids")
    return Timing(rig.seconds, sum(counted))


def sdk_agent(rows: int) -> Kind:
    return partial(quotes, _SDK_AGENT % rows)


def _messages(rig: Rig, *, funded: bool) -> Timing:
    chain = rig.start()
    each = BASE_CYCLES if funded else rig.ledger.next_block().rules.costs.unfunded_message
    sender = chain.deploy(stepping("pvm_host.send_message(me, b'x')"), fund=10**15 * funded)
    chain.advance()
    chain.call(sender, "go", b"0 %d" % (chain.params.message_cycles_per_block // each))
    rig.begin()
    timing = rig.seal()
    ended = rig.events("MessageDelivered" if funded else "MessageFailed")
    require(bool(ended), "the messages were tried")
    return timing if funded else Timing(timing.seconds, each * len(ended))


def add_schedules(rig: Rig, messages: list[tuple[Address, str]]) -> None:
    """As many as a block runs, all due at `DUE`."""
    chain = rig.chain
    chain.advance()
    for number in range(2 * chain.params.cron_limit):
        chain.governance.add_schedule(
            f"s{number}", DUE - chain.height - 1, messages, ("begin", "end")[number % 2]
        )


def _cron(handler: str, messages: int, rig: Rig) -> Timing:
    rig.start()
    add_schedules(rig, [(rig.deploy(f"def go(payload):\n    {handler}"), '{"go":{}}')] * messages)
    return rig.block_at(DUE)


_CRON_WRITES = "for n in range(50):\n        pvm_host.set_state(pvm_host.randomness() + b'%d' % n, b'x')"

KINDS: dict[str, Kind] = {
    **{f"light fires, {policy}": _lane(_TIMER, policy=policy) for policy in POLICIES},
    "fires with tips": _lane(f"pvm_host.schedule_timer({DUE}, b'', {tipping('1 + n')})"),
    "fires that re-arm a counter": _lane(f"pvm_host.set_timer('tick', height={DUE})", body=COUNTER),
    "fires that fail and are retried": _lane(f"pvm_host.set_timer('go', height={DUE}, retries=3)", ok=False),
    "fires with no such handler": _lane(f"pvm_host.set_timer('handle_timers', height={DUE})", ok=False),
    "runs of repeats": _lane(f"pvm_host.set_timer('nothing', height={DUE}, every=9 + n)"),
    "runs of booked repeats": _booked,
    "runs of sponsored repeats": _sponsored,
    "runs of a dense cron expression": partial(_cron_runs, DENSE_CRON),
    "runs of a rare cron expression": partial(_cron_runs, _RARE),
    "runs that cannot pay for a rare cron expression": partial(_cron_runs, _RARE, gas_limit=10_000, ok=False),
    "fires with 1 MB of payload": partial(_large_payloads, "retries=0"),
    "runs with 1 MB of payload": partial(_large_payloads, "every=9"),
    "retried fires with 1 MB of payload": partial(_large_payloads, "retries=3", handler="missing"),
    "SDK fires that read 70 rows": partial(sdk_fires, 70, 600),
    "first fires of small actors after a restart": partial(after_a_restart, 700, 500, None),
    "first fires of actors of 8 KB after a restart": partial(after_a_restart, 8_000, 100, None),
    "watch hits, 16 watches of 256 keys": partial(_hits, 16, 256),
    "watch hits, 1,024 watches of 4 keys": partial(_hits, 1_024, 4),
    "quotes": partial(quotes, AGENT),
    "quotes that fail": partial(quotes, IDLE),
    "quotes by an SDK agent": sdk_agent(30),
    "messages": partial(_messages, funded=True),
    "messages, unfunded": partial(_messages, funded=False),
    "cron schedules of writes": partial(_cron, _CRON_WRITES, 1),
    "cron schedules of 256 empty calls": partial(_cron, "pass", 256),
}
