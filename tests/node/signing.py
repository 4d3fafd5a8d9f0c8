"""A stand-in for CometBFT's RPC on a loopback port, whose headers the test signs itself."""

import json
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from Crypto.Signature import eddsa

from blocktimer.ledger.validators import address_of
from blocktimer.node import LightClient
from blocktimer.node.light import answers
from blocktimer.node.light.hashes import (
    header_hash,
    in_voting_order,
    validators_hash,
    vote_bytes,
)

SECOND = 10**9
START_NS = 1_700_000_000 * SECOND + 123_456_789
ABSENT = {"block_id_flag": 1, "validator_address": "", "timestamp": "0001-01-01T00:00:00Z", "signature": None}


@cache
def private_key(name):
    return eddsa.import_private_key(sha256(name.encode()).digest())


@cache
def public_key(name):
    return private_key(name).public_key().export_key(format="raw")


def equal(names):
    """A set of validators, each named by a letter."""
    return dict.fromkeys(names, 10)


def date(time_ns):
    return f"{datetime.fromtimestamp(time_ns // SECOND, UTC):%Y-%m-%dT%H:%M:%S}.{time_ns % SECOND:09}Z"


def key_json(pub_key):
    return {"type": "tendermint/PubKeyEd25519", "value": b64encode(pub_key).decode()}


def block_id(header):
    if header is None:
        return {"hash": "", "parts": {"total": 0, "hash": ""}}
    digest = header_hash(answers.decode(answers.Header, json.dumps(header)))
    return {"hash": digest.hex().upper(), "parts": {"total": 1, "hash": "AB" * 32}}


class Consensus:
    """A chain with a block each second. A test changes its attributes to make it another, or a liar."""

    def __init__(self):
        self.url, self.height, self.start_ns, self.late_ns = None, 10, START_NS, SECOND
        self.sets = {1: equal("abcd")}
        """By the height from which each signs."""
        self.changes, self.signers = {}, {}
        """By height: other fields for its header, and who signs it if not all."""
        self.app_hash = lambda height: sha256(b"%d" % height).digest()
        self.alter = lambda route, result: None
        self.asked, self._headers = [], [None]

    def light(self, trust=2, **options):
        trust = f"{trust}:{block_id(self.header(trust))['hash']}" if isinstance(trust, int) else trust
        return LightClient(self.url, trust, **{"clock_ns": self.now_ns, **options})

    def now_ns(self):
        return self.time_ns(self.height) + self.late_ns

    def time_ns(self, height):
        return self.start_ns + (height - 1) * SECOND

    def fork(self, height, **fields):
        self.changes[height] = fields
        del self._headers[height:]

    def set_at(self, height):
        return self.sets[max(start for start in self.sets if start <= height)]

    def powers(self, height):
        """A name in bytes is a public key that never signs."""
        return in_voting_order(
            (name if isinstance(name, bytes) else public_key(name), power)
            for name, power in self.set_at(height).items()
        )

    def genesis(self):
        validators = [{"pub_key": key_json(key), "power": str(power)} for key, power in self.powers(1)]
        return {"chain_id": "test", "genesis_time": date(self.start_ns), "validators": validators}

    def header(self, height):
        for next_height in range(len(self._headers), height + 1):
            self._headers.append(self._new_header(next_height) | self.changes.get(next_height, {}))
        return dict(self._headers[height])

    def _new_header(self, height):
        unused = ("last_commit_hash", "data_hash", "consensus_hash", "last_results_hash", "evidence_hash")
        return dict.fromkeys((*unused, "proposer_address"), "") | {
            "version": {"block": "11"},
            "chain_id": "test",
            "height": str(height),
            "time": date(self.time_ns(height)),
            "last_block_id": block_id(self._headers[height - 1]),
            "validators_hash": validators_hash(self.powers(height)).hex(),
            "next_validators_hash": validators_hash(self.powers(height + 1)).hex(),
            "app_hash": self.app_hash(height - 1).hex(),
        }

    def commit(self, height=None):
        header = self.header(height := height or self.height)
        commit = {"height": str(height), "round": 0, "block_id": block_id(header), "signatures": []}
        time_ns = self.time_ns(height + 1)
        message = vote_bytes(header["chain_id"], answers.decode(answers.Commit, json.dumps(commit)), time_ns)
        commit["signatures"] = [
            {
                "block_id_flag": 2,
                "validator_address": address_of(public_key(name)).hex(),
                "timestamp": date(time_ns),
                "signature": b64encode(eddsa.new(private_key(name), "rfc8032").sign(message)).decode(),
            }
            if isinstance(name, str)
            else ABSENT
            for name in self.signers.get(height, self.set_at(height))
        ]
        return {"signed_header": {"header": header, "commit": commit}}

    def validators(self, height, page, per_page):
        powers = self.powers(height)
        listed = [{"pub_key": key_json(key), "voting_power": str(power)} for key, power in powers]
        return {"validators": listed[(page - 1) * per_page : page * per_page], "total": str(len(listed))}

    def answer(self, route, query):
        """The parts of an HTTP response."""
        self.asked.append((route, query.get("height")))
        self.alter(route, result := getattr(self, route)(**query))
        return response(json.dumps({"result": result}).encode())


def response(body, status=200, headers=b""):
    return [b"HTTP/1.0 %d Status\r\n%s\r\n" % (status, headers), body]


@contextmanager
def run_consensus() -> Iterator[Consensus]:
    consensus = Consensus()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            with suppress(ConnectionError):
                for part in consensus.answer(url.path[1:], {k: int(v) for k, v in parse_qsl(url.query)}):
                    self.wfile.write(part)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        consensus.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield consensus
        finally:
            server.shutdown()
