import socket
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocktimer.abci.framing import MAX_FRAME_BYTES, FrameReader, ProtocolError, frame, parse_request, varint
from blocktimer.abci.schema import CALLS, Request, Response
from blocktimer.abci.server import AbciServer
from blocktimer.primitives.errors import BrokenInvariant

FLUSH, FLUSHED = bytes.fromhex("021200"), bytes.fromhex("021a00")

cut_points = st.lists(st.integers(0, 2_000))
sizes_around_varint_steps = st.sampled_from([0, 1, 127, 128, 129, 16_383, 16_384]).map(lambda n: b"\x80" * n)


def read_in_pieces(stream, cuts):
    reader, frames = FrameReader(), []
    for start, end in pairwise([0, *sorted(cuts), None]):
        frames += reader.feed(stream[start:end])
    return frames


def outcome(stream, cuts):
    try:
        return read_in_pieces(stream, cuts)
    except ProtocolError as error:
        return str(error)


@given(st.lists(st.binary(max_size=300) | sizes_around_varint_steps, max_size=6), cut_points)
def test_frames_come_out_whole_wherever_the_stream_is_cut(messages, cuts):
    assert read_in_pieces(b"".join(map(frame, messages)), cuts) == messages


@given(st.binary(min_size=1, max_size=300), st.data())
def test_a_frame_that_lacks_its_end_is_held_back(message, data):
    framed = frame(message)
    assert read_in_pieces(framed[: data.draw(st.integers(0, len(framed) - 1))], []) == []


@given(st.binary(max_size=60))
def test_any_bytes_give_the_same_frames_or_refusal_whole_as_byte_by_byte(stream):
    assert outcome(stream, []) == outcome(stream, range(len(stream)))


@given(st.binary(max_size=60), st.integers(1, 22))
def test_any_message_is_a_known_call_or_a_protocol_error(body, number):
    for message in (body, varint(number << 3 | 2) + frame(body)):
        with suppress(ProtocolError):
            assert parse_request(message)[0] in CALLS


def test_a_length_over_the_limit_is_refused_before_its_body_comes():
    assert read_in_pieces(varint(MAX_FRAME_BYTES), []) == []
    with pytest.raises(ProtocolError, match="limit of 134,217,728 bytes"):
        read_in_pieces(varint(MAX_FRAME_BYTES + 1), [])


def test_a_length_that_never_ends_is_refused():
    assert read_in_pieces(b"\x80" * 9, []) == []
    with pytest.raises(ProtocolError, match="more than 10 bytes"):
        read_in_pieces(b"\x80" * 10, [])


@pytest.fixture
def served(replica):
    server, faults = AbciServer("127.0.0.1", 0), []
    server.start(replica.application.answer, faults.append)
    yield server, faults
    server.stop()
    server.close()


def exchange(server, stream):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(stream)
        connection.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(65_536), b""))


def responses(server, stream):
    return [Response.FromString(message) for message in read_in_pieces(exchange(server, stream), [])]


def test_an_empty_answer_still_names_its_call(served):
    assert exchange(served[0], FLUSH) == FLUSHED


def test_pipelined_requests_are_answered_in_order(served):
    texts = [str(number) for number in range(200)]
    stream = b"".join(frame(Request(echo={"message": text}).SerializeToString()) for text in texts)
    assert [response.echo.message for response in responses(served[0], stream)] == texts


@pytest.mark.parametrize(
    ("stream", "complaint"),
    [
        (b"\xff" * 12, "limit"),
        (frame(b"\xff\xff\xff"), "no ABCI request"),
        (frame(varint(21 << 3 | 2) + b"\0"), "unknown kind"),
        (frame(varint(11 << 3 | 2) + b"\0"), "Commit came without a FinalizeBlock"),
        (frame(Request(finalize_block={"height": 0}).SerializeToString() + b"\xa2\x01\x00"), "is at block 0"),
    ],
)
def test_a_stray_client_loses_its_connection_and_the_application_goes_on(served, stream, complaint):
    server, faults = served
    (response,) = responses(server, stream + FLUSH)
    assert complaint in response.exception.error
    assert (exchange(server, FLUSH), faults) == (FLUSHED, [])


def test_after_a_fault_nothing_more_is_answered(served, replica, monkeypatch):
    server, faults = served
    fault = BrokenInvariant("two and two")

    def fail(request):
        raise fault

    monkeypatch.setattr(replica.application, "echo", fail)
    (response,) = responses(server, frame(Request(echo={"message": "x"}).SerializeToString()))
    assert "two and two" in response.exception.error
    assert faults == [fault]
    assert responses(server, FLUSH)[0].WhichOneof("call") == "exception"
