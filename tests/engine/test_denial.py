"""The cheapest known ways to deny a timer, each at one size. `benchmarks/denial` searches them all."""

import pytest

from benchmarks.denial.scene import Case
from benchmarks.denial.search import attempt
from benchmarks.denial.strategies import STRATEGIES

BY_NAME = {strategy.name: strategy for strategy in STRATEGIES}
TIP = 1_000_000


def share(preset, policy, name, size):
    """What one block's denial costs, as a share of a full lane. None if the timer fires."""
    denial = attempt(Case(preset, policy, tip=0 if policy == "fifo" else TIP), BY_NAME[name], 1, size)
    return denial and denial.share


@pytest.mark.parametrize(
    ("policy", "name", "size"),
    [
        ("fifo", "padded limits", 16),
        ("aging", "padded limits", 16),
        ("aging", "the target's quota", 4),
        ("aging", "unfunded timers", 4_096),
        ("auction", "unfunded timers", 4_096),
        ("auction", "cancelled by the first fire", 35),
    ],
)
def test_what_is_cheap_under_spec_denies_nothing_under_public(policy, name, size):
    assert share("spec", policy, name, size) < 0.02
    assert share("public", policy, name, size) is None


def test_real_work_has_to_fill_nearly_the_whole_lane(policy):
    assert share("public", policy, "real work", 8_000_000) is None
    assert 0.9 < share("public", policy, "real work", 8_700_000) < 1.1


def test_a_window_full_of_timers_that_never_run_costs_more_than_the_lane(policy):
    assert share("public", policy, "funded, then emptied", 4_096) > 1
