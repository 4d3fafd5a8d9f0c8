"""A runner for poller.py: it answers `http` jobs with the JSON at their URL. It needs the `node` extra.

python examples/runner.py runner.key http://127.0.0.1:4000 https://prices.example/
"""

import argparse
import asyncio
import json
import re
import time
from urllib.parse import unquote

import httpx

from blocktimer import BlocktimerError, InvalidTransaction, Reverted
from blocktimer.node import Busy, Client, CursorLost, NodeUnreachable, StillPending, Unavailable

# Whoever answers a job pays for the handler that it resumes, and the actor decides how much that does.
GAS_LIMIT, CELL_LIMIT = 1_000_000, 100_000
MAX_BYTES, TIMEOUT_SECONDS = 16_384, 10
KNOWN_KEYWORDS = {"method", "timeout_blocks"}


def is_mine(job, prefix):
    """Any actor can ask for any URL, also one on this machine or its network, and a reply is public."""
    match job.kind, job.args:
        case "http", [str(url)] if url.startswith(prefix) and ".." not in unquote(url):
            return job.kwargs.get("method", "GET") == "GET" and set(job.kwargs) <= KNOWN_KEYWORDS
    return False


async def fetch(url):
    # A redirect could lead out of the prefix, and a compressed body could grow past the limit.
    http = httpx.AsyncClient(follow_redirects=False, headers={"accept-encoding": "identity"}, trust_env=False)
    # The library's own timeout is for each read, so a server that drips would never meet it.
    async with asyncio.timeout(TIMEOUT_SECONDS), http, http.stream("GET", url, timeout=None) as response:
        if response.status_code != 200:
            raise ValueError(f"HTTP {response.status_code}")
        body = b""
        async for part in response.aiter_raw():
            if len(body := body + part) > MAX_BYTES:
                raise ValueError(f"the body has over {MAX_BYTES:,} bytes")
    return json.loads(body)


def answer(client, job):
    try:
        client.reply(job, asyncio.run(fetch(job.args[0])), gas_limit=GAS_LIMIT)
        return "answered"
    # `reply` raises a ValueError too, before it sends, for JSON that no actor can take, such as NaN.
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError, RecursionError) as error:
        reason = printable(error) or type(error).__name__
        client.fail(job, reason, gas_limit=GAS_LIMIT)
        return f"failed: {reason}"


def serve(client, prefix, actor):
    for job in client.incoming_jobs(actor):
        try:
            outcome = answer(client, job) if is_mine(job, prefix) else "left to other runners"
        except (Reverted, InvalidTransaction) as error:
            # Another runner came first, the job timed out, the actor failed on the answer, or we cannot pay.
            outcome = f"refused: {error.code} {printable(error)}"
        print(f"job 0x{job.id.hex()} {outcome}", flush=True)


def printable(error):
    """An error can quote an actor or a server."""
    return ascii(str(error))[1:-1][:200]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("key", help="the key file of an address in `runners`, which pays for the answers")
    parser.add_argument("node", help="the node's URL")
    parser.add_argument("prefix", help="fetch only the URLs that start with this")
    parser.add_argument("--actor", help="serve only this address; without it, anyone can spend your coins")
    options = parser.parse_args()
    if not re.match(r"https?://[^/?#]+/", options.prefix):
        parser.error("the prefix needs a host and the slash after it, as in https://prices.example/")
    with Client(options.node, options.key, cell_limit=CELL_LIMIT) as client:
        while True:
            try:
                serve(client, options.prefix, options.actor)
            except (NodeUnreachable, Unavailable, Busy, StillPending, CursorLost) as error:
                # A node that stops forgets the answers that waited, so begin again with every open job.
                print(f"waiting for the node: {error}", flush=True)
                time.sleep(1)


if __name__ == "__main__":
    try:
        main()
    except BlocktimerError as error:
        raise SystemExit(f"error: {error}") from None
    except KeyboardInterrupt:
        pass
