import json
import re
from decimal import Decimal

import msgspec

from blocktimer.primitives.plain import to_json

IDLE = "def tick():\n    pass"
LOOP = """
def init(payload):
    pvm_host.set_state(b"plan", payload)
    _arm(0)

def handle_timer(payload):
    beat = int(payload)
    period, last, how = pvm_host.get_state(b"plan").split()
    if beat == int(last) and how == b"stop":
        return
    _arm(beat + 1)
    if beat == int(last):
        raise ValueError("beat " + str(beat))

def _arm(beat):
    period = int(pvm_host.get_state(b"plan").split()[0])
    pvm_host.schedule_timer(pvm_host.block_height() + period, str(beat).encode())
"""


def deploy_loop(chain, *, period=10, last=-1, how="raise", **deployment):
    """Beats count from 0, and beat n is due at 1 + (n + 1) * period on a new chain."""
    return chain.deploy(LOOP, f"{period} {last} {how}", **deployment)


def stretches(explanation):
    return [(wait.first_height, wait.last_height, wait.cause) for wait in explanation.waits]


def advice(explanation):
    return "\n".join(explanation.advice)


def advised_bid(explanation):
    """The options of the bid that is advised, as they are written."""
    lines = "\n".join(
        line for line in explanation.advice if line.startswith(("Bid ", "Have its agent", "No bid"))
    )
    found = re.findall(r"(bid_fp|\w+_per_cycle)=([\d_]*\d)( << 96)?", lines)
    return {name: int(value) << (96 if shift else 0) for name, value, shift in found}


def as_json(record):
    plain = json.loads(to_json(record))
    assert list(plain) == list(msgspec.structs.asdict(record))
    return plain


def figure(pattern, text):
    """The number that stands at the `#` of `pattern`, so that a test follows the advice as it is written."""
    before, after = map(re.escape, pattern.split("#"))
    found = re.search(rf"{before}(\d(?:[\d,_.]*\d)?){after}", text)
    assert found, f"{pattern!r} is not in:\n{text}"
    return Decimal(found[1].replace(",", "")) if "." in found[1] else int(found[1].replace(",", ""))


def runs(chain, timer_id):
    return [fire.height for fire in chain.events("TimerFired", timer_id=timer_id) if fire.ok]
