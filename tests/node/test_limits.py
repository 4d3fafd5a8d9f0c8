"""Each client's limit on free work, and HEAD."""

import re
from contextlib import ExitStack, suppress

import pytest

from blocktimer import InvalidInput
from blocktimer.node import Busy, Client, StillPending, limits
from blocktimer.node.api import guard
from blocktimer.node.client import transport
from blocktimer.node.errors import OverLimit
from blocktimer.node.limits import Buckets, RateLimit, charge, client_at
from tests.node.support import LIVE_GENESIS, NOTES, Clock, eventually, run_node

SIX_REQUESTS = RateLimit(1)


@pytest.fixture
def clock(monkeypatch):
    """The time of the buckets of the nodes that a test starts. It moves when a client sleeps."""
    clock = Clock()
    monkeypatch.setattr(guard, "Buckets", lambda rate: Buckets(rate, clock))
    monkeypatch.setattr(transport, "sleep", lambda seconds: setattr(clock, "now", clock.now + seconds))
    monkeypatch.setattr(limits, "thread_time", lambda: 0)
    return clock


def admitted(buckets, client="a", *, points=0):
    with suppress(OverLimit), buckets.admitting(client):
        charge(points)
        return True
    return False


def answered(http, tries=10, **headers):
    """How many of so many requests pass. A `{}` in a header is the request's number."""
    return sum(
        http.get("/height", headers={name: text.format(number) for name, text in headers.items()}).is_success
        for number in range(tries)
    )


def test_a_bucket_holds_a_minutes_worth_and_no_more():
    buckets = Buckets(100, clock := Clock())
    for clock.now, passing in ((0, 600), (1, 10), (1_000, 600)):
        assert sum(admitted(buckets) for _ in range(700)) == passing
    assert admitted(buckets, "b")


def test_a_debt_is_waited_off_and_is_at_most_a_minute_deep():
    buckets = Buckets(100, clock := Clock())
    assert admitted(buckets, points=10**9)
    with pytest.raises(OverLimit) as refusal, buckets.admitting("a"):
        pass
    assert refusal.value.retry_seconds == 61
    for clock.now, passes in ((60, False), (61, True)):
        assert admitted(buckets) == passes


def test_one_client_cannot_hold_every_stream():
    buckets = Buckets(1_000)
    with ExitStack() as held:
        for _ in range(limits.MAX_OPEN_REQUESTS):
            held.enter_context(buckets.admitting("a"))
        assert (admitted(buckets), admitted(buckets, "b")) == (False, True)
    assert admitted(buckets)


def test_only_the_client_that_was_away_longest_is_forgotten(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLIENTS", 2)
    buckets = Buckets(1, Clock())
    for client in "ab":
        admitted(buckets, client, points=100)
    assert [admitted(buckets, client) for client in "acab"] == [False, True, False, True]


@pytest.mark.parametrize(
    ("host", "client"),
    [
        ("192.0.2.7", "192.0.2.7"),
        ("::ffff:192.0.2.7", "192.0.2.7"),
        ("2001:db8:0:1:a:b:c:d", "2001:db8:0:1::/64"),
        ("fe80::1%eth0", "fe80::/64"),
        ("x" * 9_000, "unknown"),
    ],
    ids=range(5),
)
def test_a_client_is_an_address_or_an_ipv6_subnet(host, client):
    assert client_at(host) == client


def test_a_limited_client_is_told_when_to_return_and_still_gets_health_and_metrics(clock):
    with run_node(limit=SIX_REQUESTS) as node:
        assert answered(node.http) == 5  # The sixth lacks what the answers' bytes have cost.
        refused = node.http.post("/no/such/route", content=bytes(1 << 20))
        assert (refused.status_code, refused.json()["code"]) == (429, "ERR_BUSY")
        assert {node.http.get("/health").status_code for _ in range(20)} == {200}
        assert "blocktimer_limited_requests_total 6.0" in node.http.get("/metrics").text
        clock.now += int(refused.headers["retry-after"])
        assert answered(node.http) == 1


@pytest.mark.parametrize("body", [b"x", iter([b"x"])], ids=["sized", "chunked"])
def test_health_is_no_free_way_to_send_a_body(clock, body):
    with run_node(limit=SIX_REQUESTS) as node:
        answered(node.http)
        assert node.http.request("GET", "/health", content=body).status_code == 429


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/events"), ("GET", f"/transaction/{'00' * 32}/receipt"), ("POST", "/submit")],
    ids=["long read", "look-up", "parsing"],
)
def test_work_costs_its_time(clock, monkeypatch, method, path):
    with run_node(limit=RateLimit(1_000)) as node:
        monkeypatch.setattr(limits, "thread_time", iter([0, 45]).__next__)
        node.http.request(method, path)
        assert node.http.get("/height").headers["retry-after"] == "31"


