"""Tokens, for accounts and for actors."""

from collections import Counter
from random import Random

import pytest

from blocktimer import Chain, InvalidInput, InvalidTransaction, NotFound, Reverted
from blocktimer.fees import tokens
from blocktimer.primitives.errors import BrokenInvariant
from tests.support import Puppet, do, script

SHOP = """
from cowboy_sdk import actor, public, runtime


@actor
class Shop:
    @public(decode="raw")
    def all_nine(self, customer):
        me = bytes(self.address)
        token = runtime.token_create(b"Gold", b"GLD", 2, 100, 150, None, b"ipfs://gold")
        runtime.token_mint(token, me, 50)
        runtime.token_burn(token, 10)
        runtime.token_transfer(token, customer, 30)
        runtime.token_approve(token, me, 7)
        runtime.token_transfer_from(token, me, customer, 5)
        seen = [runtime.token_balance_of(token, customer), runtime.token_allowance(token, me, me)]
        unknown = bytes(32)
        absent = [runtime.token_balance_of(unknown, me), runtime.token_allowance(unknown, me, me)]
        supplies = [runtime.token_total_supply(token), runtime.token_total_supply(unknown)]
        return repr([*seen, *supplies, *absent]).encode()
"""


def test_an_sdk_actor_makes_all_nine_calls(executor):
    chain = Chain(executor=executor)
    shop, alice = chain.deploy(SHOP), chain.account("alice")
    receipt = chain.call(shop, "all_nine", alice)
    assert receipt.output == b"[35, 2, 140, None, None, None]"
    names = "Created Mint Mint Burn Transfer Approval Transfer"
    assert [event.name for event in receipt.events] == [f"Token{name}" for name in names.split()]
    (token,) = chain.tokens()
    assert (token.creator, token.name, token.symbol, token.decimals) == (shop, "Gold", "GLD", 2)
    assert (token.total_supply, token.max_supply, token.metadata_uri) == (140, 150, "ipfs://gold")
    chain.advance()
    assert [event.amount for event in chain.events("TokenTransfer", alice)] == [30, 5]
    chain.verify()


def test_an_actor_spends_what_an_account_has_approved():
    chain = Chain()
    escrow, alice = Puppet(chain), chain.account("alice")
    token = chain.token_create("Dollar", "USD", 18, 10**30, sender=alice)
    chain.token_approve(token, escrow.address, 10**25, sender=alice)
    escrow.run(do.token_transfer_from(token, alice, escrow.address, 10**25 - 1))
    assert chain.token_allowance(token, alice, escrow.address) == 1
    with pytest.raises(Reverted, match=r"ERR_UNAUTHORIZED.*may spend 1 .*token_approve"):
        escrow.run(do.token_transfer_from(token, alice, escrow.address, 2))
    assert chain.token_balance_of(token, escrow.address) == 10**25 - 1


def test_an_account_pays_what_an_actor_would():
    chain = Chain()
    alice, bob = chain.account("alice"), chain.account("bob")
    token = chain.token_create("Gold", "GLD", 0, 100, sender=alice)
    receipts = [
        chain.token_transfer(token, bob, 1, sender=alice),
        chain.token_approve(token, bob, 1, sender=alice),
        chain.token_transfer_from(token, alice, bob, 1, sender=bob),
        chain.token_mint(token, bob, 1, sender=alice),
        chain.token_burn(token, 1, sender=alice),
    ]
    prices = [(receipt.cycles_used - 5_000, receipt.cells_used) for receipt in receipts]
    assert prices == [(1_000, 64), (500, 32), (1_500, 96), (1_000, 64), (500, 64)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("", "G", 0, 1), "1 to 64 bytes"),
        (("Gold", "G" * 17, 0, 1), "1 to 16 bytes"),
        ((b"\xff", "G", 0, 1), "not UTF-8"),
        (("Gold", "G", 19, 1), "decimals must be between 0 and 18"),
        (("Gold", "G", 0, 10**30 + 1), "initial_supply must be"),
        (("Gold", "G", 0, 11, 10), "initial_supply must be between 0 and 10,"),
        (("Gold", "G", 0, 1, None, b"\x11" * 20), "ERR_UNSUPPORTED.*transfer_hook"),
    ],
)
def test_a_token_past_its_limits_is_refused(arguments, cause):
    chain = Chain()
    with pytest.raises(Reverted, match=cause):
        Puppet(chain).run(do.token_create(*arguments))
    assert chain.tokens() == []


