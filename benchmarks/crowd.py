"""More distinct actors than the memory for loaded code holds, against a few less than it holds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.measure import Row, require, side_by_side
from blocktimer import Chain
from blocktimer.ledger.compiled import MAX_LOADED_BYTES, OVERHEAD_BYTES

PERIOD = 20
BEATING = f"""
def init():
    pvm_host.schedule_timer(200 + %d %% {PERIOD}, b"", gas_limit=10_000)

def handle_timer():
    pvm_host.schedule_timer(pvm_host.block_height() + {PERIOD}, b"", gas_limit=10_000)
"""


def crowded_chain(actors: int, **options: Any) -> Chain:
    chain = Chain(**options)
    for number in range(actors):
        chain.deploy(BEATING % number, gas_limit=100_000)
    chain.advance_to(199)
    return chain


def rows() -> Iterator[Row]:
    fit = MAX_LOADED_BYTES // (len(BEATING) + OVERHEAD_BYTES)
    counts = fit * 21 // 20, fit * 19 // 20
    chains = [crowded_chain(count) for count in counts]
    turns = side_by_side(*(partial(chain.advance, PERIOD) for chain in chains), rounds=5)
    for chain, count in zip(chains, counts, strict=True):
        require(sum(fire.ok for fire in chain.events("TimerFired")) == 6 * count, "every actor fired in turn")
    over, under = (seconds / count for seconds, count in zip(turns, counts, strict=True))
    timings = f"{over * 1e6:.0f} µs a fire", f"{counts[1]:,} actors: {under * 1e6:.0f} µs"
    yield Row(f"{counts[0]:,} distinct actors", *timings, over / under, floor=2, lower_is_better=True)
