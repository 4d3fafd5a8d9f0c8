"""Routes for timers, their calendar and their proofs, and for cron's schedules."""

from collections.abc import Iterator
from itertools import dropwhile

from fastapi import APIRouter, Response

from blocktimer.cron import schedules as cron
from blocktimer.cron.schedules import MAX_NAME_BYTES, Schedule
from blocktimer.insight.timers import TimerInfo, describe, prove_timer
from blocktimer.ledger.machine import Ledger
from blocktimer.node.api.common import (
    HeightQuery,
    Limit,
    Node,
    PageCursor,
    cursor_bytes,
    parse_hash,
    reply,
    reply_page,
)
from blocktimer.node.api.schema import described
from blocktimer.node.records import AnchoredProof, DueHeight, Page
from blocktimer.primitives.address import parse_address, parse_timer_id, short
from blocktimer.primitives.checks import MAX_HEIGHT, name_text
from blocktimer.primitives.codec import u64
from blocktimer.primitives.errors import NotFound, TimerNotFound
from blocktimer.state import keys, prefix_end
from blocktimer.timers import calendar as due
from blocktimer.timers.record import Timer, find_timer, load_timer
from blocktimer.timers.table import all_timers, timers_of

router = APIRouter(tags=["timers"])

# A place in a list of timers is one of these, then a position in the calendar or an id.
_DUE, _IDLE = b"\0", b"\1"
_PLACE_BYTES = 33


@router.get("/timers", **described(Page[TimerInfo]))
def timers(node: Node, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """Every live timer, soonest first, and idle watches last."""
    with node.long_view() as ledger:
        return reply_page(node.core, _timers_after(ledger, cursor_bytes(cursor, most=_PLACE_BYTES)), limit)


def _timers_after(ledger: Ledger, place: bytes) -> Iterator[tuple[bytes, TimerInfo | None]]:
    state, idle, past = ledger.state, place.startswith(_IDLE), place[1:] + b"\0" if place[1:] else b""
    if not idle:
        for timer_id in due.timers_between(state, keys.CALENDAR + past, prefix_end(keys.CALENDAR)):
            timer = load_timer(state, timer_id)
            yield _place(timer), describe(ledger, timer)
    for timer in all_timers(state, from_id=past if idle else b""):
        yield _IDLE + timer.id, None if timer.is_scheduled else describe(ledger, timer)


def _place(timer: Timer) -> bytes:
    return _DUE + u64(timer.height) + u64(timer.sequence) if timer.is_scheduled else _IDLE + u64(timer.serial)


@router.get("/actor/{address}/timers", **described(Page[TimerInfo]))
def actor_timers(node: Node, address: str, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """The live timers that an account owns, pays for or is the target of, soonest first."""
    passed = cursor_bytes(cursor, most=_PLACE_BYTES)
    with node.long_view() as ledger:
        ordered = sorted(timers_of(ledger.state, parse_address(address)), key=_place)
        rest = dropwhile(lambda timer: _place(timer) <= passed, ordered)
        return reply_page(node.core, ((_place(timer), describe(ledger, timer)) for timer in rest), limit)


@router.get("/timer/{id}", **described(TimerInfo))
def timer(node: Node, id: str) -> Response:
    """A live timer."""
    timer_id = parse_timer_id(id)
    with node.view() as ledger:
        if (found := find_timer(ledger.state, timer_id)) is None:
            raise TimerNotFound(f"timer {short(timer_id)} is not live; ask for its explanation")
        return reply(describe(ledger, found))


@router.get("/timer/{id}/proof", **described(AnchoredProof))
def proof(node: Node, id: str, app_hash: str | None = None) -> Response:
    """A proof that a timer is pending or gone: now, or at a recent block's `app_hash`."""
    timer_id = parse_timer_id(id)
    with node.long_view() as ledger:
        wanted = ledger.head.header.digest if app_hash is None else parse_hash(app_hash, "app_hash")
        if wanted != ledger.head.header.digest:
            if (height := ledger.history.height_of(wanted)) is not None:
                with node.simulations.taken():
                    ledger.rewind(height)
            if wanted != ledger.head.header.digest:
                raise NotFound(f"no stored block has the app hash {short(wanted)}; use a recent one")
        found = prove_timer(ledger, timer_id)
        return reply(AnchoredProof(found.timer_id, found.height, found.proof, ledger.head.header))


@router.get("/calendar", **described(Page[DueHeight]))
def calendar(
    node: Node,
    from_height: HeightQuery = 0,
    to_height: HeightQuery = MAX_HEIGHT,
    limit: Limit = 100,
    cursor: PageCursor = None,
) -> Response:
    """How many timers wait at each due height, ascending. Heights that have passed are the backlog."""
    first = min(int.from_bytes(cursor_bytes(cursor, most=8)), MAX_HEIGHT) + 1
    with node.long_view() as ledger:
        loads = due.loads(ledger.state, max(from_height, first), to_height)
        return reply_page(
            node.core, ((u64(at), DueHeight(at, load.timers, load.cycles)) for at, load in loads), limit
        )


@router.get("/schedules", **described(Page[Schedule]))
def schedules(node: Node, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """Cron's schedules, by name."""
    passed = cursor_bytes(cursor, most=MAX_NAME_BYTES).decode(errors="ignore")
    with node.long_view() as ledger:
        rest = (one for one in cron.all_schedules(ledger.state, from_name=passed) if one.name != passed)
        return reply_page(node.core, ((one.name.encode(), one) for one in rest), limit)


@router.get("/schedule", **described(Schedule))
def schedule(node: Node, name: str) -> Response:
    """One schedule. Its name is a query parameter, as it may hold any text."""
    with node.view() as ledger:
        return reply(cron.require(ledger.state, name_text(name, "a schedule's name")))
