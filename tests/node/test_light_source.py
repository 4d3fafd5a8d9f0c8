"""Whatever an RPC sends, the light client gives the right answer or one of two errors."""

import gzip
import json
import time
from itertools import chain, repeat

import pytest

from blocktimer.node import LightClient, Unavailable
from blocktimer.node.light import answers
from blocktimer.primitives.errors import InvalidInput, InvalidProof
from tests.node.signing import equal, response

ODD_VALUES = [None, -1, "9" * 19, "\ud800", [], "0001-01-01T00:00:00+23:59"]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def with_value(document, path, value):
    if not path:
        return value
    copy = document.copy()
    copy[path[0]] = with_value(document[path[0]], path[1:], value)
    return copy


@pytest.mark.parametrize("route", ["commit", "validators"])
def test_no_odd_field_crashes_it_or_changes_what_it_trusts(consensus, route):
    consensus.sets = {1: equal("a"), 11: equal("b")}
    start, honest = consensus.light(9).trusted, consensus.light(10).trusted
    results = {"commit": consensus.commit(), "validators": consensus.validators(11, 1, 100)}
    sent, refused = dict(results), 0
    consensus.answer = lambda asked, _: response(json.dumps({"result": sent[asked]}).encode())
    for path in places(results[route]):
        for value in ODD_VALUES:
            sent[route], light = with_value(results[route], path, value), consensus.light(start)
            try:
                assert (light.latest().app_hash, light.trusted) == (consensus.app_hash(9), honest)
            except (InvalidProof, Unavailable):
                refused += 1
                assert light.trusted == start
    assert refused >= 5 * len(list(places(results[route])))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([], "does not answer at"),
        ([b"SSH-2.0\r\n\r\n"], "does not answer at"),
        (response(b"<html>", 502), "HTTP 502"),
        (response(b"", 302, b"Location: /elsewhere\r\n"), "HTTP 302"),
        (response(b"{}"), "it has no result"),
        (response(b'{"error": {"message": "\xff"}}'), "check the URL"),
        (response(b'{"other": ' + b"[" * 1_000_000), "check the URL"),
        (response(gzip.compress(b" " * 2**23), 200, b"Content-Encoding: gzip\r\n"), "check the URL"),
        (response(b'{"error": {"message": "", "data": "\\u001b pruned"}}', 500), r"'\\x1b pruned'"),
        (chain(response(b""), repeat(b" " * 2**16)), "more than 4,194,304 bytes"),
    ],
)
def test_an_answer_that_is_not_cometbfts_is_unavailable(consensus, parts, cause):
    light = consensus.light()
    consensus.answer = lambda *_: parts
    with pytest.raises(Unavailable, match=cause):
        light.latest()


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_an_answer_that_trickles_for_ever_is_cut_off(consensus, opening):
    def trickle(*_):
        yield opening
        while True:
            time.sleep(0.01)
            yield b"x"

    light = consensus.light(consensus.light().trusted, timeout=0.2)
    consensus.answer = trickle
    with pytest.raises(Unavailable, match=r"took more than 0\.2 s"):
        light.latest()


@pytest.mark.parametrize(("per_page", "pages"), [(100, 100), (1, 1), (0, 1)])
def test_pages_of_validators_come_to_an_end(consensus, per_page, pages):
    (one, *_) = consensus.validators(1, 1, 100)["validators"]
    consensus.validators = lambda **_: {"validators": [one] * per_page, "total": "10000"}
    with pytest.raises(InvalidProof, match="not those that the header names"):
        consensus.light()
    assert consensus.asked.count(("validators", 3)) == pages


def test_a_header_of_another_height_is_refused(consensus):
    other = consensus.commit(3)
    consensus.commit = lambda **_: other
    with pytest.raises(InvalidProof, match="header 3 for 2"):
        consensus.light()


@pytest.mark.parametrize(
    ("text", "time_ns"),
    [
        ("1970-01-01T00:00:01Z", 10**9),
        ("1970-01-01T00:00:01.5Z", 15 * 10**8),
        ("1970-01-01T01:00:00.000000001+01:00", 1),
    ],
)
def test_a_time_keeps_all_nine_digits(text, time_ns):
    assert answers.decode(answers.Nanoseconds, json.dumps(text)) == time_ns


def test_the_url_is_read_as_cometbft_writes_it_and_no_error_shows_its_password(consensus):
    trusted, url = consensus.light().trusted, consensus.url.replace("http://", "tcp://me:secret@")
    assert LightClient(url, trusted, clock_ns=consensus.now_ns).latest().height == 9
    with pytest.raises(InvalidProof) as refusal:
        LightClient(url, "2:" + "00" * 32)
    assert "secret" not in str(refusal.value)
    with pytest.raises(InvalidInput, match="the URL of CometBFT's RPC looks like"):
        LightClient("ftp://", trusted)
