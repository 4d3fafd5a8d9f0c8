"""Commands and routes show an actor's bytes decoded, and leave the bytes as they were."""

import pytest

from tests.cli.shell import named, write
from tests.node.support import run_node
from tests.shop import SHOP

TOTAL = {"form": "cbor", "text": '{"total": 2}', "cut": False}
ORDER = {"form": "cbor", "text": '{"amount": 2}', "cut": False}
SCENARIO = """
blocks = 5

[actors.shop]
source = "shop.py"

[[step]]
do = "query"
at = 1
actor = "shop"
handler = "bare"
payload.cbor = 1.5
returns.cbor = 1.5

[[step]]
do = "set_timer"
at = 1
actor = "shop"
handler = "add"
payload.cbor = { amount = 2 }
height = 5
"""


@pytest.fixture
def node():
    with run_node() as running:
        yield running


def test_call_and_query_take_json_for_a_cbor_handler_and_print_its_value(blocktimer, node):
    shop = node.client.deploy(SHOP).hex()

    def ask(command, handler, payload, *flags):
        return blocktimer(command, shop, handler, "--payload", payload, "--node", node.url, *flags)

    receipt = ask("call", "add", '{"amount": 2}', "--json").json
    assert (receipt["output"], receipt["output_decoded"]) == ("0xa165746f74616c02", TOTAL)
    assert receipt["events"][0]["data_decoded"] == ORDER
    assert ask("call", "add", '{"amount": 1.5}').text.startswith('{"total": 3.5}\nDone')
    assert [ask("query", "bare", text).text for text in ("1", "text:1", "0x01", "cbor:1.5")] == [
        "1\n",
        "-18\n",
        "1\n",
        "1.5\n",
    ]
    assert ask("query", "echo_raw", "1").text == "1\n"
    assert "text in double quotes" in ask("call", "echo", "hello").refusal


def test_listings_and_routes_decode_payloads_outputs_events_and_storage(blocktimer, node):
    shop = node.client.deploy(SHOP).hex()

    def run(*words):
        return blocktimer(*words, "--node", node.url)

    def items(path, **query):
        return node.http.get(path, params=query).json()["items"]

    run("set-timer", shop, "add", "--payload", '{"amount": 9}', "--every", "10")
    run("update-timer", node.client.timers()[0].id.hex(), "--payload", '{"amount": 2}')
    node.client.set_timeout(shop, 99, '{"_handler": "echo", "_payload": 1}')
    node.client.advance(10)

    assert items("/timers") == run("timers", "--json").json
    assert [timer["payload_decoded"]["text"] for timer in items("/timers")] == [ORDER["text"], "1"]
    assert ORDER["text"] in run("timers").text
    assert items("/events") == (events := run("events", "--json").json)
    assert named(events, "TimerFired")[0]["output_decoded"] == items("/outputs")[0]["output_decoded"] == TOTAL
    assert '-> {"total": 2}\n' in run("events").text
    assert 'emitted added {"amount": 2}\n' in run("events").text
    assert items(f"/actors/{shop}/storage") == run("storage", shop, "--json").json
    assert run("storage", shop[:6], "tot").text.split() == ["key", "value", "total", "2"]
    assert run("handlers", shop, "--json").json["echo_json"] == "json"
    read = node.http.post("/actor/read", json={"actor": shop, "handler": "bare", "payload": "0x31"})
    assert read.json()["output_decoded"]["text"] == "-18"


def test_a_run_shows_what_steps_and_fires_return(blocktimer):
    write("shop.py", SHOP)
    text = blocktimer("run", write("plan.toml", SCENARIO)).text
    assert "query shop.bare -> 1.5\n" in text
    assert ' -> {"total": 2}\n' in text
    events = blocktimer("run", "plan.toml", "--json", "--full").json["events"]
    assert named(events, "TimerFired")[0]["output_decoded"] == TOTAL
    call = ("add", "--payload", '{"amount": 2}')
    assert blocktimer("run", "shop.py", "--call", *call, "--json").json["steps"][1]["output_decoded"] == TOTAL
    assert "CodecError" not in blocktimer("profile", "shop.py", *call).text
