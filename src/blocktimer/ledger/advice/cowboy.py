"""Where this chain and Cowboy differ. Only those who use its SDK are told."""

from collections.abc import Iterator

from msgspec.structs import replace

from blocktimer.fees.block import OpenBlock
from blocktimer.ledger.actors import INLINE_KEY_BYTES, Actors
from blocktimer.ledger.blocks import Notice
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.errors import Failure
from blocktimer.timers.record import Timer

_LONG_KEYS = "cowboy_hides_long_keys"
_UNCOMPILED = (
    "The SDK left an async def as it was. Give it @runner.continuation, and make each await a statement at "
    "its top level, such as `answer = await runner.http(url)`: not inside try, if, a loop or return"
)
_REMEDIES = {
    "type coroutine": _UNCOMPILED,
    "returned a coroutine": _UNCOMPILED,
    "name 'ACTOR_RUNNER_ADDRESS' is not defined": "Use @runner.continuation in place of @actor.continuation",
    "name 'ctx' is not defined": "Begin the continuation with `ctx = capture()`",
}
"""By words of the error. Cowboy's node compiles continuations itself, and takes more than its SDK does."""


def with_remedy(failure: Failure) -> Failure:
    """Only for rules under which no actor reads the message."""
    message = failure.message
    remedy = next((remedy for words, remedy in _REMEDIES.items() if words in message), None)
    if remedy is None or message.endswith(remedy):
        return failure
    return replace(failure, message=f"{message.removesuffix('.')}. {remedy}")


def about_timer(block: OpenBlock, actors: Actors, timer: Timer) -> Iterator[tuple[str, str]]:
    """For a new timer, whose owner has therefore just run and is loaded."""
    is_senders = timer.is_sponsored and not timer.on_allowance
    expires_now = timer.expires_at == block.height and not timer.plan
    if not (is_senders or expires_now) or not _uses_sdk(actors, timer.owner):
        return
    if is_senders:
        yield (
            "cowboy_forbids_payer",
            "has the sender as its fee_payer, where the Cowboy SDK allows only the actor itself; "
            "to run there too, have the sender fund the actor, and leave fee_payer out",
        )
    if expires_now:
        yield (
            "cowboy_forbids_expiry",
            f"expires at the current height, which the Cowboy SDK forbids; give {block.height + 1} or later",
        )


def on_long_keys(block: OpenBlock, actors: Actors, actor: Address, notices: list[Notice]) -> None:
    """For a scan that returned one. A loop of such scans gets one warning."""
    message = (
        f"actor {short(actor)} scanned a key of over {INLINE_KEY_BYTES} bytes, which the Cowboy SDK's scan "
        "never returns; to run there too, shorten its keys"
    )
    notice = Notice(block.height, _LONG_KEYS, b"", actor, message)
    if notices[-1:] != [notice] and _uses_sdk(actors, actor):
        notices.append(notice)


def _uses_sdk(actors: Actors, address: Address) -> bool:
    return (found := actors.find(address)) is not None and found[0].uses_sdk
