"""Scenarios with tokens."""

import pytest

from tests.cli.shell import scenario, write

USD = 'at = 1, do = "token_create", sender = "alice", name = "usd", symbol = "USD", decimals = 6'
MINTER = """
def make(symbol):
    pvm_host.token_create("Made", symbol, 2, 1050)
"""
WITH_MINTER = '[actors.minter]\nsource = "minter.py"\ntokens.made = "MADE"'
MAKE = 'do = "call", actor = "minter", handler = "make", payload = "MADE"'


def on_usd(do, keys, at=2):
    return f'at = {at}, do = "token_{do}", token = "usd", {keys}'


def test_every_step_counts_in_whole_tokens_also_after_a_resume(blocktimer):
    file = scenario(
        f'{USD}, initial_supply = "1,000", max_supply = 2000',
        on_usd("transfer", 'sender = "alice", to = "bob", amount = 0.000001'),
        on_usd("approve", 'sender = "alice", spender = "bob", amount = 10'),
        on_usd("transfer", 'sender = "bob", owner = "alice", to = "echo", amount = 9.5'),
        on_usd("transfer", 'sender = "bob", owner = "alice", to = "bob", amount = 1, fails = "may spend"'),
        on_usd("mint", 'sender = "alice", to = "bob", amount = 1e3', at=3),
        on_usd("burn", 'sender = "bob", amount = 0.25', at=3),
        on_usd("balance_of", 'owner = "bob", returns = 999.750001', at=3),
        'at = 3, do = "query", actor = "echo", handler = "echo", payload.hex = "${usd}"',
    )
    text = blocktimer("run", file, "--blocks", 2, "--data", "d").text
    assert "sent 9.5 USD from alice to echo" in text
    assert "coins, 990.499999 USD\n" in text
    ran = blocktimer("run", file, "--data", "d", "--json").json
    token = ran["steps"][-1]["output"]
    assert ran["token_balances"]["bob"] == {token: 999_750_001}
    assert ran["tokens"][token]["total_supply"] == 1_999_750_000


def test_an_actors_token_has_its_name_while_there_is_exactly_one(blocktimer):
    write("minter.py", MINTER)
    count = 'at = 3, do = "token_balance_of", token = "made", owner = "minter", returns = 10.5'
    assert "-> 10.5 MADE" in blocktimer("run", scenario(f"at = 2, {MAKE}", count, head=WITH_MINTER)).text
    for heights in ([4], [1, 2]):
        file = scenario(*(f"at = {at}, {MAKE}" for at in heights), count, head=WITH_MINTER)
        assert "made no token with the symbol 'MADE', or several" in blocktimer("run", file).refusal


def test_a_token_that_borrows_a_symbol_is_shown_with_its_id(blocktimer):
    write("minter.py", MINTER)
    file = scenario(USD, f"at = 2, {MAKE.replace('MADE', 'USD')}", head=WITH_MINTER)
    assert "minted 10.5 USD (0x" in blocktimer("run", file).text


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (on_usd("burn", "amount = 0.0000001"), "at most 6 decimal places"),
        (on_usd("burn", 'amount = "1,5"'), "must be a number of tokens"),
        (on_usd("burn", "amount = true"), "must be a number of tokens"),
        (on_usd("burn", "amount = -1"), "must be between 0 and"),
        (on_usd("burn", "amount = 2"), "has 0 of token 0x"),
        (on_usd("burn", "amount = 2"), "in its smallest unit, 1,000,000 to one"),
        (on_usd("balance_of", 'owner = "bob", returns = 0.5'), "bob should have 0.5 USD, but has 0 USD"),
        ('at = 2, do = "token_burn", token = "USD", amount = 1', "names a token 'USD'"),
        (USD, "the name 'usd' is taken"),
        (USD.replace('"usd"', '"bob"'), "the name 'bob' is taken"),
    ],
)
def test_a_mistake_is_told_with_its_place(blocktimer, step, cause):
    refusal = blocktimer("run", scenario(USD, step)).refusal
    assert refusal.startswith("error: plan.toml:")
    assert cause in refusal
