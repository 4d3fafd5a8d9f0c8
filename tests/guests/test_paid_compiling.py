"""A deployer pays for compiling, and what a node has kept never shows in a block."""

import pytest

from blocktimer import Chain, Reverted
from blocktimer.devchain.sending import send
from blocktimer.ledger import compiled
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.export import export_lines
from blocktimer.ledger.history import COMPILED
from blocktimer.rules.params import BASE_CYCLES
from blocktimer.rules.versions import NEWEST
from blocktimer.state import Table, prefix_end
from tests.guests.support import cycles_by_height
from tests.vm.actors import COUNTERS

DENSE = "def never_called():\n" + " a=[b+c for b in d]\n" * 300
PLAIN = "#" * len(DENSE)


def deployment(chain, source, gas_limit=None):
    try:
        return send(chain._ledger, tx.Deploy(source), None, gas_limit)
    except Reverted as reverted:
        return reverted.receipt


def stored_code(chain):
    return dict(chain._ledger.state.store.scan(Table.HISTORY, COMPILED, prefix_end(COMPILED)))


def test_source_that_is_hard_to_compile_costs_more_even_if_it_is_refused():
    chain, costs = Chain(executor="sandbox"), NEWEST.costs
    by_size = BASE_CYCLES + costs.deploy + costs.deploy_per_source_byte * len(DENSE)
    plain, dense, refused = (deployment(chain, source) for source in (PLAIN, DENSE, DENSE + "return"))
    assert (plain.code, dense.code, refused.code) == ("", "", "ERR_INVALID_ACTOR")
    assert by_size < plain.cycles_used < 1.1 * by_size
    assert min(dense.cycles_used, refused.cycles_used) > 1.5 * by_size


def test_compiling_stops_at_the_gas_limit_and_leaves_nothing():
    enough = deployment(Chain(executor="sandbox"), DENSE).cycles_used
    chain = Chain(executor="sandbox")
    for limit in (enough * 3 // 4, enough - 1):
        receipt = deployment(chain, DENSE, limit)
        assert (receipt.code, receipt.cycles_used) == ("ERR_OUT_OF_GAS", limit)
    chain.advance()
    assert (chain.actors(), stored_code(chain)) == ([], {})
    assert deployment(chain, DENSE, enough).ok


def test_a_deployment_costs_the_same_whether_its_code_is_new_loaded_or_stored(tmp_path):
    with Chain.open(tmp_path, executor="sandbox") as chain:
        cycles = [deployment(chain, DENSE).cycles_used, deployment(chain, DENSE).cycles_used]
        chain.advance()
        cycles.append(deployment(chain, DENSE).cycles_used)
    with Chain.open(tmp_path) as chain:
        assert cycles == [deployment(chain, DENSE).cycles_used] * 3


@pytest.mark.parametrize("style", COUNTERS)
def test_loaded_stored_and_recompiled_code_make_the_same_blocks(tmp_path, monkeypatch, style):
    (source := tmp_path / "a rather long name for a counter.py").write_text(COUNTERS[style])
    with Chain.open(tmp_path / "data", executor="sandbox") as chain:
        chain.deploy(source)
        chain.advance(2)
        # As a snapshot has it: with neither code nor file names.
        (export := tmp_path / "export").write_bytes(b"".join(export_lines(chain._ledger, only_agreed=True)))
        with chain.fork() as loaded:
            loaded.advance(3)
            expected = loaded.block(5).header
            assert len(cycles_by_height(loaded)) == 4
    monkeypatch.setattr(compiled, "MAX_LOADED_BYTES", 0)
    for chain in (Chain.open(tmp_path / "data"), Chain.from_export(export)):
        with chain:
            chain.advance(3)
            assert chain.block(5).header == expected


def test_a_trial_on_a_fork_keeps_no_code():
    chain = Chain(executor="sandbox")
    with chain.fork() as trial:
        assert deployment(trial, DENSE).ok
    assert (chain._ledger.actors.compiled.loaded, stored_code(chain)) == ({}, {})
