"""Workload files, their arrivals, and sweeps over them."""

from collections import Counter

import pytest

from blocktimer.primitives.errors import InvalidInput
from blocktimer.simulate import BUNDLED, simulate
from blocktimer.simulate.arrivals import demand_of
from blocktimer.simulate.loading import load
from blocktimer.simulate.sweep import parse_sweeps, plan_runs
from tests.simulate.support import SMALL, burst, write


def arrivals_of(folder, text):
    source = load(write(folder, text))
    return demand_of(source.workload, source.trace).arrivals


def test_periodic_actors_are_spread_over_their_period(tmp_path):
    text = (
        'blocks = 9\n[[class]]\nname = "a"\narrivals = "periodic"\ncount = 2\nperiod = 4\nstart = 2\nend = 8'
    )

    due = [(one.due_height, one.actor.name) for one in arrivals_of(tmp_path, text)]

    assert due == [(2, "0"), (4, "1"), (6, "0"), (8, "1")]


def test_a_burst_with_a_period_repeats_and_is_dealt_evenly(tmp_path):
    arrivals = arrivals_of(tmp_path, "blocks = 25\n" + burst("a", 3, count=3, start=5, period=10, lead=7))

    assert Counter((one.scheduled_at, one.due_height) for one in arrivals) == {
        (-2, 5): 3,
        (8, 15): 3,
        (18, 25): 3,
    }
    assert Counter(one.actor.name for one in arrivals) == {"0": 3, "1": 3, "2": 3}


def test_random_arrivals_have_their_rate_and_draw_from_the_whole_range(tmp_path):
    text = 'blocks = 2000\n[[class]]\nname = "a"\narrivals = "random"\nrate = 2.5\nbid = [3, 5]'

    arrivals = arrivals_of(tmp_path, text)

    assert len(arrivals) == pytest.approx(5_000, abs=4 * 5_000**0.5)
    assert {one.bid for one in arrivals} == {3, 4, 5}


def test_changing_one_class_leaves_the_timers_of_the_others_and_its_own_times(tmp_path):
    before, after = (
        arrivals_of(tmp_path, SMALL),
        arrivals_of(tmp_path, SMALL.replace("count = 5", "count = 50")),
    )

    assert [one._replace(actor=None) for one in before] == [one._replace(actor=None) for one in after]
    assert before != after


def test_the_order_of_classes_in_the_file_favours_none(tmp_path):
    first, second = burst("a", 20), burst("b", 20)

    assert arrivals_of(tmp_path, first + second) == arrivals_of(tmp_path, second + first)


def test_classes_mix_into_a_trace_that_keeps_its_order(tmp_path):
    write(tmp_path, "due_height,bid\n" + "".join(f"1,{bid}\n" for bid in range(20)), "mine.csv")

    arrivals = arrivals_of(tmp_path, 'trace = "mine.csv"\n' + burst("extra", 20))

    assert [one.bid for one in arrivals if one.group == "trace"] == list(range(20))
    assert {one.group for one in arrivals[:20]} == {"trace", "extra"}


def test_classes_beside_a_late_trace_do_not_stretch_the_run_back_to_block_one(tmp_path):
    write(tmp_path, "due_height\n9005\n", "mine.csv")
    source = load(write(tmp_path, 'trace = "mine.csv"\nblocks = 9010\n' + burst("extra", 1, start=9_001)))

    demand = demand_of(source.workload, source.trace)

    assert (demand.first_block, demand.last_block) == (9_001, 9_010)


