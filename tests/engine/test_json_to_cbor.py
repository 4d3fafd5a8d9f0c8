"""The JSON that the chain makes, on its way to a handler that declares CBOR."""

import json

import pytest

from blocktimer import Chain, envelope
from blocktimer.fees.meter import Meter
from blocktimer.ledger.codecs import json_as_cbor
from blocktimer.primitives import cbor
from blocktimer.rules.costs import MEASURED, SPEC_2

SHOP = """
import json
from cowboy_sdk import actor, public, runtime

@actor
class Shop:
    @public
    def note(self, value):
        runtime.emit_event("got", repr(value).encode())

    @public(decode="json")
    def note_json(self, value):
        runtime.emit_event("got", repr(value).encode())

    @public(decode="raw")
    def note_raw(self, value):
        runtime.emit_event("got", value)

    @public
    def get_gas_bid(self, context):
        return {"max_fee_per_cycle": 10**6, "tip_per_cycle": context["trigger_block_height"]}
"""
WRAPPED = SHOP + "".join(
    f"\ndef {name}(payload):\n    return Shop().{name}(payload)\n"
    for name in ("note", "note_json", "note_raw", "get_gas_bid")
)
BARE_BID = SHOP.replace('return {"max', 'return json.dumps({"max').replace('"]}', '"]}).encode()')
both_styles = pytest.mark.parametrize("source", [SHOP, WRAPPED], ids=["class", "wrappers"])


def got(chain):
    return [event.data.decode() for event in chain.events("got")]


def in_json(handler, value):
    return json.dumps({"_handler": handler, "_payload": value})


@both_styles
def test_a_cron_message_and_an_envelope_reach_each_handler_in_its_own_codec(executor, source):
    chain = Chain(executor=executor)
    shop, value = chain.deploy(source), {"n": [1.5, None, 2**70]}
    calls = [("note", value), ("note", 1), ("note_json", 1), ("note_raw", {"n": 1})]
    chain.governance.add_schedule("notes", 100, [(shop, {name: sent}) for name, sent in calls])
    for height, call in enumerate(calls, 2):
        chain.set_timeout(shop, height, in_json(*call))
    chain.advance_to(101)
    assert got(chain) == 2 * [repr(value), "1", "1", '{"n":1}']
    chain.verify()


def test_only_a_json_envelope_is_converted_whatever_the_bytes_look_like():
    chain = Chain()
    shop = chain.deploy(SHOP)
    chain.set_timeout(shop, 2, envelope("note", b"1"))
    chain.set_timer(shop, "note", b"1", height=3)
    chain.update_timer(chain.set_timeout(shop, 4, in_json("note", 1)), payload=envelope("note", b"1"))
    chain.update_timer(chain.set_timeout(shop, 5, envelope("note", b"1")), payload=in_json("note", 1))
    chain.update_timer(chain.set_timeout(shop, 6, in_json("note", 1)), every=9, payload=b"1")
    chain.advance_to(12)
    assert got(chain) == ["-18", "-18", "-18", "1", "-18"]


@pytest.mark.parametrize("source", [SHOP, WRAPPED, BARE_BID], ids=["class", "wrappers", "bare bytes"])
def test_a_bidding_agent_reads_and_answers_cbor(executor, source):
    chain = Chain(executor=executor, policy="auction", bid_cycles_per_quote=100_000)
    shop = chain.deploy(source)
    chain.set_timeout(shop, 7, envelope("note"), bid_agent=shop)
    chain.advance_to(7)
    [fire] = chain.events("TimerFired")
    assert (chain.events("BidAgentFailed"), fire.tip) == ([], 7 * fire.cycles_used)


def test_protocol_1_converts_nothing():
    chain = Chain(protocol_version=1, policy="auction", bid_cycles_per_quote=100_000)
    shop = chain.deploy(SHOP)
    chain.governance.add_schedule("notes", 2, [(shop, {"note": {}})])
    chain.set_timeout(shop, 3, in_json("note", {}), bid_agent=shop)
    chain.advance_to(3)
    for name in ("ScheduleExecuted", "TimerFired", "BidAgentFailed"):
        assert "CodecError" in chain.events(name)[0].error


@pytest.mark.parametrize(
    ("costs", "price"),
    [(SPEC_2, 4 * (15_000 - 4_096) + 50 * (5_000 - 48)), (MEASURED, 10 * 15_000 + 50 * (5_000 - 48))],
)
def test_a_large_payload_pays_before_it_is_converted(costs, price):
    payload = json.dumps([0] * 5_000).encode()
    assert json_as_cbor(payload, costs, meter := Meter(price, 0)) == cbor.encode([0] * 5_000)
    assert meter.cycles_used == price
    assert json_as_cbor(payload, costs, Meter(price - 1, 0)).code == "ERR_OUT_OF_GAS"


def test_json_that_cbor_cannot_carry_is_a_failure():
    assert "cannot carry" in json_as_cbor(rb'"\ud800"', SPEC_2, Meter(100, 0)).message
