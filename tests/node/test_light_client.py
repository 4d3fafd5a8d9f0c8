"""Which headers the light client trusts."""

import json
from base64 import b64encode
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

import pytest

from blocktimer.node import SignedAppHash, TrustedState, Unavailable
from blocktimer.node.light import answers
from blocktimer.node.light import client as light_client
from blocktimer.node.light.hashes import header_hash, validators_hash
from blocktimer.node.light.votes import Votes
from blocktimer.primitives.errors import InvalidInput, InvalidProof
from tests.node.signing import SECOND, block_id, date, equal

REAL = json.loads(Path(__file__).with_name("signed_by_cometbft.json").read_text())
"""From CometBFT v0.40.0: the first block, and one of a later round that a validator missed."""
NEXT_OR_FURTHER = pytest.mark.parametrize("trust", [9, 2], ids=["next", "further"])


def assert_refused(light, cause, kind=InvalidProof):
    before = light.trusted
    with pytest.raises(kind, match=cause):
        light.latest()
    assert light.trusted == before


def alter_votes(consensus, change):
    consensus.alter = lambda route, result: (
        route == "commit" and change(result["signed_header"]["commit"]["signatures"])
    )


@pytest.mark.parametrize("commit", REAL["commits"], ids=["first", "later round"])
def test_hashes_and_votes_are_those_of_cometbft(commit, tmp_path):
    (path := tmp_path / "genesis.json").write_text(json.dumps(REAL["genesis"]))
    powers = TrustedState.from_genesis(path).next_validators
    signed = answers.decode(answers.SignedHeader, json.dumps(commit["signed_header"]))
    assert header_hash(signed.header) == signed.commit.block_id.hash
    assert validators_hash(powers.items()) == validators_hash(reversed(powers.items()))
    assert validators_hash(powers.items()) == signed.header.validators_hash
    assert Votes(signed).exceed(powers, thirds=2)


