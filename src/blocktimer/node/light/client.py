"""Following a chain by its signed headers, as CometBFT's light client specification describes."""

import re
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from msgspec import Struct

from blocktimer.node.client.transport import parse_url
from blocktimer.node.errors import Unavailable
from blocktimer.node.light.answers import Header, SignedHeader
from blocktimer.node.light.hashes import header_hash, validators_hash
from blocktimer.node.light.source import Source
from blocktimer.node.light.trusted import TrustedState
from blocktimer.node.light.votes import Votes
from blocktimer.primitives.errors import InvalidInput, InvalidProof
from blocktimer.primitives.times import format_span, format_time, to_span_ms

MAX_BISECTIONS = 200
"""The most headers that one call fetches between the trusted one and the newest."""
POLL_SECONDS = 0.2

_NS_PER_MS = 10**6
_HEIGHT_AND_HASH = re.compile(r"\s*([1-9][0-9]{0,17})\s*:\s*(?:0x)?([0-9a-f]{64})\s*", re.IGNORECASE)


class SignedAppHash(Struct, frozen=True, kw_only=True):
    """What the validators signed of a block's outcome, in the header after it."""

    app_hash: bytes
    height: int
    """The block at whose end the chain had this app hash."""
    time_ms: int
    """The time of the next block. The chain's state stayed the same until then."""


