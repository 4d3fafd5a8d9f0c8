"""A chain that holds every kind of record. `python -m tests.release.sample` stores it in today's format.

Run that once for each new format. The samples of released formats never change.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

from blocktimer import COIN, Chain, Reverted, envelope
from blocktimer.primitives.plain import to_plain
from blocktimer.state import FORMAT_VERSION

SAMPLES = Path(__file__).parent
BLOCKS_TO_GO_ON = 60

WORKER = """
class Worker:
    def init(self, payload):
        self.runs = 0
        pvm_host.schedule_timer(pvm_host.block_height() + 4, b"", gas_limit=50_000)

    def handle_timer(self, payload):
        self.runs += 1
        pvm_host.schedule_timer(pvm_host.block_height() + 4, b"", gas_limit=50_000)

    def note(self, payload):
        pvm_host.set_state(b"note/" + payload, str(pvm_host.block_height()).encode())
        pvm_host.emit_event("noted", payload)

    def fail(self, payload):
        raise ValueError("as asked")

    def write_to(self, payload):
        pvm_host.send_message(payload, b"hello")

    def handle_message(self, payload):
        self.last_message = payload
"""


def fill(chain):
    alice, poor, govern = chain.account("alice"), chain.account("poor", COIN), chain.governance
    worker, other = chain.deploy(WORKER), chain.deploy(WORKER)
    note, fail = envelope("note", b"x"), envelope("fail")

    def timeout(height, payload=note, sender=alice, **options):
        return chain.set_timeout(worker, height, payload, sender=sender, **options)

    chain.transfer(worker, COIN)
    chain.set_state_watch(other, [(worker, b"note/")], envelope("note", b"k" * 80), sender=alice)
    timeout(3, fail, retries=1)
    timeout(3, expires_at=2)
    timeout(3, sender=poor)
    timeout(4, bid_agent=other)
    chain.cancel_timer(timeout(9), sender=alice)
    later = timeout(40, client_nonce=7, max_priority_fee_per_cycle=900, bid_fp=5 << 96)
    chain.update_timer(later, gas_limit=60_000, sender=alice)
    chain.extend_timer(later, 500, sender=alice)
    chain.call(worker, "write_to", b"\x77" * 20)
    chain.call(worker, "write_to", other)
    with suppress(Reverted):
        chain.call(worker, "fail")
    for name, stage in (("opening", "begin"), ("closing", "end"), ("dropped", "end")):
        govern.add_schedule(name, 5, [(worker, '{"note": 1}')], stage)
    govern.update_schedule("closing", period=1)
    govern.remove_schedule("dropped")
    govern.update_config(policy="aging", at_height=11)
    govern.update_config(policy="fifo", at_height=30)
    chain.advance_to(9)
    for _ in range(8):
        timeout(11)
    chain.advance_to(10)
    chain.call(worker, "write_to", other)
    chain.advance()


def facts(chain):
    """What a later release must still read."""
    timers = [(timer.id, timer.height, timer.handler, timer.payload) for timer in chain.timers()]
    schedules = [(schedule.name, schedule.next_height) for schedule in chain.schedules()]
    known = {"height": chain.height, "root": chain.state_root, "balances": chain.balances()}
    return to_plain(known | {"timers": timers, "schedules": schedules})


def event_names(chain):
    return [[event.height, event.name] for event in chain.events()]


def store(folder):
    with Chain.open(folder / "data", policy="auction", lane_cycles=1_100_000) as chain:
        fill(chain)
        chain.export(folder / "export.jsonl")
        (ahead := chain.fork()).advance(BLOCKS_TO_GO_ON)
        expected = {"stored": facts(chain), "events": event_names(chain), "later": facts(ahead)}
    Chain.from_export(folder / "export.jsonl", folder / "imported").close()
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
    for lock in folder.glob("*/lock.mdb"):
        lock.unlink()


if __name__ == "__main__":
    if (target := SAMPLES / f"format{FORMAT_VERSION}").exists():
        sys.exit(f"{target} exists, and a released sample never changes")
    store(target)
