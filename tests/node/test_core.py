"""Readers and the block producer leave each other alone, and a dead producer shows."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from blocktimer import COIN, Chain, Genesis, InvalidInput, NotFound, StorageError
from blocktimer.insight import forecast
from blocktimer.ledger.folder import open_ledger
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.transactions import Transfer
from blocktimer.node import Busy, Client, Key, Unavailable
from blocktimer.node.api.app import create_app
from blocktimer.node.api.common import MAX_SIMULATIONS
from blocktimer.node.core import Core
from blocktimer.node.mempool import Mempool
from blocktimer.node.server import listen, serving
from blocktimer.node.single import open_node
from blocktimer.vm import PythonExecutor
from tests.node.support import HEARTBEAT, LIVE_GENESIS, NOTES, eventually, run_node


def test_a_view_keeps_its_block_while_the_chain_goes_on(node):
    payee = b"\x01" * 20
    with node.core.view() as ledger:
        node.client.transfer(payee, 5)
        assert (ledger.height, ledger.accounts.balance(payee)) == (0, 0)
    assert node.client.balance(payee) == 5


def test_reads_are_answered_from_the_sealed_block_while_another_is_open(node):
    transaction = node.client.draft(Transfer(b"\x01" * 20, 5))
    with node.core.lock:
        node.core.ledger.begin_block()
        node.core.ledger.apply(transaction)
        assert (node.client.height, node.client.balance(b"\x01" * 20)) == (0, 0)
        node.core.ledger.discard()


def test_long_forecasts_hold_up_no_block_and_one_too_many_is_refused(client, monkeypatch):
    actor, real = client.deploy(HEARTBEAT, fund=12 * COIN), forecast.forecast
    begun, finish = threading.Semaphore(0), threading.Event()

    def held_up(*arguments, **options):
        begun.release()
        finish.wait(60)
        return real(*arguments, **options)

    monkeypatch.setattr(forecast, "forecast", held_up)
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(client.forecast, actor) for _ in range(MAX_SIMULATIONS)]
        try:
            assert all(begun.acquire(timeout=60) for _ in running)
            client.advance(20)
            with pytest.raises(Busy):
                client.forecast(actor)
        finally:
            finish.set()
        assert {one.result().height for one in running} == {1}
    assert client.forecast(actor).height == 21
    with pytest.raises(InvalidInput, match="max_cycles"):
        client.forecast(actor, max_cycles=10**12)


def test_read_only_calls_run_one_at_a_time_and_hold_up_no_block(client, monkeypatch):
    actor, real = client.deploy(NOTES), Ledger.query
    begun, finish = threading.Semaphore(0), threading.Event()

    def held_up(*arguments):
        begun.release()
        finish.wait(60)
        return real(*arguments)

    monkeypatch.setattr(Ledger, "query", held_up)
    with ThreadPoolExecutor(50) as pool:  # More than the server has threads.
        calls = [pool.submit(client.query, actor, "size", "abc") for _ in range(50)]
        try:
            assert begun.acquire(timeout=60)
            assert client.transfer(actor, 1).height == 2
            assert not begun.acquire(blocking=False)
        finally:
            finish.set()
        assert {call.result() for call in calls} == {b"3"}


def test_a_node_answers_503_until_it_has_a_chain_and_follows_a_new_one():
    core = Core()
    with serving(create_app(core, Mempool(core)), core, listen("127.0.0.1", 0)) as url, Client(url) as client:
        for chain_id in (1, 2):
            with pytest.raises(Unavailable, match="no chain yet"):
                client.info()
            core.attach(ledger := open_ledger(None, PythonExecutor(), genesis=Genesis(chain_id=chain_id)))
            assert client.info().chain_id == chain_id
            core.attach(None)
            ledger.close()


def test_blocks_come_by_themselves(live):
    start = live.client.height
    eventually(lambda: live.client.height >= start + 3)
    assert live.http.get("/health").json()["status"] == "ok"


def test_a_dead_producer_shows_in_health_and_ends_submissions(monkeypatch):
    def disk_full(*_):
        raise StorageError("the disk is full")

    with run_node(block_seconds=0.01) as node:
        monkeypatch.setattr(node.core.ledger.state.store, "write", disk_full)
        eventually(lambda: node.http.get("/health").status_code == 503)
        assert node.http.get("/health").json()["status"] == "failed"
        assert str(node.core.failure) == "the disk is full"
        with pytest.raises(Unavailable, match="stopped making blocks"):
            node.client.transfer(b"\x01" * 20, 1)


def test_a_snapshot_can_be_reverted_to_again_and_again(client):
    client.deploy(HEARTBEAT)
    mark, root = client.snapshot(), client.state_root
    for _ in range(2):
        client.advance(1_500)
        later = client.snapshot()
        client.revert(mark)
        assert (client.height, client.state_root) == (1, root)
    with pytest.raises(InvalidInput, match="gone back past"):
        client.revert(later)
    with pytest.raises(NotFound, match="no snapshot"):
        client.revert(type(mark)("other"))


def test_a_folder_made_by_chain_gets_the_dev_accounts_once(tmp_path):
    with Chain.open(tmp_path / "data") as chain:
        actor = chain.deploy(NOTES)
    for height in (2, 3):
        with run_node(tmp_path / "data") as node:
            assert (node.client.height, node.client.actors()) == (height, [actor])
            assert node.client.governance.update_config(max_retries=height).ok
            assert node.client.balance(Key.dev("dev4").address) == 1_000_000 * COIN


def test_a_live_folder_stays_live_and_keeps_to_its_genesis(tmp_path):
    for genesis in (LIVE_GENESIS, LIVE_GENESIS, None):
        with run_node(tmp_path / "data", genesis, block_seconds=1) as node:
            assert (node.client.info().chain_id, node.client.info().dev) == (77, False)
    with (
        pytest.raises(InvalidInput, match="another genesis"),
        open_node(tmp_path / "data", Genesis(chain_id=77)),
    ):
        pass


def test_a_dev_node_refuses_any_other_address_before_it_listens(tmp_path, monkeypatch):
    monkeypatch.setattr("blocktimer.node.single.listen", lambda *_: pytest.fail("it tried to listen"))
    with pytest.raises(InvalidInput, match="stays on loopback"), open_node(tmp_path / "data", host="0.0.0.0"):
        pass
    assert not (tmp_path / "data").exists()
