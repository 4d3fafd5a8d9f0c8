"""Where protocol 2 differs from protocol 1, and that nothing ordinary does."""

import json
from dataclasses import dataclass

import pytest

from blocktimer import Chain, Genesis, Incompatible, InvalidInput, Rejected, Reverted, envelope
from blocktimer.embedding import Outcome
from blocktimer.timers.record import find_timer
from tests.support import Puppet, do

RELAY = """
def relay(payload):
    try:
        pvm_host.call_actor(payload[:20], payload[20:].decode())
    except pvm_host.HostError as error:
        pvm_host.set_state(b"text", repr((error, error.args, error.__cause__, error.__context__)).encode())
        return str(error).encode()

def pass_on(payload):
    pvm_host.call_actor(payload[:20], payload[20:].decode())
"""
CALLEE = """
def refuse():
    raise ValueError("sold out")

def insist():
    assert False, "closed today"

def slip():
    return int("x")

def slip_and_raise_it_again():
    try:
        int("x")
    except ValueError as error:
        raise error
"""


@pytest.mark.parametrize(
    ("handler", "read", "whole"),
    [
        ("refuse", "ERR_HANDLER_RAISED: ValueError: sold out", "ValueError: sold out"),
        ("insist", "ERR_HANDLER_RAISED: AssertionError: closed today", "closed today"),
        ("slip", "ERR_HANDLER_RAISED", "invalid literal"),
        ("slip_and_raise_it_again", "ERR_HANDLER_RAISED", "invalid literal"),
        ("refus", "ERR_NO_SUCH_HANDLER", "shop.py has no handler 'refus'; did you mean 'refuse'"),
    ],
)
def test_a_caller_reads_a_code_and_the_callees_own_words_and_people_read_all(handler, read, whole, tmp_path):
    (shop := tmp_path / "shop.py").write_text(CALLEE)
    chain = Chain()
    caller, request = chain.deploy(RELAY), chain.deploy(shop) + handler.encode()
    assert chain.call(caller, "relay", request).output.decode() == read
    with pytest.raises(Reverted, match=whole):
        chain.call(caller, "pass_on", request)


@pytest.mark.parametrize("version", [1, 2])
def test_a_callees_file_name_changes_no_root_and_survives_a_revert(version, tmp_path):
    chain, roots = Chain(protocol_version=version), []
    caller = chain.deploy(RELAY)
    chain.advance()
    mark = chain.snapshot()
    for name in ("first.py", "a_much_longer_name.py"):
        chain.revert(mark)
        (file := tmp_path / name).write_text(CALLEE)
        callee = chain.deploy(file)
        for handler in (b"absent", b"slip"):
            chain.call(caller, "relay", callee + handler)
            chain.advance()
            roots.append(chain.state_root)
        with pytest.raises(Reverted, match=name):
            chain.query(callee, "slip")
        chain.verify()
    assert roots[:2] == roots[2:]


def json_payload(size):
    frame = len(json.dumps({"_handler": "run", "_payload": ""}))
    return json.dumps({"_handler": "run", "_payload": "x" * (size - frame)}).encode()


ROUTES = {
    "set_timeout": lambda chain, actor, payload: chain.set_timeout(actor, 9, payload),
    "set_state_watch": lambda chain, actor, payload: chain.set_state_watch(actor, [b"k"], payload),
    "update_timer": lambda chain, actor, payload: chain.update_timer(
        chain.set_timeout(actor, 9), payload=payload
    ),
    "an actor's call": lambda chain, actor, payload: chain.call(actor, "arm", payload),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("payload", "surcharge"),
    [
        (json_payload(4_096), 0),
        (json_payload(4_097), 4),
        (json_payload(104_096), 400_000),
        (b" " * 4_096 + b"{not JSON", 36),
        (envelope("run", bytes(100_000)), 0),
    ],
    ids=["4 KiB", "a byte more", "large", "malformed", "not parsed"],
)
def test_a_payload_that_has_to_be_parsed_pays_for_each_byte_past_4_kib(route, payload, surcharge):
    cycles = []
    for version in (1, 2):
        chain = Chain(protocol_version=version)
        ROUTES[route](
            chain, chain.deploy("def arm(payload):\n    pvm_host.schedule_timer(9, payload)"), payload
        )
        chain.advance()
        cycles.append(chain.block(1).body.receipts[-1].cycles_used)
    assert cycles[1] - cycles[0] == surcharge


@pytest.mark.parametrize("version", [1, 2])
def test_a_timer_knows_its_status(version):
    chain = Chain(protocol_version=version, lane_cycles=550_000)
    puppet = Puppet(chain)
    watch = puppet.run(do.set_state_watch(puppet.address, [b"k"], b""))[0]
    late = puppet.schedule_many(2, 3)[1]
    seen = []
    for writes in (False, True, False):
        if writes:
            chain.advance()
            puppet.run(do.set_state(b"k", b"v"))
        chain.advance()
        timers = (find_timer(chain._ledger.state, one) for one in (watch, late))
        seen.append([timer and timer.status_at(chain.height) for timer in timers])
    chain.advance()
    assert seen == [["watching", "scheduled"], ["waiting", "waiting"], ["waiting", None]]
    assert find_timer(chain._ledger.state, watch).status == "watching"


@dataclass(frozen=True)
class Trusting:
    handlers = self_only_handlers = frozenset({"handle_timer"})
    constructor, uses_sdk = "start", False


class TrustingExecutor:
    """It runs whatever it is asked to."""

    fingerprint, sdk_version = "trusting-1", None

    def prepare(self, source, filename="actor.py"):
        return Trusting()

    def invoke(self, code, handler, payload, context, host, limits):
        return Outcome(b"ran")


@pytest.mark.parametrize("handler", ["start", "handle_timer"])
def test_the_chain_guards_any_executors_entry_points_from_protocol_2_on(handler):
    chain = Chain(executor=TrustingExecutor(), protocol_version=1)
    actor = chain.deploy("anything")
    assert chain.call(actor, handler).output == b"ran"
    chain.governance.update_config(protocol_version=2)
    chain.advance()
    with pytest.raises(Reverted, match="ERR_UNAUTHORIZED"):
        chain.call(actor, handler)


def test_the_genesis_names_the_executor_and_a_stored_chain_finds_it_again(tmp_path):
    Chain.open(tmp_path, executor="inprocess").close()
    with Chain.open(tmp_path) as chain:
        assert json.loads(chain._ledger.history.genesis())["executor"] == "inprocess"
        assert (
            chain.state_root == Chain(genesis=Genesis(executor="inprocess")).state_root == Chain().state_root
        )


def test_an_executor_that_is_unknown_contradicted_or_absent_is_named(tmp_path):
    with pytest.raises(InvalidInput, match="did you mean 'inprocess'"):
        Chain.open(tmp_path / "typo", genesis=Genesis(executor="in-process"))
    assert not (tmp_path / "typo").exists()
    with pytest.raises(InvalidInput, match="the genesis names the executor"):
        Chain(genesis=Genesis(executor="inprocess"), executor=TrustingExecutor())
    with Chain.open(tmp_path / "own", executor=TrustingExecutor()) as chain:
        actor = chain.deploy("anything")
        with pytest.raises(Rejected, match="cannot say where cycles go"):
            chain.profile(actor)
    with pytest.raises(Incompatible, match="'trusting-1'"):
        Chain.open(tmp_path / "own")
