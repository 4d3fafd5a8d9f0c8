"""Routes for the chain as a whole: its head, its blocks and its accounts."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec.structs import asdict

from blocktimer.fees.market import Prices
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.history import History
from blocktimer.node.api.common import (
    Limit,
    Node,
    PageCursor,
    Services,
    cursor_bytes,
    reply,
    reply_page,
    reply_plain,
)
from blocktimer.node.api.schema import described
from blocktimer.node.records import Account, Balance, BlockStats, ChainInfo, Height, Page
from blocktimer.primitives.address import hex_digits, parse_address
from blocktimer.primitives.checks import MAX_HEIGHT, whole_number
from blocktimer.primitives.codec import u64
from blocktimer.primitives.errors import InvalidInput, NotFound
from blocktimer.primitives.plain import to_plain
from blocktimer.state import keys, prefix_end
from blocktimer.timers import calendar
from blocktimer.timers.report import Verdict

VERSION = version("blocktimer")

router = APIRouter(tags=["chain"])


@router.get("/height", **described(Height))
async def height(node: Node) -> Response:
    """The last sealed block."""
    return reply(Height(node.core.require_ledger().height))


@router.get("/chain-info", **described(ChainInfo))
def chain_info(node: Node) -> Response:
    """The chain's identity, head, supply, parameters and prices."""
    with node.view() as ledger:
        identity, coming = ledger.identity, ledger.next_block()
        return reply(
            ChainInfo(
                chain_id=identity.chain_id,
                dev=identity.dev,
                version=VERSION,
                height=ledger.height,
                state_root=ledger.state.root,
                app_hash=ledger.head.header.digest,
                history_from=ledger.head.history_from,
                fee_recipient=identity.fee_recipient,
                minted=ledger.accounts.minted,
                burned=ledger.accounts.burned,
                backlog=calendar.backlog(ledger.state),
                params=coming.params,
                prices=coming.prices,
                executor=identity.executor_name,
                time_ms=ledger.time_ms,
                block_time_ms=identity.block_time_ms,
            )
        )


@router.get("/basefee", **described(Prices))
def basefee(node: Node) -> Response:
    """What the next block charges."""
    with node.view() as ledger:
        return reply(ledger.next_block().prices)


@router.get("/block/{id}", **described(Block))
def block(node: Node, id: str) -> Response:
    """A block by height or digest, or the `latest` stored one. Empty blocks are not stored."""
    with node.long_view() as ledger:
        if id == "latest":
            at: int | None = ledger.head.header.height
        elif id.isdecimal() and len(id) < 64:
            at = whole_number(int(id), "the height")
        elif len(digits := hex_digits(id) or "") == 64:
            at = ledger.history.height_of(bytes.fromhex(digits))
        else:
            raise InvalidInput(f"name a block by its height, its digest or as 'latest', not {id[:80]!r}")
        if at is None or (found := ledger.history.block(at)) is None:
            raise NotFound(f"block {id} is empty, pruned or not sealed yet; /blocks lists the stored ones")
        body = {part: list(_plain(node, items)) for part, items in asdict(found.body).items()}
        answer = to_plain({"digest": found.header.digest, **asdict(found), "body": None})
        return reply_plain(answer | {"body": body})


def _plain(node: Services, items: Iterable[object]) -> Iterator[object]:
    """A whole block comes from one record of the store, and takes long to write out."""
    for item in items:
        node.core.lock.give_way()
        yield to_plain(item)


@router.get("/blocks", **described(Page[BlockStats]))
def blocks(
    node: Node,
    from_height: Annotated[int, Query(ge=0, le=MAX_HEIGHT)] = 0,
    limit: Limit = 100,
    cursor: PageCursor = None,
) -> Response:
    """Backlog, lane use and basefees of each block in which something happened, newest first."""
    last = int.from_bytes(cursor_bytes(cursor, most=8)) - 1 if cursor else MAX_HEIGHT
    with node.long_view() as ledger:
        heights = ledger.history.heights(from_height, min(last, MAX_HEIGHT), reverse=True)
        return reply_page(node.core, ((u64(at), _stats(ledger.history, at)) for at in heights), limit)


def _stats(history: History, height: int) -> BlockStats | None:
    header, summary = history.header(height), history.summary(height)
    if header is None or summary is None:
        return None
    lane, prices = summary.lane, summary.prices
    return BlockStats(
        height=height,
        digest=header.digest,
        cycles_used=summary.cycles_used,
        dispatched=lane.verdicts.count(Verdict.DISPATCHED),
        backlog=lane.backlog,
        lane_cycles=lane.lane_cycles,
        lane_cycles_reserved=lane.cycles_reserved,
        lane_cycles_used=lane.cycles_used,
        cycle_basefee=prices.cycle_basefee,
        cell_basefee=prices.cell_basefee,
        lane_basefee=prices.lane_basefee,
        booked=lane.verdicts.count(Verdict.BOOKED),
        booked_cycles=lane.booked_cycles,
        time_ms=header.time_ms,
    )


@router.get("/account/{address}", **described(Account))
def account(node: Node, address: str) -> Response:
    """A balance, in units, and the nonce to use next."""
    who = parse_address(address)
    with node.view() as ledger:
        accounts = ledger.accounts
        return reply(Account(who, accounts.balance(who), accounts.nonce(who), node.submitter.next_nonce(who)))


@router.get("/accounts", **described(Page[Balance]))
def accounts(node: Node, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """Every balance, by address."""
    with node.long_view() as ledger:
        found = ledger.state.scan(keys.ACCOUNT + cursor_bytes(cursor) + b"\0", prefix_end(keys.ACCOUNT))
        addresses = (key.removeprefix(keys.ACCOUNT) for key, _ in found)
        return reply_page(
            node.core, ((who, Balance(who, ledger.accounts.balance(who))) for who in addresses), limit
        )
