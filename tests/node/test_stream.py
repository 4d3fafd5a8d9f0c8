"""The event stream loses nothing and repeats nothing."""

from contextlib import ExitStack
from itertools import islice

import pytest

from blocktimer import InvalidInput
from blocktimer.node import Busy, Client, CursorLost, NodeUnreachable, Rewound
from blocktimer.node.api import common
from tests.node.support import HEARTBEAT, NOTES, eventually, run_node


def test_a_stream_resumed_after_every_event_gives_the_whole_history(client):
    client.deploy(HEARTBEAT)
    client.advance(25)
    expected, seen, cursor = client.events(), [], None
    for _ in expected:
        with client.stream(from_height=0, cursor=cursor) as stream:
            seen.append(next(stream))
            cursor = stream.cursor
    assert seen == expected
    assert list(client.stream(cursor=cursor, to_height=client.height)) == []


def test_a_stream_from_now_has_what_follows_the_call_and_nothing_earlier(client):
    actor = client.deploy(NOTES)
    client.call(actor, "put", "before")
    with client.stream("noted", actor) as stream:
        client.call(client.deploy(NOTES), "put", "another's")
        client.call(actor, "put", "after")
        assert next(stream).data == b"after"


def test_a_reader_that_falls_far_behind_holds_up_nothing_and_misses_nothing(client):
    client.deploy(HEARTBEAT)
    with client.stream(from_height=1, to_height=6_000) as stream:
        client.advance_to(6_050)
        assert list(stream) == client.events(from_height=1, to_height=6_000)


def test_a_revert_is_announced_and_the_new_history_follows(client):
    actor = client.deploy(NOTES)
    mark = client.snapshot()
    client.call(actor, "put", "undone")
    client.call(actor, "put", "undone too")
    with client.stream("noted", from_height=0) as stream:
        assert [event.data for event in islice(stream, 2)] == [b"undone", b"undone too"]
        stale = stream.cursor
        client.revert(mark)
        client.call(actor, "put", "kept")
        assert next(stream) == Rewound(mark.height)
        assert next(stream).data == b"kept"
    rewound, kept = client.stream("noted", cursor=stale, to_height=client.height)
    assert (rewound, kept.data) == (Rewound(mark.height), b"kept")


def test_a_browser_resumes_by_last_event_id(node):
    actor = node.client.deploy(NOTES)
    for text in ("one", "two"):
        node.client.call(actor, "put", text)
    with node.client.stream("noted", from_height=0) as stream:
        next(stream)
    headers = {"last-event-id": stream.cursor}
    with node.http.stream("GET", "/events/stream?from_height=0", headers=headers) as response:
        assert b"two".hex() in next(line for line in response.iter_lines() if "ActorEvent" in line)


def test_a_stream_goes_on_across_a_restart(tmp_path):
    with ExitStack() as stack:
        with run_node(tmp_path / "data") as first:
            actor = first.client.deploy(NOTES)
            stream = stack.enter_context(stack.enter_context(Client(first.url)).stream("noted"))
            first.client.call(actor, "put", "one")
            assert next(stream).data == b"one"
            impatient = first.client.stream(retry_seconds=0)
        with pytest.raises(NodeUnreachable):
            next(impatient)
        with run_node(tmp_path / "data", port=first.http.base_url.port) as second:
            second.client.call(actor, "put", "two")
            assert next(stream).data == b"two"


def test_a_cursor_that_would_skip_events_is_refused():
    with run_node(keep_blocks=15) as node:
        client = node.client
        client.deploy(HEARTBEAT)
        with client.stream(from_height=0) as stream:
            next(stream)
        client.advance_to(50)
        for start in ({"cursor": stream.cursor}, {"cursor": f"41-0-{'00' * 32}"}, {"from_height": 35}):
            with pytest.raises(CursorLost):
                client.stream(**start)
        assert node.http.get("/events", params={"cursor": stream.cursor}).status_code == 410
        assert [event.height for event in client.stream(from_height=36, to_height=50)] == [41, 41]
        with pytest.raises(InvalidInput, match="not a cursor"):
            client.stream(cursor="12")


def test_streams_are_bounded_and_a_closed_one_frees_its_place(monkeypatch):
    monkeypatch.setattr(common, "MAX_STREAMS", 1)
    with run_node() as node:
        with node.client.stream(), pytest.raises(Busy, match="event streams"):
            node.client.stream()

        def opens():
            with node.http.stream("GET", "/events/stream") as response:
                return response.status_code == 200

        eventually(opens)
