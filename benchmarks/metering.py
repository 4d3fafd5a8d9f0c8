"""Handlers under the meter, against the same code as plain Python."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.measure import Row, require, side_by_side
from blocktimer import Chain

HANDLERS = """
def arithmetic(payload):
    balance = 10**12
    for day in range(20_000):
        interest = balance * 37 // 1_000_000
        balance += interest - day % 7
    return str(balance).encode()

def containers(payload):
    holdings = {}
    for number in range(10_000):
        holder = number * 7 % 997
        holdings[holder] = holdings.get(holder, 0) + number
    largest = sorted([amount for amount in holdings.values() if amount > 100])[-10:]
    return str(sum(largest)).encode()

def _is_unsafe(collateral, debt):
    return collateral * 100 < debt * 150

def calls(payload):
    unsafe = []
    for position in range(10_000):
        if _is_unsafe(position % 500, position % 311):
            unsafe.append(position)
    return str(len(unsafe)).encode()
"""
NAMES = ("arithmetic", "containers", "calls")


def rows() -> Iterator[Row]:
    plain: dict[str, Any] = {}
    exec(HANDLERS, plain)
    chain = Chain()
    actor = chain.deploy(HANDLERS)
    for name in NAMES:
        require(chain.query(actor, name) == plain[name](b""), "metered code gives the same answer")
        metered, bare = side_by_side(partial(chain.query, actor, name), partial(plain[name], b""), rounds=25)
        timings = f"{metered * 1e3:.2f} ms", f"plain Python: {bare * 1e3:.2f} ms"
        yield Row(
            f"metered handler, {name}", *timings, metered / bare, floor=5, goal=2.5, lower_is_better=True
        )
