"""What an actor sees of plans, in each style and under each executor, and that protocol 1 has none of it."""

import pytest

from blocktimer import COIN, Chain, InvalidInput, InvalidTransaction, Rejected, Reverted, envelope
from blocktimer.ledger import transactions as tx
from tests.support import TICKER, Puppet, assert_all_ended, do, heights, refused, reverts, script, slots_run

STYLES = {
    "functions": """
        from pvm_host import set_timer

        def init():
            set_timer("_beat", b"thump", every=2, times=2)

        def arm(payload):
            pvm_host.schedule_timer(pvm_host.block_height() + 1, b'{"_handler": "_beat"}')

        def _beat(payload):
            pvm_host.emit_event("beat", payload)
        """,
    "class": """
        class Heart:
            sound = b"thump"

            def init(self):
                pvm_host.set_timer("_beat", every_ms=2_000, times=2)

            def arm(self, payload):
                pvm_host.schedule_timer(pvm_host.block_height() + 1, b'{"_handler": "_beat"}')

            def _beat(self):
                pvm_host.emit_event("beat", self.sound)
        """,
    "sdk": """
        import pvm_host
        from cowboy_sdk import actor, public, runtime, timer

        @actor
        class Heart:
            @public
            def init(self, payload):
                self.storage["sound"] = b"thump"
                pvm_host.set_timer("_beat", height=3, booked=True)
                pvm_host.set_timer("beat", height=5)

            @public
            def arm(self, payload):
                pvm_host.schedule_timer(pvm_host.block_height() + 1, b'{"_handler": "_beat"}')

            @timer
            def beat(self, payload):
                self._beat()

            def _beat(self):
                pvm_host.emit_event("beat", self.storage["sound"])
        """,
}


@pytest.mark.parametrize("style", STYLES)
def test_only_an_actors_own_set_timer_reaches_a_private_handler(style, executor):
    heart = (chain := Chain(executor=executor)).deploy(STYLES[style])
    with refused(chain, "ERR_UNAUTHORIZED", "only its actor's own set_timer"):
        chain.set_timer(heart, "_beat", every=1)
    with reverts("ERR_NO_SUCH_HANDLER"):
        chain.call(heart, "_beat")
    chain.call(heart, "arm")
    strangers = chain.set_timeout(heart, 2, envelope("_beat"))
    with refused(chain, "ERR_UNAUTHORIZED"):
        chain.update_timer(strangers, every=1)
    chain.advance(10)
    assert [(event.height, event.data) for event in chain.events("beat")] == [(3, b"thump"), (5, b"thump")]
    assert [fire.code for fire in chain.events("TimerFired", to_height=2)] == ["ERR_NO_SUCH_HANDLER"] * 2
    assert_all_ended(chain)


def test_neither_a_constructor_nor_a_special_method_can_be_a_timers_handler(executor):
    puppet = Puppet(chain := Chain(executor=executor))
    with refused(chain, "ERR_INVALID_PARAM", "two underscores"):
        puppet.run(do.set_timer("__init__", height=5))
    puppet.run(do.set_timer("init", height=5))
    chain.set_timer(puppet.address, "handle_timer", height=5)
    chain.advance(5)
    assert [fire.code for fire in chain.events("TimerFired")] == ["ERR_UNAUTHORIZED"] * 2


def test_an_actor_reads_a_timers_terms_through_its_life(executor):
    puppet = Puppet(chain := Chain(executor=executor))
    timer = puppet.set_timer(height=3, every=4, times=2, missed="all", grace=9, cell_limit=5_000)
    puppet.run(
        do.update_timer(timer, payload=script(do.tell(do.timer(timer)), do.tell(do.next_runs(timer, 9))))
    )
    terms, runs = puppet.run(do.timer(timer), do.next_runs(timer, 9))
    stated = {"every": 4, "times": 2, "missed": "all", "grace": 9, "cell_limit": 5_000, "booked": False}
    assert terms.items() >= {**stated, "id": timer, "status": "scheduled", "slot": 3, "cron": None}.items()
    assert runs == [3, 7]
    chain.advance(10)
    first, runs_after_first, last, runs_after_last = puppet.told()
    assert [(one["status"], one["slot"], one["runs"]) for one in (first, last)] == [("running", 7, 1)] * 2
    assert (runs_after_first, runs_after_last, puppet.run(do.timer(timer))) == ([7], [], [None])


def test_the_older_calls_timers_have_a_status_too_and_the_trigger_that_they_had(executor):
    puppet = Puppet(chain := Chain(executor=executor, lane_cycles=550_000))
    _, late = puppet.schedule(3, do.tell(do.trigger())), puppet.schedule(3)
    watch = puppet.watch([b"k"])
    chain.advance(3)
    assert [terms["status"] for terms in puppet.run(do.timer(late), do.timer(watch))] == [
        "waiting",
        "watching",
    ]
    assert "slot" not in puppet.told()[0]


def test_a_watch_is_running_in_its_own_handler():
    puppet = Puppet(chain := Chain())
    watch = puppet.watch([b"k"])
    puppet.run(do.update_timer(watch, payload=script(do.tell(do.timer(watch)))))
    chain.advance()
    puppet.run(do.set_state(b"k", b"v"))
    chain.advance()
    assert [terms["status"] for terms in (*puppet.told(), *puppet.run(do.timer(watch)))] == [
        "running",
        "watching",
    ]


