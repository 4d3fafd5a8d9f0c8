"""The chain that the tests look at: a backlog, a loop that will run dry, failures, and hostile text."""

import json
from pathlib import Path
from typing import NamedTuple

from blocktimer import Chain
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.money import COIN

MARKUP = "<img src=x onerror=alert(1)>"
FORTUNE = 2**100 + 1
BURST_SIZE, BURST_HEIGHT = 100, 28
"""The lane holds 16 of these a block, so they are still waiting when the tests begin, at block 30."""
LATER_HEIGHT = 45

HEARTBEAT = """
def init(payload):
    handle_timer(payload)


def handle_timer(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + 10, b"")
"""
BURST = """
def plan(payload):
    count, height = map(int, payload.split())
    for _ in range(count):
        pvm_host.schedule_timer(height, b"")


def handle_timer(payload):
    pass
"""
HOSTILE = f"""
def shout(payload):
    raise ValueError("</pre>{MARKUP}\\u202e")
"""


class World(NamedTuple):
    """Addresses and ids are hexadecimal, as the page shows them."""

    data: Path
    heartbeat: str
    burst: str
    hostile: str
    pauper: str
    rich: str
    late_timer: str
    failed_timer: str
    misnamed_timer: str
    far_timer: str


def build_world(folder: Path) -> World:
    with Chain.open(folder / "chain") as chain:

        def deploy(name: str, source: str, coins: int) -> bytes:
            (file := folder / name).write_text(source)
            return chain.deploy(file, fund=coins * COIN)

        def on_hostile(height: int, handler: str, **options: object) -> bytes:
            return chain.set_timeout(hostile, height, json.dumps({"_handler": handler}), **options)

        heartbeat = deploy("heartbeat.py", HEARTBEAT, 13)
        pauper = deploy("pauper.py", HEARTBEAT, 1)
        burst = deploy("burst.py", BURST, 10_000)
        hostile = deploy(f"{MARKUP}.py", HOSTILE, 1)
        chain.call(burst, "plan", f"{BURST_SIZE} {BURST_HEIGHT}")
        late = chain.timers(burst)[40].id
        chain.call(burst, "plan", f"20 {LATER_HEIGHT}")
        failed, misnamed = on_hostile(5, "shout"), on_hostile(6, MARKUP)
        far = on_hostile(2_000, MARKUP)
        chain.governance.add_schedule(MARKUP, 7, [(hostile, {"shout": MARKUP})])
        rich = chain.account("rich", FORTUNE)
        # The node adds a block of its own, to fund its dev accounts.
        chain.advance_to(29)
    found = (heartbeat, burst, hostile, pauper, rich, late, failed, misnamed, far)
    return World(folder / "chain", *map(to_hex, found))
