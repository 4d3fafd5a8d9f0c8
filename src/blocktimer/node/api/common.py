"""What the routes share: the node behind them, their parameters, and how they answer."""

import asyncio
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from blocktimer.ledger.machine import Ledger
from blocktimer.node.admission import Submitter
from blocktimer.node.core import Core
from blocktimer.node.errors import Busy
from blocktimer.node.limits import charging_cpu
from blocktimer.node.wire import from_plain, parse_hex
from blocktimer.primitives.address import short
from blocktimer.primitives.checks import MAX_HEIGHT
from blocktimer.primitives.codec import T
from blocktimer.primitives.errors import InvalidInput, NotFound
from blocktimer.primitives.jsontext import parse_json
from blocktimer.primitives.plain import to_plain

MAX_PAGE_ITEMS = 1_000
MAX_PAGE_BYTES = 4 << 20
MAX_PAGE_STEPS = 5_000
MAX_SIMULATIONS = 2
MAX_STREAMS = 256

_to_text = json.JSONEncoder(separators=(",", ":")).encode


class Slots:
    """Room for so many requests at a time. The next is refused, not queued."""

    def __init__(self, room: int, what: str) -> None:
        self._free = threading.BoundedSemaphore(room)
        self._refusal = f"the node already runs {room} {what}; try again shortly"

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise Busy(self._refusal)
        try:
            yield
        finally:
            self._free.release()


class Services:
    def __init__(self, core: Core, submitter: Submitter) -> None:
        self.core, self.submitter = core, submitter
        self.simulations = Slots(MAX_SIMULATIONS, "requests that run blocks on a copy")
        self.streams = Slots(MAX_STREAMS, "event streams")
        self._turn = asyncio.Lock()

    @contextmanager
    def view(self) -> Iterator[Ledger]:
        """Every read goes through this or `long_view`, so its client pays for the time."""
        with charging_cpu(), self.core.view() as ledger:
            yield ledger

    @contextmanager
    def long_view(self) -> Iterator[Ledger]:
        with charging_cpu(), self.core.long_view() as ledger:
            yield ledger

    @contextmanager
    def view_at(self, app_hash: str | None) -> Iterator[Ledger]:
        """A long view of the last block, or of a recent one that a proof is wanted for."""
        with self.long_view() as ledger:
            wanted = ledger.head.header.digest if app_hash is None else parse_hash(app_hash, "app_hash")
            if wanted != ledger.head.header.digest:
                if (height := ledger.history.height_of(wanted)) is not None:
                    with self.simulations.taken():
                        ledger.rewind(height)
                if wanted != ledger.head.header.digest:
                    raise NotFound(f"no stored block has the app hash {short(wanted)}; use a recent one")
            yield ledger

    async def in_turn(self, read: Callable[[Ledger], Response]) -> Response:
        """One at a time, and queued without a thread, so that they cannot crowd out other requests."""

        def run() -> Response:
            with self.long_view() as ledger:
                self.core.require_running()
                return read(ledger)

        async with self._turn:
            return await run_in_threadpool(run)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _body(request: Request) -> bytes:
    return await request.body()


Node = Annotated[Services, Depends(_services)]
RawBody = Annotated[bytes, Depends(_body)]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS, description="The most items in the page.")]
PageCursor = Annotated[str | None, Query(description="The `next` of the page before.")]
HeightQuery = Annotated[int, Query(ge=0, le=MAX_HEIGHT)]


def read_body(kind: type[T], body: bytes) -> T:
    """The body is JSON whatever its Content-Type says, so that a bare `curl -d` works."""
    with charging_cpu():
        parsed = parse_json(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
        record: T = from_plain(kind, parsed, "the body", strict=True)
    return record


def parse_hash(text: str, what: str) -> bytes:
    if len(digest := parse_hex(text, what)) != 32:
        raise InvalidInput(f"{what} must have 64 hexadecimal digits, not {2 * len(digest)}")
    return digest


def cursor_bytes(cursor: str | None, *, most: int = 32) -> bytes:
    if not re.fullmatch(f"(?:[0-9a-f]{{2}}){{0,{most}}}", cursor or ""):
        raise InvalidInput("this is not a cursor of this list; pass the `next` of its last page")
    return bytes.fromhex(cursor or "")


def compact(record: object) -> str:
    """A dict is taken to be plain already."""
    return _to_text(record if type(record) is dict else to_plain(record))


def reply(record: object, status: int = 200) -> Response:
    return reply_plain(to_plain(record), status)


def reply_plain(plain: object, status: int = 200) -> Response:
    return Response(_to_text(plain), status, media_type="application/json")


def reply_with_text(record: object) -> Response:
    return reply_plain({**to_plain(record), "text": str(record)})


def fill(core: Core, steps: Iterable[tuple[T, Any]], limit: int) -> tuple[list[tuple[T, str]], T | None]:
    """Encode a page of items, and say where to go on. A step is (the place past it, an item or None)."""
    items: list[tuple[T, str]] = []
    size, passed = 0, None
    for number, (place, item) in enumerate(steps):
        if number >= MAX_PAGE_STEPS or (item is not None and (len(items) >= limit or size >= MAX_PAGE_BYTES)):
            return items, passed
        if item is not None:
            items.append((place, text := compact(item)))
            size += len(text)
        passed = place
        core.lock.give_way()  # A whole page may come from one record of the store.
    return items, None


def reply_page(core: Core, steps: Iterable[tuple[object, Any]], limit: int) -> Response:
    items, place = fill(core, steps, limit)
    following = place.hex() if isinstance(place, bytes) else None if place is None else str(place)
    listed = ",".join(text for _, text in items)
    return Response(f'{{"items":[{listed}],"next":{json.dumps(following)}}}', media_type="application/json")
