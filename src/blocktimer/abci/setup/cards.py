"""A node's card: all that the others need to know of it, and nothing secret."""

import json
import re
from base64 import b64encode
from contextlib import suppress
from ipaddress import IPv6Address
from pathlib import Path
from typing import NamedTuple

from blocktimer.files.json import parse_without_repeats
from blocktimer.files.pub_keys import parse_pub_key
from blocktimer.files.text import read_text
from blocktimer.primitives.address import Address, parse_address, to_hex
from blocktimer.primitives.errors import InvalidInput, suggest

PEER_PORT = 26656
_LAST_PORT = 65_535
_MAX_CARD_BYTES = 16_384
_ENDPOINT = re.compile(r"(?:tcp://)?(?:([a-z0-9][a-z0-9._-]{0,252})|\[([0-9a-f:.]+)\])(?::([0-9]{1,5}))?")
_NODE_ID = re.compile("(?:tcp://)?([0-9a-f]{40})")


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def parse(cls, text: str, *, ports: int = 1) -> "Endpoint":
        """`ports` is how many are needed in a row."""
        with suppress(ValueError):
            if match := _ENDPOINT.fullmatch(text.strip().lower()):
                host, port = match[1] or str(IPv6Address(match[2])), int(match[3] or PEER_PORT)
                if host not in ("0.0.0.0", "::") and 0 < port <= _LAST_PORT + 1 - ports:
                    return cls(host, port)
        raise InvalidInput(
            f"{text[:80]!r} is no address that a node can dial; give a host, and a port of at most "
            f"{_LAST_PORT + 1 - ports} unless it is {PEER_PORT}, as in 10.0.0.1 or [fd00::1]:{PEER_PORT}"
        )


class Peer(NamedTuple):
    node_id: str
    endpoint: Endpoint

    def __str__(self) -> str:
        return f"{self.node_id}@{self.endpoint}"

    @classmethod
    def parse(cls, text: str) -> "Peer":
        node_id, _, endpoint = text.partition("@")
        if not (match := _NODE_ID.fullmatch(node_id.strip().lower())):
            raise InvalidInput(f'a peer is ID@HOST:PORT, as under "peer" in its card, not {text[:80]!r}')
        return cls(match[1], Endpoint.parse(endpoint))


class Card(NamedTuple):
    pub_key: bytes
    peer: Peer
    fee_address: Address | None = None

    def to_json(self) -> str:
        fee_address = to_hex(self.fee_address) if self.fee_address else None
        values = (b64encode(self.pub_key).decode(), str(self.peer), fee_address)
        return json.dumps(dict(zip(self._fields, values, strict=True)), indent=2) + "\n"


def read_card(path: Path) -> Card:
    text = read_text(path, max_bytes=_MAX_CARD_BYTES)
    try:
        fields = parse_without_repeats(text.encode()) if text.strip() else None
        if isinstance(fields, dict) and "priv_key" in fields:
            raise InvalidInput("this is a private key, which should stay on its host; give the node's card")
        if not isinstance(fields, dict) or not {"pub_key", "peer"} <= fields.keys():
            raise InvalidInput('a card has "pub_key" and "peer"; give what `blocktimer init keys` prints')
        if unknown := min(fields.keys() - Card._fields, default=None):
            raise InvalidInput(f"unknown field {unknown[:80]!r}; {suggest(unknown, Card._fields)}")
        fee_address = fields.get("fee_address")
        return Card(
            parse_pub_key(fields["pub_key"]),
            Peer.parse(str(fields["peer"])),
            None if fee_address is None else parse_address(fee_address, "fee_address"),
        )
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
