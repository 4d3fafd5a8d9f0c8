"""Time, repeats, pauses, bookings and sponsors, through a real node."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from blocktimer import COIN, Chain, Genesis, InvalidInput, InvalidProof, Reverted
from blocktimer.node import Client, Key, upcoming
from blocktimer.node.api import chain as chain_routes
from blocktimer.node.api import common
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import Unsupported
from tests.node.support import GOVERNOR, NOTES, all_pages, run_node

START = datetime(2026, 1, 1, tzinfo=UTC)
SMALL = {"gas_limit": 50_000, "cell_limit": 100}


def populate(client):
    """One timer in each place that a timer can be, set in another order than they run in."""
    actor, alice, bob = client.deploy(NOTES), client.account("alice"), client.account("bob")
    client.sponsor(alice, 5 * COIN, per_blocks=100, sender=bob)
    client.sponsor(actor, COIN, expires_at=900, sender=alice)
    client.sponsor(bob, 2**100, sender=alice)

    def put(**plan):
        return client.set_timer(actor, "put", "key", sender=alice, **SMALL, **plan)

    timers = {
        "paused": put(every=7),
        "daily": put(cron="0 9 * * *", fee_payer=bob),
        "clock": put(at_ms=START + client.block_time_ms * timedelta(milliseconds=50)),
        "later": put(height=51, every=10, times=3),
        "plain": put(height=50),
        "booked": put(height=50, booked=True),
    }
    assert client.pause_timer(timers["paused"], sender=alice)
    return actor, alice, bob, timers


def test_the_new_reads_give_what_the_chain_in_the_folder_gives(tmp_path):
    with run_node(tmp_path / "data", Genesis(dev=True, block_time_ms=5_000)) as node:
        client = node.client
        actor, alice, bob, timers = populate(client)
        client.update_timer(timers["later"], every=20, due_height=51, sender=alice)
        client.warp(seconds=10)
        client.advance(seconds=30)
        # These share a block, which takes the calendar's first and then the oldest slot.
        soon = [client.set_timer(actor, "size", at_ms=client.time_ms + 44_000 - n * 6_000) for n in range(2)]
        soon.append(client.set_timer(actor, "size", height=client.height + 7))
        assert [timer.id for timer in client.timers()[:3]] == soon[::-1]

        def read_all(chain):
            return {
                "time": (chain.now, chain.time_ms, chain.block_time_ms),
                "timers": (chain.timers(), chain.timers(bob), chain.timers(actor)),
                "runs": {name: chain.next_runs(timer_id, 3) for name, timer_id in timers.items()},
                "allowances": [chain.allowances(who) for who in (None, alice, bob, actor)],
                "allowance": (chain.allowance(bob, alice), chain.allowance(actor, alice)),
                "proved": chain.prove_allowance(bob, alice).verify(chain.state_root),
                "terms": chain.prove(timers["booked"]).terms(chain.state_root),
                "quote": chain.quote(50, **SMALL),
                "events": (chain.events(), chain.events("AllowanceGranted", bob), chain.events(owner=actor)),
            }

        served = read_all(client)
    with Chain.open(tmp_path / "data", readonly=True) as chain:
        assert served == read_all(chain)
        assert served["time"][0] == START + timedelta(seconds=5 * chain.height + 10)
        chain.verify()
    assert served["runs"]["later"] == [51, 71, 91]
    assert [len(found) for found in served["allowances"]] == [3, 3, 2, 1]
    assert served["terms"].booked


def test_lists_hold_booked_clock_and_paused_timers_in_order_in_pages_of_any_size(node):
    actor, alice, _, timers = populate(node.client)
    in_order = [to_hex(timers[name]) for name in ("booked", "plain", "clock", "later", "daily", "paused")]
    for path in ("/timers", f"/actor/{actor.hex()}/timers"):
        for limit in (1, 4, 100):
            assert [one["id"] for page in all_pages(node.http, path, limit=limit) for one in page] == in_order
    for query in ({}, {"account": alice.hex()}):
        (whole,) = all_pages(node.http, "/allowances", **query)
        assert all_pages(node.http, "/allowances", limit=1, **query) == [[one] for one in whole]


def test_a_clock_timer_whose_height_drifts_between_two_pages_is_not_lost(node):
    *_, timers = populate(node.client)
    first = node.http.get("/timers", params={"limit": 2}).json()
    node.client.warp(seconds=20)
    second = node.http.get("/timers", params={"limit": 1, "cursor": first["next"]}).json()
    assert [one["id"] for one in second["items"]] == [to_hex(timers["clock"])]


def test_the_calendar_counts_clock_timers_in_the_lane_and_bookings_beside_it(node):
    populate(node.client)
    (due,) = all_pages(node.http, "/calendar")
    counts = [(one["height"], one["timers"], one["clock_timers"], one["booked"]) for one in due]
    assert counts == [(50, 2, 1, 1), (51, 1, 0, 0), (9 * 3_600, 1, 1, 0)]
    assert (due[0]["cycles"], due[0]["booked_cycles"]) == (100_000, 50_000)
    assert all_pages(node.http, "/calendar", from_height=51, to_height=9 * 3_600 - 1) == [due[1:2]]

    node.client.advance_to(50)
    block = node.http.get("/blocks", params={"limit": 1}).json()["items"][0]
    assert (block["dispatched"], block["lane_cycles_reserved"]) == (2, 100_000)
    assert (block["booked"], block["booked_cycles"], block["time_ms"]) == (1, 50_000, node.client.time_ms)


def test_the_calendar_reads_a_bounded_number_of_clock_timers(node, monkeypatch):
    monkeypatch.setattr(upcoming, "MAX_COUNTED_SLOTS", 2)
    monkeypatch.setattr(common, "MAX_PAGE_STEPS", 4)
    actor = node.client.deploy(NOTES)
    for second in (60, 60, 60, 70, 70):
        node.client.set_timer(actor, "size", at_ms=START + timedelta(seconds=second))
    pages = all_pages(node.http, "/calendar")
    assert [[(one["height"], one["timers"], one["cut"]) for one in page] for page in pages] == [
        [(60, 2, True)],
        [(70, 2, False)],
    ]


def test_years_pass_at_once_and_a_stream_tells_of_pauses_and_skips(client):
    actor = client.deploy(NOTES)
    yearly = client.set_timer(actor, "size", cron="0 0 1 1 *", grace_ms=timedelta(hours=1))
    with client.stream(timer_id=yearly) as stream:
        client.advance_to(datetime(2028, 1, 1, tzinfo=UTC))
        assert client.now == datetime(2028, 1, 1, tzinfo=UTC)
        client.warp(days=367)
        assert client.pause_timer(client.set_timer(actor, "size", every=5))
        assert [client.pause_timer(yearly), client.pause_timer(yearly)] == [True, False]
        assert [client.resume_timer(yearly), client.resume_timer(yearly)] == [True, False]
        names = [next(stream).name for _ in range(5)]
    assert names == ["TimerFired", "TimerFired", "TimerSkipped", "TimerPaused", "TimerResumed"]


def test_a_forecast_and_a_profile_reach_a_rare_timer_unless_told_how_far_to_look(client):
    actor = client.deploy(NOTES)
    client.set_timer(actor, "size", cron="0 0 1 1 *")
    assert (client.forecast(actor).fire_count, client.forecast(actor, horizon=100).fire_count) == (12, 0)
    assert "size" in str(client.profile(actor))


def test_a_client_reads_a_node_that_does_not_tell_its_time(node, monkeypatch):
    older = node.http.get("/chain-info").json()
    del older["time_ms"], older["block_time_ms"]
    monkeypatch.setattr(chain_routes, "reply", lambda _: common.reply_plain(older))
    assert (node.client.info().height, node.client.block_time_ms) == (0, 1_000)
    with pytest.raises(Unsupported, match="does not tell its time"):
        _ = node.client.now


def test_a_revert_takes_back_a_warp(client):
    mark = client.snapshot()
    client.warp(days=1)
    client.revert(mark)
    client.advance()
    assert client.now == START + timedelta(seconds=1)


def test_an_allowance_and_a_booking_are_proved_against_app_hashes(client):
    _, alice, bob, timers = populate(client)
    before, granted = client.info().app_hash, client.allowance(bob, alice)
    assert [client.revoke_sponsor(alice, sender=bob) for _ in range(2)] == [True, False]
    after, proof = client.info().app_hash, client.prove_allowance(bob, alice, app_hash=before)
    assert proof.verify_app_hash(before) == granted is not None
    assert client.prove_allowance(bob, alice).verify_app_hash(after) is None
    assert client.prove(timers["booked"], app_hash=before).terms_at_app_hash(before).booked
    with pytest.raises(InvalidProof):
        proof.verify_app_hash(after)
    with pytest.raises(InvalidProof):
        replace(proof, owner=Key.dev().address).verify_app_hash(before)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda client: client.advance(3, days=1), "contradict each other"),
        (lambda client: client.advance(days=-1), "time goes forward"),
        (lambda client: client.advance_to(START.replace(tzinfo=None)), "no time zone"),
        (lambda client: client.advance_to(START - timedelta(days=1)), "has passed"),
        (lambda client: client.warp(), "needs a span"),
        (lambda client: client.next_runs(bytes(32), 1_001), "number of runs"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_node_running(client, ask, message):
    with pytest.raises(InvalidInput, match=message):
        ask(client)
    client.advance()
    assert (client.height, client.now) == (1, START + timedelta(seconds=1))


def test_a_booking_that_its_sender_cannot_afford_costs_only_the_fee(client):
    actor, poor = client.deploy(NOTES), client.account("poor", COIN)
    with pytest.raises(Reverted, match="ERR_INSUFFICIENT_FUNDS") as failure:
        client.set_timer(actor, "size", height=50, booked=True, gas_limit=500_000, sender=poor)
    assert client.balance(poor) == COIN - failure.value.receipt.fee


def test_a_live_node_keeps_its_own_time(live):
    with Client(live.url, GOVERNOR) as client:
        for ask in (client.warp, client.advance):
            with pytest.raises(Unsupported, match="only a single dev node"):
                ask(days=1)
        with pytest.raises(Unsupported, match="only a single dev node"):
            client.advance_to(datetime(2100, 1, 1, tzinfo=UTC))
