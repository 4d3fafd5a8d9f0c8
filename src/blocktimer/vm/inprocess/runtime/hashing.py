"""The hashes of an actor's objects.

A hash of text, of None or of an identity differs between processes, and with it how often a dict calls a
metered `__eq__` on keys that collide. So unequal objects never share such a hash: within a frame the first
kind keeps it, and later ones get hashes of their own. Objects that never collided cost what they always did.
"""

import dataclasses
import operator
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from blocktimer.vm.actor.own_words import is_actor_function
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import running
from blocktimer.vm.inprocess.runtime.sets import FrozenSet
from blocktimer.vm.inprocess.runtime.unpaid import UNKNOWN, ask, exhaust, forfeit_snapshot, spend

_GENERATED = "__hashed_fields__"


@dataclass(slots=True)
class _Equals:
    """Objects that were equal when they were first hashed."""

    hash: int
    members: list[Any]


@dataclass(slots=True)
class _Hashes:
    kinds: dict[int, list[_Equals]] = field(default_factory=dict)
    """By native hash. They keep their members alive, so that no id is used again."""
    given: dict[tuple[int, int], int] = field(default_factory=dict)
    """By id and native hash: an object keeps its hash while the fields that it leaves out change."""
    numbers: dict[int, int] = field(default_factory=dict)
    """What an actor sees in place of each hash that varies."""
    varying: int = 0
    """How many of those have been asked for."""
    tuples: dict[int, tuple[Any, int, int]] = field(default_factory=dict)
    """By id: a nested tuple, its items and its depth."""


def _hashes() -> _Hashes:
    frame = running.frame
    if frame.hashes is None:
        frame.hashes = _Hashes()
    hashes: _Hashes = frame.hashes
    return hashes


def object_hash(owner: Any, /, *arguments: Any, **options: Any) -> int:
    """`hash(...)` at the end of the `__hash__` of `owner`."""
    hashes = _hashes()
    before = hashes.varying
    native = hash(*map(hashable, arguments), **options)
    if type(arguments[0]) is not str and hashes.varying == before and not _varies(arguments[0]):
        return native
    hashes.varying += 1
    forfeit_snapshot()
    if (given := hashes.given.get((id(owner), native))) is None:
        equals = _equals_of(owner, arguments[0], native, hashes.kinds.setdefault(native, []))
        equals.members.append(owner)
        given = hashes.given[id(owner), native] = equals.hash
        hashes.numbers.setdefault(given, len(hashes.numbers) + 1)
    return given


def _equals_of(owner: Any, key: Any, native: int, kinds: list[_Equals]) -> _Equals:
    is_taken = False
    for equals in kinds:
        if (same := _are_equal(equals.members[0], owner)) is True:
            return equals
        # A comparison that raises does so the first time, in any process.
        is_taken |= same is False and equals.hash == native
    # A first member may have changed since, while a later one is still a key.
    for equals in kinds:
        if any(_are_equal(member, owner) is True for member in equals.members[1:]):
            return equals
    if is_taken or isinstance(key, str | bytes):
        # What equals its own key has to find that key in a dict, and what does not must not meet it.
        same = _are_equal(key, owner)
        is_taken = is_taken if same is UNKNOWN else not same
    kinds.append(_Equals(hash((native, len(kinds), _GENERATED)) if is_taken else native, []))
    return kinds[-1]


def _are_equal(left: Any, right: Any) -> Any:
    same, cycles = ask(lambda: bool(operator.eq(left, right)))
    # A dict will repeat a comparison that succeeds, and pay for it.
    if same is not True:
        spend(cycles + costs.LAZY_ITEM)
    return same


def _varies(key: Any) -> bool:
    """An actor's own `__hash__` has told already, by asking for a hash that varies."""
    pending, seen = [key], set()
    for value in pending:
        method: Any = type(value).__hash__
        if method is int.__hash__ or is_actor_function(method) or id(value) in seen:
            continue
        seen.add(id(value))
        if method is tuple.__hash__:
            pending += tuple.__iter__(value)
        elif method is FrozenSet.__hash__:
            pending += value._members
        elif (names := getattr(method, _GENERATED, None)) is not None:
            parts, _ = ask(lambda: [getattr(value, name) for name in names])  # noqa: B023
            pending += [None] if parts is UNKNOWN else parts
        elif method is not float.__hash__ or float.__ne__(value, value):
            return True
    return False


def settle_dataclass(cls: Any, had_hash: bool) -> None:
    """A generated hash collides too, when it leaves out something that is compared."""
    generated = vars(cls).get("__hash__")
    if had_hash or generated is None:
        return
    fields = dataclasses.fields(cls)
    names = [one.name for one in fields if (one.compare if one.hash is None else one.hash)]
    if is_actor_function(cls.__eq__) or any(one.compare and one.name not in names for one in fields):
        cls.__hash__ = lambda self: object_hash(self, tuple([getattr(self, name) for name in names]))
    setattr(cls.__hash__, _GENERATED, names)


def numbered(method: Callable[..., Any]) -> Callable[..., Any]:
    """A `__hash__` whose result the actor can see, through another name or a decorator."""

    @wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        result = method(*arguments, **options)
        return _hashes().numbers.get(result, result) if type(result) is int else result

    del vars(call)["__wrapped__"]
    return call if is_actor_function(method) else method


def all_hashable(keys: Any) -> Any:
    """An argument that is a key, or a collection of keys or of pairs."""
    for key in keys if type(keys) in (list, deque) else ():
        hashable(key)
    return hashable(keys)


def hashable(key: Any) -> Any:
    """Python hashes a tuple with no bound on its time or on the depth of the C stack."""
    if type(key) is not tuple or tuple not in map(type, key):
        return key
    known, pending = _hashes().tuples, [key]
    while pending:
        inner = [item for item in pending[-1] if type(item) is tuple]
        if missing := [item for item in inner if id(item) not in known]:
            pending += missing
            continue
        outer = pending.pop()
        items = len(outer) + sum(known[id(item)][1] for item in inner)
        depth = 1 + max((known[id(item)][2] for item in inner), default=0)
        if items > costs.MAX_KEY_ITEMS or depth > costs.MAX_KEY_DEPTH:
            exhaust()
        known[id(outer)] = outer, items, depth
    return key
