"""The actors that CIP-5, the Cowboy SDK and duebook describe, each run from end to end."""

from itertools import pairwise

import cbor2
import pytest

from blocktimer import COIN, Chain, Genesis, GenesisActor
from tests.support import assert_all_ended, heights, reverts

PULSE = """
class Pulse:
    EVERY = 10

    def deploy(self):
        self.beats = 0
        {first}

    def handle_timer(self, payload):
        self.beat()
        pvm_host.schedule_timer(pvm_host.block_height() + self.EVERY, b"")

    def beat(self):
        self.beats += 1
"""
SELF_FUNDED = PULSE.format(first='pvm_host.schedule_timer(pvm_host.block_height() + self.EVERY, b"")')
DEPLOYER_FUNDED = PULSE.format(
    first="now = pvm_host.block_height(); pvm_host.schedule_timer_ex("
    'now + self.EVERY, b"", fee_payer=self.deployer, gas_limit=200_000, expires_at=now + 2_592_000)'
)

AUDITOR = """
PAYER = bytes(19) + bytes([{payer}])

class Auditor:
    def deploy(self):
        self.handle_timer(b"")

    def handle_timer(self, payload):
        pvm_host.schedule_timer_ex(pvm_host.block_height() + 5, b"", fee_payer=PAYER, gas_limit=90_000)
"""

SDK_RELAY = """
from cowboy_sdk import Address, actor, call, public, runtime, send, timer

@actor
class Relay:
    @public
    def start(self, peer):
        runtime.schedule_after(3, "ring", peer)

    @timer
    def ring(self, peer):
        send(Address(peer), call(peer, "double", 21))

    @public
    def double(self, number):
        return 2 * number

    @public
    def handle_message(self, number):
        self.storage["heard"] = number
"""

VAULT = """
from blocktimer.duebook import Book, NotFound

def _book():
    return Book(2, 100, 10, pvm_host.mapping("book/"))

def init(payload):
    _book().schedule("owner", "pay out", pvm_host.block_height(), 2, 0)

def claim(payload):
    _book().claim(1, pvm_host.block_height())
    if payload == b"then fail":
        raise ValueError("no payout")
    if payload:
        return pvm_host.call_actor(payload, "reenter", b"")

def try_claim(payload):
    try:
        claim(b"")
    except NotFound:
        return b"already claimed"
    return b"claimed"
"""
REENTRANT = """
def reenter(payload):
    return pvm_host.call_actor(pvm_host.context()["sender"], "try_claim", b"")
"""


def test_a_heartbeat_pays_for_each_fire_and_stops_when_it_cannot(chain):
    worst_case = (chain.params.fire_cap + 550_000) * 10_000
    actor = chain.deploy(SELF_FUNDED, fund=(funds := worst_case + COIN // 4))
    chain.advance(1_000)
    fires = chain.events("TimerFired")
    (stop,) = chain.events("TimerCancelledInsufficientFunds")
    assert len(fires) > 3
    assert [event.height for event in [*fires, stop]] == list(range(11, stop.height + 1, 10))
    assert all(fire.ok and fire.fee == (fire.cycles_used + fire.cells_used) * 10_000 for fire in fires)
    assert chain.balance(actor) == funds - sum(fire.fee for fire in fires) == stop.available
    assert stop.available < stop.required == worst_case <= stop.available + fires[-1].fee
    assert cbor2.loads(chain.storage(actor, "beats")) == len(fires)
    assert_all_ended(chain)


def test_a_deployer_funds_the_first_fire_and_the_actor_the_rest(chain):
    deployer = chain.account("deployer")
    actor = chain.deploy(DEPLOYER_FUNDED, sender=deployer)
    before = chain.balance(deployer)
    chain.advance_to(31)
    fires = chain.events("TimerFired")
    assert [(fire.height, fire.fee_payer) for fire in fires] == [(11, deployer), (21, actor), (31, actor)]
    assert fires[0].gas_limit == 200_000
    assert chain.balance(deployer) == before - fires[0].fee


def test_a_stranger_cannot_start_a_second_heartbeat(chain):
    actor = chain.deploy(SELF_FUNDED)
    with reverts("ERR_UNAUTHORIZED"):
        chain.call(actor, "handle_timer")
    assert len(chain.timers()) == 1


def system_chain(policy, payer):
    actor = GenesisActor(address="0a".zfill(40), source=AUDITOR.format(payer=payer), balance=50 * COIN)
    return Chain(policy=policy, genesis=Genesis(actors=[actor]))


def test_a_system_actor_funds_its_own_loop(policy):
    chain = system_chain(policy, payer=0x0A)
    chain.advance(20)
    fires = chain.events("TimerFired")
    assert [(fire.height, fire.ok) for fire in fires] == [(5, True), (10, True), (15, True), (20, True)]
    assert chain.balance("0a".zfill(40)) == 50 * COIN - sum(fire.fee for fire in fires)
    assert all(b.deliver_seq == a.deliver_seq + 1 for a, b in pairwise(fires))


def test_a_system_actor_cannot_bill_another(policy):
    with pytest.raises(ValueError, match="reserved address"):
        system_chain(policy, payer=0x0B)


def test_an_sdk_actor_schedules_calls_and_sends(chain):
    relay, peer = chain.deploy(SDK_RELAY), chain.deploy(SDK_RELAY)
    chain.call(relay, "start", cbor2.dumps(peer))
    chain.advance(10)
    assert [(e.height, e.handler, e.error) for e in chain.events("TimerFired")] == [(4, "ring", "")]
    assert heights(chain, "MessageDelivered") == [5]
    assert cbor2.loads(chain.storage(peer, "heard")) == 42


@pytest.fixture
def vault(chain):
    address = chain.deploy(VAULT)
    chain.advance(2)
    return address


def test_a_nested_call_cannot_claim_a_deferral_again(chain, vault):
    assert chain.call(vault, "claim", chain.deploy(REENTRANT)).output == b"already claimed"
    assert chain.call(vault, "try_claim").output == b"already claimed"


def test_a_reverted_transaction_reverts_its_claim(chain, vault):
    with reverts("ERR_HANDLER_RAISED", "no payout"):
        chain.call(vault, "claim", b"then fail")
    assert [chain.call(vault, "try_claim").output for _ in range(2)] == [b"claimed", b"already claimed"]
