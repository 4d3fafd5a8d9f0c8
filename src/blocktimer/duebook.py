"""Authorize an action now, and perform it later at most once.

Ids are never reused and a claim removes its deferral before it returns, so no id can be claimed
twice. Every refusal comes before the first write.

Actors run this same source under the meter on each call that imports it. That is why it stands
alone and uses plain classes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

MAX_OPEN_LIMIT = 10_000
MAX_PAYLOAD_LEN = 4_096
"""In UTF-8 bytes."""

_INT64_MAX = 0x7FFF_FFFF_FFFF_FFFF
_UINT64_MAX = 0xFFFF_FFFF_FFFF_FFFF

_CONFIG_KEY = "duebook/config"  # [min_delay, max_delay, max_open]
_COUNTERS_KEY = "duebook/counters"  # [next_id, open_count]
_ENTRY_PREFIX = "duebook/open/"  # Then the id: [owner, payload, created_at, due_at, expires_at]


class DuebookError(Exception):
    """A refused call. The book is as it was."""

    code = "ERR_DUEBOOK"


class InvalidType(DuebookError, TypeError):
    code = "ERR_INVALID_TYPE"


class InvalidText(DuebookError, ValueError):
    code = "ERR_INVALID_TEXT"


class InvalidConfig(DuebookError):
    code = "ERR_INVALID_CONFIG"


class EmptyOwner(DuebookError):
    code = "ERR_EMPTY_OWNER"


class PayloadTooBig(DuebookError):
    code = "ERR_PAYLOAD_TOO_BIG"


class InvalidNow(DuebookError):
    code = "ERR_INVALID_NOW"


class InvalidDelay(DuebookError):
    code = "ERR_INVALID_DELAY"


class InvalidTTL(DuebookError):
    code = "ERR_INVALID_TTL"


class BookFull(DuebookError):
    code = "ERR_BOOK_FULL"


class IDExhausted(DuebookError):
    code = "ERR_ID_EXHAUSTED"


class Overflow(DuebookError):
    code = "ERR_OVERFLOW"


class NotFound(DuebookError):
    code = "ERR_NOT_FOUND"


class NotDue(DuebookError):
    code = "ERR_NOT_DUE"


class Expired(DuebookError):
    code = "ERR_EXPIRED"


class NotExpired(DuebookError):
    code = "ERR_NOT_EXPIRED"


class NotOwner(DuebookError):
    code = "ERR_NOT_OWNER"


class Deferral:
    """A copy of one entry: changing it does not change the book. `expires_at` 0 means never."""

    def __init__(
        self, deferral_id: int, owner: str, payload: str, created_at: int, due_at: int, expires_at: int
    ) -> None:
        self.id = deferral_id
        self.owner = owner
        self.payload = payload
        self.created_at = created_at
        self.due_at = due_at
        self.expires_at = expires_at

    def is_due(self, now: int) -> bool:
        _check_integer("now", now)
        return now >= self.due_at

    def is_expired(self, now: int) -> bool:
        _check_integer("now", now)
        return self.expires_at != 0 and now >= self.expires_at

    def is_claimable(self, now: int) -> bool:
        """Whether a claim at `now` succeeds, provided that the deferral is still open."""
        return self.is_due(now) and not self.is_expired(now)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deferral) and _fields(self) == _fields(other)

    def __repr__(self) -> str:
        return (
            f"Deferral(id={self.id}, owner={self.owner!r}, payload={self.payload!r}, "
            f"created_at={self.created_at}, due_at={self.due_at}, expires_at={self.expires_at})"
        )


class Book:
    """The open deferrals of one consumer, who supplies the clock and performs the actions.

    Everything lives in `store` and nothing is cached, so rolling the store back rolls the book back.
    """

    def __init__(
        self, min_delay: int, max_delay: int, max_open: int, store: MutableMapping[str, Any] | None = None
    ) -> None:
        _check_config(min_delay, max_delay, max_open)
        self._store: MutableMapping[str, Any] = {} if store is None else store
        config = [min_delay, max_delay, max_open]
        stored_config = self._store.get(_CONFIG_KEY)
        if stored_config is None:
            self._store[_COUNTERS_KEY] = [1, 0]
            self._store[_CONFIG_KEY] = config
        elif list(stored_config) != config:
            raise InvalidConfig(
                f"the store holds a book whose min_delay, max_delay and max_open are "
                f"{list(stored_config)}, not {config}; pass the same values or use another store"
            )

    def schedule(self, owner: str, payload: str, now: int, delay: int, ttl: int = 0) -> int:
        """Open a deferral that is due at `now + delay` for `ttl` (0: for ever), and return its id."""
        _check_owner(owner)
        _check_payload(payload)
        _check_now(now)
        min_delay, max_delay, max_open = self._store[_CONFIG_KEY]
        _check_delay(delay, min_delay, max_delay)
        _check_ttl(ttl)
        deferral_id, open_count = self._counters()
        if open_count >= max_open:
            raise BookFull(f"all {max_open} slots are taken; claim, cancel or expire a deferral first")
        if deferral_id >= _UINT64_MAX:
            raise IDExhausted("this book has used every 64-bit id; start another book")
        due_at = now + delay
        if due_at + ttl > _INT64_MAX:
            raise Overflow(f"now + delay + ttl must be at most {_INT64_MAX}")

        entry = [owner, payload, now, due_at, due_at + ttl if ttl else 0]
        # The id is spent first, so that no interruption can hand it out twice.
        self._store[_COUNTERS_KEY] = [deferral_id + 1, open_count + 1]
        try:
            self._store[_entry_key(deferral_id)] = entry
        except Exception:
            # A store with a quota may refuse the entry, which must not cost a slot.
            self._store[_COUNTERS_KEY] = [deferral_id, open_count]
            raise
        return deferral_id

    def claim(self, deferral_id: int, now: int) -> Deferral:
        """Consume a claimable deferral. The result authorizes its action, in this transaction."""
        _check_now(now)
        deferral = self._require_open(deferral_id)
        if not deferral.is_due(now):
            raise NotDue(f"deferral {deferral_id} is due at {deferral.due_at}, and now is {now}")
        if deferral.is_expired(now):
            raise Expired(f"deferral {deferral_id} expired at {deferral.expires_at}, and now is {now}")
        return self._consume(deferral)

    def cancel(self, deferral_id: int, owner: str) -> Deferral:
        """Withdraw a deferral. Its owner may do so for as long as it is open."""
        _check_owner(owner)
        deferral = self._require_open(deferral_id)
        if deferral.owner != owner:
            raise NotOwner(f"deferral {deferral_id} belongs to {deferral.owner!r}, not to {owner!r}")
        return self._consume(deferral)

    def expire(self, deferral_id: int, now: int) -> Deferral:
        """Free the slot of an expired deferral. Anyone may, as it can no longer be claimed."""
        _check_now(now)
        deferral = self._require_open(deferral_id)
        if deferral.expires_at == 0:
            raise NotExpired(f"deferral {deferral_id} never expires; claim or cancel it")
        if not deferral.is_expired(now):
            raise NotExpired(f"deferral {deferral_id} expires at {deferral.expires_at}, and now is {now}")
        return self._consume(deferral)

    def get(self, deferral_id: int) -> Deferral | None:
        """A preview, which authorizes nothing. None if the id is consumed or was never given out."""
        _check_integer("deferral_id", deferral_id)
        entry = self._store.get(_entry_key(deferral_id))
        return None if entry is None else Deferral(deferral_id, *entry)

    def due(self, now: int, limit: int) -> list[Deferral]:
        """The first `limit` deferrals, by id, that `claim` accepts at `now`."""
        _check_integer("now", now)
        return self._first(limit, lambda deferral: deferral.is_claimable(now))

    def expirable(self, now: int, limit: int) -> list[Deferral]:
        """The first `limit` deferrals, by id, that `expire` accepts at `now`."""
        _check_integer("now", now)
        return self._first(limit, lambda deferral: deferral.is_expired(now))

    def iterate_open(self, fn: Callable[[Deferral], object]) -> None:
        """Call `fn` with each open deferral, by id, until it returns something true."""
        for deferral in self:
            if fn(deferral):
                return

    def next_id(self) -> int:
        return self._counters()[0]

    def open_count(self) -> int:
        return self._counters()[1]

    def min_delay(self) -> int:
        return int(self._store[_CONFIG_KEY][0])

    def max_delay(self) -> int:
        return int(self._store[_CONFIG_KEY][1])

    def max_open(self) -> int:
        return int(self._store[_CONFIG_KEY][2])

    def __len__(self) -> int:
        return self.open_count()

    def __iter__(self) -> Iterator[Deferral]:
        """By id. Deferrals that are consumed or scheduled along the way are left out."""
        start = len(_ENTRY_PREFIX)
        for deferral_id in sorted(int(key[start:]) for key in self._store if key.startswith(_ENTRY_PREFIX)):
            deferral = self.get(deferral_id)
            if deferral is not None:
                yield deferral

    def _counters(self) -> tuple[int, int]:
        next_id, open_count = self._store[_COUNTERS_KEY]
        return next_id, open_count

    def _require_open(self, deferral_id: int) -> Deferral:
        deferral = self.get(deferral_id)
        if deferral is not None:
            return deferral
        if 1 <= deferral_id < self.next_id():
            raise NotFound(f"deferral {deferral_id} is already claimed, cancelled or cleared as expired")
        raise NotFound(f"deferral {deferral_id} was never scheduled")

    def _consume(self, deferral: Deferral) -> Deferral:
        next_id, open_count = self._counters()
        del self._store[_entry_key(deferral.id)]
        self._store[_COUNTERS_KEY] = [next_id, open_count - 1]
        return deferral

    def _first(self, limit: int, matches: Callable[[Deferral], bool]) -> list[Deferral]:
        _check_integer("limit", limit)
        if limit <= 0:
            return []
        found = []
        for deferral in self:
            if matches(deferral):
                found.append(deferral)
                if len(found) == limit:
                    break
        return found


def _entry_key(deferral_id: int) -> str:
    return f"{_ENTRY_PREFIX}{deferral_id}"


def _fields(deferral: Deferral) -> tuple[int, str, str, int, int, int]:
    return (
        deferral.id,
        deferral.owner,
        deferral.payload,
        deferral.created_at,
        deferral.due_at,
        deferral.expires_at,
    )


def _check_integer(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int):
        raise InvalidType(f"{name} must be an int, not {value!r:.60}")


def _utf8_size(name: str, value: object) -> int:
    if not isinstance(value, str):
        raise InvalidType(f"{name} must be a str, not {value!r:.60}")
    try:
        return len(value.encode())
    except UnicodeEncodeError:
        raise InvalidText(f"{name} holds a lone surrogate, which UTF-8 cannot store") from None


def _check_config(min_delay: int, max_delay: int, max_open: int) -> None:
    _check_integer("min_delay", min_delay)
    _check_integer("max_delay", max_delay)
    _check_integer("max_open", max_open)
    if min_delay < 0:
        raise InvalidConfig(f"min_delay must be 0 or more, not {min_delay}")
    if max_delay < min_delay:
        raise InvalidConfig(f"max_delay must be at least min_delay ({min_delay}), not {max_delay}")
    if not 1 <= max_open <= MAX_OPEN_LIMIT:
        raise InvalidConfig(f"max_open must be from 1 to {MAX_OPEN_LIMIT}, not {max_open}")


def _check_owner(owner: str) -> None:
    if _utf8_size("owner", owner) == 0:
        raise EmptyOwner("owner must not be empty")


def _check_payload(payload: str) -> None:
    size = _utf8_size("payload", payload)
    if size > MAX_PAYLOAD_LEN:
        raise PayloadTooBig(f"payload is {size} bytes in UTF-8, and the limit is {MAX_PAYLOAD_LEN}")


def _check_now(now: int) -> None:
    _check_integer("now", now)
    if now < 0:
        raise InvalidNow(f"now must be 0 or more, not {now}")


def _check_delay(delay: int, min_delay: int, max_delay: int) -> None:
    _check_integer("delay", delay)
    if not min_delay <= delay <= max_delay:
        raise InvalidDelay(f"delay must be from {min_delay} to {max_delay}, not {delay}")


def _check_ttl(ttl: int) -> None:
    _check_integer("ttl", ttl)
    if ttl < 0:
        raise InvalidTTL(f"ttl must be positive, or 0 for no expiry, not {ttl}")
