"""An actor's bytes on the page: decoded, and never markup."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.world import FORTUNE, MARKUP
from tests.shop import SHOP

pytestmark = pytest.mark.xdist_group("dashboard")


def test_outputs_payloads_events_and_storage_are_decoded(tab, node):
    shop, order = node.at(node.deploy(SHOP)), {"note": MARKUP, "amount": FORTUNE}
    timer = node.set_timer(shop, "add", shop.encode.add(order), every=20)
    node.advance(20)
    total = json.dumps({"total": FORTUNE})

    tab.open(f"actor/{shop}")
    expect(tab.card("Storage")).to_contain_text(f"total{FORTUNE} CBOR")
    expect(tab.card("Emitted")).to_contain_text(f"added{json.dumps(order)} CBOR")
    expect(tab.card("Live timers")).to_contain_text(json.dumps(order))
    expect(tab.card("Recent fires")).to_contain_text(total)
    assert tab.main.locator("img").count() == 0

    tab.open(f"timer/0x{timer.hex()}")
    expect(tab.card("Payload")).to_contain_text(json.dumps(order))
    expect(tab.card("Latest output")).to_contain_text(total)
