"""The files that `init` writes. tests/abci/test_runbook.py runs a network on them."""
# ruff: noqa: F811

import json
import time
import tomllib
from base64 import b64encode
from pathlib import Path

import pytest

from blocktimer import COIN, Chain, Genesis
from blocktimer.abci.setup import cometbft as program
from blocktimer.files.genesis import read_genesis
from blocktimer.ledger.folder import export_to, open_ledger
from blocktimer.ledger.identity import PYTHON_VERSION
from blocktimer.vm.sandbox import guests
from tests.abci.conftest import cometbft, new_replica  # noqa: F401
from tests.abci.test_validators import AT_1, AT_2
from tests.abci.test_way_back import TYPOS, halted

ANN, BEN = "0x" + "a1" * 20, "0x" + "b2" * 20
FUNDED = ("--account", f"{ANN}=1,000.5", "--governor", ANN)
IN_PROCESS = "--executor=inprocess"


def card(number, **fields):
    own = {
        "pub_key": b64encode(bytes([number]) * 32).decode(),
        "peer": f"{number:040x}@10.0.0.{number}:26656",
    }
    Path(name := f"card{number}.json").write_text(json.dumps(own | fields))
    return name


def written(name="genesis.json"):
    return json.loads(Path(name).read_text())


def config(home):
    return tomllib.loads(Path(home, "config/config.toml").read_text())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_one_node_gets_a_public_sandboxed_chain_of_its_own(blocktimer):
    said = blocktimer("init", "genesis", "my chain.json", *FUNDED, f"--set=runners={BEN}").text
    assert "blocktimer node --genesis 'my chain.json'" in said
    genesis = read_genesis(Path("my chain.json"))
    ledger = open_ledger(None, genesis=genesis)
    assert (genesis.preset, ledger.params.guest, ledger.identity.dev) == ("public", guests.CURRENT, False)
    assert (ledger.params.system_deployers, ledger.params.runners) == ((ANN,), (BEN,))
    assert genesis.accounts == {ANN: 1_000 * COIN + COIN // 2}
    assert genesis.genesis_time_ms <= time.time() * 1_000
    assert genesis.genesis_time_ms != Genesis().genesis_time_ms
    assert genesis.chain_id >= 10**6

    before = files()
    assert "never replaced" in blocktimer("init", "genesis", "my chain.json", *FUNDED).refusal
    assert files() == before


def test_options_add_to_a_base_and_cards_become_validators(blocktimer):
    Path("base.json").write_text(json.dumps({"chain_id": 9, "preset": "spec", "accounts": {BEN: "7"}}))
    cards = ("--validator", card(1, fee_address=BEN), "--validator", f"{card(2)}=1,500")
    options = ("--base=base.json", "--block-time=250ms", IN_PROCESS)
    assert "init node HOME" in blocktimer("init", "genesis", "genesis.json", *FUNDED, *cards, *options).text
    first, second = written()["validators"]
    assert (first["power"], second["power"], second["name"]) == ("10", "1500", written("card2.json")["peer"])
    chain = written()["app_state"]
    assert (chain["chain_id"], chain["block_time_ms"], chain["python_version"]) == (9, 250, PYTHON_VERSION)
    assert (chain["validators"], chain["accounts"][BEN], chain.get("preset")) == (
        {first["address"]: BEN},
        7,
        None,
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "no coins and no governor"),
        (FUNDED[:2], "no governor"),
        ((*FUNDED, "--account", f"{ANN.upper()}=1"), f"the account {ANN} is listed twice"),
        ((*FUNDED, "--account", BEN), "ADDRESS=COINS"),
        ((*FUNDED, f"--set=system_deployers={BEN}"), "keep one"),
        ((*FUNDED, "--set=lane_cycles=0"), "lane_cycles"),
        ((*FUNDED, "--set=protocol_version=22"), "protocol version 22"),
        ((*FUNDED, "--block-time=0"), "above 0"),
        ((*FUNDED, "--chain-id=-1"), "chain_id"),
        ((*FUNDED, "--skip-upgrade=4"), "give --export"),
        ((*FUNDED, "--base=dev.json"), "states 'dev'"),
        ((*FUNDED, "--base=broken actor.json"), "genesis actor"),
        ((*FUNDED, "--validator=card1.json=0"), "power"),
        ((*FUNDED, f"--validator=card1.json={2**59}", f"--validator=card2.json={2**59}"), "add up to"),
        ((*FUNDED, "--validator=card1.json", "--validator=card1.json"), "the same key or address"),
        ((*FUNDED, "--validator=card1.json", "--validator=card3.json"), "the same key or address"),
        ((*FUNDED, "--validator=card4.json"), "this is a private key"),
        ((*FUNDED, "--validator=card5.json"), "did you mean 'fee_address'"),
        ((*FUNDED, "--validator=card6.json"), "a peer is ID@HOST:PORT"),
        ((*FUNDED, "--validator=dev.json"), "what `blocktimer init keys` prints"),
        (("--export=dev.json",), "blocktimer import dev.json"),
        (("--export=dev.json", "--validator=card1.json"), "does not describe an export"),
    ],
)
def test_a_genesis_that_would_not_work_is_not_written(blocktimer, options, words):
    card(1), card(2), card(3, peer=f"{3:040x}@10.0.0.1"), card(4, priv_key="SECRET")
    card(5, fee_adress=BEN), card(6, peer="10.0.0.6")
    Path("dev.json").write_text('{"dev": true}')
    failing = {"address": BEN, "source": "def init(payload):\n    1 // 0"}
    Path("broken actor.json").write_text(json.dumps({"actors": [failing]}))
    refusal = blocktimer("init", "genesis", "genesis.json", IN_PROCESS, *options).refusal
    assert (words in refusal, "SECRET" in refusal, Path("genesis.json").exists()) == (True, False, False), (
        refusal
    )


