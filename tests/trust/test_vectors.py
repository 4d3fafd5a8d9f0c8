"""The same inputs give the same cycles, events and roots everywhere."""

import json
import sys

import pytest

from blocktimer.primitives.events import EVENT_NAMES
from blocktimer.rules.versions import VERSIONS
from tests.support import EVENTS_OF_PROTOCOL_2
from tests.trust import pythons
from tests.trust.processes import output_of
from tests.trust.vectors import pinned_records

RUNS = [pytest.param(sys.executable, seed, id=f"this Python-{seed}") for seed in ("0", "1", "4242")]
RUNS += [pytest.param(python, "7", id=version) for version, python in pythons.prepared().items()]


@pytest.mark.parametrize(("python", "hash_seed"), RUNS)
def test_the_pinned_inputs_give_the_pinned_results(python, hash_seed):
    lines = output_of("-m", "tests.trust.vectors", python=python, PYTHONHASHSEED=hash_seed).splitlines()
    records = [record for version in VERSIONS for record in pinned_records(version)]
    for computed, pinned in zip(map(json.loads, lines), records, strict=True):
        assert computed == pinned, "a change to what a block computes needs a new protocol version"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_vectors_hold_fires_of_every_actor_under_every_policy(version):
    records = pinned_records(version)
    policy_at = {record["block"]: record["policy"] for record in records if "block" in record}
    events = [record["event"] for record in records if "event" in record]
    unmet = set(EVENT_NAMES) - {event["name"] for event in events} - {"BidAgentFailed", "MessageFailed"}
    # Only a network has validators.
    assert unmet == (EVENTS_OF_PROTOCOL_2 if version == 1 else {"ValidatorChanged"})
    fired = {(e["actor"], policy_at[e["height"]]) for e in events if e["name"] == "TimerFired" and e["ok"]}
    assert len(fired) == 3 * 3
