"""A free read never holds up a block, on a single node or a replica. Nothing here is timed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import cbor2
import pytest

from blocktimer.ledger import transactions as tx
from blocktimer.node import Client, precedence
from blocktimer.node.api.app import create_app
from blocktimer.node.core import Core
from blocktimer.node.mempool import Mempool
from blocktimer.node.precedence import PausingStore
from blocktimer.node.server import listen, serving
from blocktimer.vm import PythonExecutor
from tests.abci.support import Replica, signed
from tests.node.support import eventually, run_node

SOURCE = """
from cowboy_sdk import actor, public, runtime

@actor
class Ticker:
    @public
    def tick(self):
        self.storage["ticks"] = self.storage.get("ticks", 0) + 1
        runtime.schedule_after(1, "tick")

    @public
    def ticks(self):
        self.storage.get("marker")
        return self.storage["ticks"]

    @public
    def compute(self):
        self.storage.get("marker")
        total = 0
        for number in range(1_000):
            total += number
        return total
"""
PATIENCE = 60


class Served(NamedTuple):
    core: Core
    client: Client
    actor: bytes
    make_block: object


@contextmanager
def single(folder):
    with run_node(folder) as node:
        actor = node.client.deploy(SOURCE)
        node.client.call(actor, "tick")
        yield Served(node.core, node.client, actor, node.client.advance)


@contextmanager
def replicated(folder):
    replica = Replica(folder)
    try:
        replica.init()
        replica.run(signed(tx.Deploy(SOURCE, b"", 10**12), 0))
        actor = replica.ledger.history.body(1).receipts[0].output
        replica.run(signed(tx.Call(actor, "tick", b"", 0), 1))
        core = replica.core
        with (
            serving(create_app(core, Mempool(core)), core, listen("127.0.0.1", 0)) as url,
            Client(url) as client,
        ):
            yield Served(core, client, actor, replica.run)
    finally:
        replica.close()


@pytest.fixture(params=[single, replicated])
def served(request, tmp_path):
    with request.param(tmp_path / "data") as one:
        yield one


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as threads:
        yield threads


@pytest.fixture
def marker(monkeypatch, pool):
    """Holds a read inside its handler, just after it has read "marker", until `go_on` is set."""
    reached, go_on, real = threading.Event(), threading.Event(), PausingStore.get

    def get(store, table, key):
        value = real(store, table, key)
        if key.endswith(b"marker"):
            reached.set()
            go_on.wait(2 * PATIENCE)
        return value

    monkeypatch.setattr(PausingStore, "get", get)
    yield reached, go_on
    go_on.set()


def watch_for_a_pause(core, monkeypatch):
    """Gives an event that is set when a read stands still, as it then does until the block ends."""
    paused, real = threading.Event(), core.lock._free.wait
    monkeypatch.setattr(precedence, "BLOCKS_TURN_SECONDS", 10 * PATIENCE)
    monkeypatch.setattr(core.lock._free, "wait", lambda seconds: (paused.set(), real(seconds)))
    return paused


def stands_still(read, paused):
    eventually(lambda: paused.is_set() or read.done())
    return not read.done()


def test_blocks_with_sdk_fires_go_on_while_a_read_is_stuck_inside_the_sdk(served, marker, pool):
    reached, go_on = marker
    read = pool.submit(served.client.query, served.actor, "ticks")
    assert reached.wait(PATIENCE)
    for _ in range(3):
        pool.submit(served.make_block).result(PATIENCE)
    assert [fire.ok for fire in served.client.events("TimerFired")] == [True] * 3
    assert not read.done()
    go_on.set()
    assert cbor2.loads(read.result()) == 1
    assert cbor2.loads(served.client.query(served.actor, "ticks")) == 4


@pytest.mark.parametrize("kind", ["query", "profile"])
def test_a_handler_that_only_computes_stands_still_for_a_block(served, marker, pool, monkeypatch, kind):
    (reached, go_on), paused = marker, watch_for_a_pause(served.core, monkeypatch)
    options = {"horizon": 0} if kind == "profile" else {}

    def ask():
        return getattr(served.client, kind)(served.actor, "compute", **options)

    read = pool.submit(ask)
    assert reached.wait(PATIENCE)
    with monkeypatch.context() as only_the_meter, served.core.lock:
        # A profile uses the store after its handler, and a pause there must not pass for this one.
        only_the_meter.setattr(
            PausingStore, "_pause", property(lambda _: lambda: None, lambda *_: None), False
        )
        go_on.set()
        assert stands_still(read, paused)
    assert read.result() == ask()


def test_compiling_for_a_read_stands_still_for_a_block(pool, monkeypatch):
    core = Core()
    paused = watch_for_a_pause(core, monkeypatch)

    def compile_for_a_read():
        with core.lock.reading():
            return PythonExecutor().prepare("def only_compiled_here(payload):\n    pass\n")

    with core.lock:
        assert stands_still(read := pool.submit(compile_for_a_read), paused)
    assert read.result().handlers == {"only_compiled_here"}


READS = {
    "query": lambda client, actor, _: client.query(actor, "ticks"),
    "forecast": lambda client, actor, _: client.forecast(actor, horizon=3),
    "quote": lambda client, *_: client.quote(5),
    "profile": lambda client, actor, _: client.profile(actor, horizon=3),
    "explain": lambda client, _, timer_id: client.explain(timer_id),
    "prove": lambda client, _, timer_id: client.prove(timer_id),
    "block": lambda client, *_: client.block(2),
    "timers": lambda client, *_: client.timers(),
    "events": lambda client, *_: client.events(),
}


def test_every_long_read_waits_for_a_block_and_look_ups_do_not(served, pool, monkeypatch):
    client, paused = served.client, watch_for_a_pause(served.core, monkeypatch)
    about = client, served.actor, client.timers()[0].id
    for name, ask in READS.items():
        paused.clear()
        with served.core.lock:
            assert client.balance(served.actor) > 0
            assert stands_still(read := pool.submit(ask, *about), paused), name
        assert read.result() == ask(*about)


def test_reads_get_their_turn_when_blocks_leave_no_gap(served, monkeypatch):
    monkeypatch.setattr(precedence, "BLOCKS_TURN_SECONDS", 0.01)
    with served.core.lock:
        assert served.client.forecast(served.actor, horizon=3).fire_count == 3
