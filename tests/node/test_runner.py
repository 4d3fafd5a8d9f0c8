"""examples/runner.py, beside a live node and a price server on loopback."""

import gzip
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import module_from_spec, spec_from_file_location
from queue import Empty, Queue
from types import SimpleNamespace

import httpx
import pytest
from msgspec.structs import replace

from blocktimer import COIN, Chain, Reverted
from blocktimer.node import Client, Key
from blocktimer.node.producer import Producer
from blocktimer.node.single import open_node, running
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import Unauthorized
from tests.node.support import GOVERNOR, HEARTBEAT, LIVE_GENESIS, MEMBER
from tests.node.test_jobs import ASKER, ask

EXAMPLES = HEARTBEAT.parent
RUNNER, RIVAL, HOLDER = Key.dev("runner"), Key.dev("rival"), bytes([7]) * 20
GENESIS = replace(
    LIVE_GENESIS,
    accounts={to_hex(key.address): 10_000 * COIN for key in (GOVERNOR, MEMBER, RUNNER, RIVAL)},
    params=LIVE_GENESIS.params | {"runners": [to_hex(key.address) for key in (RUNNER, RIVAL)]},
)
PATIENCE_SECONDS = 60


@pytest.fixture
def prices():
    """Each request puts a queue into `asked`, and waits there for its status, body and headers."""
    asked = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.put(waiting := Queue())
            with suppress(ConnectionError, Empty):
                status, body, headers = waiting.get(timeout=PATIENCE_SECONDS)
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    def next_request():
        waiting = asked.get(timeout=PATIENCE_SECONDS)
        return lambda body, status=200, **headers: waiting.put((status, body, headers))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/prices/"
        yield SimpleNamespace(url=url, next_request=next_request, asked=asked)
        server.shutdown()


@contextmanager
def live_node(data, port=0):
    """It makes a block only for a transaction or when told, so no job times out on a slow machine."""
    with open_node(data, GENESIS, port=port, block_seconds=3_600) as node:
        producer = Producer(node.core, node.app.state.services.submitter)
        with producer.running(0), running(node) as url, Client(url, GOVERNOR) as client:
            yield SimpleNamespace(url=url, client=client, make_block=producer.make_block)


