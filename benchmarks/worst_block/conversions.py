"""Blocks of JSON that the chain turns into CBOR for a handler, and of bids that it turns back."""

import json
from functools import partial

from benchmarks.measure import Timing, require
from benchmarks.worst_block.fires import DUE, quotes
from benchmarks.worst_block.rig import Kind, Rig
from blocktimer.primitives import cbor
from blocktimer.rules.params import BASE_CYCLES

_SOURCE = """
from cowboy_sdk import actor, public

@actor
class Reader:
    @public
    def go(self, payload):
        pass

    @public
    def get_gas_bid(self, context):
        return %s
"""
_TIMERS = 60


def _fires(item: object, rig: Rig) -> Timing:
    """Each can just pay for the conversion, so no work of the actor's hides its time."""
    chain = rig.start()
    actor, costs = rig.deploy(_SOURCE % None), rig.ledger.next_block().rules.costs
    text = json.dumps(item, separators=(",", ":"))
    items = ",".join([text] * (4_000 // (len(text) + 1)))
    payload = f'{{"_handler":"go","_payload":[{items}]}}'.encode()
    price = costs.routing(len(items)) + costs.json_item(sum(map(items.count, "[{,:")))
    for number in range(_TIMERS):
        chain.set_timeout(actor, DUE, payload, price + 2 * BASE_CYCLES, client_nonce=number)
    timing = rig.block_at(DUE)
    require(
        timing.cycles >= len(rig.events("TimerFired")) * (price + BASE_CYCLES) > 0,
        "the fires got as far as converting",
    )
    return timing


KINDS: dict[str, Kind] = {
    "JSON to CBOR, of digits": partial(_fires, 0),
    "JSON to CBOR, of floats": partial(_fires, 0.5),
    "JSON to CBOR, of nested lists": partial(_fires, json.loads("[" * 60 + "]" * 60)),
    "JSON to CBOR, of nested maps": partial(_fires, json.loads('{"":' * 60 + "0" + "}" * 60)),
    "JSON to CBOR and back, in quotes": partial(
        quotes, _SOURCE % '{"max_fee_per_cycle": 50_000, "tip_per_cycle": 5}'
    ),
    "CBOR to JSON, of a bid of empty maps": partial(quotes, _SOURCE % repr(cbor.encode([{}] * 64))),
}
