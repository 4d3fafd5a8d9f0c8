"""Which handler a timer's payload names, and what that handler receives."""

import json

import pytest

from blocktimer import Chain, envelope

HANDLER, PAYLOAD = b"\x68_handler", b"\x68_payload"

ROUTED = [
    (b"\xa2" + HANDLER + b"\x64tick" + PAYLOAD + b"\x40", "tick", b""),
    (b"\xa2" + HANDLER + b"\x67on_tick" + PAYLOAD + b"\x43\x01\x02\x03", "on_tick", b"\x01\x02\x03"),
    (envelope("h", bytes(300)), "h", bytes(300)),
    (b'{"_handler":"pay","_payload":{"z": 1, "k": [4, 5]}}', "pay", b'{"k":[4,5],"z":1}'),
    (b'{"n": 7, "_handler":"pay"}', "pay", b'{"n":7}'),
    (b'{"_handler":"h"}', "h", b"{}"),
    (b' \n{"_handler":"h"} ', "h", b"{}"),
    (b'{"\\u005fhandler":"h"}', "h", b"{}"),
    (b'{"_handler":"h","_payload":null}', "h", b"null"),
    (b'{"_handler":"h","_payload":"aGk="}', "h", b'"aGk="'),
    (b'{"_handler":"h","_payload":"\\u00e9"}', "h", '"é"'.encode()),
]
UNROUTED = {
    "empty": b"",
    "keys swapped": b"\xa2" + PAYLOAD + b"\x40" + HANDLER + b"\x61h",
    "text payload": b"\xa2" + HANDLER + b"\x61h" + PAYLOAD + b"\x61x",
    "no payload": b"\xa1" + HANDLER + b"\x61h",
    "third key": b"\xa3" + HANDLER + b"\x61h" + PAYLOAD + b"\x40\x61x\x00",
    "padded name length": b"\xa2" + HANDLER + b"\x78\x01h" + PAYLOAD + b"\x40",
    "padded payload length": b"\xa2" + HANDLER + b"\x61h" + PAYLOAD + b"\x58\x01x",
    "trailing byte": envelope("h") + b"\x00",
    "cut short": envelope("h", b"abc")[:-1],
    "name not UTF-8": b"\xa2" + HANDLER + b"\x61\xff" + PAYLOAD + b"\x40",
    "empty CBOR name": b"\xa2" + HANDLER + b"\x60" + PAYLOAD + b"\x40",
    "number as name": b'{"_handler":5}',
    "empty JSON name": b'{"_handler":""}',
    "NaN": b'{"_handler":"h","_payload":NaN}',
    "UTF-16": '{"_handler":"h"}'.encode("utf-16"),
    "array": b'[{"_handler":"h"}]',
    "too deep": b'{"_handler":"h","_payload":' + b"[" * 1_500 + b"]" * 1_500 + b"}",
    "SDK interval": bytes.fromhex("0043494e54000462656174000000000000000aff"),
}

LISTENER = "def arm(payload):\n    return pvm_host.schedule_timer(2, payload)\n" + "".join(
    f"def {name}(payload):\n    pvm_host.emit_event({name!r}, payload)\n"
    for name in ("tick", "on_tick", "pay", "h", "handle_timer")
)


@pytest.fixture
def chain():
    return Chain()


def delivered(chain, payload):
    chain.call(chain.deploy(LISTENER), "arm", payload)
    chain.advance(2)
    return [(event.label, event.data) for event in chain.events("ActorEvent")]


@pytest.mark.parametrize(("payload", "handler", "received"), ROUTED, ids=range(len(ROUTED)))
def test_an_envelope_names_the_handler(chain, payload, handler, received):
    assert delivered(chain, payload) == [(handler, received)]


@pytest.mark.parametrize("kind", UNROUTED)
def test_anything_else_reaches_handle_timer_untouched(chain, kind):
    assert delivered(chain, UNROUTED[kind]) == [("handle_timer", UNROUTED[kind])]


@pytest.mark.parametrize("name", ["é" * 128, "é" * 128 + "x"], ids=["256 bytes", "257 bytes"])
def test_a_name_has_at_most_256_bytes(chain, name):
    actor, raw = chain.deploy(LISTENER), name.encode()
    cbor = b"\xa2" + HANDLER + b"\x79" + len(raw).to_bytes(2) + raw + PAYLOAD + b"\x40"
    for payload in (cbor, json.dumps({"_handler": name})):
        timer = chain.timer(chain.call(actor, "arm", payload).output)
        assert timer.handler == (name if len(raw) == 256 else "handle_timer")
