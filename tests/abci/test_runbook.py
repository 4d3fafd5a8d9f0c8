"""A network's life on real CometBFT processes, by the runbook's own commands and service units."""

import json
import shutil
import subprocess
import sys
import threading
import time
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
from Crypto.Signature import eddsa

from blocktimer import COIN, Chain
from blocktimer.abci.testnet.children import Children, last_words
from blocktimer.abci.testnet.ports import free_ports
from blocktimer.ledger.validators import address_of
from blocktimer.node import Client, Key, LightClient, NodeUnreachable, TrustedState, Unavailable
from blocktimer.node.light.answers import BlockId, Commit, PartSet
from blocktimer.node.light.hashes import vote_bytes
from blocktimer.primitives.address import to_hex
from tests.abci.hosts import UNITS, CommandFailed, Host, commands
from tests.abci.networks import PATIENCE_SECONDS
from tests.abci.support import BOB, FEE_ADDRESS

PERIOD, LOOPS, UNKNOWN_VERSION = 6, 3, 22
ALARMS = f"""
import pvm_host

def init(payload):
    for offset in range({LOOPS}):
        pvm_host.schedule_timer(pvm_host.block_height() + 1 + offset, b"loop")

def arm(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + int(payload), b"once")

def handle_timer(payload):
    pvm_host.emit_event(payload.decode(), b"")
    if payload == b"loop":
        pvm_host.schedule_timer(pvm_host.block_height() + {PERIOD}, b"loop")
"""


class Network:
    def __init__(self, folder, cometbft, stack):
        self.folder, self._cometbft, self._stack = folder, cometbft, stack
        self.hosts, self._taken = [], set()
        self._started = stack.enter_context(closing(Children()))
        (governor := Key.generate()).save(folder / "governor.key")
        self.governor = to_hex(governor.address)

    def new_host(self, name, options=""):
        self._taken.update(ports := free_ports(4, self._taken))
        host = Host(name, self.folder, ports, self._cometbft, self._started, options)
        self.hosts.append(self._stack.enter_context(closing(host)))
        return host

    def running(self):
        return [host for host in self.hosts if host.processes]

    def wait_until(self, reached, *, may_end=False):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with suppress(NodeUnreachable, Unavailable):
                if reached():
                    return
            for host in [] if may_end else self.hosts:
                for unit, process in host.processes.items():
                    assert process.poll() is None, f"{host.name}: {last_words(host.log(unit))}"
            assert time.monotonic() < deadline
            time.sleep(0.25)

    def wait_for(self, height, *hosts):
        def has_reached(host):
            return not host.rpc.call("status")["sync_info"]["catching_up"] and host.client.height >= height

        self.wait_until(lambda: all(map(has_reached, hosts or self.running())))


def on_each(hosts, *step, **variables):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda host: host.follow(*step, **variables), hosts))


def make_keys(*hosts):
    on_each(hosts, "Start a network", 1, FEE_ADDRESS=to_hex(FEE_ADDRESS))


@contextmanager
def load(host, actor):
    """A stranger arms a timer in nearly every block."""
    done = threading.Event()

    def arm():
        with Client(host.api, BOB, timeout=PATIENCE_SECONDS) as client:
            count = 0
            while not done.is_set():
                client.call(actor, "arm", b"%d" % (1 + count % PERIOD))
                count += 1
        return count

    with ThreadPoolExecutor(1) as pool:
        armed = pool.submit(arm)
        try:
            yield armed
        finally:
            done.set()


def assert_signed_by(network, light, *hosts):
    """The state, CometBFT and a light client that began at the genesis agree on the set."""
    client, expected = hosts[0].client, {host.raw_key: 10 for host in hosts}
    network.wait_for(height := client.height + 3, *hosts)
    light.latest(min_height=height)
    assert {one.pub_key: one.power for one in client.validators()} == expected
    assert dict(hosts[0].rpc.validators()) == light.trusted.next_validators == expected


