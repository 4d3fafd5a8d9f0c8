import json

import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocktimer.insight.decoding import MAX_FIELD_BYTES, Decoded, decoded, preview, with_decoded
from blocktimer.primitives import cbor

SET = b"\xd9\x01\x02"
STORED = cbor2.dumps({1: {"b", "a"}, (2, 3): float("inf")}, canonical=True)


@pytest.mark.parametrize(
    ("data", "codec", "form", "text"),
    [
        (b"1", "raw", "text", "1"),
        (b"1", "json", "json", "1"),
        (b"1", "cbor", "cbor", "-18"),
        (b"\x03", "raw", "hex", "0x03"),
        (b"\x80", "raw", "hex", "0x80"),
        (b"hello", "cbor", "text", "hello"),
        (b"", "cbor", "text", ""),
        (cbor.encode({"to": b"\1\2", "n": [1.5, None]}), "raw", "cbor", '{"n": [1.5, null], "to": 0x0102}'),
        (STORED, "cbor", "cbor", '{1: {"a", "b"}, [2, 3]: Infinity}'),
        (cbor.encode("é\x1b[2J\u202e"), "cbor", "cbor", r'"\u00e9\u001b[2J\u202e"'),
        (cbor.encode("é"), "cbor", "cbor", '"é"'),
        (cbor.encode(1 << 2000), "cbor", "cbor", "0x1" + "0" * 500),
        (b'{"a":1}', "raw", "json", '{"a":1}'),
        (b'{\n "a": "\\ud800"\n}', "raw", "json", r'{"a": "\ud800"}'),
        (b"{broken", "raw", "text", "{broken"),
        (cbor2.dumps([cbor2.CBORTag(35, "(a+)+")]), "cbor", "hex", "0x81d8236528612b292b"),
        ((SET + b"\x81") * 30 + b"\0", "cbor", "cbor", "{" * 30 + "0" + "}" * 30),
        (b"\x81" * 99 + b"\0", "cbor", "hex", "0x" + "81" * 99 + "00"),
    ],
)
def test_bytes_are_read_as_declared_and_guessed_only_when_luck_is_unlikely(data, codec, form, text):
    assert decoded(data, codec) == Decoded(form, text)


def test_what_is_long_is_cut_and_what_is_huge_is_not_parsed():
    long, huge = cbor.encode([0] * 1_000), cbor.encode([0] * MAX_FIELD_BYTES)
    assert preview(long) == ("[" + "0, " * 33) + "... (1,003 bytes)"
    assert (decoded(huge, "cbor").form, decoded(huge, "cbor").cut) == ("hex", True)
    assert json.loads(decoded(huge, "cbor", most=None).text) == [0] * MAX_FIELD_BYTES


def test_many_numbers_that_could_collide_are_not_put_in_a_table():
    numbers = [number * (2**61 - 1) for number in range(1_000)]
    for container in (dict.fromkeys(numbers), set(numbers)):
        assert decoded(cbor2.dumps(container), "cbor").form == "hex"


@given(
    st.sampled_from([b"", SET, b"\xa1", SET + b"\x81"]),
    st.binary(max_size=40),
    st.sampled_from(["raw", "cbor", "json"]),
)
def test_any_bytes_give_a_short_line_that_a_terminal_only_shows(start, data, codec):
    shown = decoded(start + data, codec, most=20)
    assert shown.text.isprintable()
    assert len(shown.text) <= 20


def test_a_record_keeps_its_fields_and_gains_one():
    assert with_decoded({"n": 1}, "data", b"\x02", "cbor") == {
        "n": 1,
        "data": "0x02",
        "data_decoded": {"form": "cbor", "text": "2", "cut": False},
    }