def test_a_mistyped_token_or_amount_is_an_error_and_never_a_zero():
    chain = Chain()
    alice = chain.account("alice")
    with pytest.raises(NotFound, match="no token"):
        chain.token_balance_of(bytes(32), alice)
    with pytest.raises(Reverted, match="no token"):
        chain.token_transfer(bytes(32), alice, 0)
    with pytest.raises(InvalidInput, match="whole number, not float"):
        chain.token_transfer(chain.token_create("Gold", "GLD", 2, 100), alice, 0.5)


def test_a_query_reads_tokens_and_moves_none():
    chain = Chain()
    puppet = Puppet(chain)
    (token,) = puppet.run(do.token_create("Gold", "GLD", 0, 9))
    assert chain.query(puppet.address, "run", script(do.token_total_supply(token))) == b"[9]"
    with pytest.raises(Reverted, match="ERR_READ_ONLY"):
        chain.query(puppet.address, "run", script(do.token_burn(token, 1)))


def test_a_block_that_makes_tokens_from_nothing_is_not_committed():
    chain = Chain()
    token, alice = chain.token_create("Gold", "GLD", 0, 9), chain.account("alice")
    tokens._adjust(chain._ledger.state, b"U" + alice + token, 1)
    with pytest.raises(BrokenInvariant, match=r"\+1 from its supply"):
        chain.advance()


def test_protocol_1_refuses_tokens_in_its_own_words():
    chain = Chain(protocol_version=1)
    actor = chain.deploy("""
        from pvm_host import HostError, token_mint

        def caught(payload):
            try:
                token_mint(1.5, whatever={})
            except HostError as error:
                return str(error).encode()

        def uncaught(payload):
            token_mint()
    """)
    assert (
        chain.query(actor, "caught")
        == b"token_mint is unsupported: this engine has no tokens; remove the call"
    )
    with pytest.raises(Reverted, match=r"ERR_UNSUPPORTED.*token_mint needs protocol 2"):
        chain.query(actor, "uncaught")
    with pytest.raises(InvalidTransaction, match="needs protocol 2"):
        chain.token_create("Gold", "GLD")


class Books:
    """What the balances should be, kept with no code of the engine's."""

    def __init__(self, creators, caps):
        self.creators, self.caps, self.held, self.approved = creators, caps, Counter(), Counter()

    def copy(self):
        twin = Books(self.creators, self.caps)
        twin.held, twin.approved = self.held.copy(), self.approved.copy()
        return twin

    def supply(self, token):
        return sum(amount for (one, _), amount in self.held.items() if one == token)

    def apply(self, caller, call, token, *arguments):
        """False, with nothing changed, if the chain has to refuse it."""
        *parties, amount = arguments
        if call == "token_approve":
            self.approved[token, caller, parties[0]] = amount
            return True
        if call == "token_mint":
            if caller != self.creators[token] or self.supply(token) + amount > self.caps[token]:
                return False
        else:
            owner = parties.pop(0) if call == "token_transfer_from" else caller
            spends_allowance = call == "token_transfer_from"
            if self.held[token, owner] < amount or (
                spends_allowance and self.approved[token, owner, caller] < amount
            ):
                return False
            self.approved[token, owner, caller] -= amount * spends_allowance
            self.held[token, owner] -= amount
        for recipient in parties:
            self.held[token, recipient] += amount
        return True