@contextmanager
def runner_process(tmp_path, *arguments, key=RUNNER):
    key.save(tmp_path / "runner.key")
    command = [sys.executable, EXAMPLES / "runner.py", tmp_path / "runner.key", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_the_oracle_outlives_each_mishap_and_the_insurer_pays_in_tokens(tmp_path, prices):
    polled = []

    def next_poll():
        while not (new := [job for job in client.jobs(poller) if job not in polled]):
            node.make_block()
        polled.extend(new)
        return prices.next_request()

    def outcome():
        line = next(line for line in runner.stdout if not line.startswith("waiting for the node"))
        return line.removeprefix(f"job {to_hex(polled[-1].id)} ").strip()

    with ExitStack() as outer, ExitStack() as first_life:
        client = (node := first_life.enter_context(live_node(tmp_path / "data"))).client
        poller = client.deploy(EXAMPLES / "poller.py", f"{prices.url}eth", fund=100 * COIN)
        insurer = client.deploy(EXAMPLES / "insurer.py", poller, fund=100 * COIN)
        client.call(insurer, "insure", json.dumps({"holder": to_hex(HOLDER), "floor": 80, "payout": 500}))
        runner = outer.enter_context(runner_process(tmp_path, node.url, prices.url))

        respond = next_poll()
        with pytest.raises(Unauthorized, match="not in runners"):
            client.reply(polled[-1], {"price": 1}, sender=MEMBER)
        respond(b'{"price": 100}')
        assert outcome() == "answered"
        with pytest.raises(Reverted, match="takes only one answer"):
            client.reply(polled[-1], {"price": 1}, sender=RIVAL)

        next_poll()(b"", 503)
        assert outcome() == "failed: HTTP 503"

        next_poll()(b'{"price": "free"}')
        assert outcome().startswith("refused: ERR_HANDLER_RAISED")  # So this one times out.

        respond = next_poll()
        client.reply(polled[-1], {"price": 90}, sender=RIVAL)
        respond(b'{"price": 1}')
        assert outcome().startswith("refused: ERR_JOB_NOT_FOUND")

        respond = next_poll()
        assert client.token_balances(HOLDER) == {}
        first_life.close()
        respond(b'{"price": 1}')
        assert runner.stdout.readline().startswith("waiting for the node")
        client = (node := outer.enter_context(live_node(tmp_path / "data", httpx.URL(node.url).port))).client
        prices.next_request()(b'{"price": 70}')
        assert outcome() == "answered"
        node.make_block()
        (cover,) = client.tokens()
        assert (cover.symbol, client.token_balances(HOLDER)) == ("COVER", {cover.id: 500})

    with Chain.open(tmp_path / "data", readonly=True) as chain:
        assert chain.verify().height == chain.height
        ended = [event for event in chain.events() if re.match("Job(?!Requested)", event.name)]
    assert [event.job_id for event in ended] == [job.id for job in polled]
    assert [(event.name, getattr(event, "runner", None)) for event in ended] == [
        ("JobAnswered", RUNNER.address),
        ("JobFailed", RUNNER.address),
        ("JobTimedOut", None),
        ("JobAnswered", RIVAL.address),
        ("JobAnswered", RUNNER.address),
    ]


def test_a_runner_whose_key_may_not_answer_says_so_and_ends(tmp_path, prices):
    with live_node(None) as node:
        ask(node.client, node.client.deploy(ASKER), f"{prices.url}eth")
        with runner_process(tmp_path, node.url, prices.url, key=MEMBER) as runner:
            prices.next_request()(b"1")
            assert (runner.wait(PATIENCE_SECONDS), runner.stdout.read().count("not in runners")) == (1, 1)


@pytest.fixture(scope="module")
def example():
    spec = spec_from_file_location("runner", EXAMPLES / "runner.py")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def test_only_plain_requests_under_the_prefix_are_taken(example, prices):
    def is_mine(*args, kind="http", **kwargs):
        return example.is_mine(SimpleNamespace(kind=kind, args=list(args), kwargs=kwargs), prices.url)

    good = f"{prices.url}eth?in=usd"
    assert is_mine(good, method="GET", timeout_blocks=9)
    outside = [prices.url.removesuffix("prices/"), f"{prices.url}../x", f"{prices.url}%2E%2e%2fx"]
    assert not any(map(is_mine, [*outside, good.encode(), None, [good]]))
    assert not any([is_mine(), is_mine(good, good), is_mine(good, kind="llm")])
    assert not any([is_mine(good, method="POST"), is_mine(good, headers={})])


def test_a_prefix_that_could_match_another_host_is_refused(example, prices, monkeypatch, capsys):
    origin = prices.url.removesuffix("/prices/")
    monkeypatch.setattr(sys, "argv", ["runner.py", "no.key", origin, origin])
    with pytest.raises(SystemExit):
        example.main()
    assert "the slash after it" in capsys.readouterr().err


def test_a_fetch_that_goes_wrong_fails_the_job(example, prices, client, monkeypatch):
    actor = client.deploy(ASKER)

    def reason(respond, path="eth"):
        job = client.job(ask(client, actor, prices.url + path))
        with ThreadPoolExecutor() as pool:
            answering = pool.submit(example.answer, client, job)
            respond()
            answering.result()
        assert client.job(job) is None
        return client.events("JobFailed")[-1].reason

    def serving(*response, **headers):
        return lambda: prices.next_request()(*response, **headers)

    assert reason(serving(b"1", 302, location=f"{prices.url}other")) == "HTTP 302"
    assert reason(serving(b" " * 16_384 + b"1")) == "the body has over 16,384 bytes"
    assert "can't decode" in reason(serving(gzip.compress(b"1"), **{"content-encoding": "gzip"}))
    assert "nan cannot be sent" in reason(serving(b"NaN"))
    assert re.search("recursion|nests deeper", reason(serving(b"[" * 8_000 + b"]" * 8_000)))
    assert "non-printable" in reason(lambda: None, "\x1b[2J")
    assert prices.asked.empty()
    monkeypatch.setattr(example, "TIMEOUT_SECONDS", 0.05)
    assert reason(lambda: None) == "TimeoutError"