def test_a_file_saved_on_windows_with_numbers_in_quotes_reads_the_same(tmp_path):
    untidy = SMALL.replace("250_000", '"250,000"').replace("1_000_000", "1e6").replace("20_000", '"20 000"')

    assert arrivals_of(tmp_path, "\ufeff" + untidy.replace("\n", "\r\n")) == arrivals_of(tmp_path, SMALL)
    assert load(write(tmp_path, untidy)).workload.params == {"lane_cycles": 1_000_000}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("period = 3", "perod = 3", r"workload.toml:\d+: unknown key 'perod'; did you mean 'period'"),
        ("period = 3", "", "class 'oracles': periodic arrivals need a period"),
        ("period = 3", "period = 0", "period must be between 1"),
        ("period = 3", "period = 3\nrate = 1", "periodic arrivals have no rate"),
        ("period = 3", "period = 3\nstart = 31", "between 1 and 30, not 31"),
        ('"periodic"', '"periodical"', "did you mean 'periodic'"),
        ("lane_cycles", "lane_cycle", "did you mean 'lane_cycles'"),
        ("1_000_000", "1_000", "a fire could never fit"),
        ("[100, 900]", "[900, 100]", "upper end of bid"),
        ("[100, 900]", "[1, 2, 3]", "bid has 3 numbers"),
        ("[100, 900]", "true", "bid must be a whole number"),
        ("rate = 3", "rate = nan", "rate must be between"),
        ("rate = 3", "rate = 900_000", "more than the limit of 1,000,000"),
        ("count = 5", "count = 9_995", "10,001 actors"),
        ('"payments"', '"oracles"', "two classes are named 'oracles'"),
        ("blocks = 30", 'trace = "gone.csv"', "gone.csv: no such file"),
        (SMALL, "", "has no timers"),
    ],
)
def test_a_mistake_in_a_workload_is_named(tmp_path, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        load(write(tmp_path, SMALL.replace(old, new)))


def test_an_unknown_workload_name_gets_the_nearest():
    with pytest.raises(InvalidInput, match="did you mean 'expiry-storm'"):
        load("expiry_storm")


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_workload_plans_three_runs_with_timers_in_every_class(name):
    source = load(name)

    assert [plan.workload.params["policy"] for plan in plan_runs(source)] == ["fifo", "aging", "auction"]
    demand = demand_of(source.workload)
    assert {one.group for one in demand.arrivals} == set(demand.groups)


def test_in_the_bundled_spam_only_fifo_lets_honest_timers_wait():
    runs = simulate("spam", sweep={"blocks": [40]}, jobs=1).runs

    assert [run.policy for run in runs if run.of("honest").lateness_worst] == ["fifo"]


def test_several_sweeps_make_a_grid_and_each_value_reaches_the_run(tmp_path):
    path = write(tmp_path, "blocks = 1\n" + burst("a.b", 1))
    sweep = parse_sweeps(["lane_cycles=750_000, 1e6", "a.b.size=5,8", "a.b.funds=100.5"])

    runs = simulate(path, policies=["fifo"], sweep=sweep, jobs=1).runs

    assert [(*run.settings.values(), run.total.timers, run.total.on_time) for run in runs] == [
        (750_000, 5, 100.5, 5, 3),
        (750_000, 8, 100.5, 8, 3),
        (1_000_000, 5, 100.5, 5, 4),
        (1_000_000, 8, 100.5, 8, 4),
    ]


def test_a_policy_in_the_file_is_the_default_and_the_option_wins(tmp_path):
    source = load(write(tmp_path, SMALL.replace("[params]", '[params]\npolicy = "aging"')))

    assert [plan.workload.params["policy"] for plan in plan_runs(source)] == ["aging"]
    assert [plan.workload.params["policy"] for plan in plan_runs(source, ["FIFO", "fifo"])] == ["fifo"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["lane_cycles"], "is not a sweep"),
        (["lane_cycles="], "is not a sweep"),
        (["lane_cycles=1,000,000"], "commas part the values"),
        (["lane_cycle=1"], "did you mean 'lane_cycles'"),
        (["oracle.count=1"], "did you mean 'oracles.count'"),
        (["lane_cycles=1000000,many"], "must be a whole number"),
        (["lane_cycles=1000000,10"], "a fire could never fit"),
        (["carry_order=append,oldest"], "did you mean 'oldest_first'"),
        (["oracles.count=0"], "count must be between 1"),
        (["payments.rate=fast"], "must be a number"),
        (["seed=1", "seed=2"], "swept twice"),
        (["seed=" + ",".join(map(str, range(86)))], "258 runs"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(tmp_path, options, message):
    with pytest.raises(InvalidInput, match=message):
        plan_runs(load(write(tmp_path, SMALL)), sweep=parse_sweeps(options))
