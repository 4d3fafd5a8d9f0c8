"""A real node's proofs, under headers that the test signs."""

import json
import time

import pytest
from msgspec.structs import replace

from blocktimer import COIN
from blocktimer.node import Client, Key, TrustedState, Unavailable
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import InvalidInput, InvalidProof
from tests.cli.conftest import blocktimer, command_tree  # noqa: F401
from tests.node.signing import SECOND, block_id
from tests.node.support import NOTES, run_node

SPONSOR, OWNER = Key.dev().address, Key.dev("dev1").address


def signer(client, consensus):
    """A function that makes the header after the node's last block the newest."""
    hashes = {0: client.info().app_hash}
    consensus.app_hash = lambda height: hashes[max(known for known in hashes if known <= height)]

    def sign():
        info = client.info()
        hashes[info.height], consensus.height = info.app_hash, info.height + 1

    return sign


@pytest.fixture
def sign(client, consensus):
    return signer(client, consensus)


@pytest.fixture
def timer_id(client, sign):
    timer_id = client.set_timeout(client.deploy(NOTES), 5_000)
    sign()
    return timer_id


@pytest.fixture
def checking(node, consensus, timer_id):
    with Client(node.url, light=consensus.light(1)) as one:
        yield one


def test_a_timer_is_proven_pending_and_then_gone(client, consensus, checking, sign, timer_id):
    proven = checking.proven_timer(timer_id)
    assert (proven.value.height, proven.height, proven.app_hash) == (5_000, 2, client.info().app_hash)
    assert proven.time_ms == consensus.time_ns(3) // 10**6
    assert checking.verify_timer(timer_id) is True
    client.cancel_timer(timer_id)
    # The first header that the RPC gives is still the one under which the timer is pending.
    consensus.alter = lambda *_: sign()
    assert checking.verify_timer(timer_id) is False


def test_a_node_that_has_gone_on_proves_the_signed_block(client, consensus, checking, timer_id):
    consensus.alter = lambda *_: client.cancel_timer(timer_id)
    proven = checking.proven_timer(timer_id)
    assert (bool(proven), proven.height, client.height) == (True, 2, 3)


def test_a_newer_header_is_taken_if_the_node_cannot_go_back_far_enough(consensus):
    def cancel_once(*_):
        consensus.alter = lambda *_: None
        pruned.client.cancel_timer(timer_id)
        sign()

    with run_node(keep_blocks=5) as pruned:
        sign = signer(pruned.client, consensus)
        timer_id = pruned.client.set_timeout(pruned.client.deploy(NOTES), 5_000)
        sign()
        pruned.client.advance(10)
        sign()
        with Client(pruned.url, light=consensus.light(1)) as checking:
            consensus.alter = cancel_once
            proven = checking.proven_timer(timer_id)
    assert (proven.value, proven.height) == (None, 13)


def test_an_old_proof_does_not_pass_under_a_new_header(client, checking, sign, timer_id):
    old = client.prove(timer_id)
    client.cancel_timer(timer_id)
    sign()
    checking.prove = lambda *_, **__: old
    with pytest.raises(InvalidProof, match="does not give this app hash"):
        checking.verify_timer(timer_id)


def test_a_proof_that_is_held_back_until_its_header_is_old_does_not_pass(
    client, consensus, checking, timer_id
):
    def slowly(*arguments, **options):
        consensus.late_ns = 61 * SECOND
        return client.prove(*arguments, **options)

    checking.prove = slowly
    with pytest.raises(Unavailable, match="more than 1 minute ago"):
        checking.verify_timer(timer_id)


def test_an_allowance_is_judged_at_the_signed_height_and_not_at_the_proofs(client, checking, sign):
    assert checking.proven_allowance(SPONSOR, OWNER).value is None
    client.sponsor(OWNER, COIN, expires_at=10)
    sign()
    assert checking.proven_allowance(SPONSOR, OWNER).value.left == COIN
    client.advance(20)
    sign()
    backdated = replace(client.prove_allowance(SPONSOR, OWNER), height=3)
    assert backdated.verify_app_hash(client.info().app_hash).left == COIN
    checking.prove_allowance = lambda *_, **__: backdated
    proven = checking.proven_allowance(SPONSOR, OWNER)
    assert (proven.height, proven.value.left) == (23, 0)


def test_a_node_of_another_network_is_named(client, consensus, checking, timer_id):
    def another_block(*_):
        client.advance()
        consensus.height += 1

    consensus.app_hash, consensus.alter = lambda _: bytes(32), another_block
    with pytest.raises(Unavailable, match="of one network"):
        checking.verify_timer(timer_id)


def test_a_node_that_stays_behind_is_named(node, consensus, timer_id):
    consensus.height = 10
    with (
        Client(node.url, light=consensus.light(1), timeout=1) as impatient,
        pytest.raises(Unavailable, match="is at block 2, the network at 9"),
    ):
        impatient.verify_timer(timer_id)


def test_without_a_light_client_an_app_hash_is_needed(client, timer_id):
    with pytest.raises(InvalidInput, match="light=LightClient"):
        client.verify_timer(timer_id)


def test_the_command_starts_in_three_ways(blocktimer, node, consensus, sign, timer_id, tmp_path):  # noqa: F811
    consensus.start_ns = time.time_ns() - 600 * SECOND
    (tmp_path / "genesis.json").write_text(json.dumps(consensus.genesis()))
    trust = f"1:{block_id(consensus.header(1))['hash']}"

    def prove(*options, max_age="1h"):
        urls = ("--node", node.url, "--rpc", consensus.url)
        return blocktimer("prove", to_hex(timer_id), *urls, "--max-age", max_age, *options)

    assert "say what to trust" in prove("--state", "trust.json").refusal
    assert "give one of them" in prove("--trust", trust, "--genesis", "genesis.json").refusal
    assert "trust lasts 5 minutes" in prove("--trust", trust, "--trusting-period", "5m").refusal
    assert "more than 1 minute ago" in prove("--trust", trust, max_age="1m").refusal
    assert prove("--genesis", "genesis.json", "--json").json["value"]["height"] == 5_000
    assert "was pending at the end of block 2," in prove("--trust", trust, "--state", "trust.json").text
    node.client.cancel_timer(timer_id)
    sign()
    assert "was not pending at the end of block 3," in prove("--state", "trust.json").text
    assert TrustedState.load("trust.json").height == 4
