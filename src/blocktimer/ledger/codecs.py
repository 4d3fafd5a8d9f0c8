"""Between values and the bytes of a handler's codec. Only the declaration says what bytes are."""

import msgspec

from blocktimer.fees.meter import Meter
from blocktimer.primitives import cbor
from blocktimer.primitives.errors import Failure, InvalidInput
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.jsontext import parse_json
from blocktimer.rules.costs import Costs
from blocktimer.vm.protocol import Codec


def json_as_cbor(payload: bytes, costs: Costs, meter: Meter) -> bytes | Failure:
    """For a CBOR handler, the JSON that the chain made for it: a cron message, an envelope or a context."""
    # Small containers take the longest. Signs inside text count too, as finding those would be work.
    items = sum(map(payload.count, b"[{,:"))
    meter.cycles_left -= costs.routing(len(payload)) + costs.json_item(items)
    if meter.exhausted:
        return meter.failure()
    try:
        return cbor.encode(parse_json(payload))
    except InvalidInput as error:
        return Failure(error.code, f"the handler takes CBOR, which cannot carry this JSON: {error}")


def cbor_as_json(answer: bytes, costs: Costs, meter: Meter) -> Outcome:
    """For the chain, a CBOR handler's answer. The SDK lets bare bytes through, so those stay as they are."""
    meter.cycles_left -= costs.routing(len(answer)) + costs.json_item(len(answer))
    if meter.exhausted:
        return Outcome(failure=meter.failure())
    try:
        return Outcome(msgspec.json.encode(cbor.decode(answer)))
    except (ValueError, TypeError):
        return Outcome(answer)


def returned(output: bytes, codec: Codec) -> object:
    """What a handler returned. Bare bytes from an encoded handler stay bytes, unless they are a value."""
    if codec == "raw":
        return output
    if not output:
        return None
    try:
        return cbor.decode(output, any_keys=True) if codec == "cbor" else parse_json(output)
    except InvalidInput:
        return output
