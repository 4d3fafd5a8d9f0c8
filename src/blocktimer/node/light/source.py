"""Headers and validators from an RPC that may lie, within limits on time, bytes and requests."""

import threading
import time
from itertools import count
from typing import Self

import httpx

from blocktimer.node.client.transport import http_client, without_password
from blocktimer.node.errors import Unavailable
from blocktimer.node.light import answers
from blocktimer.node.light.answers import SignedHeader, T
from blocktimer.node.light.hashes import header_hash, validators_hash
from blocktimer.primitives.errors import InvalidProof

MAX_ANSWER_BYTES = 4 * 2**20
"""Room for a commit of 10,000 votes."""
PAGE_VALIDATORS = 100
"""The most that CometBFT gives."""


class Source:
    """A connection that ends after `seconds`. What it returns matches its hashes, but is not yet trusted."""

    def __init__(self, url: httpx.URL, seconds: float) -> None:
        self.url, self._seconds, self._deadline = without_password(url), seconds, time.monotonic() + seconds
        self._http = http_client(url, seconds)
        # httpx limits only the wait for each packet, so an answer that trickles in could last for ever.
        self._cutoff = threading.Timer(seconds, self._http.close)

    def __enter__(self) -> Self:
        self._cutoff.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._cutoff.cancel()
        self._http.close()

    def seconds_left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def signed_header(self, height: int | None = None) -> SignedHeader:
        """By default the newest."""
        query = {} if height is None else {"height": height}
        signed = self._get(answers.CommitResult, "commit", query).signed_header
        header, commit = signed.header, signed.commit
        if height not in (None, header.height):
            raise self.lie(f"it gives header {header.height:,} for {height:,}")
        if (commit.height, commit.block_id.hash) != (header.height, header_hash(header)):
            raise self.lie(f"its votes are not for its header {header.height:,}")
        return signed

    def validators(self, height: int, expected_hash: bytes) -> dict[bytes, int]:
        """The power of each public key in the set that signs this height."""
        listed: list[answers.Validator] = []
        for number in count(1):
            query = {"height": height, "page": number, "per_page": PAGE_VALIDATORS}
            page = self._get(answers.ValidatorPage, "validators", query)
            listed += page.validators
            # Only a full page leads to another, and `total` has a limit, so the pages have one too.
            if len(listed) >= page.total or len(page.validators) < PAGE_VALIDATORS:
                break
        powers = {validator.pub_key.value: validator.voting_power for validator in listed}
        if validators_hash(powers.items()) != expected_hash:
            raise self.lie(f"its validators for block {height:,} are not those that the header names")
        return powers

    def lie(self, cause: str) -> InvalidProof:
        return InvalidProof(f"{self.url} cannot be believed: {cause}; ask another RPC of this network")

    def _get(self, kind: type[T], route: str, query: dict[str, int]) -> T:
        status, content = self._read(route, query)
        try:
            reply: answers.Reply[T] = answers.decode(answers.Reply[kind], content)  # type: ignore[valid-type]
            if reply.result is not None:
                return reply.result
            if reply.error is None:
                raise ValueError("it has no result")
        except ValueError as error:
            detail = error if status == 200 else f"HTTP {status}"
            raise Unavailable(
                f"{self.url} does not answer /{route} as CometBFT's RPC does ({detail}); check the URL"
            ) from None
        raise Unavailable(
            f"{self.url} refused /{route}: {(reply.error.data or reply.error.message)[:200]!r}; "
            "ask an RPC that has every block since the trusted one"
        )

    def _read(self, route: str, query: dict[str, int]) -> tuple[int, bytes]:
        content, plain = bytearray(), {"Accept-Encoding": "identity"}
        try:
            with self._http.stream(
                "GET", route, params=query, headers=plain, timeout=self.seconds_left()
            ) as response:
                # Raw, as a small compressed answer could unpack to any size.
                for part in response.iter_raw():
                    content += part
                    if len(content) > MAX_ANSWER_BYTES:
                        raise Unavailable(
                            f"{self.url} sends more than {MAX_ANSWER_BYTES:,} bytes for /{route}; "
                            "ask another RPC"
                        )
                return response.status_code, bytes(content)
        # The last is what a client that the cutoff has closed raises.
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
            if not self.seconds_left():
                raise Unavailable(
                    f"{self.url} took more than {self._seconds:g} s; try again, or ask another RPC"
                ) from None
            raise Unavailable(
                f"CometBFT does not answer at {self.url} ({str(error)[:200]}); check that it runs"
            ) from None
