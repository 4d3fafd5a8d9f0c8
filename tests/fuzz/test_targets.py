"""The targets of `make fuzz` keep working, and their seeds reach past the parsers. This needs no atheris."""

from collections import Counter
from random import Random
from typing import get_args

import pytest

from blocktimer.ledger.transactions import Action
from tests.fuzz import job_requests, messages, modules, transactions
from tests.vm.sandbox.damage import damaged


@pytest.mark.parametrize(
    ("target", "outcomes"),
    [
        (job_requests, {"read"}),
        (messages, {"answered", "done", "raised"}),
        (modules, {"linked", "read", "unpacked"}),
        (transactions, {"done", "reverted"}),
    ],
    ids=["job_requests", "messages", "modules", "transactions"],
)
def test_seeds_are_taken_and_damaged_ones_do_no_harm(target, outcomes):
    seeds, random = target.seeds(), Random(0)
    of_seeds = Counter(map(target.check, seeds))
    assert outcomes <= of_seeds.keys()
    assert of_seeds["refused"] < len(seeds) / 2
    assert "refused" in {target.check(damaged(random.choice(seeds), random)) for _ in range(400)}


@pytest.mark.parametrize("target", [messages, transactions], ids=["messages", "transactions"])
def test_reshaped_seeds_do_no_harm_and_many_get_past_the_parser(target):
    seeds, random = target.seeds(), Random(0)
    inputs = {target.reshape(random.choice(seeds), random) for _ in range(400)} - {None, *seeds}
    outcomes = Counter(map(target.check, sorted(inputs)))
    assert outcomes.total() - outcomes["refused"] > 20


def test_each_kind_of_action_has_a_seed():
    assert {type(action) for action in transactions.actions()} == set(get_args(Action))


def test_the_seeds_about_jobs_and_tokens_succeed():
    seeds = zip(transactions.actions(), transactions.seeds(), strict=True)
    chosen = [seed for action, seed in seeds if type(action).__name__.endswith(("Job", "Token"))]
    assert set(map(transactions.check, chosen)) == {"done"}


def test_a_job_request_gets_the_stated_verdict_whatever_is_in_its_fields():
    assert set(map(job_requests.check, job_requests.each_sample_in_each_place())) == {"read", "refused"}
