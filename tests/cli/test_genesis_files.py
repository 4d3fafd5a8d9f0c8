"""A genesis as people write it."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from blocktimer import Chain, InvalidInput
from blocktimer.abci.start import parse_app_state
from blocktimer.files.genesis import read_genesis
from blocktimer.ledger.folder import open_ledger
from blocktimer.ledger.genesis import parse_genesis

LOWER, UPPER, OTHER = "0x" + "ab" * 20, "AB" * 20, "0x" + "cd" * 20
TWICE = [
    (f'"accounts": {{"{LOWER}": 70, "{LOWER}": 3}}', f"'{LOWER}' is stated twice"),
    (f'"accounts": {{"{LOWER}": 70, "{UPPER}": 3}}', f"the account {LOWER} is listed twice"),
    (
        f'"accounts": {{"{LOWER}": 70}}, "actors": [{{"address": "{UPPER}", "source": "", "balance": 3}}]',
        f"the account {LOWER} is listed twice",
    ),
    (f'"validators": {{"{LOWER}": "{OTHER}", "{UPPER}": "{OTHER}"}}', f"validator {LOWER} is listed twice"),
    ('"chain_id": 4, "chain_id": 5', "'chain_id' is stated twice"),
    ('"schedules": [{"name": "a", "period": 1, "period": 2, "msgs": []}]', "'period' is stated twice"),
]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (file := tmp_path / "genesis.json").write_text(text)
        return read_genesis(file)

    return read


@pytest.fixture
def start_node(blocktimer, monkeypatch):
    """It opens the chain and ends, in place of serving."""
    monkeypatch.setattr("blocktimer.node.server.serve", lambda *_: None)

    def start(text):
        Path("genesis.json").write_text(text)
        return blocktimer("node", "--genesis=genesis.json", "--data=chain", "--port=0")

    return start


@pytest.mark.parametrize(("fields", "words"), TWICE)
def test_what_is_stated_twice_is_refused_unless_release_1_may_have_begun_with_it(read, fields, words):
    with pytest.raises(InvalidInput, match=words):
        read(f"{{{fields}}}")
    for version, outcome in ((1, nullcontext()), (2, pytest.raises(InvalidInput, match=words))):
        app_state = f'{{{fields}, "params": {{"protocol_version": {version}}}}}'.encode()
        with outcome:
            assert parse_app_state(app_state) == parse_genesis(app_state)


@pytest.mark.parametrize(("fields", "balance"), [(TWICE[0][0], 3), (TWICE[1][0], 73)])
def test_a_chain_that_began_with_an_account_twice_goes_on_from_the_same_file(start_node, fields, balance):
    text = f"{{{fields}}}"
    assert "twice" in start_node(text).refusal
    assert not Path("chain").exists()
    open_ledger(Path("chain"), genesis=parse_genesis(text.encode())).close()
    assert start_node(text).status == 0
    with Chain.open("chain", readonly=True) as chain:
        assert (chain.balance(LOWER), chain.verify().start_height) == (balance, 0)


def test_digits_in_quotes_are_a_number_wherever_one_belongs(read):
    def genesis(number):
        return {
            "chain_id": number(7),
            "genesis_time_ms": number(1_800_000_000_000),
            "block_time_ms": number(500),
            "params": {"lane_cycles": number(3_000_000), "sdk_version": "1"},
            "accounts": {LOWER: number(2**100 + 1)},
            "actors": [{"address": OTHER, "source": "12", "balance": number(9)}],
            "schedules": [{"name": "12", "period": number(4), "msgs": []}],
        }

    expected = parse_genesis(json.dumps(genesis(int)).encode())
    assert read(json.dumps(genesis(str))) == read(json.dumps(genesis("{:,}".format))) == expected


@pytest.mark.parametrize("amount", ['"plenty"', '"1.5"', "1e30", "null", "true"])
def test_a_balance_that_is_no_whole_number_names_its_account(read, amount):
    with pytest.raises(
        InvalidInput, match=f"genesis.json: the balance of {LOWER}, in units, must be a whole"
    ):
        read(f'{{"accounts": {{"{LOWER}": {amount}}}}}')


@pytest.mark.parametrize(
    ("text", "words"),
    [(" \n", "it is empty"), ("[]", "Expected `object`"), ('{"app_state": {}}', "a network's genesis")],
)
def test_a_file_that_is_no_genesis_says_what_it_is(read, text, words):
    with pytest.raises(InvalidInput, match=words):
        read(text)


@pytest.mark.parametrize(
    ("fields", "lacks"),
    [
        ({}, "no coins and no governor"),
        ({"accounts": {LOWER: 5}}, "no governor"),
        ({"accounts": {LOWER: 0}, "params": {"system_deployers": [LOWER]}}, "no coins"),
        ({"accounts": {LOWER: 5}, "params": {"system_deployers": [LOWER]}}, None),
        ({"dev": True}, None),
    ],
)
def test_a_node_says_once_what_a_new_live_chain_will_always_lack(start_node, fields, lacks):
    first, second = (start_node(json.dumps(fields)) for _ in range(2))
    assert (first.status, second.status, "WARNING" in second.err) == (0, 0, False)
    assert f"a live chain with {lacks}, which" in first.err if lacks else "WARNING" not in first.err
