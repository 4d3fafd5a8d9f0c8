"""The ledger as an embedder drives it: the order of its steps, the supply, time and signatures."""

import pytest

from blocktimer import COIN, Chain, Genesis, InvalidBlock, InvalidInput, InvalidTransaction, OutOfOrder
from blocktimer.embedding import is_signed_by_sender, open_ledger
from blocktimer.ledger import signing
from blocktimer.node.admission import Gate
from blocktimer.primitives.errors import BrokenInvariant
from tests.release.refusals import KEY, signed_payment, with_high_s

SENDER = signing.address_of(KEY)
CLOCK = "def now():\n    return str(pvm_host.context()['timestamp_ms']).encode()"
STEPS = {
    "begin_block": lambda ledger: ledger.begin_block(),
    "apply": lambda ledger: ledger.apply(signed_payment(ledger.accounts.nonce(SENDER))),
    "plan_timers": lambda ledger: ledger.plan_timers(),
    "end_block": lambda ledger: ledger.end_block(),
    "commit": lambda ledger: ledger.commit(),
}
MAY_FOLLOW = {
    "begin_block": {"apply", "plan_timers", "end_block"},
    "apply": {"apply", "plan_timers", "end_block"},
    "plan_timers": {"plan_timers", "end_block"},
    "end_block": {"commit"},
    "commit": {"begin_block"},
}


def live_ledger(verifier=is_signed_by_sender, **params):
    return open_ledger(None, genesis=Genesis(accounts={SENDER.hex(): COIN}, params=params), verifier=verifier)


@pytest.mark.parametrize("version", [1, 2])
def test_each_step_out_of_order_is_refused_and_changes_nothing(version):
    disturbed, plain = live_ledger(protocol_version=version), live_ledger(protocol_version=version)
    for name, step in STEPS.items():
        step(disturbed)
        step(plain)
        for wrong in STEPS.keys() - MAY_FOLLOW[name]:
            with pytest.raises(OutOfOrder, match=f"{wrong} is out of order"):
                STEPS[wrong](disturbed)
    assert disturbed.head == plain.head
    assert disturbed.height == disturbed.accounts.nonce(SENDER) == 1


def test_a_block_that_stopped_halfway_can_only_be_discarded(monkeypatch):
    ledger = live_ledger()
    ledger.begin_block()
    STEPS["apply"](ledger)
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):  # noqa: PT012
        broken.setattr(ledger.state, "stage", lambda: 1 / 0)
        ledger.end_block()
    for step in STEPS.values():
        with pytest.raises(OutOfOrder, match="call discard"):
            step(ledger)
    ledger.discard()
    for step in STEPS.values():
        step(ledger)
    assert ledger.accounts.balance(SENDER) + ledger.accounts.burned + 1 == COIN


def test_a_wrong_manifest_leaves_the_block_ready_for_the_right_one():
    ledger = live_ledger()
    ledger.begin_block()
    STEPS["apply"](ledger)
    with pytest.raises(InvalidBlock):
        ledger.end_block([bytes(32)])
    assert ledger.end_block([]).height == 1


@pytest.mark.parametrize(
    "tamper",
    [
        lambda accounts: accounts.adjust(SENDER, 1),
        lambda accounts: accounts.adjust(SENDER, -1),
        lambda accounts: accounts.adjust(b"\xff" * 20, 1),
        lambda accounts: accounts.record_burn(1),
    ],
)
def test_a_block_in_which_a_coin_appears_or_vanishes_is_not_committed(tamper):
    ledger = live_ledger()
    root = ledger.state.root
    ledger.begin_block()
    tamper(ledger.accounts)
    ledger.end_block()
    with pytest.raises(BrokenInvariant, match="from minted"):
        ledger.commit()
    assert (ledger.height, ledger.state.root) == (0, root)


def run_empty_block(ledger, time_ms):
    ledger.begin_block(time_ms=time_ms)
    assert ledger.seal() is None


def test_a_block_is_never_before_the_one_before_it_even_if_that_was_empty():
    ledger = live_ledger()
    run_empty_block(ledger, last := ledger.time_ms + 300)
    for too_early in (-7, last - 301, last - 1):
        with pytest.raises(InvalidBlock, match=f"give {last:,} or later"):
            ledger.begin_block(time_ms=too_early)
    run_empty_block(ledger, last)
    assert (ledger.height, ledger.time_ms) == (2, last)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("time_ms", [1.9e12, "noon"])
def test_a_time_that_no_header_can_hold_is_refused(version, time_ms):
    with pytest.raises(InvalidInput, match="time_ms must be"):
        live_ledger(protocol_version=version).begin_block(time_ms=time_ms)


@pytest.mark.parametrize("version", [1, 2])
def test_a_query_sees_the_time_of_the_last_block_also_after_reopening_and_import(version, tmp_path):
    with Chain.open(tmp_path / "data", protocol_version=version) as chain:
        clock = chain.deploy(CLOCK)
        chain.advance()
        start = chain.block(1).header.time_ms
        for number in range(1, 41):
            run_empty_block(chain._ledger, start + 300 * number)
        chain.export(tmp_path / "export")
    for chain in (Chain.open(tmp_path / "data"), Chain.from_export(tmp_path / "export")):
        with chain:
            assert int(chain.query(clock, "now")) == start + 12_000
            chain.advance(3)
            assert int(chain.call(clock, "now").output) == start + {1: 44_000, 2: 16_000}[version]
            chain.advance()
            chain.verify()


def test_a_signatures_high_s_twin_is_refused_and_the_original_still_runs():
    ledger, original = live_ledger(), signed_payment()
    ledger.begin_block()
    with pytest.raises(InvalidTransaction, match="high-S"):
        ledger.apply(with_high_s(original))
    assert ledger.apply(original).ok


def test_under_protocol_1_a_block_may_hold_a_twin_but_no_node_takes_one_in():
    ledger, twin = live_ledger(protocol_version=1), with_high_s(signed_payment())
    with pytest.raises(InvalidTransaction, match="high-S"):
        Gate(ledger).check_alone(twin)
    ledger.begin_block()
    assert ledger.apply(twin).ok


def test_an_embedders_own_kind_of_signature_is_its_verifiers_to_judge():
    ledger = live_ledger(verifier=lambda transaction: True)
    ledger.begin_block()
    assert ledger.apply(with_high_s(signed_payment())).ok


@pytest.mark.parametrize("version", [1, 2])
def test_a_block_whose_time_needs_more_than_64_bits_verifies(version):
    chain = Chain(protocol_version=version)
    chain.advance_to(10**17)
    chain.transfer(SENDER, 1)
    chain.advance()
    assert chain.verify().blocks == 1
