"""No change to a proof makes it say something false."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from blocktimer import Chain, InvalidProof, TimerProof
from tests.trust.busy import GENESIS, WORKER
from tests.trust.inputs import json_values, mangled

CHAIN = Chain(genesis=GENESIS, max_share_per_owner=100)
IDS = [CHAIN.set_timeout(WORKER, 2 + number % 50) for number in range(100)]
CHAIN.advance(6)
LIVE = {timer.id for timer in CHAIN.timers()}
proofs = st.sampled_from([CHAIN.prove(timer_id) for timer_id in IDS])


@st.composite
def forgeries(draw):
    honest, other = draw(proofs), draw(proofs)
    proof, nodes = honest.proof, list(honest.proof.nodes)
    at = draw(st.integers(0, len(nodes) - 1))
    changes = [
        {"key": other.proof.key},
        {
            "value": draw(
                st.sampled_from([None, b"", other.proof.value]) | mangled(st.just(proof.value or b""))
            )
        },
        {"nodes": other.proof.nodes},
        {"nodes": (*nodes[:at], *nodes[at + 1 :])},
        {"nodes": (*nodes[:at], draw(mangled(st.just(nodes[at]))), *nodes[at + 1 :])},
        {"nodes": nodes[:at], "value": None},
        {"nodes": nodes + nodes[at:]},
        {draw(st.sampled_from(["key", "value", "nodes"])): draw(json_values)},
    ]
    timer_id = draw(st.sampled_from([honest.timer_id, honest.timer_id, other.timer_id]))
    return TimerProof(timer_id, honest.height, replace(proof, **draw(st.sampled_from(changes))))


def test_honest_proofs_tell_pending_timers_from_ended_ones():
    verdicts = [CHAIN.prove(timer_id).verify(CHAIN.state_root) for timer_id in IDS]
    assert verdicts == [timer_id in LIVE for timer_id in IDS]
    assert set(verdicts) == {True, False}


@settings(max_examples=3 * settings().max_examples)
@given(forgeries())
def test_a_changed_proof_is_refused_or_still_true(forgery):
    try:
        pending = forgery.verify(CHAIN.state_root)
    except InvalidProof:
        return
    assert pending == (forgery.timer_id in LIVE)
    assert forgery.proof.value == CHAIN.prove(forgery.timer_id).proof.value
