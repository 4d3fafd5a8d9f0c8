"""Protocol 1 computes what release 1 did, down to the words that actors can read, and can be left."""

import inspect
import json
import shutil
import sys

import pytest

from blocktimer import Chain, Genesis, InvalidBlock, InvalidInput
from blocktimer.embedding import open_ledger
from blocktimer.ledger.genesis import stored_genesis
from blocktimer.primitives.errors import Failure
from blocktimer.rules import refusals
from blocktimer.rules.versions import PROTOCOL_1, as_release_1_ran
from tests.release import sample
from tests.release.refusals import BLOCKS_TO_GO_ON, PARAMS, SAMPLE, facts, fill

EXPECTED = json.loads((SAMPLE / "expected.json").read_text())


def opened(source, folder):
    copy = shutil.copytree(source.parent, folder / "sample") / source.name
    return Chain.open(copy) if copy.is_dir() else Chain.from_export(copy, folder / "imported")


@pytest.mark.parametrize("kind", ["data", "export.jsonl"])
def test_a_chain_with_stored_refusals_opens_verifies_and_goes_on_as_release_1_does(kind, tmp_path):
    with opened(SAMPLE / kind, tmp_path) as chain:
        assert (facts(chain), chain.params.protocol_version) == (EXPECTED["stored"], 1)
        chain.advance(BLOCKS_TO_GO_ON)
        assert facts(chain) == EXPECTED["later"]
        assert chain.verify().height == chain.height


def test_a_new_chain_at_protocol_1_meets_every_refusal_in_release_1s_words(monkeypatch):
    unmet = {name for name, _ in inspect.getmembers(refusals, is_a_refusal)}
    for name in list(unmet):
        monkeypatch.setattr(refusals, name, noting(name, unmet))
    chain = Chain(protocol_version=1, **PARAMS)
    fill(chain)
    assert facts(chain) == EXPECTED["filled"]
    # Running out of cells ends the caller too. A refusal that only a later protocol gives belongs here.
    assert unmet == {"out_of_cells", "scan_too_large"}


def is_a_refusal(value):
    return inspect.isfunction(value) and value.__module__ == refusals.__name__


def noting(name, unmet):
    refusal = getattr(refusals, name)
    return lambda *arguments, **options: unmet.discard(name) or refusal(*arguments, **options)


def reword_for_people(monkeypatch, *, keep_first_wording):
    first = refusals.height_passed

    def reworded(**heights):
        refusal = InvalidInput("that height is gone")
        refusal.first_wording = str(first(**heights)) if keep_first_wording else ""
        return refusal

    monkeypatch.setattr(refusals, "height_passed", reworded)
    monkeypatch.setattr(Failure, "__str__", lambda self: "a new form of report")


def test_a_message_can_be_reworded_for_people_without_changing_either_protocol(monkeypatch):
    fill(before := Chain(**PARAMS))
    reword_for_people(monkeypatch, keep_first_wording=True)
    fill(old := Chain(protocol_version=1, **PARAMS))
    fill(new := Chain(**PARAMS))
    assert (facts(old), facts(new)) == (EXPECTED["filled"], facts(before))


def test_rewording_what_protocol_1_shows_to_actors_is_noticed(monkeypatch, tmp_path):
    reword_for_people(monkeypatch, keep_first_wording=False)
    with opened(SAMPLE / "data", tmp_path) as chain, pytest.raises(InvalidBlock, match="block 1 does not"):
        chain.verify()


@pytest.mark.parametrize("kind", ["data", "export.jsonl"])
@pytest.mark.parametrize("folder", [SAMPLE, sample.SAMPLES / "format1"], ids=lambda folder: folder.name)
def test_a_stored_chain_moves_to_protocol_2_and_verifies_and_rolls_back_across_it(folder, kind, tmp_path):
    with opened(folder / kind, tmp_path) as chain:
        upgrade, path = chain.height + 10, chain._ledger.state.store.path
        chain.governance.update_config(protocol_version=2, at_height=upgrade)
        chain.advance_to(upgrade - 2)
        before, waiting = facts(chain), {timer.id for timer in chain.timers()}
        assert chain.params.protocol_version == 1
        chain.advance(40)
        after = facts(chain)
        assert waiting & {fire.timer_id for fire in chain.events("TimerFired", from_height=upgrade)}
    with Chain.open(path) as chain:
        assert (chain.params.protocol_version, chain.verify().height) == (2, after["height"])
        chain.rollback(40)
        assert (facts(chain), chain.params.protocol_version) == (before, 1)
        chain.advance(40)
        assert facts(chain) == after
        chain.export(tmp_path / "upgraded.jsonl")
    assert Chain.from_export(tmp_path / "upgraded.jsonl").params.protocol_version == 2


def test_actors_read_only_codes_from_the_block_of_the_upgrade():
    chain = Chain(protocol_version=1, **PARAMS)
    collector = fill(chain)
    chain.governance.update_config(protocol_version=2, at_height=chain.height + 2)
    first_lines = []
    for _ in range(2):
        chain.call(collector, "collect")
        first_lines.append(chain.storage(collector, "values").split(b" | ")[0])
        chain.advance()
    assert first_lines == [b"a storage key must be bytes, not int", b"ERR_INVALID_PARAM"]


def genesis_of(ledger):
    return stored_genesis(ledger.history)


def test_a_new_chain_starts_at_the_newest_version_and_says_so():
    for ledger in (
        Chain()._ledger,
        Chain(genesis=Genesis(chain_id=5))._ledger,
        open_ledger(None, genesis=Genesis()),
    ):
        assert ledger.params.protocol_version == genesis_of(ledger).params["protocol_version"] == 2


@pytest.mark.parametrize("version", [1, 2])
def test_a_dev_chains_stored_genesis_makes_the_same_chain_again(version):
    first = Chain(protocol_version=version)
    assert facts(Chain(genesis=genesis_of(first._ledger))) == facts(first)


def test_a_networks_genesis_that_names_no_version_means_1():
    python = "{}.{}".format(*sys.version_info)
    assert open_ledger(None, genesis=Genesis(python_version=python)).params.protocol_version == 1


def test_opening_an_old_folder_with_a_newer_version_points_to_governance(tmp_path):
    Chain.open(tmp_path, protocol_version=1).close()
    with Chain.open(tmp_path) as chain:
        assert chain.params.protocol_version == 1
    with pytest.raises(InvalidInput, match="change it by governance"):
        Chain.open(tmp_path, protocol_version=2)


def test_an_actor_reads_release_1s_docstring_of_print():
    chain = Chain(protocol_version=1)
    actor = chain.deploy("def read():\n    return print.__doc__.encode()\n")
    words = b"An actor has no terminal, and a node must not fill its log with an actor's debugging."
    assert chain.query(actor, "read") == words


def test_a_block_that_needs_file_names_to_verify_keeps_the_first_words_of_other_refusals():
    read = as_release_1_ran(PROTOCOL_1).text_for_actors(refusals.no_runners())
    assert read == "off-chain runners are unsupported; send the result to the actor in a transaction"
