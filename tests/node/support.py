"""A real node on a free loopback port."""

import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from blocktimer import COIN, Genesis
from blocktimer.node import Client, Key
from blocktimer.node.core import Core
from blocktimer.node.single import open_node, running
from blocktimer.primitives.address import to_hex

HEARTBEAT = Path(__file__).parents[2] / "examples" / "heartbeat.py"
NOTES = """
import pvm_host

def put(payload):
    pvm_host.set_state(payload, b"seen")
    pvm_host.emit_event("noted", payload)

def size(payload):
    return str(len(payload)).encode()

def fail(payload):
    raise ValueError("as asked")

def handle_timer(payload):
    pass
"""
GOVERNOR, MEMBER, STRANGER = Key.dev("governor"), Key.dev("member"), Key.dev("stranger")
LIVE_GENESIS = Genesis(
    chain_id=77,
    accounts={to_hex(key.address): 10_000 * COIN for key in (GOVERNOR, MEMBER)},
    params={"system_deployers": [to_hex(GOVERNOR.address)]},
)
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # They are slow to load.


class Clock:
    now = 0

    def __call__(self):
        return self.now


class Running(NamedTuple):
    url: str
    core: Core
    client: Client
    http: httpx.Client


@contextmanager
def run_node(data=None, genesis=None, *, block_seconds=0, **options) -> Iterator[Running]:
    with (
        open_node(data, genesis, block_seconds=block_seconds, **options) as node,
        running(node) as url,
        Client(url) as client,
        httpx.Client(base_url=url, trust_env=False, timeout=60, verify=_NO_CERTIFICATES) as http,
    ):
        yield Running(url, node.core, client, http)


def eventually(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def all_pages(http: httpx.Client, path: str, **query) -> list[list]:
    pages, cursor = [], {}
    while True:
        page = http.get(path, params=query | cursor).raise_for_status().json()
        pages.append(page["items"])
        if page["next"] is None:
            return pages
        cursor = {"cursor": page["next"]}
