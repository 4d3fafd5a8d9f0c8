"""Figures against ones worked out by hand. The lane holds four timers a block."""

import pytest

from blocktimer.rules.params import POLICIES
from blocktimer.simulate import simulate
from blocktimer.simulate.results import OUTCOMES
from blocktimer.simulate.scorecard import jain_index, percentile
from tests.simulate.support import BASEFEE, SMALL, burst, run_one, write


@pytest.mark.parametrize("policy", POLICIES)
def test_ten_timers_on_a_lane_of_four_fire_four_four_and_two(tmp_path, policy):
    run = run_one(tmp_path, burst("jobs", 10, count=10), policy=policy)

    jobs = run.of("jobs")
    assert (jobs.timers, jobs.fired, jobs.on_time) == (10, 10, 4)
    assert jobs.lateness_counts == [(0, 4), (1, 4), (2, 2)]
    assert (jobs.lateness_median, jobs.lateness_p99, jobs.lateness_worst) == (1, 2, 2)
    assert (jobs.fees, jobs.tips) == (10 * 100_000 * BASEFEE, 0)
    assert run.timeline.backlog == [6, 2, 0, 0]
    assert run.timeline.lane_reserved == [1, 1, 0.5, 0]
    assert run.timeline.lane_used == [0.4, 0.4, 0.2, 0]
    assert (run.overall.backlog_peak, run.overall.backlog_mean) == (6, (6 + 2) / 4)
    assert (run.overall.lane_reserved, run.overall.lane_used) == (2.5 / 4, 1 / 4)
    assert (run.overall.jain_fired, run.overall.jain_on_time) == (1, 4**2 / (10 * 4))


@pytest.mark.parametrize("policy", ["aging", "auction"])
@pytest.mark.parametrize("bid", [7, 5 * BASEFEE])
def test_a_bid_costs_the_same_and_goes_first_under_aging_and_auction(tmp_path, policy, bid):
    run = run_one(
        tmp_path, burst("low", 4, count=4, bid=0, lead=5), burst("high", 4, count=4, bid=bid), policy=policy
    )

    assert run.of("high").lateness_counts == [(0, 4)]
    assert run.of("low").lateness_counts == [(1, 4)]
    assert (run.of("high").tips, run.of("low").tips) == (4 * 100_000 * bid, 0)
    assert run.of("high").fees == 4 * 100_000 * (BASEFEE + bid)


def test_fifo_serves_whoever_scheduled_first_and_charges_no_bid(tmp_path):
    run = run_one(tmp_path, burst("high", 4, bid=900), burst("low", 4, lead=5))

    assert (run.of("low").on_time, run.of("high").on_time, run.total.tips) == (4, 0, 0)


