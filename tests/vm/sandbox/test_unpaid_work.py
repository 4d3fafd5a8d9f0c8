"""What a stranger can make the chain do around a frame is paid for, or has a bound."""

import pytest

from blocktimer import Chain, Reverted
from blocktimer.ledger import compiled
from blocktimer.primitives.suggesting import suggest_quickly
from blocktimer.timers.routing import envelope

CALLER = """
def without_gas(address):
    try:
        pvm_host.call_actor(address, "go", b"", 1_000)
    except pvm_host.HostError as error:
        return error.reason.encode()
"""
STORE = """
def fill(size):
    pvm_host.set_state(b"key", bytes(int(size)))
def drop():
    pvm_host.delete_state(b"key")
"""


def padded(kib):
    return "def go(): pass\n".ljust(kib * 1024, "#")


def failure_of(chain, actor, handler, payload=b""):
    with pytest.raises(Reverted) as failure:
        chain.call(actor, handler, payload)
    return failure.value.receipt


def test_a_frame_pays_for_each_kib_of_its_source():
    chain = Chain(executor="sandbox")
    small, large = (chain.call(chain.deploy(padded(kib)), "go").cycles_used for kib in (1, 41))
    assert large - small == pytest.approx(40 * 256, abs=20)


def test_code_is_not_loaded_for_a_frame_or_a_warning_that_cannot_pay(monkeypatch):
    chain = Chain(executor="sandbox")
    caller, small, large = chain.deploy(CALLER), chain.deploy(padded(1)), chain.deploy(padded(60))
    chain.advance()
    actors, found = chain._ledger.actors, []
    monkeypatch.setattr(
        actors, "find", lambda address, find=actors.find: found.append(address) or find(address)
    )
    assert chain.call(caller, "without_gas", large).output == b"ERR_OUT_OF_GAS"
    for target in (small, large):
        chain.set_timeout(target, 100, envelope("og"))
    assert found == [caller, small]


@pytest.mark.parametrize(("executor", "price"), [("sandbox", 256), ("inprocess", 0)])
def test_replacing_a_large_value_pays_by_its_size(executor, price):
    chain = Chain(executor=executor)
    actor, cycles = chain.deploy(STORE), []
    for size in (1, 2 * 1024 - 1, 101 * 1024):
        chain.call(actor, "fill", str(size))
        cycles.append(chain.call(actor, "drop").cycles_used)
    assert cycles == [cycles[0], cycles[0], cycles[0] + 100 * price]


def test_loaded_code_stays_within_its_budget_however_much_it_compiles_to(monkeypatch):
    monkeypatch.setattr(compiled, "MAX_LOADED_BYTES", 1 << 20)
    chain = Chain(executor="sandbox")
    for number in range(8):
        folded = "".join(f" a = '{number}{n:03}' * 1_000\n" for n in range(60))
        chain.deploy(f"def go():\n{folded}".ljust(16 * 1024, "#"))
    chain.advance()
    held = [len(code.compiled.bytecode) for code in chain._ledger.actors.compiled.loaded.values()]
    assert 1 << 19 < sum(held) <= 1 << 20


def test_a_traceback_through_many_callers_keeps_only_its_ends():
    steps = "".join(f"def _{n}(p): return _{n + 1}(p)  # {'é' * 150}\n" for n in range(18))
    last = "def _18(p): return pvm_host.call_actor(pvm_host.self_address(), 'go', p[1:]) if p else 1 / 0\n"
    chain = Chain(executor="sandbox")
    error = failure_of(chain, chain.deploy(f"def go(p): _0(p)\n{steps}{last}"), "go", bytes(20)).error
    assert len(error.encode()) < 17_000
    assert "ZeroDivisionError" in error
    assert error.endswith("else 1 / 0")


def test_a_misspelt_handler_gets_a_hint_unless_the_names_are_too_long():
    chain, long_name = Chain(executor="sandbox"), "ax" * 500
    assert "did you mean 'drop'?" in failure_of(chain, chain.deploy(STORE), "drpp").error
    assert (
        "check its spelling" in failure_of(chain, chain.deploy(f"def {long_name}(): pass"), "a" * 199).error
    )


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("hanlde_timer", "did you mean 'handle_timer'?"),
        ("setle", "did you mean 'settle'?"),
        ("x", "choose from handle_message, handle_timer, settle"),
    ],
)
def test_the_quick_hint(name, hint):
    assert suggest_quickly(name, {"settle", "handle_timer", "handle_message"}) == hint