def test_a_batch_costs_its_size(clock):
    with run_node(limit=RateLimit(10)) as node:
        assert node.http.post("/submit_batch", json={"transactions": ["00"] * 1_000}).is_success
        # 600 points, less 10 for the request, 1,000 for its transactions and some for the bytes.
        assert 42 < int(node.http.get("/height").headers["retry-after"]) < 46


def test_the_client_waits_for_its_turn_but_not_past_its_timeout(clock):
    with run_node(limit=SIX_REQUESTS) as node, Client(node.url, timeout=5) as hasty:
        assert [node.client.height for _ in range(8)] == [0] * 8
        assert clock.now == 21
        with pytest.raises(Busy, match="try again in 10 s"):
            hasty.info()
        with pytest.raises(StillPending, match="may yet run"):
            hasty.wait(bytes(32))
        assert clock.now == 21


@pytest.mark.parametrize(
    ("proxies", "forwarded", "passing"),
    [
        ([], "192.0.2.{}", 5),
        (["10.0.0.1"], "192.0.2.{}", 5),
        (["127.0.0.1"], "192.0.2.{}", 10),
        (["10.0.0.0/8, 127.0.0.1/8"], "192.0.2.{}, 10.1.2.3", 10),
        (["127.0.0.1"], "192.0.2.{}, 198.51.100.1", 5),
        (["127.0.0.1"], "2001:db8::{}", 5),
    ],
)
def test_a_forwarded_address_is_believed_only_from_a_named_proxy(clock, proxies, forwarded, passing):
    with run_node(limit=RateLimit.of(1, proxies)) as node:
        assert answered(node.http, **{"x-forwarded-for": forwarded}) == passing


@pytest.mark.parametrize("proxy", ["*", "localhost", "127.0.0.1:80", ""])
def test_a_proxy_must_be_named_by_its_address(proxy):
    with pytest.raises(InvalidInput, match="--trusted-proxy must be an address"):
        RateLimit.of(None, [proxy])


@pytest.mark.parametrize(
    ("genesis", "rate", "passing"), [(LIVE_GENESIS, None, 1), (LIVE_GENESIS, 0, 10), (None, None, 10)]
)
def test_by_default_only_a_live_node_has_a_limit(clock, monkeypatch, genesis, rate, passing):
    monkeypatch.setattr(limits, "REQUEST_POINTS", 40_000)
    with run_node(genesis=genesis, block_seconds=1, limit=RateLimit(rate)) as node:
        assert answered(node.http) == passing


def test_head_gives_the_status_and_headers_of_every_get(node):
    actor = node.client.deploy(NOTES)
    described = [
        path for path, methods in node.http.get("/openapi.json").json()["paths"].items() if "get" in methods
    ]
    statuses = set()
    # A stream has no end, and the other two change in length from one request to the next.
    for route in {*described, "/", "/docs", "/dashboard/main.js"} - {
        "/events/stream",
        "/metrics",
        "/actor/{address}/forecast",
    }:
        path = re.sub("{.*?}", "1", route.replace("{address}", actor.hex()))
        head, get = node.http.head(path), node.http.get(path)
        for answer in (head, get):
            del answer.headers["date"]
        assert (head.status_code, head.headers, head.content) == (get.status_code, get.headers, b""), path
        statuses.add(head.status_code)
    assert statuses == {200, 400, 404}
    assert node.http.head("/submit").status_code == 405
    assert node.http.post("/height").headers["allow"] == "GET, HEAD"


def test_head_of_a_stream_ends_and_leaves_nothing_open(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_REQUESTS", 1)
    with run_node(limit=RateLimit(1_000)) as node:
        head = node.http.head("/events/stream")
        assert (head.status_code, head.headers["content-type"]) == (200, "text/event-stream; charset=utf-8")
        eventually(lambda: node.http.get("/height").is_success, 5)