def change_the_validators(network, light, alpha, beta, gamma, delta):
    fees = {"FEE_ADDRESS": to_hex(FEE_ADDRESS)}
    network.wait_until(lambda: list((alpha.root / "var/lib/blocktimer/data/snapshots").glob("*.hashes")))
    delta.follow("Join a network", RPC=alpha.rpc.url)

    network.wait_for(alpha.client.height, gamma)
    alpha.follow("Add a validator", PUB_KEY=gamma.pub_key, **fees)
    assert_signed_by(network, light, alpha, beta, gamma)

    network.wait_for(alpha.client.height, delta)
    assert int(delta.rpc.call("status")["sync_info"]["earliest_block_height"]) > 1
    alpha.follow("Rotate a key", NEW_PUB_KEY=delta.pub_key, OLD_PUB_KEY=beta.pub_key, **fees)
    assert_signed_by(network, light, alpha, gamma, delta)
    beta.follow("Restart from an export", 1)

    alpha.follow("Remove a validator", PUB_KEY=alpha.pub_key)
    assert_signed_by(network, light, gamma, delta)


def mistype_an_upgrade(network, host):
    """Gives its height, once the network has stopped before it."""
    margin = 15
    while True:
        height = host.client.height + margin
        try:
            warning = host.run(commands("Upgrade", 1)[0], VERSION=UNKNOWN_VERSION, HEIGHT=height)
            break
        except CommandFailed as failure:
            if "at_height" not in str(failure):
                raise
            margin *= 2  # The blocks were quicker than the command.
    assert f"protocol version {UNKNOWN_VERSION}" in warning
    # The block's proposer stops first, and the others may be left waiting for it.
    logs = [one.log("blocktimer") for one in network.running()]
    network.wait_until(
        lambda: any(f"--skip-upgrade {height}`" in log.read_text() for log in logs), may_end=True
    )
    return height


def sign_twice(offender, witness):
    """Hand the network two votes of the offender's own key, for different blocks of one height and round."""
    height = witness.client.height - 1
    header = witness.rpc.call("commit", height=str(height))["signed_header"]["header"]
    signers = witness.rpc.call("validators", height=str(height))["validators"]
    key = json.loads((offender.root / "var/lib/cometbft/node/config/priv_validator_key.json").read_text())
    signer = eddsa.new(eddsa.import_private_key(b64decode(key["priv_key"]["value"])[:32]), "rfc8032")

    def vote(block_hash):
        commit = Commit(height, 0, BlockId(block_hash, PartSet(1, block_hash)), [])
        return {
            "type": 2,
            "height": str(height),
            "round": 0,
            "block_id": {"hash": block_hash.hex(), "parts": {"total": 1, "hash": block_hash.hex()}},
            "timestamp": "1970-01-01T00:00:01Z",
            "validator_address": key["address"],
            "validator_index": [one["address"] for one in signers].index(key["address"]),
            "signature": b64encode(signer.sign(vote_bytes(header["chain_id"], commit, 10**9))).decode(),
        }

    evidence = {
        "vote_a": vote(b"\1" * 32),
        "vote_b": vote(b"\2" * 32),
        "TotalVotingPower": str(sum(int(one["voting_power"]) for one in signers)),
        "ValidatorPower": "10",
        "Timestamp": header["time"],
    }
    witness.rpc.call(
        "broadcast_evidence", evidence={"type": "tendermint/DuplicateVoteEvidence", "value": evidence}
    )


def restart_from_an_export(network, source, height, *validators):
    on_each(network.running(), "Restart from an export", 1)
    assert f"height {height - 1:,}" in source.follow("Restart from an export", 2)
    shutil.copy(source.root / "var/lib/blocktimer/export.jsonl", network.folder)
    on_each(validators, "Restart from an export", 3, HEIGHT=height)
    make_keys(*validators)
    source.follow("Restart from an export", 4, HEIGHT=height)
    on_each(validators, "Restart from an export", 5)


