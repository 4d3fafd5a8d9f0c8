"""Where an actor that was written for Cowboy would otherwise be surprised in silence."""

import pytest

from blocktimer import Chain, Reverted
from tests.support import Puppet, do, script

CALLER = """
import pvm_host
from cowboy_sdk import actor, call, public, runtime
from cowboy_sdk.errors import ActorCallError, ActorNotFoundError


@actor
class Caller:
    @public(decode="raw")
    def reach(self, target):
        try:
            call(target, "reach_nobody", None)
        except ActorNotFoundError:
            return b"not found"
        except ActorCallError:
            return b"failed"

    @public
    def reach_nobody(self, payload):
        pvm_host.call_actor(b"\\x99" * 20, "any")

    @public(decode="raw")
    def bill_sender(self, payload):
        runtime.schedule_timer_ex(9, b"", fee_payer=runtime.get_sender())

    @public(decode="raw")
    def expire_at(self, height):
        runtime.schedule_timer_ex(9, b"", expires_at=int(height))

    @public(decode="raw")
    def scan(self, key):
        runtime.set_state(key, b"v")
        runtime.scan_state_prefix(b"k")
        runtime.scan_state_prefix(b"k")

    def handle_timer(self, payload):
        pass
"""

DIVER = """
def dive(payload):
    try:
        return pvm_host.call_actor(pvm_host.self_address(), "dive")
    except pvm_host.HostError as error:
        return f"{error.code} {error.name} {error.reason}".encode()
"""


def test_a_missing_actor_is_not_found_and_a_callee_that_missed_one_has_failed(executor):
    chain = Chain(executor=executor)
    caller, callee = chain.deploy(CALLER), chain.deploy(CALLER)
    assert chain.query(caller, "reach", b"\x99" * 20) == b"not found"
    assert chain.query(caller, "reach", callee) == b"failed"


def test_a_call_too_deep_is_forbidden(executor):
    chain = Chain(executor=executor)
    assert chain.query(chain.deploy(DIVER), "dive") == b"5 forbidden ERR_QUOTA_EXCEEDED"


def test_protocol_1_keeps_its_numbers():
    chain = Chain(protocol_version=1)
    assert chain.query(chain.deploy(CALLER), "reach", b"\x99" * 20) == b"failed"
    assert chain.query(chain.deploy(DIVER), "dive") == b"8 quota ERR_QUOTA_EXCEEDED"


@pytest.mark.parametrize(
    ("handler", "payload", "codes"),
    [
        ("bill_sender", "", ["cowboy_forbids_payer"]),
        ("expire_at", "1", ["expires_before_due", "cowboy_forbids_expiry"]),
        ("expire_at", "2", ["expires_before_due"]),
        ("scan", "k" * 65, ["cowboy_hides_long_keys"]),
        ("scan", "k" * 64, []),
    ],
)
def test_what_the_sdk_forbids_is_accepted_with_a_warning(handler, payload, codes):
    chain = Chain()
    caller = chain.deploy(CALLER)
    assert len(chain.call(caller, handler, payload).warnings) == len(codes)
    chain.advance()
    assert [notice.code for notice in chain.warnings(caller)] == codes


def test_a_warning_is_found_in_a_block_that_has_no_event_of_its_actor():
    chain = Chain()
    caller = chain.deploy(CALLER)
    chain.advance()
    chain.call(caller, "scan", "k" * 65)
    chain.advance()
    assert [notice.height for notice in chain.warnings(caller)] == [2]
    chain.verify()


def test_an_actor_without_the_sdk_follows_the_timer_documents_and_is_not_warned():
    chain = Chain()
    actor = chain.deploy("""
        def init(payload):
            pvm_host.set_state(b"k" * 65, b"v")
            pvm_host.scan_state_prefix(b"k")
            pvm_host.schedule_timer(9, b"", fee_payer=pvm_host.context()["sender"])

        def handle_timer(payload):
            pass
    """)
    assert chain.timers(actor)
    assert chain.warnings() == []


def test_a_getter_that_emits_can_be_queried_and_its_event_is_dropped(executor):
    chain = Chain(executor=executor)
    getter = chain.deploy('def get(payload):\n    pvm_host.emit_event("read", b"")\n    return b"7"')
    assert chain.query(getter, "get") == b"7"
    chain.transfer(getter, 1)
    chain.advance()
    assert chain.events("read") == []
    assert chain.call(getter, "get").events[0].label == "read"


def test_under_protocol_1_such_a_getter_still_fails():
    chain = Chain(protocol_version=1)
    with pytest.raises(Reverted, match="ERR_READ_ONLY"):
        chain.query(Puppet(chain).address, "run", script(do.emit_event("read", b"")))