@pytest.mark.parametrize("genesis", [AT_1, AT_2], ids=["protocol 1", "protocol 2"])
@pytest.mark.parametrize("typo", TYPOS, ids=str)
def test_an_export_that_cannot_go_on_names_the_option_that_drops_its_upgrade(
    blocktimer,
    new_replica,
    genesis,
    typo,
):
    export_to(halted(new_replica, genesis, typo).ledger, Path("halted.jsonl"))
    command = ("init", "genesis", "genesis.json", "--export=halted.jsonl", "--validator", card(1))
    refusal = blocktimer(*command).refusal
    assert (str(*typo.values()) in refusal, "add `--skip-upgrade 3`" in refusal) == (True, True)
    assert "every validator" not in refusal
    assert "give --skip-upgrade 3" in blocktimer(*command, "--skip-upgrade=2").refusal
    assert "takes its accounts" in blocktimer(*command, "--skip-upgrade=3", *FUNDED).refusal
    assert "keeps it for life" in blocktimer(*command, "--skip-upgrade=3", "--block-time=2s").refusal
    assert f"Governor: {BEN}" in blocktimer(*command, "--skip-upgrade=3", "--governor", BEN).text
    assert (written()["initial_height"], written()["chain_id"]) == ("3", "blocktimer-1337-3")


def test_a_single_nodes_export_gives_a_network_its_chain_id_and_block_time_but_a_dev_chains_cannot(
    blocktimer,
):
    command = ("init", "genesis", "genesis.json", "--export=old.jsonl", "--validator", card(1))
    Chain().export("old.jsonl")
    assert "a dev chain" in blocktimer(*command).refusal
    export_to(open_ledger(None, genesis=Genesis(chain_id=8, block_time_ms=400)), Path("old.jsonl"))
    assert "leave --skip-upgrade out" in blocktimer(*command, "--skip-upgrade=1").refusal
    assert "a block every 1 second" not in blocktimer(*command).text
    chain = written()["app_state"]
    assert (chain["chain_id"], chain["block_time_ms"], chain["python_version"]) == (8, 400, PYTHON_VERSION)


def test_a_host_publishes_its_own_keys_and_never_loses_them_or_its_genesis(blocktimer, cometbft):
    assert "init keys home" in blocktimer("init", "node", "home", "genesis.json").refusal
    blocktimer("init", "keys", "home", "--address=10.0.0.8")
    keys = {path: content for path, content in files().items() if path.name != "card.json"}
    again = blocktimer("init", "keys", "home", "--address=Node.Example:3000", "--fee-address", BEN)
    Path("own.json").write_text(again.out)
    for name in ("genesis.json", "other.json"):
        cards = ("--validator=own.json", "--validator", card(1))
        assert blocktimer("init", "genesis", name, *FUNDED, *cards, "--block-time=2s", IN_PROCESS).text
    said = blocktimer("init", "node", "home", "genesis.json").text
    assert "--abci 127.0.0.1:3002 --rpc http://127.0.0.1:3001" in said
    assert written("own.json") == {
        "pub_key": json.loads(program.run(cometbft, "show-validator", "--home=home"))["value"],
        "peer": program.run(cometbft, "show-node-id", "--home=home") + "@node.example:3000",
        "fee_address": BEN,
    }
    settings = config("home")
    assert (settings["consensus"], settings["p2p"]["persistent_peers"]) == (
        {"create_empty_blocks": True, "timeout_commit": "2000ms"},
        written("card1.json")["peer"],
    )
    listening = (settings["p2p"]["laddr"], settings["rpc"]["laddr"], settings["proxy_app"])
    assert listening == ("tcp://0.0.0.0:3000", "tcp://127.0.0.1:3001", "tcp://127.0.0.1:3002")

    Path("twice.json").write_text('{"validators": [],' + Path("genesis.json").read_text()[1:])
    before = files()
    assert "'validators' is stated twice" in blocktimer("init", "node", "home", "twice.json").refusal
    assert "never replaced" in blocktimer("init", "node", "home", "other.json").refusal
    assert "not a network's genesis" in blocktimer("init", "node", "home", "own.json").refusal
    assert blocktimer("init", "node", "home", "genesis.json").text == said
    assert files() == before
    assert keys.items() <= before.items()

    Path("saved.json").write_text(Path("genesis.json").read_text(), encoding="utf-8-sig", newline="\r\n")
    peer = f"{7:040x}@[fd00::7]:26656"
    assert "is now config.toml.1" in blocktimer("init", "node", "home", "saved.json", "--peer", peer).text
    assert config("home")["p2p"]["persistent_peers"] == peer
    assert Path("home/config/config.toml.1").read_bytes() == before[Path("home/config/config.toml")]


@pytest.mark.parametrize(
    "address", ["", "0.0.0.0", "a b", "a:0", "a:65534", "http://a", "::1", '"a"', "[1:2]"]
)
def test_an_address_that_nobody_can_dial_makes_no_keys(blocktimer, address):
    assert (
        "no address that a node can dial" in blocktimer("init", "keys", "home", "--address", address).refusal
    )
    assert not Path("home").exists()
