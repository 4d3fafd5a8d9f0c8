"""The files of a test network: CometBFT's keys, its genesis.json and each node's config.toml."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from blocktimer.abci.rpc import CALLS_IN_A_REQUEST
from blocktimer.abci.testnet import cometbft
from blocktimer.abci.testnet.ports import HOST
from blocktimer.ledger.genesis import Genesis, parse_genesis

MIB = 1024 * 1024

Settings = Mapping[str, object]
"""Keys of config.toml, such as "p2p.pex". Whatever is left out has CometBFT's default."""


@dataclass(frozen=True)
class Home:
    """One node's folder."""

    path: Path

    @property
    def cometbft(self) -> Path:
        return self.path / "cometbft"

    @property
    def data(self) -> Path:
        return self.path / "blocktimer"

    @property
    def genesis_file(self) -> Path:
        return self.cometbft / "config" / "genesis.json"

    def make_keys(self, program: Path) -> None:
        cometbft.run(program, "init", "--home", self.cometbft)

    def validator(self) -> dict[str, Any]:
        key = json.loads((self.cometbft / "config" / "priv_validator_key.json").read_bytes())
        return {"address": key["address"], "pub_key": key["pub_key"], "power": "10", "name": self.path.name}

    def block_seconds(self) -> float:
        chain = json.loads(self.genesis_file.read_bytes())["app_state"]
        return parse_genesis(json.dumps(chain).encode()).block_time_ms / 1_000

    def write_config(self, settings: Settings) -> None:
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        notice = "# `blocktimer testnet` writes this file anew at every start.\n"
        (self.cometbft / "config" / "config.toml").write_text(notice + "".join(lines))


def consensus_genesis(genesis: Genesis, validators: Sequence[Mapping[str, Any]], time_ms: int) -> str:
    started = datetime.fromtimestamp(time_ms / 1_000, UTC)
    document = {
        "genesis_time": started.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "chain_id": f"blocktimer-{genesis.chain_id}",
        "initial_height": "1",
        "consensus_params": {
            "block": {"max_bytes": str(8 * MIB), "max_gas": "-1"},
            "evidence": {
                "max_age_num_blocks": "100000",
                "max_age_duration": str(48 * 3_600 * 10**9),
                "max_bytes": str(MIB),
            },
            "validator": {"pub_key_types": ["ed25519"]},
        },
        "validators": validators,
        "app_state": json.loads(genesis.to_json()),
    }
    return json.dumps(document, indent=2) + "\n"


def node_settings(
    name: str, *, abci_port: int, rpc_port: int, p2p_port: int, peers: Sequence[str], block_time: float
) -> dict[str, object]:
    return {
        "moniker": name,
        "proxy_app": f"tcp://{HOST}:{abci_port}",
        "log_level": "statesync:info,*:error",
        "rpc.laddr": f"tcp://{HOST}:{rpc_port}",
        "rpc.max_body_bytes": 4 * MIB,
        "rpc.max_request_batch_size": CALLS_IN_A_REQUEST,
        "p2p.laddr": f"tcp://{HOST}:{p2p_port}",
        "p2p.persistent_peers": ",".join(peers),
        "p2p.pex": False,
        "p2p.addr_book_strict": False,
        "p2p.allow_duplicate_ip": True,
        "p2p.flush_throttle_timeout": "5ms",
        "p2p.max_packet_msg_payload_size": 16 * 1024,
        "p2p.send_rate": 50 * MIB,
        "p2p.recv_rate": 50 * MIB,
        "mempool.max_tx_bytes": 2 * MIB,
        "mempool.max_txs_bytes": 128 * MIB,
        "mempool.recheck_timeout": "10s",
        # Only a block can find that a timer is due, by height or by the clock.
        "consensus.create_empty_blocks": True,
        "consensus.timeout_commit": f"{round(block_time * 1_000)}ms",
        "consensus.timeout_propose": "1s",
        "consensus.timeout_prevote": "200ms",
        "consensus.timeout_precommit": "200ms",
        "consensus.peer_gossip_sleep_duration": "10ms",
    }


def state_sync_settings(rpc_urls: Sequence[str], height: int, block_hash: str) -> Settings:
    return {
        "statesync.enable": True,
        # CometBFT wants two, and takes the same one twice.
        "statesync.rpc_servers": ",".join([*rpc_urls, *rpc_urls][: max(2, len(rpc_urls))]),
        "statesync.trust_height": height,
        "statesync.trust_hash": block_hash,
        "statesync.discovery_time": "5s",
    }
