"""How late blocks come, and how long they take, while clients keep sending the heaviest free reads.

    python -m benchmarks.reads [--replicated] [LOAD ...]

It starts a real node on loopback, and times it by the wall clock, so it wants a quiet machine.
"""

import argparse
import itertools
import math
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.measure import require
from blocktimer import COIN, Reverted
from blocktimer.abci.testnet.network import Testnet
from blocktimer.node import Busy, Client

BLOCK_SECONDS = 0.5
SECONDS_PER_LOAD = 6
CLIENTS = 4
TIMERS = 200
COLD_ACTORS = 12

SDK_COUNTER = """
from cowboy_sdk import actor, public, runtime

@actor
class Counter:
    @public
    def tick(self):
        self.storage["count"] = self.storage.get("count", 0) + 1
        runtime.schedule_after(1, "tick")

    @public
    def fill(self):
        self.storage["rows"] = list(range(1_000))

    @public
    def burn(self):
        for _ in range(1_000):
            self.storage["rows"]
"""
BURNER = """
def loop(payload):
    while True:
        pass

def host(payload):
    for number in range(10**9):
        pvm_host.get_state(number.to_bytes(4, "big"))
"""
COUNTERS = f"""
def start(payload):
    for number in range({TIMERS}):
        _arm(str(number).encode())

def handle_timer(payload):
    pvm_host.set_state(b"count", str(int(pvm_host.get_state(b"count") or b"0") + 1).encode())
    _arm(payload)

def _arm(name):
    pvm_host.schedule_timer(pvm_host.block_height() + 1, name, gas_limit=20_000)
"""
LARGE = "".join(f"def step{n}(payload):\n    return bytes([len(payload) * {n} % 7])\n" for n in range(800))

Read = Callable[[Client], object]


@contextmanager
def single_node(folder: Path) -> Iterator[Client]:
    options = ["--data", str(folder / "data"), "--port=0", f"--block-time={BLOCK_SECONDS}"]
    command = [sys.executable, "-m", "blocktimer", "node", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with Client(process.stdout.readline().split()[2]) as client:
                yield client
        finally:
            process.terminate()


@contextmanager
def replicated_node(folder: Path) -> Iterator[Client]:
    as_many_clients = ["--rate-limit=0"]  # The readers stand for a crowd, but share one address.
    with Testnet(
        folder / "network", 1, block_time=BLOCK_SECONDS, executor="inprocess", options=as_many_clients
    ) as network:
        network.start()
        network.wait_for_height(2)
        with Client(network.nodes[0].api_url, network.keys["account0"]) as client:
            yield client


def set_up(client: Client, *, with_cold_actors: bool) -> dict[str, Read]:
    """Make every block busy, and give the reads by name."""
    sources = [f"{LARGE}# {number}" for number in range(COLD_ACTORS * with_cold_actors)]
    cold = itertools.cycle([client.deploy(source) for source in sources])
    burner, sdk = client.deploy(BURNER), client.deploy(SDK_COUNTER, fund=10_000 * COIN)
    counters = client.deploy(COUNTERS, fund=100_000 * COIN)
    client.call(sdk, "fill")
    client.call(sdk, "tick")
    client.call(counters, "start")
    timer_id = client.timers(counters)[0].id
    return {
        "none": lambda _: time.sleep(BLOCK_SECONDS),
        "first call": lambda reader: reader.query(next(cold), "step1"),
        "compile": lambda reader: reader.profile(next(cold), "step1", horizon=0),
        "loop": lambda reader: reader.query(burner, "loop"),
        "host": lambda reader: reader.query(burner, "host"),
        "sdk": lambda reader: reader.query(sdk, "burn"),
        "forecast": lambda reader: reader.forecast(counters, max_cycles=50_000_000),
        "quote": lambda reader: reader.quote(reader.height + 1_000),
        "profile": lambda reader: reader.profile(burner, "loop", horizon=0),
        "explain": lambda reader: reader.explain(timer_id),
        "block": lambda reader: reader.block(reader.height),
        "pages": lambda reader: reader.timers(),
    }


def keep_reading(url: str, read: Read, stop: threading.Event) -> int:
    """Returns how many reads were answered."""
    answered = 0
    with Client(url, timeout=300) as reader:
        while not stop.is_set():
            try:
                read(reader)
            except Busy:
                stop.wait(0.05)
                continue
            except Reverted as failure:
                require(failure.code == "ERR_OUT_OF_GAS", f"a read fails only for gas, not with {failure}")
            answered += 1
    return answered


def block_totals(url: str) -> tuple[float, float]:
    """The seconds that the node has spent in blocks, and how many it has made."""
    text = httpx.get(f"{url}/metrics", timeout=300, trust_env=False).text
    seconds, count = (
        re.search(rf"^blocktimer_block_seconds_{part} (.*)", text, re.M) for part in ("sum", "count")
    )
    return float(seconds[1]), float(count[1])


def longest_gap(client: Client, seconds: float) -> float:
    """The longest time without a new block, as a client that polls sees it."""
    height, seen = client.height, [time.monotonic()]
    while (now := time.monotonic()) < seen[0] + seconds:
        time.sleep(0.02)
        if (latest := client.height) > height:
            height = latest
            seen.append(time.monotonic())
    return max(later - earlier for earlier, later in itertools.pairwise([*seen, now]))


def measure(client: Client, url: str, name: str, read: Read) -> str:
    stop, started = threading.Event(), time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        before = block_totals(url)
        readers = [pool.submit(keep_reading, url, read, stop) for _ in range(CLIENTS)]
        try:
            gap, after = longest_gap(client, SECONDS_PER_LOAD), block_totals(url)
        finally:
            stop.set()
        rate = sum(reader.result() for reader in readers) / (time.monotonic() - started)
    mean = (after[0] - before[0]) / blocks if (blocks := after[1] - before[1]) else math.nan
    return f"| {name} | {1_000 * mean:,.0f} | {1_000 * gap:,.0f} | {rate:,.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reads", description=__doc__.splitlines()[0])
    parser.add_argument("loads", nargs="*", metavar="LOAD", help="a row of the table; all by default")
    parser.add_argument("--replicated", action="store_true", help="one validator under CometBFT")
    asked = parser.parse_args()
    node = replicated_node if asked.replicated else single_node
    with TemporaryDirectory() as folder:
        with node(Path(folder)) as client:
            reads = set_up(
                client, with_cold_actors=not asked.loads or bool({"first call", "compile"} & {*asked.loads})
            )
        if unknown := set(asked.loads) - set(reads):
            parser.error(f"unknown load {unknown.pop()!r}; choose from {', '.join(reads)}")
        # A node that has just started has compiled no actor.
        with node(Path(folder)) as client:
            time.sleep(4 * BLOCK_SECONDS)
            fires = client.events("TimerFired", from_height=client.height - 1)
            require(len(fires) > TIMERS and all(fire.ok for fire in fires), "every block is busy")
            print("| load | mean block, ms | longest gap, ms | reads a second |\n| --- | --- | --- | --- |")
            for name in asked.loads or reads:
                print(measure(client, client._node.url, name, reads[name]), flush=True)


if __name__ == "__main__":
    main()
