"""Handlers that would never end, as real fires. `python -m tests.trust.runaways` prints what each cost."""

import json
import resource
import time
from textwrap import indent

from blocktimer import Chain

MEMORY_CAP = 512 << 20
OUT_OF_GAS, RAISED, QUOTA = "ERR_OUT_OF_GAS", "ERR_HANDLER_RAISED", "ERR_QUOTA_EXCEEDED"
CALL_SELF = "pvm_host.call_actor(pvm_host.self_address(), 'run', b'')"


def stubbornly(statement):
    return f"while True:\n try:\n  {statement}\n except BaseException: pass"


RUNAWAYS = {
    "an endless loop": ("while True: pass", OUT_OF_GAS),
    "deep recursion": ("def down(): return down()\ndown()", RAISED),
    "2**10**9": ("2**10**9", RAISED),
    "'a' * 10**10": ("'a' * 10**10", OUT_OF_GAS),
    "sum(range(10**12))": ("sum(range(10**12))", OUT_OF_GAS),
    "catching everything": (stubbornly("while True: pass"), OUT_OF_GAS),
    "doubling a list": ("items = [0]\nwhile True: items += items", OUT_OF_GAS),
    "writing for ever": (stubbornly("pvm_host.set_state(b'key', bytes(9_999))"), "ERR_OUT_OF_CELLS"),
    "emitting for ever": ("while True: pvm_host.emit_event('again', b'')", OUT_OF_GAS),
    "scheduling for ever": (stubbornly("pvm_host.schedule_timer(9, b'')"), OUT_OF_GAS),
    "sending for ever": ("while True: pvm_host.send_message(pvm_host.self_address(), b'')", QUOTA),
    "calling itself": (CALL_SELF, QUOTA),
    "calling itself again on failure": (stubbornly(CALL_SELF), OUT_OF_GAS),
}
ACTOR = """
def init(payload):
    pvm_host.schedule_timer(2, b'{"_handler": "run"}')
    pvm_host.schedule_timer(2, b"")

def handle_timer(payload):
    pass

def run(payload):
    pvm_host.set_state(b"trace", b"left")
"""


def fire(body):
    chain = Chain()
    actor = chain.deploy(ACTOR + indent(body, "    "))
    chain.advance()
    funds, started = chain.balance(actor), time.process_time()
    chain.advance()
    seconds = time.process_time() - started
    runaway, neighbour = chain.events("TimerFired")
    return {
        "code": runaway.code,
        "cycles": runaway.cycles_used,
        "charged": funds - chain.balance(actor) == runaway.fee + neighbour.fee,
        "rolled_back": chain.storage(actor, b"trace") is None and not chain.timers(),
        "next_fire_ran": neighbour.ok,
        "cpu_seconds": round(seconds, 3),
    }


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    for name, (body, _) in RUNAWAYS.items():
        print(json.dumps({"name": name, **fire(body)}), flush=True)