PARTIES = {
    "token_transfer": 1,
    "token_transfer_from": 2,
    "token_approve": 1,
    "token_mint": 1,
    "token_burn": 0,
}


@pytest.mark.parametrize("seed", range(4))
def test_supply_is_conserved_through_failures_and_rollbacks(seed):
    random, chain = Random(seed), Chain()
    accounts, puppets = [chain.account(name) for name in "ab"], [Puppet(chain), Puppet(chain)]
    everyone = [*accounts, *(puppet.address for puppet in puppets)]
    first = chain.token_create("First", "A", 0, 500, 800, sender=accounts[0])
    (second,) = puppets[0].run(do.token_create("Second", "B", 0, 500, 800))
    books = Books({first: accounts[0], second: puppets[0].address}, {first: 800, second: 800})
    books.held.update({(first, accounts[0]): 500, (second, puppets[0].address): 500})
    chain.advance()
    sealed, seen = {chain.height: books.copy()}, Counter()

    def a_call():
        call = random.choice(list(PARTIES))
        amount = random.choice([0, 1, random.randrange(60), random.randrange(400)])
        return call, random.choice([first, second]), *random.choices(everyone, k=PARTIES[call]), amount

    def a_script(caller, books, depth=0):
        """Steps, and the books after them, or None if they fail as a whole."""
        steps, after = [], books.copy()
        for _ in range(random.randrange(1, 4)):
            if depth < 2 and random.random() < 0.25:
                callee = random.choice(puppets).address
                inner, then = a_script(callee, after, depth + 1)
                steps.append(do.attempt(do.call_actor(callee, "run", script(*inner))))
                after = then or after
                seen["callee failed" if then is None else "callee ran"] += 1
            else:
                call, *arguments = a_call()
                steps.append(do.attempt(getattr(do, call)(*arguments)))
                seen[call, after.apply(caller, call, *arguments)] += 1
        return ([*steps, do.fail()], None) if random.random() < 0.3 else (steps, after)

    for _ in range(250):
        roll, puppet = random.random(), random.choice(puppets)
        if roll < 0.35:
            sender, (call, *arguments) = random.choice(accounts), a_call()
            is_valid = books.apply(sender, call, *arguments)
            assert succeeds(getattr(chain, call), *arguments, sender=sender) == is_valid
        elif roll < 0.75:
            steps, after = a_script(puppet.address, books)
            assert succeeds(puppet.run, *steps) == (after is not None)
            books = after or books
        elif roll < 0.92:
            steps, after = a_script(puppet.address, books)
            puppet.schedule(chain.height + 2, *steps)
            chain.advance(2)
            books = after or books
            sealed[chain.height] = books.copy()
        else:
            height = random.choice(sorted(sealed)[-3:])
            chain.rollback(chain.height - height)
            books, sealed = sealed[height].copy(), {at: kept for at, kept in sealed.items() if at <= height}
            seen["rollback"] += 1
        for token in (first, second):
            balances = [chain.token_balance_of(token, owner) for owner in everyone]
            assert balances == [books.held[token, owner] for owner in everyone], f"seed {seed}"
            assert sum(balances) == chain.token_total_supply(token) <= 800
    chain.advance()
    chain.verify()
    outcomes = {(call, ok) for call in PARTIES for ok in (True, False)} - {("token_approve", False)}
    assert seen.keys() == outcomes | {"callee failed", "callee ran", "rollback"}


def succeeds(send, *arguments, **options):
    try:
        send(*arguments, **options)
    except Reverted:
        return False
    return True


def test_a_long_name_is_refused_before_it_is_decoded():
    chain = Chain()
    actor = chain.deploy("def create():\n    pvm_host.token_create(b'\\xff' * 1_000_000, b'G', 0, 0)\n")
    with pytest.raises(Reverted, match="1 to 64 bytes; shorten it"):
        chain.call(actor, "create")
