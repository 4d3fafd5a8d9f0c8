"""Messages and calls between actors."""

import pytest

from blocktimer import COIN, Chain
from tests.support import BASEFEE, Puppet, do, heights, keys_left, reverts, script


def test_messages_run_oldest_first_in_the_next_block_and_the_sender_pays(chain, puppet):
    other = Puppet(chain)
    puppet.run(
        *[do.send_message(other.address, script(do.emit_event(n), do.tell(do.context()))) for n in "ab"]
    )
    chain.advance(9)
    assert [(e.height, e.label) for e in chain.events("ActorEvent") if e.label != "told"] == [
        (2, "a"),
        (2, "b"),
    ]
    assert other.told()[0]["sender"] == puppet.address
    fees = sum(event.fee for event in chain.events("MessageDelivered"))
    assert (puppet.balance, other.balance, fees > 0) == (1_000 * COIN - fees, 1_000 * COIN, True)
    assert keys_left(chain, ["MESSAGE", "MESSAGE_COUNT"]) == []


def test_a_message_from_a_fire_waits_for_the_next_block(chain, puppet):
    puppet.schedule(3, do.send_message(puppet.address))
    chain.advance(9)
    assert heights(chain, "MessageDelivered") == [4]


def test_a_failed_message_is_rolled_back_charged_and_an_event(chain, puppet):
    puppet.run(
        do.send_message(puppet.address, script(do.set_state("k", b"v"), do.spin())),
        do.send_message(b"\x77" * 20),
    )
    chain.advance(9)
    cap = chain.params.fire_cap
    assert [(e.code, e.cycles_used) for e in chain.events("MessageFailed")] == [
        ("ERR_OUT_OF_GAS", cap),
        ("ERR_TARGET_NOT_FOUND", 5_000),
    ]
    assert (puppet.stored("k"), puppet.balance) == (None, 1_000 * COIN - (cap + 2 + 5_000) * BASEFEE)


@pytest.mark.parametrize(
    ("funds", "budget", "event"), [(1_000 * COIN, 10_000, "MessageDelivered"), (0, 2_000, "MessageFailed")]
)
def test_the_budget_is_spent_by_use_and_an_unfunded_message_counts_1000(funds, budget, event):
    puppet = Puppet(chain := Chain(message_cycles_per_block=budget), fund=funds)
    puppet.run(*[do.send_message(puppet.address)] * 5)
    chain.advance(9)
    assert heights(chain, event) == [2, 2, 3, 3, 4]


def test_an_actor_may_have_only_so_many_messages_waiting():
    puppet = Puppet(chain := Chain(max_messages_per_actor=2))
    send = do.send_message(puppet.address)
    puppet.run(send, send)
    with reverts("ERR_QUOTA_EXCEEDED"):
        puppet.run(send)
    chain.advance(2)
    puppet.run(send, send)
    chain.advance(2)
    assert heights(chain, "MessageDelivered") == [2, 2, 4, 4]


def test_a_reverted_transaction_sends_nothing(chain, puppet):
    with reverts("ERR_HANDLER_RAISED"):
        puppet.run(do.send_message(puppet.address), do.fail())
    chain.advance(9)
    assert chain.events(from_height=2) == []


@pytest.mark.parametrize("ending", [do.fail(), do.spin()], ids=["raises", "out of its own gas"])
def test_a_caller_can_catch_a_failed_callee_which_alone_is_rolled_back(chain, puppet, ending):
    other = Puppet(chain)
    inner = script(do.set_state("k", b"inner"), do.schedule_timer(5), do.emit_event("lost"), ending)
    puppet.run(do.set_state("k", b"outer"), do.attempt(do.call_actor(other.address, "run", inner, 50_000)))
    assert (puppet.stored("k"), other.stored("k"), chain.timers(), chain.events("lost")) == (
        b"outer",
        None,
        [],
        [],
    )


def test_a_callee_that_spends_all_the_gas_ends_its_caller_too(chain, puppet):
    with reverts("ERR_OUT_OF_GAS"):
        puppet.run(do.attempt(do.call_actor(puppet.address, "run", script(do.spin()))), gas_limit=50_000)


def test_calls_nest_32_frames_deep(chain):
    actor = chain.deploy(
        "def dive(rest):\n    if rest:\n"
        "        pvm_host.call_actor(pvm_host.self_address(), 'dive', rest[1:])"
    )
    chain.call(actor, "dive", bytes(31))
    with reverts("ERR_QUOTA_EXCEEDED"):
        chain.call(actor, "dive", bytes(32))


def test_a_query_changes_nothing_even_through_a_nested_call(chain, puppet):
    for step in (
        do.schedule_timer(5),
        do.call_actor(Puppet(chain).address, "run", script(do.set_state("k", b"v"))),
    ):
        with reverts("ERR_READ_ONLY"):
            chain.query(puppet.address, "run", script(step))
    assert chain.query(puppet.address, "run", script(do.block_height())) == b"[1]"
