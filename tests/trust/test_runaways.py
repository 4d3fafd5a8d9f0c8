import json

import pytest

from blocktimer import Params
from tests.trust.processes import output_of
from tests.trust.runaways import OUT_OF_GAS, RUNAWAYS


@pytest.fixture(scope="module")
def fires():
    lines = output_of("-m", "tests.trust.runaways").splitlines()
    return {fire["name"]: fire for fire in map(json.loads, lines)}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_ends_as_a_failed_fire_under_a_memory_cap(fires, name):
    fire, limit = fires[name], Params().max_cycles_per_fire
    assert fire["code"] == RUNAWAYS[name][1]
    assert fire["cycles"] == limit if fire["code"] == OUT_OF_GAS else 5_000 < fire["cycles"] < limit
    assert (fire["charged"], fire["rolled_back"], fire["next_fire_ran"]) == (True, True, True)