@pytest.fixture
def network(cometbft, tmp_path, monkeypatch):
    # Some forty processes start, and would each compile blocktimer if its bytecode may not be kept.
    if sys.dont_write_bytecode:
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "bytecode"))
    with ExitStack() as stack:
        yield Network(tmp_path, cometbft, stack)


def test_a_network_changes_its_validators_and_comes_back_twice_with_no_timer_lost(network):
    hosts = [
        network.new_host("alpha", "--snapshot-interval 20"),
        *map(network.new_host, ("beta", "gamma", "delta")),
    ]
    alpha, beta, gamma, delta = hosts
    make_keys(*hosts)
    alpha.follow("Start a network", 2, GOVERNOR=network.governor, BLOCK_TIME="200ms")
    on_each([alpha, beta, gamma], "Start a network", 3)
    light = LightClient(alpha.rpc.url, TrustedState.from_genesis(network.folder / "genesis.json"))
    network.wait_for(1)
    alpha.client.transfer(BOB.address, 10**8 * COIN)
    actor = alpha.client.deploy(ALARMS, fund=10**7 * COIN, sender=BOB)
    deployed_at = alpha.client.events("TimerScheduled")[0].height

    with load(alpha, actor) as armed:
        change_the_validators(network, light, *hosts)

    assert "LACKS" in alpha.follow("Upgrade", VERSION=UNKNOWN_VERSION, HEIGHT=10**6)
    alpha.follow("Cancel a change", ID=alpha.client.pending_changes()[0].id)
    assert alpha.client.pending_changes() == []

    skipped = mistype_an_upgrade(network, gamma)
    for command in commands("Back up", 1)[:-1] + commands("Restore", 1)[:-1]:  # The next step starts it.
        alpha.run(command)
    on_each([alpha, gamma, delta], "Skip an upgrade", HEIGHT=skipped)
    # With no backup, beta replays from the first block. Nobody tells it of the skip.
    for command in commands("Restore", 1):
        if "backup.tgz" not in command:
            beta.run(command)
    network.wait_for(skipped + 2)
    assert [event.height for event in beta.client.events("ConfigCancelled")][1:] == [skipped]
    assert "from genesis" in beta.follow("Verify")

    sign_twice(delta, gamma)
    network.wait_until(lambda: len(gamma.client.validators()) == 1)
    assert_signed_by(network, light, gamma)
    punished = gamma.client.events("ValidatorChanged")[-1]
    assert (punished.address, punished.power, punished.cause) == (address_of(delta.raw_key), 0, "evidence")
    assert "evidence" in gamma.follow("Evidence")

    old_keys = {host.raw_key for host in network.hosts}
    first = mistype_an_upgrade(network, gamma)
    restart_from_an_export(network, gamma, first, alpha, beta)
    light = LightClient(beta.rpc.url, TrustedState.from_genesis(network.folder / "restart.json"))
    network.wait_for(last := first + 2 * PERIOD)
    assert_signed_by(network, light, alpha, beta)
    assert not old_keys & {alpha.raw_key, beta.raw_key}

    with Chain.open(gamma.root / "var/lib/blocktimer/data", readonly=True) as old:
        events = [*old.events(actor=actor), *alpha.client.events(actor=actor, to_height=last)]
    due = {one.timer_id: one.due_height for one in events if one.name == "TimerScheduled"}
    fires = [(one.timer_id, one.height, one.ok) for one in events if one.name == "TimerFired"]
    assert sorted(fires) == sorted((one, height, True) for one, height in due.items() if height <= last)
    loops = sum((height - deployed_at - 1) % PERIOD < LOOPS for height in range(deployed_at + 1, last + 1))
    assert len(fires) == loops + armed.result()
    assert armed.result() > 10


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="it needs systemd")
def test_systemd_accepts_the_service_units(tmp_path):
    for unit in UNITS.iterdir():
        # It checks that the program is there.
        text = unit.read_text().replace(f"/usr/local/bin/{unit.stem}", shutil.which("true"))
        (tmp_path / unit.name).write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
