"""Each client's limit on free work: a bucket of points that fills at a steady rate.

What a read costs is known only once it has run. So a request is let in while its client has points left,
and is charged as it goes, into debt if need be.
"""

import ipaddress
import logging
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic, thread_time
from typing import NamedTuple

from blocktimer.node.errors import OverLimit
from blocktimer.primitives.errors import InvalidInput

DEFAULT_RATE = 1_000
"""Points a second."""
BURST_SECONDS = 60
"""A bucket holds this many seconds' worth. So does the deepest debt."""
MAX_OPEN_REQUESTS = 100
MAX_CLIENTS = 65_536

REQUEST_POINTS = 10
TRANSACTION_POINTS = 1
CPU_SECOND_POINTS = 2_000
BYTES_PER_POINT = 10_000

_WARNING_SECONDS = 60
_log = logging.getLogger(__name__)
_pay: ContextVar[Callable[[float], None]] = ContextVar("pay", default=lambda points: None)


class RateLimit(NamedTuple):
    """What the operator chooses."""

    rate: int | None = None
    """0 lifts the limit. None is the default, which for a dev node is no limit."""
    trusted_proxies: tuple[str, ...] = ()
    """Networks whose X-Forwarded-For is believed."""

    @classmethod
    def of(cls, rate: int | None, proxies: Iterable[str]) -> "RateLimit":
        return cls(rate, tuple(_network(part.strip()) for text in proxies for part in text.split(",")))


def _network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        raise InvalidInput(
            f"--trusted-proxy must be an address or a network, such as 127.0.0.1 or 10.0.0.0/8, "
            f"not {text[:80]!r}"
        ) from None


def client_at(host: str) -> str:
    """One IPv6 subscriber has a whole /64. Whatever is no address counts as one client."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)


def charge(points: float) -> None:
    """Charge the client whose request this is."""
    _pay.get()(points)


@contextmanager
def charging_cpu() -> Iterator[None]:
    """The thread's own time, so that nobody pays for standing still during a block."""
    started = thread_time()
    try:
        yield
    finally:
        charge((thread_time() - started) * CPU_SECOND_POINTS)


@dataclass(slots=True)
class _Bucket:
    points: float
    filled_at: float
    open_requests: int = 0


class Buckets:
    def __init__(self, rate: int, clock: Callable[[], float] = monotonic) -> None:
        self._rate, self._size, self._clock = rate, rate * BURST_SECONDS, clock
        self._lock = threading.Lock()
        self._by_client: OrderedDict[str, _Bucket] = OrderedDict()
        """The client that has been away for longest comes first."""
        self._warned_at = -math.inf

    @contextmanager
    def admitting(self, client: str) -> Iterator[None]:
        """Around a request. It raises `OverLimit` at once, and a refusal costs nothing."""
        with self._lock:
            self._fill(bucket := self._bucket_of(client))
            if not (refusal := self._refusal(bucket)):
                bucket.open_requests += 1
        if refusal:
            self._warn_of(client)
            raise refusal
        token = _pay.set(lambda points: self._take(bucket, points))
        try:
            charge(REQUEST_POINTS)
            yield
        finally:
            _pay.reset(token)
            with self._lock:
                bucket.open_requests -= 1

    def _bucket_of(self, client: str) -> _Bucket:
        bucket = self._by_client.setdefault(client, _Bucket(self._size, self._clock()))
        self._by_client.move_to_end(client)
        if len(self._by_client) > MAX_CLIENTS:
            self._by_client.popitem(last=False)
        return bucket

    def _refusal(self, bucket: _Bucket) -> OverLimit | None:
        if bucket.points < REQUEST_POINTS:
            seconds = math.ceil((REQUEST_POINTS - bucket.points) / self._rate)
            used = f"has used up its {self._rate:,} points a second of free work"
        elif bucket.open_requests >= MAX_OPEN_REQUESTS:
            seconds, used = 1, f"has {MAX_OPEN_REQUESTS} requests and streams open"
        else:
            return None
        return OverLimit(f"your address {used}; try again in {seconds} s", seconds)

    def _take(self, bucket: _Bucket, points: float) -> None:
        with self._lock:
            self._fill(bucket)
            bucket.points = max(-self._size, bucket.points - points)

    def _fill(self, bucket: _Bucket) -> None:
        now = self._clock()
        bucket.points = min(self._size, bucket.points + (now - bucket.filled_at) * self._rate)
        bucket.filled_at = now

    def _warn_of(self, client: str) -> None:
        if (now := self._clock()) - self._warned_at >= _WARNING_SECONDS:
            self._warned_at = now
            _log.warning(
                "Client %(client)s is over its limit; if that is a proxy, name it with --trusted-proxy",
                {"client": client},
            )