class LightClient:
    """Learns the app hash from a CometBFT RPC that it does not trust. Threads may share one."""

    def __init__(
        self,
        rpc_url: str,
        trust: TrustedState | str,
        *,
        trusting_period: timedelta = timedelta(days=7),
        max_age: timedelta = timedelta(minutes=1),
        clock_drift: timedelta = timedelta(seconds=10),
        timeout: float = 30,
        clock_ns: Callable[[], int] = time.time_ns,
    ) -> None:
        """`trust` is a state to go on from, or a block as "HEIGHT:HASH", which is fetched at once."""
        url = rpc_url.strip().replace("tcp://", "http://", 1)
        self._url = parse_url(url, "the URL of CometBFT's RPC looks like http://127.0.0.1:26657")
        self._trusting_ms = _span_ms(trusting_period, "trusting_period")
        self._max_age_ms = _span_ms(max_age, "max_age")
        self._drift_ms = _span_ms(clock_drift, "clock_drift")
        if not 0 < timeout <= threading.TIMEOUT_MAX:
            raise InvalidInput(f"the timeout is {timeout}; give a number of seconds above 0")
        self._timeout, self._clock_ns, self._lock = timeout, clock_ns, threading.Lock()
        self._trusted = trust if isinstance(trust, TrustedState) else self._start_at(trust)

    @property
    def trusted(self) -> TrustedState:
        """The newest block that is verified. Save it to go on from there later."""
        return self._trusted

    def latest(self, *, min_height: int = 0) -> SignedAppHash:
        """Verify the RPC's newest header. It waits for one that has the outcome of block `min_height`."""
        with self._lock, Source(self._url, self._timeout) as source:
            self._require_unexpired()
            newest = self._wait_for(source, max(min_height + 1, self._trusted.height))
            self._follow(source, newest)
        header = newest.header
        signed = SignedAppHash(
            app_hash=bytes(header.app_hash), height=header.height - 1, time_ms=header.time // _NS_PER_MS
        )
        self.require_fresh(signed)
        return signed

    def require_fresh(self, signed: SignedAppHash) -> None:
        """Old headers have good signatures too, so only the clock shows that an RPC holds newer ones back."""
        if self._now_ms() - signed.time_ms > self._max_age_ms:
            raise Unavailable(
                f"the newest signed header, {signed.height + 1:,}, is from {format_time(signed.time_ms)}, "
                f"more than {format_span(self._max_age_ms)} ago; check that the network makes blocks and "
                "that this clock is right, ask another RPC, or allow a greater age"
            )

    def _start_at(self, block: str) -> TrustedState:
        if not isinstance(block, str) or not (parts := _HEIGHT_AND_HASH.fullmatch(block)):
            raise InvalidInput(
                f"{str(block)[:100]!r} names no block to trust; write HEIGHT:HASH, with the 64 digits of "
                "block_id.hash from /commit on a node that you trust"
            )
        with Source(self._url, self._timeout) as source:
            header = source.signed_header(int(parts[1])).header
            if header_hash(header) != bytes.fromhex(parts[2]):
                raise InvalidProof(
                    f"block {header.height:,} at {source.url} does not have the trusted hash; "
                    "check the height and the hash, or ask another RPC"
                )
            return _state_after(header, source.validators(header.height + 1, header.next_validators_hash))

    def _wait_for(self, source: Source, height: int) -> SignedHeader:
        while (newest := source.signed_header()).header.height < height:
            if source.seconds_left() < 2 * POLL_SECONDS:
                raise Unavailable(
                    f"{source.url} has headers up to {newest.header.height:,}, and {height:,} is needed; "
                    "check that the network makes blocks, or ask another RPC"
                )
            time.sleep(POLL_SECONDS)
        return newest

    def _follow(self, source: Source, newest: SignedHeader) -> None:
        """Where the trusted validators cannot vouch for a header, go halfway to it first."""
        if newest.header.height == self._trusted.height:
            if newest.commit.block_id.hash != self._trusted.block_hash:
                raise source.lie(f"its block {newest.header.height:,} is not the trusted one")
            return
        ahead, bisections = [(newest.header, Votes(newest))], 0
        while ahead:
            header, votes = ahead[-1]
            if self._advance(source, header, votes):
                ahead.pop()
            elif (bisections := bisections + 1) > MAX_BISECTIONS:
                raise Unavailable(
                    f"{MAX_BISECTIONS} headers led only to block {self._trusted.height:,} of "
                    f"{newest.header.height:,}; try again to go on from there, or trust a newer block"
                )
            else:
                halfway = source.signed_header((self._trusted.height + header.height) // 2)
                ahead.append((halfway.header, Votes(halfway)))

    def _advance(self, source: Source, header: Header, votes: Votes) -> bool:
        """Trust the header, or return False if it is too far ahead to tell."""
        known = self._trusted.next_validators
        self._require_unexpired()
        self._check_place(source, header)
        if header.height == self._trusted.height + 1:
            self._check_link(source, header)
        # More than a third holds an honest validator. Only after that is the RPC's own set worth reading.
        elif not votes.exceed(known, thirds=1):
            return False
        signers = _validators(source, header.height, header.validators_hash, known)
        if not votes.exceed(signers, thirds=2):
            raise source.lie(f"header {header.height:,} lacks the votes of more than two thirds of the power")
        following = _validators(source, header.height + 1, header.next_validators_hash, signers)
        self._trusted = _state_after(header, following)
        return True

    def _check_place(self, source: Source, header: Header) -> None:
        trusted = self._trusted
        if header.chain_id != trusted.chain_id:
            raise source.lie(f"its chain is {header.chain_id!r}, not {trusted.chain_id!r}")
        # The first block alone has the time of what came before it, the genesis.
        if header.time < trusted.time_ns + bool(header.last_block_id.hash):
            raise source.lie(f"header {header.height:,} is no later than the trusted {trusted.height:,}")
        if (time_ms := header.time // _NS_PER_MS) >= self._now_ms() + self._drift_ms:
            raise InvalidProof(
                f"header {header.height:,} is from the future, {format_time(time_ms)}; "
                "check this machine's clock, or ask another RPC"
            )

    def _check_link(self, source: Source, header: Header) -> None:
        if header.validators_hash != validators_hash(self._trusted.next_validators.items()):
            raise source.lie(f"header {header.height:,} names other validators than the trusted ones")
        if header.last_block_id.hash != self._trusted.block_hash:
            raise source.lie(f"header {header.height:,} follows another block than the trusted one")

    def _require_unexpired(self) -> None:
        """After that long, validators who have left may sign anything with their old keys."""
        if (time_ms := self._trusted.time_ns // _NS_PER_MS) + self._trusting_ms <= self._now_ms():
            raise InvalidProof(
                f"the trusted block, {self._trusted.height:,}, is from {format_time(time_ms)}, and trust "
                f"lasts {format_span(self._trusting_ms)}; start again from a recent block that you trust"
            )

    def _now_ms(self) -> int:
        return self._clock_ns() // _NS_PER_MS


def _validators(source: Source, height: int, wanted: bytes, known: dict[bytes, int]) -> dict[bytes, int]:
    """A set seldom changes, so the known one is tried first."""
    return known if validators_hash(known.items()) == wanted else source.validators(height, wanted)


def _state_after(header: Header, next_validators: dict[bytes, int]) -> TrustedState:
    return TrustedState(
        chain_id=header.chain_id,
        height=header.height,
        block_hash=header_hash(header),
        time_ns=int(header.time),
        next_validators=next_validators,
    )


def _span_ms(span: timedelta, what: str) -> int:
    if not isinstance(span, timedelta) or span < timedelta(0):
        raise InvalidInput(f"{what} is {span!r}; give a timedelta that is not negative")
    return to_span_ms(span)
