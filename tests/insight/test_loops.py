import pytest

from blocktimer import COIN
from blocktimer.insight import loops
from blocktimer.ledger.history import History
from tests.insight.helpers import advice, deploy_loop
from tests.support import Puppet, do, script


def scheduled(chain):
    return [event.timer_id for event in chain.events("TimerScheduled")]


@pytest.fixture
def blocks_read(monkeypatch):
    heights, body = [], History.body
    monkeypatch.setattr(History, "body", lambda self, height: heights.append(height) or body(self, height))
    return heights


def test_any_timer_of_a_loop_leads_to_its_start_and_to_the_fire_that_broke_it(chain):
    deploy_loop(chain, last=4)
    chain.advance(100)
    ids = scheduled(chain)
    for position, timer_id in enumerate(ids):
        told = chain.explain(timer_id)
        loop = told.loop
        assert told.parent == (ids[position - 1] if position else None)
        assert (loop.first_timer_id, loop.last_timer_id, loop.position) == (ids[0], ids[4], position)
        assert (loop.length, loop.status, loop.ended_at) == (5, "failed", 51)
        assert "ValueError: beat 4" in str(told)
        assert "schedule handle_timer again" in advice(told)


def test_a_loop_that_goes_on_leads_to_its_live_timer(chain):
    deploy_loop(chain)
    chain.advance(35)
    loop = chain.explain(scheduled(chain)[0]).loop
    assert (loop.last_timer_id, loop.length, loop.ended_at) == (chain.timers()[0].id, 4, None)
    assert "goes on" in loop.summary


def test_a_loop_that_chose_to_stop_is_not_called_broken(chain):
    deploy_loop(chain, last=2, how="stop")
    chain.advance(100)
    told = chain.explain(scheduled(chain)[0])
    assert (told.loop.status, told.loop.ended_at) == ("fired", 31)
    assert "scheduled no other" in told.loop.summary
    assert "again" not in advice(told)


def test_a_loop_that_ran_dry_says_so_at_its_start(chain):
    deploy_loop(chain, fund=12 * COIN)
    chain.advance(1_000)
    (dropped,) = chain.events("TimerCancelledInsufficientFunds")
    told = chain.explain(scheduled(chain)[0])
    assert (told.status, told.loop.status, told.loop.ended_at) == ("fired", "unfunded", dropped.height)
    assert "coins more" in advice(told)


@pytest.mark.parametrize("job_first", [True, False])
def test_a_one_off_job_is_not_taken_for_the_next_beat(chain, job_first):
    beat = do.schedule_timer(20, script(do.schedule_timer(30, script(do.fail()))))
    job = do.schedule_timer(40, b"")
    first = Puppet(chain).schedule(10, *([job, beat] if job_first else [beat, job]))
    chain.advance(50)
    loop = chain.explain(first).loop
    assert (loop.length, loop.status, loop.ended_at) == (3, "failed", 30)


def test_a_long_loop_is_followed_to_its_end_without_reading_its_middle(chain, monkeypatch, blocks_read):
    monkeypatch.setattr(loops, "WALK_BUDGET", 500)
    deploy_loop(chain, period=1, last=600)
    deploy_loop(chain, period=1)
    chain.advance(610)
    ids = scheduled(chain)
    blocks_read.clear()
    told = chain.explain(ids[0])
    assert (told.loop.length, told.loop.status, told.loop.ended_at) == (601, "failed", 602)
    assert "same origin" in told.notes[0]
    assert not set(blocks_read) & set(range(50, 590))


def test_a_loop_that_is_not_followed_to_its_end_says_where_to_go_on(chain, monkeypatch):
    monkeypatch.setattr(loops, "WALK_BUDGET", 100)
    monkeypatch.setattr(loops, "SEARCH_BUDGET", 1)
    actor = deploy_loop(chain, period=1, last=30)
    chain.advance(50)
    chain.set_timeout(actor, 99)
    chain.advance()
    told = chain.explain(scheduled(chain)[0])
    assert told.loop.ended_at is None
    assert told.loop.last_timer_id.hex()[:10] in told.notes[0]


def test_only_the_latest_fires_of_a_busy_watch_are_read(chain, blocks_read):
    puppet = Puppet(chain)
    watch_id = puppet.watch([b"k"])
    for value in range(250):
        chain.advance()
        puppet.run(do.set_state(b"k", str(value).encode()))
    chain.advance()
    told = chain.explain(watch_id)
    assert (told.fire_count, len(told.fires), told.scheduled_at, told.loop) == (250, 200, 1, None)
    assert "from block 52 on" in told.notes[0]
    assert len(blocks_read) == 201
    assert "190 earlier not shown" in str(told)


BRANCHING = """
def init(payload):
    pvm_host.schedule_timer(2, payload)

def handle_timer(payload):
    height = pvm_host.block_height()
    if payload == b"twins":
        arm(b"frail")
        arm(b"sound")
    elif payload in (b"frail", b"busy") and height == 100:
        raise ValueError("broken")
    elif payload != b"job":
        arm(payload)
        if payload == b"busy":
            arm(b"job")

def arm(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + 1, payload)
"""


def test_a_long_loop_is_not_taken_for_its_twin(chain, monkeypatch):
    monkeypatch.setattr(loops, "WALK_BUDGET", 500)
    chain.deploy(BRANCHING, b"twins")
    chain.advance(150)
    frail, sound = (chain.explain(timer_id).loop for timer_id in scheduled(chain)[1:3])
    assert (frail.status, frail.ended_at) == ("failed", 100)
    assert (sound.status, sound.last_timer_id) == ("scheduled", chain.timers()[0].id)


def test_a_long_loop_does_not_end_at_its_last_one_off_job(chain, monkeypatch):
    monkeypatch.setattr(loops, "WALK_BUDGET", 500)
    chain.deploy(BRANCHING, b"busy")
    chain.advance(150)
    told = chain.explain(scheduled(chain)[0])
    assert (told.loop.status, told.loop.ended_at) == ("failed", 100)
    assert "same origin" in told.notes[0]
