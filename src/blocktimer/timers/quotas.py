"""How many timers each account may hold. A stranger's timers never use up an actor's own places."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from blocktimer.primitives.address import Address
from blocktimer.rules import refusals
from blocktimer.rules.params import Params
from blocktimer.state import State, keys
from blocktimer.timers.record import Timer

_OWNER = struct.Struct(">QQ")
_NO_OWNER = _OWNER.pack(0, 0)


class _Quota(NamedTuple):
    key: bytes
    parameter: str | None
    """None if the timer is counted here, but never refused for it."""
    owner: Address | None
    actor: Address
    prefix: bytes | None = None


def owned(state: State, owner: Address) -> tuple[int, int]:
    """How many timers an account has ever scheduled, and how many of them are live."""
    return _OWNER.unpack(state.get(keys.TIMER_OWNER + owner) or _NO_OWNER)


def watcher_count_key(actor: Address, prefix: bytes) -> bytes:
    return keys.TIMER_QUOTA + b"w" + actor + prefix


def check(state: State, params: Params, timer: Timer, live_of_owner: int) -> None:
    if live_of_owner >= (most := params.max_timers_per_actor):
        raise refusals.no_place("max_timers_per_actor", most, owner=timer.owner, actor=None, prefix=None)
    if timer.owner != timer.target or timer.is_watch:
        for key, parameter, owner, actor, prefix in _shared_quotas(timer):
            if parameter and state.count(key) >= (most := getattr(params, parameter)):
                raise refusals.no_place(parameter, most, owner=owner, actor=actor, prefix=prefix)


def count(state: State, timer: Timer, change: int, *, is_new: bool = False) -> None:
    """Take a timer's places (+1) or give them back (-1)."""
    ever_scheduled, live = owned(state, timer.owner)
    state.set(keys.TIMER_OWNER + timer.owner, _OWNER.pack(ever_scheduled + is_new, live + change))
    if timer.owner != timer.target or timer.is_watch:
        for quota in _shared_quotas(timer):
            state.add_to_count(quota.key, change)


def _shared_quotas(timer: Timer) -> Iterator[_Quota]:
    owner, target, tag = timer.owner, timer.target, keys.TIMER_QUOTA
    if timer.is_foreign:
        yield _Quota(tag + b"f" + target, "max_foreign_timers_per_target", None, target)
        yield _Quota(tag + b"s" + target + owner, "max_share_per_owner", owner, target)
    for actor, prefix in timer.watch_keys:
        is_own = actor == owner
        crowd = None if is_own else "max_watchers_per_prefix"
        yield _Quota(watcher_count_key(actor, prefix), crowd, None, actor, prefix)
        share = "max_watchers_per_prefix" if is_own else "max_share_per_owner"
        yield _Quota(tag + b"p" + owner + actor + prefix, share, owner, actor, prefix)
