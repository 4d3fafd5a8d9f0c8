"""A node's events as they happen, each once, across broken connections and restarts."""

from collections.abc import Generator, Iterable, Iterator
from time import monotonic, sleep
from typing import Any, Self

from blocktimer.node.client.transport import Transport, as_error
from blocktimer.node.errors import Busy, NodeUnreachable, Unavailable
from blocktimer.node.records import Height, Problem, Rewound
from blocktimer.primitives.events import Event

_RETRY_PAUSE_SECONDS = 0.25
_SILENCE_SECONDS = 30  # A node sends something every ten.
_RECORDS: dict[str, Any] = {"start": Height, "event": Event, "block": Height, "revert": Rewound}

_Message = tuple[str, str, str]
"""Its cursor, its kind and its data."""


class EventStream:
    """Yields events and, when a dev chain goes back, a `Rewound`. Save `cursor` to go on later."""

    def __init__(
        self,
        transport: Transport,
        query: dict[str, object],
        *,
        cursor: str | None,
        to_height: int | None,
        retry_seconds: float,
    ) -> None:
        self._transport, self._query = transport, query
        self._to_height, self._retry_seconds = to_height, retry_seconds
        self.cursor = cursor
        """The place just past the last item that was yielded."""
        self._lines = self._connect()
        self._messages = self._reconnecting()
        # The node's first message fixes the start, so nothing that follows this call is missed.
        self.cursor = next(self._lines)[0]

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event | Rewound:
        for cursor, kind, data in self._messages:
            item = self._transport.decode(_RECORDS[kind], data)
            if kind == "event" and self._to_height is not None and item.height > self._to_height:
                break
            self.cursor = cursor
            if not isinstance(item, Height):
                found: Event | Rewound = item
                return found
            if kind == "block" and self._to_height is not None and item.height >= self._to_height:
                break
        self.close()
        raise StopIteration

    def close(self) -> None:
        self._messages.close()
        self._lines.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> Generator[_Message, None, None]:
        query = {**self._query, "cursor": self.cursor}
        with self._transport.open("GET", "/events/stream", query, timeout=_SILENCE_SECONDS) as response:
            for fields in _server_sent(response.iter_lines()):
                if fields.get("event") == "problem":
                    raise as_error(self._transport.decode(Problem, fields.get("data", "")))
                if fields.get("event") in _RECORDS:
                    yield fields["id"], fields["event"], fields["data"]
        raise NodeUnreachable(f"the node at {self._transport.url} ended the stream; is it still up?")

    def _reconnecting(self) -> Generator[_Message, None, None]:
        give_up_at = None
        while True:
            try:
                for message in self._lines:
                    give_up_at = None if message[1] != "start" else give_up_at
                    yield message
            except (NodeUnreachable, Unavailable, Busy):
                give_up_at = give_up_at or monotonic() + self._retry_seconds
                if monotonic() >= give_up_at:
                    raise
                sleep(_RETRY_PAUSE_SECONDS)
            self._lines = self._connect()


def _server_sent(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    """Only whole messages: one that a broken connection cut short is sent again."""
    fields: dict[str, str] = {}
    for line in lines:
        if line:
            name, _, value = line.partition(":")
            fields[name] = value.removeprefix(" ")
        else:
            yield fields
            fields = {}
