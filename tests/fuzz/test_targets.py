"""The targets of `make fuzz` keep working, and their seeds reach past the parsers. This needs no atheris."""

from collections import Counter
from random import Random
from typing import get_args

import pytest

from blocktimer.ledger.transactions import Action
from tests.fuzz import messages, modules, transactions
from tests.vm.sandbox.damage import damaged


@pytest.mark.parametrize(
    ("target", "outcomes"),
    [
        (messages, {"answered", "done", "raised"}),
        (modules, {"linked", "read", "unpacked"}),
        (transactions, {"done", "reverted"}),
    ],
    ids=["messages", "modules", "transactions"],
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
