"""Envelopes and JSON, held against `cbor2` and the standard library."""

import json

import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocktimer import InvalidInput, envelope
from blocktimer.primitives.jsontext import parse_json
from blocktimer.timers.routing import route
from tests.trust.inputs import json_values, mangled

handlers = st.text(min_size=1, max_size=60)
payloads = st.binary(max_size=30) | st.sampled_from([23, 24, 255, 256, 65_535, 65_536]).map(bytes)
json_texts = st.builds(json.dumps, json_values, ensure_ascii=st.booleans()).map(str.encode)
json_envelopes = st.fixed_dictionaries(
    {"_handler": handlers}, optional={"_payload": json_values, "x": json_values}
)


@given(handlers, payloads)
def test_a_cbor_envelope_is_canonical_and_routes_to_its_handler(handler, payload):
    sealed = envelope(handler, payload)
    assert sealed == cbor2.dumps({"_handler": handler, "_payload": payload}, canonical=True)
    assert route(sealed) == (handler, payload)


@given(mangled(st.builds(envelope, handlers, st.binary(max_size=30))))
def test_a_damaged_cbor_envelope_is_another_envelope_or_a_plain_payload(data):
    handler, payload = route(data)
    if (handler, payload) != ("handle_timer", data):
        assert cbor2.dumps({"_handler": handler, "_payload": payload}, canonical=True) == data


@given(json_envelopes)
def test_a_json_envelope_routes_its_payload_or_else_its_other_fields(outer):
    handler, payload = route(json.dumps(outer).encode())
    assert (handler, json.loads(payload)) == (outer.pop("_handler"), outer.get("_payload", outer))


@given(mangled(json_envelopes.map(json.dumps).map(str.encode)))
def test_a_damaged_json_envelope_is_another_envelope_or_a_plain_payload(data):
    handler, payload = route(data)
    if (handler, payload) != ("handle_timer", data):
        outer = json.loads(data)
        assert (handler, json.loads(payload)) == (outer.pop("_handler"), outer.get("_payload", outer))


@pytest.mark.parametrize(
    "seal", [cbor2.dumps, lambda outer: json.dumps(outer, default=list).encode()], ids=["cbor", "json"]
)
def test_a_handlers_name_has_at_most_256_bytes(seal):
    assert route(seal({"_handler": "é" * 128, "_payload": b""}))[0] == "é" * 128
    too_long = seal({"_handler": "é" * 128 + "a", "_payload": b""})
    assert route(too_long) == ("handle_timer", too_long)


@given(json_texts)
def test_json_reads_as_the_standard_library_reads_it(text):
    assert parse_json(text) == json.loads(text)


@given(mangled(json_texts) | st.text('[]{}",:\\1e-N', max_size=12).map(str.encode))
def test_damaged_json_is_refused_or_is_still_json(text):
    try:
        value = parse_json(text)
    except InvalidInput:
        return
    assert json.dumps(value, allow_nan=False) == json.dumps(json.loads(text))


@pytest.mark.parametrize(
    ("largest", "beyond"),
    [
        (b"[" * 64 + b"]" * 64, b"[" * 65 + b"]" * 65),
        (b'["' + b"[" * 99 + b'"]', b'["\\\\",' + b"[" * 64 + b"]" * 65),
        (b"9" * 400, b"9" * 401),
        (b"1e308", b"1e309"),
        (b"0", b"NaN"),
        (b"[]", b"[" * 10**6),
    ],
    ids=["depth", "brackets in text", "digits", "float range", "NaN", "a million brackets"],
)
def test_the_limits_of_json_are_exact(largest, beyond):
    assert parse_json(largest) == json.loads(largest)
    with pytest.raises(InvalidInput):
        parse_json(beyond)
    assert route(wrapped := b'{"_handler": "a", "_payload": %s}' % beyond) == ("handle_timer", wrapped)