def test_a_misspelt_call_is_pointed_to_the_new_one():
    with pytest.raises(Reverted, match="did you mean 'set_timer'"):
        Chain().deploy("def init():\n    pvm_host.set_timr('tick')")


def test_a_query_may_read_but_not_change(executor):
    puppet = Puppet(chain := Chain(executor=executor))
    timer = puppet.set_timer(every=5)
    reads = (do.timer(timer), do.next_runs(timer), do.quote(9), do.allowance(puppet.address))
    assert chain.query(puppet.address, "run", script(*reads))
    for step in (do.set_timer("run", every=1), do.pause_timer(timer), do.sponsor(bytes(20), 1)):
        with reverts("ERR_READ_ONLY"):
            chain.query(puppet.address, "run", script(step))


def test_importing_everything_replaces_no_name_of_an_older_actor(executor):
    source = "timer = b'mine'\nfrom pvm_host import *\ndef read():\n    return timer + b'%d' % block_height()"
    chain = Chain(executor=executor)
    assert chain.query(chain.deploy(source), "read") == b"mine1"


# Protocol 1.

UPGRADE = "needs protocol 2.*protocol_version=2"


@pytest.mark.parametrize(
    "call",
    [
        lambda chain, actor: chain.set_timer(actor, "tick", every=5),
        lambda chain, actor: chain.pause_timer(bytes(32)),
        lambda chain, actor: chain.resume_timer(bytes(32)),
        lambda chain, actor: chain.sponsor(actor, COIN),
        lambda chain, actor: chain.revoke_sponsor(actor),
        lambda chain, actor: chain.set_timeout(actor, 5, retry_after=2),
        lambda chain, actor: chain.set_state_watch(actor, ["k"], cell_limit=2),
        lambda chain, actor: chain.update_timer(bytes(32), retries=1),
        lambda chain, actor: chain.update_timer(bytes(32), every=1),
        lambda chain, actor: chain._send(tx.UpdateTimer(bytes(32), tx.TimerChanges(), tx.TimerPlan()), None),
    ],
)
def test_no_block_of_protocol_1_holds_a_later_transaction(call):
    chain = Chain(protocol_version=1)
    with pytest.raises(InvalidTransaction, match=UPGRADE):
        call(chain, chain.deploy(TICKER))


def test_protocol_1_refuses_the_rest_and_names_the_upgrade():
    puppet = Puppet(chain := Chain(protocol_version=1))
    for call in (
        lambda: puppet.set_timer(every=5),
        lambda: puppet.schedule(5, retry_after=2),
        lambda: puppet.run(do.update_timer(bytes(32), retries=1)),
        lambda: chain.deploy(STYLES["functions"]),
        lambda: chain.deploy(STYLES["class"]),
        lambda: chain.governance.update_config(booked_cycles_per_block=1),
    ):
        with pytest.raises(Reverted, match=UPGRADE):
            call()
    with pytest.raises(Rejected, match=UPGRADE):
        chain.warp(hours=1)
    for start in ({"block_time_ms": 5_000}, {"max_horizon_days": 1}):
        with pytest.raises(InvalidInput, match=UPGRADE):
            Chain(protocol_version=1, **start)


PROBER = """
def probe():
    seen = [hasattr(pvm_host, "set_timer")]
    for attempt in (
        lambda: pvm_host.set_timer,
        lambda: pvm_host.timer,
        lambda: pvm_host.schedule_timer(9, retry_after=1),
        lambda: pvm_host.schedule_timer(9, every=1),
        lambda: pvm_host.update_timer(bytes(32), retries=1),
    ):
        try:
            attempt()
        except Exception as error:
            seen.append(str(error))
    return repr(seen).encode()

def crash():
    pvm_host.sponsor()

def relay():
    try:
        pvm_host.call_actor(pvm_host.self_address(), "crash")
    except Exception as error:
        return str(error).encode()
"""


def test_under_protocol_1_an_actor_meets_the_new_names_as_it_did_in_release_1():
    prober = (chain := Chain(protocol_version=1)).deploy(PROBER)
    for handler in ("probe", "relay"):
        assert b"protocol" not in chain.call(prober, handler).output
    chain.advance()
    # From release 1 itself. It covers the outputs and the cycles.
    assert (
        chain.block(1).header.digest.hex()
        == "78831958b70982d33481fd50ccd6eb9f4ffffc22d01b540b28a1293ca2a01dad"
    )


def test_timers_from_before_the_upgrade_can_be_paused_and_made_to_repeat():
    ticker = (chain := Chain(protocol_version=1)).deploy(TICKER)
    paused, repeated = (chain.set_timeout(ticker, 20, envelope(name)) for name in ("set_broken", "tick"))
    chain.governance.update_config(protocol_version=2, at_height=3)
    chain.advance(2)
    chain.pause_timer(paused)
    chain.update_timer(repeated, every=4, times=2)
    chain.advance(5)
    chain.resume_timer(paused)
    chain.advance(30)
    assert (slots_run(chain), heights(chain, "TimerFired", paused)) == ([7, 11], [20])
    assert_all_ended(chain)
    assert chain.verify().height == 37
