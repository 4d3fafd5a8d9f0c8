"""Calls that look like Python, on a chain and through a node alike."""

import copy
import json

import pytest

from blocktimer import COIN, Chain, InvalidInput, NotFound, Reverted
from blocktimer.primitives import cbor
from blocktimer.rules.params import BASE_CYCLES
from tests.shop import FUNCTIONS, PLAIN_CLASS, SHOP


@pytest.fixture(params=["inprocess", "sandbox", "client"])
def chain(request):
    return request.getfixturevalue("client") if request.param == "client" else Chain(executor=request.param)


@pytest.fixture
def shop(chain):
    return chain.at(chain.deploy(SHOP))


def test_values_go_and_come_back_as_each_handler_declares(shop):
    assert (shop.call.add(amount=2), shop.call.add({"amount": 3})) == ({"total": 2}, {"total": 5})
    assert shop.last_receipt.output == cbor.encode({"total": 5})
    for value in (0, 1.5, "é", b"1", [2**70], {}, {1: None}):
        assert shop.query.echo(value) == [value]
    assert shop.query.echo() == shop.query.echo(None) == [None]
    assert (shop.query.echo_json(1), shop.query.echo_json(to=shop)) == ([1], [{"to": str(shop)}])
    assert shop.query.echo(to=shop) == [{"to": shop.address}]
    assert (shop.query.bare(b"plain bytes"), shop.query.bare()) == (b"plain bytes", None)


def test_a_raw_handler_takes_bytes_and_text_as_they_are_and_keywords_as_json(shop):
    sent = [shop.query.echo_raw(value) for value in (b"\xff", "é", [1], None)]
    assert sent == [b"\xff", "é".encode(), b"[1]", b""]
    assert json.loads(shop.query.echo_raw(amount=2)) == {"amount": 2}


def test_options_never_clash_with_the_payload(chain, shop):
    alice, before = chain.account("alice"), chain.balance(shop)
    fields = {"sender": 1, "value": 2, "gas_limit": 3, "self": 4, "name": 5}
    assert shop.call(sender=alice)(value=COIN).echo(**fields) == [fields]
    assert chain.balance(shop) == before + COIN
    assert shop.call(sender=alice).who() == shop.query(sender=alice).who() == [alice] != shop.call.who()
    with pytest.raises(Reverted, match="gas_limit"):
        shop.call(gas_limit=BASE_CYCLES + 1).add(amount=1)
    assert shop.last_receipt.code == "ERR_OUT_OF_GAS"


@pytest.mark.parametrize(
    ("misuse", "remedy"),
    [
        (lambda shop: shop.call.add(1, amount=2), "one value, or keywords"),
        (lambda shop: shop.call.add(1, 2), "one value, or keywords"),
        (lambda shop: shop.call.add(amount={1}), "a set cannot be sent"),
        (lambda shop: shop.call.echo_raw(2), "bytes or text, or keywords"),
        (lambda shop: shop.call.echo_json(b"1"), r"its \.hex\(\)"),
        (lambda shop: shop.call("add"), r"call\.add\(amount=2\)"),
        (lambda shop: shop.query(value=1), "takes sender=;"),
    ],
)
def test_a_misuse_names_its_remedy_and_sends_nothing(misuse, remedy):
    chain = Chain()
    shop = chain.at(chain.deploy(SHOP))
    balances = chain.balances()
    with pytest.raises(InvalidInput, match=remedy):
        misuse(shop)
    assert chain.balances() == balances


def test_a_handle_knows_its_handlers(chain, shop):
    with pytest.raises(AttributeError, match="did you mean 'add'"):
        shop.call.ad(amount=1)
    assert dir(shop.call) == ["add", "bare", "echo", "echo_json", "echo_raw", "who"]
    assert f"{shop}: add (cbor), bare (cbor), echo (cbor), echo_json (json), echo_raw (raw)" in repr(shop)
    assert chain.at(chain.deploy(FUNCTIONS)).query["made"]("ab") == b"abab"
    with pytest.raises(NotFound, match="not a deployed actor"):
        chain.at(bytes(20))


def test_a_handle_goes_wherever_an_address_does(chain, shop):
    chain.transfer(shop, 1)
    chain.sponsor(shop, COIN)
    chain.governance.add_schedule("add", 50, [(shop, {"add": {"amount": 1}})])
    chain.set_state_watch(shop, [(shop, "total")])
    chain.set_timer(shop, "add", shop.encode.add(amount=7), height=20, bid_agent=shop)
    chain.advance(20)
    assert chain.balances()[shop] == chain.balance(shop) == 1_000 * COIN + 1
    assert [event.actor for event in chain.events("added", shop)] == [shop] == [copy.deepcopy(shop)]
    assert chain.at(shop).storage["total"] == 7


def test_storage_is_a_mapping_that_decodes_only_what_the_style_stores_as_cbor(chain, shop):
    shop.call.add(amount=2)
    assert shop.storage == {"total": 2}
    assert ("total" in shop.storage, 5 in shop.storage, shop.storage.get("none", 7)) == (True, False, 7)
    assert shop.storage.raw == {"__INITIALIZED__": b"\x01", "total": b"\x02"}

    plain = chain.at(chain.deploy(PLAIN_CLASS)).storage
    assert dict(plain) == {"seen": {1, "a"}, "by_pair": {(1, 2): 0.5}, "note": b"hello", b"\xff": -18}
    assert (plain.raw[b"\xff"], len(plain)) == (b"1", 4)

    functions = chain.at(chain.deploy(FUNCTIONS)).storage
    assert (functions["count"], functions.cbor["orders/7"]) == (b"10", {"size": 3})
    with pytest.raises(InvalidInput, match=r"read it from storage\.raw"):
        functions.cbor["count"]


def test_a_fires_output_is_listed_and_explained(chain, shop):
    adding = chain.set_timer(shop, "add", shop.encode.add(amount=2), height=10, every=10)
    chain.set_timer(shop, "bare", every=10)
    chain.set_timer(shop, "echo_raw", b"1", height=15)
    chain.advance_to(25)
    assert [(one.height, one.value) for one in chain.outputs(shop)] == [
        (10, {"total": 2}),
        (15, b"1"),
        (20, {"total": 4}),
    ]
    [last] = chain.outputs(timer_id=adding, from_height=11)
    assert last.deliver_id == chain.events("TimerFired", timer_id=adding)[-1].deliver_id
    assert (chain.outputs(to_height=9), chain.outputs(bytes(20))) == ([], [])
    assert chain.explain(adding).fires[-1].output == last.output
    assert '-> {"total": 4}' in str(chain.explain(adding))
