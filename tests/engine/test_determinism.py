"""One set of inputs gives one chain, however it is run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from blocktimer import Chain
from tests.engine.busy import LAST_HEIGHT, PARAMS, outcome, start
from tests.support import POLICIES


def busy(policy):
    return start(Chain(policy=policy, **PARAMS))


@pytest.fixture
def expected(policy):
    return outcome(busy(policy))


def test_stepping_equals_skipping(policy, expected):
    chain = busy(policy)
    assert [chain.step() for _ in range(LAST_HEIGHT)].count(None) > 100
    assert outcome(chain) == expected
    assert {"WatchHit", "MessageDelivered", "ScheduleExecuted", "TimerDeadLettered"} < {
        e.name for e in expected[2]
    }


def test_a_chain_on_disk_that_is_reopened_equals_one_in_memory(policy, expected, tmp_path):
    start(Chain.open(tmp_path / "data", policy=policy, **PARAMS)).close()
    for height in (5, 6, 21, 41, 69, 90):
        with Chain.open(tmp_path / "data") as chain:
            chain.advance_to(height)
    with Chain.open(tmp_path / "data") as chain:
        assert outcome(chain) == expected
        assert chain.verify().state_root == expected[0]


def test_rolling_back_and_running_again_changes_nothing(policy, expected):
    chain = busy(policy)
    outcome(chain)
    for height in (150, 90, 69, 26, 20, 5, 1):
        chain.rollback(LAST_HEIGHT - height)
        assert outcome(chain) == expected


def test_an_export_goes_on_as_its_source_does(policy, expected, tmp_path):
    for height in (5, 21, 69):
        (chain := busy(policy)).advance_to(height)
        chain.export(path := tmp_path / str(height))
        root, digests, events, prices = outcome(Chain.from_export(path))
        assert (root, digests[-1], prices) == (expected[0], expected[1][-1], expected[3])
        assert events == [event for event in expected[2] if event.height > height]


def test_two_chains_in_one_process_do_not_touch_each_other(policy, expected):
    chain, other = busy(policy), busy("fifo" if policy == "auction" else "auction")
    for height in range(1, LAST_HEIGHT, 7):
        other.advance_to(height + 3)
        chain.advance_to(height)
    assert outcome(chain) == expected != outcome(other)


@pytest.mark.parametrize("seed", ["1", "4242"])
def test_a_fresh_process_with_another_hash_seed_gives_the_same_roots_and_cycles(seed):
    fresh = subprocess.run(
        [sys.executable, "-m", "tests.engine.busy", *POLICIES],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": seed},
        capture_output=True,
        text=True,
        check=True,
    )
    assert fresh.stdout.splitlines() == [str(outcome(busy(policy))) for policy in POLICIES]
