"""Nobody can make a block work or store much more than they pay for, or hold up a stranger's watch."""

import pytest

from blocktimer import COIN, Chain, InvalidInput, InvalidTransaction, Reverted, envelope

WRITER = """
def write(payload):
    count, length = map(int, payload.split())
    for number in range(count):
        pvm_host.set_state(number.to_bytes(length, "big"), b"1")

def watch(payload):
    for _ in range(int(payload)):
        pvm_host.set_state_watch(pvm_host.self_address(), [b""], b"")

def handle_timer(payload):
    trigger = pvm_host.trigger()
    pvm_host.emit_event("seen", f"{len(trigger['matched_keys'])} {trigger['matched_keys_cut']}".encode())

def fidget(payload):
    timer_id = pvm_host.schedule_timer(99, b'{"_handler": "writ"}')
    for bid in range(50):
        pvm_host.update_timer(timer_id, bid_fp=bid)
"""


@pytest.mark.parametrize("flooder_first", [True, False])
def test_a_flood_of_hits_on_one_actor_does_not_delay_a_watch_on_another(flooder_first):
    chain = Chain(max_watch_hits_per_block=128)
    flooder, victim = sorted((chain.deploy(WRITER) for _ in range(2)), reverse=not flooder_first)
    chain.call(flooder, "watch", "100")
    chain.call(victim, "watch", "1")
    chain.advance()
    chain.call(flooder, "write", "50 4")
    chain.advance()
    chain.call(victim, "write", "1 4")
    chain.advance()
    assert [hit.height for hit in chain.events("WatchHit", victim)] == [3]


@pytest.mark.parametrize(
    ("writes", "seen"), [("64 64", b"64 False"), ("4 1024", b"4 False"), ("5 1024", b"4 True")]
)
def test_matched_keys_are_cut_at_4096_bytes(writes, seen):
    chain = Chain()
    chain.call(actor := chain.deploy(WRITER), "watch", "1")
    chain.advance()
    chain.call(actor, "write", writes)
    chain.advance()
    assert [event.data for event in chain.events("seen")] == [seen]


def test_a_timer_is_warned_about_once_however_often_a_transaction_changes_it():
    chain = Chain()
    (warning,) = chain.call(chain.deploy(WRITER), "fidget").warnings
    assert "did you mean 'write'?" in warning


def test_a_failed_transaction_pays_for_the_bytes_that_the_block_stores():
    chain = Chain()
    actor, poor = chain.deploy(WRITER), chain.account("poor", COIN)
    with pytest.raises(Reverted) as failed:
        chain.call(actor, "write", bytes(2_000_000))
    assert 1_998_900 < failed.value.receipt.cells_used < 2_000_000
    assert failed.value.receipt.fee == (5_000 + failed.value.receipt.cells_used) * 10_000
    with pytest.raises(InvalidTransaction, match="least fee"):
        chain.call(actor, "write", bytes(2_000_000), sender=poor)


def test_a_json_payload_cannot_grow_past_the_limit_as_it_is_routed():
    chain = Chain(max_payload_bytes=100)
    actor = chain.deploy(WRITER)
    chain.set_timeout(actor, 9, envelope("write", bytes(70)))
    with pytest.raises(Reverted, match="routed payload"):
        chain.set_timeout(actor, 9, '{"_handler":"write","_payload":[' + ",".join(["1e15"] * 10) + "]}")


def test_a_refused_rollback_keeps_the_open_block():
    chain = Chain()
    chain.advance(2)
    actor = chain.deploy(WRITER)
    with pytest.raises(InvalidInput, match="at most 2 blocks"):
        chain.rollback(5)
    assert chain.actors() == [actor]
