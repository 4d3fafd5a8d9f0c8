import pytest

from blocktimer import InvalidInput, NotFound, envelope
from tests.insight.helpers import as_json, deploy_loop
from tests.vm.actors import COUNTERS

SUMS = """def work(payload):
    total = 0
    for number in range(int(payload)):
        total += number * number
    pvm_host.set_state(b"total", str(total).encode())
"""


def fire(chain, actor, count, gas_limit=None):
    timer_id = chain.set_timeout(actor, chain.height + 3, envelope("work", b"%d" % count), gas_limit)
    chain.advance(3)
    return chain.explain(timer_id).fires[0]


def test_the_suggested_limit_suffices_and_is_the_real_cost_with_headroom(chain):
    actor = chain.deploy(SUMS)
    (cost,) = chain.profile(actor, "work", "3000").handlers
    real = fire(chain, actor, 3_000, cost.suggested_gas_limit)
    assert real.ok
    assert real.cycles_used == 5_000 + cost.worst_cycles
    assert 0 <= cost.suggested_gas_limit - 1.25 * real.cycles_used < 1_000
    assert not fire(chain, actor, 3_000, cost.worst_cycles).ok


def test_lines_add_up_and_the_costliest_is_first(chain):
    told = chain.profile(chain.deploy(SUMS), "work", "1000")
    (cost,) = told.handlers
    assert sum(line.cycles for line in cost.lines) == cost.total_cycles
    assert {line.line for line in cost.lines[:2]} == {3, 4}
    assert [line.cycles for line in cost.lines] == sorted((line.cycles for line in cost.lines), reverse=True)
    assert "4  total += number * number" in str(told)
    assert as_json(told)["handlers"][0]["suggested_gas_limit"] == cost.suggested_gas_limit


@pytest.mark.parametrize("style", COUNTERS)
def test_the_coming_fires_of_each_style_of_actor_are_profiled(chain, style):
    actor = chain.deploy(COUNTERS[style])
    (cost,) = chain.profile(actor, horizon=6).handlers
    chain.advance(6)
    used = [event.cycles_used - 5_000 for event in chain.events("TimerFired")]
    assert (cost.handler, cost.runs) == ("handle_timer", len(used))
    assert (cost.total_cycles, cost.worst_cycles) == (sum(used), max(used))


def test_a_fire_that_runs_out_of_gas_still_shows_what_it_needs(chain):
    actor = chain.deploy(SUMS)
    chain.set_timeout(actor, 3, envelope("work", b"5000"), 10_000)
    (cost,) = chain.profile(actor).handlers
    assert (cost.runs, cost.failed_runs) == (1, 1)
    assert fire(chain, actor, 5_000, cost.suggested_gas_limit).cycles_used == 5_000 + cost.worst_cycles


@pytest.mark.chain(max_cycles_per_fire=20_000)
def test_work_that_no_fire_can_do_gets_no_suggestion(chain):
    told = chain.profile(chain.deploy(SUMS), "work", "10000")
    assert told.handlers[0].suggested_gas_limit is None
    assert "split the work" in str(told)


def test_another_actor_from_a_file_of_the_same_name_is_left_out(chain):
    deploy_loop(chain, period=1)
    told = chain.profile(deploy_loop(chain, period=10), horizon=25)
    assert [(cost.handler, cost.runs) for cost in told.handlers] == [("handle_timer", 2)]


def test_what_was_not_seen_is_noted(chain):
    actor = chain.deploy(SUMS)
    assert "None of its code ran" in chain.profile(actor).notes[0]
    assert "ValueError" in chain.profile(actor, "work", "many").notes[0]
    assert "work limit" in chain.profile(deploy_loop(chain), max_cycles=50_000).notes[0]


def test_bad_input_is_refused(chain):
    with pytest.raises(InvalidInput, match="did you mean 'work'"):
        chain.profile(chain.deploy(SUMS), "wrok")
    with pytest.raises(InvalidInput, match="runs once"):
        chain.profile(deploy_loop(chain), "init")
    with pytest.raises(NotFound, match="not a deployed actor"):
        chain.profile(chain.account("alice"))


@pytest.mark.chain(min_gas_limit=5_000)
def test_a_monthly_private_handler_is_reached_and_its_limit_covers_the_cron_search(chain):
    source = (
        "def start(payload):\n    pvm_host.set_timer('_bill', cron='0 0 1 * *', gas_limit=int(payload))\n"
    )
    actor = chain.deploy(source + "def _bill():\n    pass")
    costs = {one.handler: one for one in chain.profile(actor, "start", "50000").handlers}
    chain.call(actor, "start", str(costs["_bill"].suggested_gas_limit))
    chain.advance(days=32)
    assert [fire.ok for fire in chain.events("TimerFired")] == [True]
    with pytest.raises(InvalidInput, match="only the actor's own set_timer reaches '_bill'"):
        chain.profile(actor, "_bill")
