"""Governance moves a chain to another guest, and the chain carries the guests that it needs."""

import json
import subprocess
import sys

import pytest

from blocktimer import Chain, Incompatible, InvalidInput
from blocktimer.vm.sandbox import guests
from tests.guests.support import NOBODYS_GUEST, counting_chain, cycles_by_height, guest_file
from tests.vm.actors import FUNCTIONS
from tests.vm.sandbox.variants import other_guest


def test_the_guest_changes_at_its_height_and_a_rollback_changes_it_back(second):
    chain, unmoved = counting_chain(), counting_chain()
    chain.governance.update_config(guest=second, at_height=6)
    for one in (chain, unmoved):
        one.advance_to(7)
    cycles, before = cycles_by_height(chain), cycles_by_height(unmoved)
    assert [cycles[height] > before[height] for height in (4, 5, 6, 7)] == [False, False, True, True]
    assert (chain.params.guest, chain.verify().height) == (second, 7)
    root = chain.state_root

    chain.rollback(3)
    chain.advance()
    assert cycles_by_height(chain)[5] == before[5]
    chain.advance_to(7)
    assert chain.state_root == root


def test_a_query_or_a_fork_that_looks_past_the_move_changes_no_block(second):
    def run(look_ahead):
        (counter,) = (chain := counting_chain()).actors()
        reader = chain.deploy("def read():\n    return b'read'")
        chain.governance.update_config(guest=second, at_height=6)
        chain.advance_to(5)
        if look_ahead:
            assert chain.query(reader, "read") == b"read"
            chain.forecast(counter, horizon=3)
        chain.rollback(1)
        chain.advance_to(7)
        return chain.block(7).header

    assert run(look_ahead=True) == run(look_ahead=False)


def test_an_actor_that_the_new_guest_refuses_fails_and_stops_nothing():
    strict = guests.add(other_guest(bytecode_bytes=0, bytecode_bytes_per_byte=0))
    chain = counting_chain()
    chain.governance.update_config(guest=strict)
    chain.advance(3)
    last = chain.events("TimerFired")[-1]
    assert (last.height, last.code) == (5, "ERR_INVALID_ACTOR")
    assert (len(chain.actors()), chain.verify().height) == (1, 6)


def test_a_move_to_a_guest_that_nobody_has_can_be_called_off():
    chain = counting_chain()
    chain.governance.update_config(guest=NOBODYS_GUEST, at_height=6)
    chain.governance.update_config(guest=guests.CURRENT, at_height=6)
    chain.advance_to(7)
    assert max(cycles_by_height(chain)) == 7


def test_a_chain_stops_before_a_guest_that_it_lacks_until_it_is_added(
    tmp_path, second, second_file, another_machine, blocktimer
):
    another_machine()
    with counting_chain(folder := tmp_path / "data") as chain:
        chain.governance.update_config(guest=second, at_height=6)
        with pytest.raises(Incompatible, match=f"blocktimer guest add {folder} FILE"):
            chain.advance_to(7)
        assert chain.height == 5
        (file := tmp_path / "any name").write_bytes(second_file)
        assert second in blocktimer("guest", "add", folder, file).text
        chain.advance_to(7)
        assert max(cycles_by_height(chain)) == 7


@pytest.fixture
def moved(tmp_path, second):
    """The folder of a chain that began in the second guest, and has left it."""
    with counting_chain(folder := tmp_path / "data", guest=second) as chain:
        chain.governance.update_config(guest=guests.CURRENT)
        chain.advance(3)
    return folder


def test_the_folder_alone_lets_another_machine_replay_both_guests(moved, second, another_machine):
    another_machine()
    assert not guests.has(second)
    command = [sys.executable, "-m", "blocktimer", "verify", "--data", moved]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert "Verified heights 0 to 6" in done.stdout, done.stderr


def test_a_damaged_copy_is_replaced_from_the_cache_and_never_run(tmp_path, second, another_machine):
    counting_chain(tmp_path, guest=second).close()
    whole = (file := guest_file(tmp_path, second)).read_bytes()
    file.write_bytes(whole[:-100])
    with Chain.open(tmp_path) as chain:
        chain.advance()
    assert file.read_bytes() == whole

    file.write_bytes(guests.find(guests.CURRENT).read_bytes())
    another_machine()
    with Chain.open(tmp_path) as chain, pytest.raises(Incompatible, match="no whole copy"):
        chain.advance()


@pytest.fixture
def export(tmp_path, second):
    """Of a chain in the second guest, which is about to leave it."""
    chain = counting_chain(guest=second)
    chain.governance.update_config(guest=guests.CURRENT, at_height=6)
    chain.advance()
    chain.export(file := tmp_path / "export")
    return file


def test_an_export_carries_the_guest_in_force_and_the_coming_one(export, tmp_path, second, another_machine):
    another_machine()
    with Chain.from_export(export, folder := tmp_path / "data") as chain:
        assert sorted(file.stem for file in (folder / "guests").iterdir()) == sorted([second, guests.CURRENT])
        chain.deploy(FUNCTIONS)
        chain.advance(3)
        assert max(cycles_by_height(chain)) == 7


def under_the_name_of(named, line):
    return json.dumps(json.loads(line) | {"guest": json.loads(named)["guest"]}) + "\n"


def test_an_export_whose_guests_are_wrong_is_refused(export, tmp_path):
    *state, in_force, coming = export.read_text().splitlines(keepends=True)
    for ending, words in [
        ([coming], "lacks the chain's guest"),
        ([in_force[:-1_000]], "is not a whole guest"),
        ([in_force, state[-1]], "is not a whole guest"),
        ([in_force, in_force], "is repeated"),
        ([under_the_name_of(json.dumps({"guest": NOBODYS_GUEST}), in_force)], "not this chain's"),
        ([under_the_name_of(in_force, coming)], "this file holds the guest"),
    ]:
        export.write_text("".join([*state, *ending]))
        with pytest.raises(InvalidInput, match=words):
            Chain.from_export(export, tmp_path / "data")
        assert not (tmp_path / "data").exists()
