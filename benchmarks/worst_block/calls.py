"""Blocks of calls to an actor that does one thing again and again."""

from collections.abc import Callable
from functools import partial

from benchmarks.measure import Timing
from benchmarks.worst_block.actors import DENSE_CRON, FAR, RARE_CRON, functions, stepping, table, tipping
from benchmarks.worst_block.rig import Kind, Rig
from blocktimer import Chain
from blocktimer.ledger.transactions import Call
from blocktimer.primitives.address import Address
from blocktimer.rules.params import BASE_CYCLES

_CALL_CYCLES = 800_000
_CALL_CELLS = 400_000


def _span(first: int, count: int) -> bytes:
    return b"%d %d" % (first, count)


def _steps_in_a_call(chain: Chain, actor: Address) -> tuple[int, int]:
    """How many steps make a call of a good size, and the cycles of one. It uses up steps 0 to 2."""
    chain.call(actor, "prepare", _span(0, 3))
    chain.advance()
    one, two = (chain.call(actor, "go", _span(first, first + 1)) for first in (0, 1))
    cycles, cells = max(1, two.cycles_used - one.cycles_used), max(1, two.cells_used - one.cells_used)
    return max(1, min(_CALL_CYCLES // cycles, _CALL_CELLS // cells)), cycles


def stepper(rig: Rig, step: str, **parts: str) -> Callable[[int], Call]:
    """The calls that fill a block with `step`."""
    chain, actor = rig.chain, rig.deploy(stepping(step, **parts))
    steps, cycles = _steps_in_a_call(chain, actor)
    if "before" in parts:
        batch = 10
        for first in range(3, 3 + steps + chain.params.block_cycles // cycles, batch):
            chain.call(actor, "prepare", _span(first, batch))
    return lambda number: Call(actor, "go", _span(3 + number * steps, steps))


def steps(step: str, **parts: str) -> Kind:
    def kind(rig: Rig) -> Timing:
        rig.start()
        return rig.block_of(stepper(rig, step, **parts))

    return kind


def _refused(call: str, **parts: str) -> Kind:
    return steps(f"try:\n    {call}\nexcept pvm_host.HostError:\n    continue\nraise ValueError", **parts)


def _with_timer(step: str, options: str = f"height={FAR}", payload: str = "b''") -> Kind:
    """Each step has a stored timer of its own, so that the commit has something to write."""
    return steps(
        f"timer = pvm_host.get_state(b'%d' % n)\n{step}",
        before=f"pvm_host.set_state(b'%d' % n, pvm_host.set_timer('nothing', {payload}, {options}))",
    )


def _with_one_timer(step: str, options: str, payload: str = "b''") -> Kind:
    body = f"def init():\n    pvm_host.set_state(b't', pvm_host.set_timer('nothing', {payload}, {options}))"
    return steps(step, body=body, given="timer = pvm_host.get_state(b't')")


def _calls(source: str, handler: str, payload: bytes, rig: Rig, *, fails: bool = False) -> Timing:
    rig.start()
    actor = rig.deploy(source)
    return rig.block_of(lambda _: Call(actor, handler, payload), fails=fails)


def sdk(rows: int, handler: str, times: int = 1) -> Kind:
    return partial(_calls, table(rows, times), handler, b"")


def one_sdk_call(rows: int, handler: str, times: int, rig: Rig) -> Timing:
    """For work of which a full block would take minutes."""
    rig.start()
    actor = rig.deploy(table(rows, times))
    rig.begin()
    rig.fill(lambda _: Call(actor, handler), most=1)
    return rig.seal()


def _stored(count: int, size: int) -> str:
    return f"def init():\n    for n in range({count}):\n        pvm_host.set_state(b'%d' % n, bytes({size}))"


def _watching(prefixes: str) -> str:
    watch = f"pvm_host.set_state_watch(pvm_host.self_address(), [prefix], b'', gas_limit={2 * BASE_CYCLES})"
    return f"def init():\n    for prefix in {prefixes}:\n        {watch}"


def _watched_writes(prefixes: str, rig: Rig) -> Timing:
    """The hits have a price of their own, so one in a block leaves the writes alone on the clock."""
    rig.start(max_watch_hits_per_block=1)
    return rig.block_of(stepper(rig, "pvm_host.set_state(b'%064d' % n, b'x')", body=_watching(prefixes)))


_ATTRIBUTES = """
class Table:
    def init(self):
        self.rows = [{"id": number, "who": "abc"} for number in range(500)]

    def go(self, payload):
        self.rows[0]["id"] += 1
"""
_KEYS = "keys = [b'%c' % (65 + n) * (1 + n) for n in range(16)]"
_WATCH_OF_16 = "pvm_host.set_state_watch(me, [key + b'%d' % n for key in keys], b'')"
_LARGE = "data = bytes(250_000)"


STORAGE: dict[str, Kind] = {
    "get_state": steps("pvm_host.get_state(b'%d' % (n % 1_000))", body=_stored(1_000, 8)),
    "get_state, missing keys": steps("pvm_host.get_state(b'%d' % n)"),
    "get_state, long keys": steps("pvm_host.get_state(key)", given="key = bytes(1_024)"),
    "get_state, large values": steps("pvm_host.get_state(b'%d' % (n % 4))", body=_stored(4, 250_000)),
    "scan_state_prefix": steps("pvm_host.scan_state_prefix(b'', 1_000)", body=_stored(1_000, 8)),
    "scan_state_prefix, nothing found": steps("pvm_host.scan_state_prefix(b'%d' % n, 1)"),
    "scan_state_prefix, large values": steps("pvm_host.scan_state_prefix(b'', 4)", body=_stored(4, 250_000)),
    "set_state": steps("pvm_host.set_state(b'%d' % n, b'x')"),
    "set_state, one key": steps("pvm_host.set_state(b'k', b'%d' % n)"),
    "set_state, long keys": steps("pvm_host.set_state(b'%01024d' % n, b'x')"),
    "set_state, large values": steps("pvm_host.set_state(b'%d' % n, data)", given=_LARGE),
    "set_state, watched": partial(_watched_writes, "[b'']"),
    "set_state, watched at 64 lengths": partial(
        _watched_writes, "[b'w' * n for n in range(1, 65)] + [b'0' * 64]"
    ),
    "delete_state, large values": steps(
        "pvm_host.delete_state(b'%d' % n)", before="pvm_host.set_state(b'%d' % n, bytes(100_000))"
    ),
    "delete_state": steps("pvm_host.delete_state(b'%d' % n)", before="pvm_host.set_state(b'%d' % n, b'x')"),
    "set_reserved_state and delete_reserved_state": steps(
        "pvm_host.set_reserved_state(b'__INITIALIZED__', b'1')\n"
        "pvm_host.delete_reserved_state(b'__INITIALIZED__')"
    ),
    "attributes of a plain class": partial(_calls, _ATTRIBUTES, "go", b""),
}

OTHER_CALLS: dict[str, Kind] = {
    "emit_event": steps("pvm_host.emit_event('e', b'x')"),
    "emit_event, large": steps("pvm_host.emit_event('e', data)", given="data = bytes(4_096)"),
    "send_message": steps("pvm_host.send_message(me, b'x')"),
    "send_message, large": steps("pvm_host.send_message(me, data)", given=_LARGE),
    "call_actor": steps("pvm_host.call_actor(me, 'nothing')"),
    "call_actor, a body that cannot be reused": steps(
        "pvm_host.call_actor(me, 'nothing')", body="HEIGHT = pvm_host.block_height()"
    ),
    "call_actor, failing": _refused("pvm_host.call_actor(me, 'go', b'x')"),
    "call_actor, no such handler": _refused("pvm_host.call_actor(me, 'handle_timers')", body=functions(900)),
    "balance": steps("pvm_host.balance(n.to_bytes(20, 'big'))"),
    "transfer_balance": steps("pvm_host.transfer_balance((n + 999).to_bytes(20, 'big'), 1)"),
    "randomness": steps("pvm_host.randomness()"),
    "keccak256": steps("pvm_host.keccak256(b'')"),
    "keccak256, large": steps("pvm_host.keccak256(data)", given=_LARGE),
    "charge_gas": steps("pvm_host.charge_gas(0)"),
    "context": steps("pvm_host.context()"),
    "remove_schedule, refused": _refused("pvm_host.remove_schedule('s')"),
    "a refused argument": _refused("pvm_host.get_state(7)"),
    "a refused option": _refused(f"pvm_host.schedule_timer({FAR}, b'', gas_limti=1)"),
    "large outputs": partial(_calls, "def go(payload):\n    return bytes(500_000)", "go", b""),
}

TIMER_CALLS: dict[str, Kind] = {
    "schedule_timer": steps(f"pvm_host.schedule_timer({FAR} + n, b'')"),
    "schedule_timer, with a tip": steps(
        f"pvm_host.schedule_timer({FAR} + n, b'', gas_limit=10_000, {tipping('1 + n')})"
    ),
    "schedule_timer, large": steps(f"pvm_host.schedule_timer({FAR} + n, data)", given=_LARGE),
    "schedule_timer, JSON": steps(
        f"pvm_host.schedule_timer({FAR} + n, data)",
        given="""data = b'{"_handler":"go","_payload":[%s1]}' % (b'[],' * 30)""",
    ),
    "set_timeout": steps(f"pvm_host.set_timeout(me, {FAR} + n, b'')"),
    "set_state_watch": steps("pvm_host.set_state_watch(me, [b'%d' % n], b'')"),
    "set_state_watch, 16 keys": steps(_WATCH_OF_16, given=_KEYS),
    "set_timer, a repeat": steps("pvm_host.set_timer('nothing', every=1_000 + n)"),
    "set_timer, by the clock": steps("pvm_host.set_timer('nothing', every_ms=10**7 + n)"),
    "set_timer, booked": steps(
        f"pvm_host.set_timer('nothing', height={FAR} + n, booked=True, gas_limit=10_000)"
    ),
    "set_timer, daily cron": steps("pvm_host.set_timer('nothing', cron='0 9 * * *')"),
    "set_timer, dense cron": steps(f"pvm_host.set_timer('nothing', cron='{DENSE_CRON}')"),
    "set_timer, rare cron": steps(
        f"try:\n    pvm_host.set_timer('nothing', cron='{RARE_CRON}')\nexcept pvm_host.HostError:\n    pass"
    ),
    "update_timer": _with_timer(f"pvm_host.update_timer(timer, gas_limit=10_000, {tipping('9')})"),
    "update_timer, a new repeat": _with_timer("pvm_host.update_timer(timer, every=5_000)", "every=9_000"),
    "update_timer, with a large payload stored": _with_one_timer(
        "pvm_host.update_timer(timer, gas_limit=240_000 + n % 2)", f"height={FAR}", "bytes(1_000_000)"
    ),
    "update_timer, replacing 100 KB of payload": _with_timer(
        "pvm_host.update_timer(timer, payload=b'')", payload="bytes(100_000)"
    ),
    "extend_timer": steps(
        f"pvm_host.extend_timer(pvm_host.get_state(b'%d' % n), {2 * FAR})",
        before=f"pvm_host.set_state(b'%d' % n, pvm_host.schedule_timer({FAR}, b'', expires_at={FAR}))",
    ),
    "cancel_timer": _with_timer("pvm_host.cancel_timer(timer)", f"height={FAR} + n"),
    "cancel_timer, watches of 16 keys": steps(
        "pvm_host.cancel_timer(pvm_host.get_state(b'%d' % n))",
        before=f"pvm_host.set_state(b'%d' % n, {_WATCH_OF_16})",
        given=_KEYS,
    ),
    "cancel_timer, with 100 KB of payload": _with_timer(
        "pvm_host.cancel_timer(timer)", payload="bytes(100_000)"
    ),
    "cancel_timer, just scheduled": steps(f"pvm_host.cancel_timer(pvm_host.schedule_timer({FAR} + n, b''))"),
    "pause_timer": _with_timer("pvm_host.pause_timer(timer)", "every=9_000 + n"),
    "pause_timer and resume_timer": _with_timer(
        "pvm_host.pause_timer(timer)\npvm_host.resume_timer(timer)", "every=9_000"
    ),
    "timer": _with_one_timer("pvm_host.timer(timer)", "every=9_000"),
    "next_runs": _with_one_timer("pvm_host.next_runs(timer, 1_000)", "every=9_000"),
    "next_runs, dense cron": _with_one_timer("pvm_host.next_runs(timer, 50)", f"cron='{DENSE_CRON}'"),
    "quote": steps(f"pvm_host.quote({FAR} + n)"),
    "sponsor": steps("pvm_host.sponsor((n + 999).to_bytes(20, 'big'), 1)"),
    "revoke_sponsor": steps(
        "pvm_host.revoke_sponsor((n + 999).to_bytes(20, 'big'))",
        before="pvm_host.sponsor((n + 999).to_bytes(20, 'big'), 1)",
    ),
    "allowance": steps(
        "pvm_host.allowance(me, b'o' * 20)", body="def init():\n    pvm_host.sponsor(b'o' * 20, 1)"
    ),
}

SDK: dict[str, Kind] = {
    "SDK, reading 1 row": sdk(1, "read"),
    "SDK, reading 1,000 rows": sdk(1_000, "read"),
    "SDK, indexing 1 row 100 times": sdk(1, "index", 100),
    "SDK, indexing 70 rows, under 1 KiB, 20 times": sdk(70, "index", 20),
    "SDK, writing 70 rows 10 times": sdk(70, "write", 10),
}

KINDS = STORAGE | OTHER_CALLS | TIMER_CALLS | SDK