@NEXT_OR_FURTHER
def test_an_unchanged_set_takes_one_request_and_gives_the_block_before(consensus, trust):
    light = consensus.light(trust)
    consensus.asked.clear()
    expected = SignedAppHash(app_hash=consensus.app_hash(9), height=9, time_ms=consensus.time_ns(10) // 10**6)
    assert light.latest() == expected
    assert (light.trusted.height, consensus.asked) == (10, [("commit", None)])
    assert light.latest() == expected


@NEXT_OR_FURTHER
def test_exactly_two_thirds_of_the_power_are_too_little(consensus, trust):
    consensus.sets = {1: {"a": 199, "b": 1, "c": 1, "d": 99}}
    light = consensus.light(trust)
    consensus.signers[10] = "ab"
    assert_refused(light, "two thirds")
    consensus.signers[10] = "abc"
    assert light.latest().height == 9


def test_a_validator_that_votes_again_counts_once(consensus):
    consensus.signers[10] = "aaab"
    assert_refused(consensus.light(), "two thirds")


def test_a_validator_that_is_listed_again_counts_once(consensus):
    consensus.alter = lambda route, result: (
        route == "validators" and result["validators"].append(result["validators"][0])
    )
    assert sum(consensus.light().trusted.next_validators.values()) == 40


@pytest.mark.parametrize(
    "odd",
    [
        {"signature": b64encode(bytes(64)).decode()},
        {"signature": b64encode(b"\xff" * 64).decode()},
        {"signature": "AA=="},
        {"signature": None},
        {"timestamp": "2020-01-01T00:00:00Z"},
        {"block_id_flag": 3},
        {"validator_address": "00" * 20},
    ],
    ids=lambda odd: str(odd)[:24],
)
def test_an_odd_vote_is_left_out_and_the_rest_decide(consensus, odd):
    light = consensus.light(9)
    alter_votes(consensus, lambda votes: [vote.update(odd) for vote in votes[:2]])
    assert_refused(light, "two thirds")
    alter_votes(consensus, lambda votes: votes[0].update(odd))
    assert light.latest().height == 9


def test_signatures_by_other_keys_under_the_validators_addresses_are_refused(consensus):
    light, honest = consensus.light(9), consensus.commit()["signed_header"]["commit"]["signatures"]
    consensus.signers[10] = "wxyz"
    alter_votes(
        consensus,
        lambda votes: [
            vote.update(validator_address=real["validator_address"])
            for vote, real in zip(votes, honest, strict=True)
        ],
    )
    assert_refused(light, "two thirds")


@NEXT_OR_FURTHER
def test_votes_do_not_carry_over_to_another_header(consensus, trust):
    light, honest = consensus.light(trust), consensus.commit()["signed_header"]["commit"]
    consensus.fork(10, app_hash="66" * 32)
    consensus.alter = lambda route, result: result["signed_header"].update(commit=honest)
    assert_refused(light, "votes are not for its header")

    def with_the_honest_votes(route, result):
        if (commit := result["signed_header"]["commit"])["height"] == "10":
            commit["signatures"] = honest["signatures"]

    consensus.alter = with_the_honest_votes
    with pytest.raises(InvalidProof, match="two thirds"):
        light.latest()
    assert light.trusted.height == 9


def test_a_chain_that_strangers_took_over_is_followed_only_as_far_as_it_is_honest(consensus):
    light = consensus.light()
    consensus.header(6)
    consensus.sets[7] = equal("wxyz")
    with pytest.raises(InvalidProof, match="header 7 names other validators"):
        light.latest()
    assert light.trusted.height == 6


def test_a_set_that_is_not_the_headers_is_refused(consensus):
    consensus.sets[11] = equal("abce")
    light = consensus.light()
    consensus.alter = lambda route, result: (
        route == "validators" and result["validators"][0].update(voting_power="1000")
    )
    assert_refused(light, "not those that the header names")


@pytest.mark.parametrize(("staying", "is_one_jump"), [(100, False), (101, True)])
def test_a_jump_needs_more_than_a_third_of_the_trusted_power(consensus, staying, is_one_jump):
    consensus.sets = {1: {"a": staying, "b": 300 - staying}, 6: {"a": 1, "c": 1}}
    light = consensus.light()
    consensus.asked.clear()
    assert light.latest().height == 9
    assert ([height for route, height in consensus.asked if route == "commit"] == [None]) == is_one_jump


def test_sets_with_nobody_in_common_are_crossed_by_bisection(consensus):
    consensus.height, consensus.sets = 500, {1: equal("ab"), 137: equal("cd"), 400: equal("ef")}
    light = consensus.light()
    assert light.latest().app_hash == consensus.app_hash(499)
    assert light.trusted.next_validators == dict(consensus.powers(501))
    assert {("commit", 136), ("commit", 399)} < set(consensus.asked)
    assert len(consensus.asked) < 30


def test_bisection_stops_at_its_bound_and_the_next_call_goes_on(consensus, monkeypatch):
    monkeypatch.setattr(light_client, "MAX_BISECTIONS", 4)
    consensus.sets = {height: equal([f"v{height}"]) for height in range(1, 12)}
    light = consensus.light()
    consensus.asked.clear()
    with pytest.raises(Unavailable, match="4 headers led only to block 6 of 10"):
        light.latest()
    assert [route for route, _ in consensus.asked].count("commit") == 1 + 4
    assert light.latest().height == 9


def test_a_long_set_is_read_in_pages(consensus):
    consensus.sets = {1: {"a": 1_000} | {sha256(b"%d" % n).digest(): 1 for n in range(200)}}
    light = consensus.light()
    assert (len(light.trusted.next_validators), consensus.asked.count(("validators", 3))) == (201, 3)
    assert light.latest().height == 9


@pytest.mark.parametrize(("height", "cause"), [(5, "not the trusted one"), (6, "follows another block")])
def test_a_fork_at_the_trusted_block_is_refused_though_all_signed_it(consensus, height, cause):
    light, consensus.height = consensus.light(5), height
    consensus.fork(5, app_hash="66" * 32)
    assert_refused(light, cause)


def test_a_block_with_another_hash_is_no_start(consensus):
    with pytest.raises(InvalidProof, match="does not have the trusted hash"):
        consensus.light("2:" + "00" * 32)


@NEXT_OR_FURTHER
def test_another_chain_of_the_same_validators_is_refused(consensus, trust):
    consensus.fork(10, chain_id="other")
    assert_refused(consensus.light(trust), "its chain is 'other', not 'test'")


@NEXT_OR_FURTHER
def test_time_must_rise(consensus, trust):
    light = consensus.light(trust)
    consensus.fork(10, time=date(consensus.time_ns(trust)))
    assert_refused(light, "no later than")
    consensus.fork(10, time=date(consensus.time_ns(trust) + 1))
    assert light.latest().height == 9


def test_a_header_may_be_ahead_of_the_clock_by_less_than_the_drift(consensus):
    light, consensus.late_ns = consensus.light(), -10 * SECOND
    assert_refused(light, "from the future")
    consensus.late_ns += 10**6
    assert light.latest().height == 9


def test_trust_ends_with_the_trusting_period(consensus):
    assert_refused(consensus.light(trusting_period=timedelta(seconds=9)), "trust lasts 9 seconds")
    assert consensus.light(trusting_period=timedelta(seconds=9.001)).latest().height == 9


def test_a_well_signed_header_that_is_old_gives_no_app_hash(consensus):
    light, consensus.late_ns = consensus.light(), 60 * SECOND
    assert light.latest().height == 9
    consensus.late_ns += 10**6
    assert_refused(light, "more than 1 minute ago", Unavailable)


def test_an_rpc_cannot_lead_back_below_the_trusted_block(consensus):
    light = consensus.light(9, timeout=1)
    consensus.height = 8
    assert_refused(light, "headers up to 8, and 9 is needed|took more than", Unavailable)


def test_it_waits_for_the_header_after_a_block(consensus):
    light = consensus.light()
    consensus.alter = lambda *_: setattr(consensus, "height", 11)
    assert light.latest(min_height=10).height == 10


@pytest.mark.parametrize("height", [1, 10])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_genesis_is_a_start(consensus, tmp_path, height, encoding):
    (path := tmp_path / "genesis.json").write_text(json.dumps(consensus.genesis()), encoding)
    consensus.height = height
    assert consensus.light(TrustedState.from_genesis(path)).latest().height == height - 1
    consensus.late_ns = 7 * 86_400 * SECOND
    assert_refused(consensus.light(TrustedState.from_genesis(path)), "trust lasts 7 days")


def test_a_genesis_may_start_at_a_later_height(consensus, tmp_path):
    restart = {"initial_height": "10", "genesis_time": date(consensus.time_ns(10))}
    (path := tmp_path / "genesis.json").write_text(json.dumps(consensus.genesis() | restart))
    light = consensus.light(TrustedState.from_genesis(path))
    assert_refused(light, "no later than")
    consensus.fork(10, last_block_id=block_id(None))
    assert light.latest().height == 9


def test_a_saved_state_goes_on_without_the_blocks_behind_it(consensus, tmp_path):
    consensus.sets[5] = equal("ef")
    (light := consensus.light()).trusted.save(path := tmp_path / "trust.json")
    light.latest()
    light.trusted.save(path)
    assert TrustedState.load(path) == light.trusted
    assert list(tmp_path.iterdir()) == [path]
    consensus.height, consensus.asked = 20, []
    assert consensus.light(TrustedState.load(path)).latest().height == 19
    assert consensus.asked == [("commit", None)]


@pytest.mark.parametrize("text", ["", "{}", "[" * 100_000, '{"chain_id": 7001, "accounts": {}}'], ids=len)
def test_another_file_is_neither_read_nor_replaced(consensus, tmp_path, text):
    (path := tmp_path / "other.json").write_text(text)
    for use in (TrustedState.load, TrustedState.from_genesis, consensus.light().trusted.save):
        with pytest.raises(InvalidInput, match=r"other\.json: not a"):
            use(path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trust": "52000"}, "write HEIGHT:HASH"),
        ({"trust": "0:" + "00" * 32}, "write HEIGHT:HASH"),
        ({"trust": None}, "write HEIGHT:HASH"),
        ({"max_age": 60}, "give a timedelta"),
        ({"timeout": 0}, "above 0"),
    ],
)
def test_a_bad_argument_is_named(consensus, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        consensus.light(**options)