def test_the_lane_basefee_rises_an_eighth_for_each_full_block_and_falls_after(tmp_path):
    run = run_one(tmp_path, burst("jobs", 8, gas_used=250_000), policy="auction")

    assert run.timeline.basefee == [10_000, 11_250, 12_656, 12_656 - 12_656 // 8]
    assert (run.overall.basefee_peak, run.overall.basefee_last) == (12_656, 11_074)
    assert run.total.fees == 4 * 250_000 * (10_000 + 11_250)


def test_scheduling_moves_no_basefee_and_costs_the_actor_nothing(tmp_path):
    # As transactions, 5,000 requests would pass the block's target of 20 million cycles.
    flood = burst("flood", 5_000, count=5, start=3, lead=2, ttl=-1)
    exactly_the_precharge = (250_000 + 550_000) * BASEFEE / 10**9
    run = run_one(
        tmp_path, flood, burst("exact", 1, funds=exactly_the_precharge), burst("short", 1, funds=7.999999999)
    )

    assert run.overall.basefee_peak == BASEFEE
    assert (run.of("exact").fired, run.of("short").unfunded) == (1, 1)


@pytest.mark.parametrize(("ttl", "fired"), [(-1, 0), (0, 4), (1, 8), (2, 10)])
def test_a_timer_fires_until_its_ttl_and_expires_after(tmp_path, ttl, fired):
    jobs = run_one(tmp_path, burst("jobs", 10, ttl=ttl)).of("jobs")

    assert (jobs.fired, jobs.expired) == (fired, 10 - fired)


def test_timers_that_wait_too_long_are_dead_lettered(tmp_path):
    jobs = run_one(tmp_path, burst("jobs", 10), max_carry_forward=2).of("jobs")

    assert (jobs.fired, jobs.dead_lettered) == (8, 2)


@pytest.mark.parametrize(("drain", "waiting", "last_block"), [(0, 6, 1), (1, 2, 2), (2, 0, 3), (50, 0, 3)])
def test_timers_left_after_the_drain_count_as_waiting(tmp_path, drain, waiting, last_block):
    run = run_one(tmp_path, burst("jobs", 10), head=f"blocks = 1\ndrain_blocks = {drain}")

    assert (run.total.waiting, run.total.fired, run.last_block) == (waiting, 10 - waiting, last_block)
    assert run.overall.lane_reserved == 1


def test_timers_over_an_actors_cap_count_as_refused_and_a_note_says_why(tmp_path):
    run = run_one(tmp_path, burst("jobs", 10), max_timers_per_actor=7)

    assert (run.total.fired, run.total.refused) == (7, 3)
    assert "3 refused" in run.notes[0]
    assert "max_timers_per_actor" in run.notes[0]


@pytest.mark.parametrize(("gas_used", "failed"), [(250_000, 0), (250_001, 1)])
def test_a_timer_that_needs_more_than_its_limit_fails_and_pays_for_the_limit(tmp_path, gas_used, failed):
    jobs = run_one(tmp_path, burst("jobs", 1, gas_used=gas_used)).of("jobs")

    assert (jobs.failed, jobs.fired, jobs.fees) == (failed, 1 - failed, 250_000 * BASEFEE)
    assert jobs.lateness_worst == (None if failed else 0)


def test_a_note_says_when_the_auction_cuts_gas_limits(tmp_path):
    assert run_one(tmp_path, burst("jobs", 1, gas_limit=250_000), policy="auction").notes == []
    assert "cut" in run_one(tmp_path, burst("jobs", 1, gas_limit=250_001), policy="auction").notes[0]


@pytest.mark.parametrize(("one_owner", "owners_served", "owners"), [("false", 4, 5), ("true", 1, 2)])
def test_one_owner_counts_once_in_the_fairness_index(tmp_path, one_owner, owners_served, owners):
    run = run_one(tmp_path, burst("split", 4, count=4, lead=2, one_owner=one_owner), burst("other", 1))

    assert run.overall.jain_on_time == owners_served / owners


def test_a_class_without_timers_has_no_lateness_and_no_fairness(tmp_path):
    run = run_one(tmp_path, burst("jobs", 0))

    assert (run.total.timers, run.total.lateness_median, run.overall.jain_fired) == (0, None, None)


def test_every_timer_has_exactly_one_outcome_under_every_policy(tmp_path):
    runs = simulate(write(tmp_path, SMALL), jobs=1).runs

    assert len({run.of("payments").timers for run in runs}) == 1
    for run in runs:
        assert run.of("oracles").timers == 6 * 30 // 3
        assert run.total.expired > 0
        for figures in (*run.classes, run.total):
            assert sum(getattr(figures, outcome) for outcome in OUTCOMES) == figures.timers


def test_a_long_sparse_trace_keeps_its_own_heights_in_a_bounded_timeline(tmp_path):
    path = write(tmp_path, "due_height\n18000000\n" + "918000000\n" * 17, "trace.csv")

    (run,) = simulate(path, policies=["fifo"], jobs=1).runs

    assert run.total.lateness_counts == [(0, 17), (1, 1)]
    assert (run.timeline.first_block, run.last_due_block) == (18_000_000, 918_000_000)
    assert run.last_block == 918_000_001
    assert len(run.timeline.backlog) <= 1_000


def test_percentiles_go_by_nearest_rank():
    assert percentile([(0, 99), (7, 1)], 99) == 0
    assert percentile([(0, 98), (7, 2)], 99) == 7
    assert percentile([(1, 1), (5, 1)], 50) == 1


def test_jains_index_runs_from_one_over_n_to_one():
    assert (jain_index([1, 0, 0, 0]), jain_index([0.3] * 4), jain_index([1, 0.5])) == (0.25, 1, 0.9)
