"""What a node's config.toml has to say."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing

from blocktimer.abci.rpc import CALLS_IN_A_REQUEST, CometRpc
from blocktimer.abci.setup.cards import Endpoint, Peer
from blocktimer.node.hosts import is_loopback
from blocktimer.primitives.errors import InvalidInput

MIB = 1024 * 1024
PORTS_OF_A_NODE = 3

Settings = Mapping[str, object]
"""Keys of config.toml, such as "p2p.pex". Whatever is left out has CometBFT's default."""

_ON_ONE_MACHINE: Settings = {
    "p2p.pex": False,
    "p2p.allow_duplicate_ip": True,
    "p2p.flush_throttle_timeout": "5ms",
    "consensus.timeout_propose": "1s",
    "consensus.timeout_prevote": "200ms",
    "consensus.timeout_precommit": "200ms",
    "consensus.peer_gossip_sleep_duration": "10ms",
}


def rpc_of(own: Endpoint) -> Endpoint:
    """It and ABCI follow the peers' port, as CometBFT's defaults do, and stay on loopback."""
    return Endpoint("127.0.0.1", own.port + 1)


def abci_of(own: Endpoint) -> Endpoint:
    return Endpoint("127.0.0.1", own.port + 2)


def node_settings(own: Peer, peers: Iterable[Peer], block_time_ms: int) -> dict[str, object]:
    is_local = is_loopback(own.endpoint.host)
    # A host behind NAT does not have the address that the others dial.
    everywhere = Endpoint("::" if ":" in own.endpoint.host else "0.0.0.0", own.endpoint.port)
    return {
        "moniker": str(own.endpoint),
        "proxy_app": f"tcp://{abci_of(own.endpoint)}",
        "rpc.laddr": f"tcp://{rpc_of(own.endpoint)}",
        "rpc.max_body_bytes": 4 * MIB,
        "rpc.max_request_batch_size": CALLS_IN_A_REQUEST,
        "p2p.laddr": f"tcp://{own.endpoint if is_local else everywhere}",
        "p2p.external_address": str(own.endpoint),
        "p2p.persistent_peers": ",".join(str(peer) for peer in peers if peer.node_id != own.node_id),
        # Or peer exchange waits ever longer between its dials of a peer that is down.
        "p2p.persistent_peers_max_dial_period": "30s",
        "p2p.addr_book_strict": False,
        "p2p.send_rate": 50 * MIB,
        "p2p.recv_rate": 50 * MIB,
        "mempool.max_tx_bytes": 2 * MIB,
        "mempool.max_txs_bytes": 128 * MIB,
        "mempool.recheck_timeout": "10s",
        # Only a block can find that a timer is due, by height or by the clock.
        "consensus.create_empty_blocks": True,
        "consensus.timeout_commit": f"{block_time_ms}ms",
        **(_ON_ONE_MACHINE if is_local else {}),
    }


def state_sync_settings(rpc_urls: Sequence[str], network: str) -> Settings:
    """The latest block of the first of these nodes is taken on trust."""
    urls: list[str] = []
    for url in reversed(rpc_urls):
        with closing(CometRpc(url)) as rpc:
            signed, urls = rpc.call("commit")["signed_header"], [rpc.url, *urls]
        if (found := signed["header"]["chain_id"]) != network:
            raise InvalidInput(f"{url} is a node of {found[:80]!r}, not of {network!r}; name one of those")
    return {
        "statesync.enable": True,
        # CometBFT wants two, and takes the same one twice.
        "statesync.rpc_servers": ",".join([*urls, *urls][: max(2, len(urls))]),
        "statesync.trust_height": int(signed["header"]["height"]),
        "statesync.trust_hash": signed["commit"]["block_id"]["hash"],
        "statesync.discovery_time": "5s",
    }
