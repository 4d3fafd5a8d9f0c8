from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocktimer.primitives.errors import BrokenInvariant, StorageError
from blocktimer.state import EMPTY_ROOT, MAX_KEY_BYTES, MemoryStore, State, Table, recompute_root, trie
from tests.state.naive import naive_nodes, naive_root
from tests.state.support import EVERYTHING, commit, runs, updated, values


def assert_exact_trie(state, contents):
    assert state.root == naive_root(contents)
    stored = [node for _, node in state.store.scan(Table.TRIE, *EVERYTHING)]
    assert sorted(stored) == sorted(naive_nodes(contents) if contents else [])


@settings(deadline=None)
@given(st.lists(st.lists(st.tuples(runs, st.none() | values), max_size=3), max_size=6))
def test_root_and_stored_nodes_depend_only_on_contents(blocks):
    state, contents = State(MemoryStore()), {}
    for block in blocks:
        writes = {key: value for run, value in block for key in run}
        commit(state, writes)
        assert_exact_trie(state, contents := updated(contents, writes))


@pytest.mark.parametrize("seed", range(3))
def test_trie_stays_exact_while_whole_prefixes_come_and_go(seed, monkeypatch):
    monkeypatch.setattr(trie, "REBUILD_BATCH_KEYS", 23)
    random, state, contents = Random(seed), State(MemoryStore()), {}
    for _ in range(120):
        doomed, stem = (bytes(random.choices(b"ab\x00", k=random.randrange(4))) for _ in range(2))
        writes = {key: None for key in contents if key.startswith(doomed) and random.random() < 0.97}
        writes |= {(stem + random.randbytes(random.randrange(3))) or b"a": b"v" for _ in range(70)}
        commit(state, writes)
        assert_exact_trie(state, contents := updated(contents, writes))
        assert recompute_root(state.store) == state.root


def test_bucket_splits_at_33_keys_and_merges_at_32(state):
    contents = {b"k" + bytes([number]): b"" for number in range(32)}
    for writes, node_count in [(contents, 1), ({b"k": b""}, 4), ({b"k\0": None}, 1)]:
        commit(state, writes)
        assert len(list(state.store.scan(Table.TRIE, *EVERYTHING))) == node_count


def test_branch_moves_down_for_a_stranger_and_back_up_without_it(state):
    contents = {b"deep" + bytes([number]): b"v" for number in range(40)}
    commit(state, contents)
    commit(state, {b"a": b"v"})
    assert_exact_trie(state, {**contents, b"a": b"v"})
    commit(state, {b"a": None})
    assert_exact_trie(state, contents)


def test_roots_are_pinned(state):
    assert state.root == recompute_root(state.store) == EMPTY_ROOT
    assert EMPTY_ROOT.hex() == "40b1511928b407ed69e9b650f415978875524751510b56e31346be3f8b78af54"
    commit(state, {b"k%d" % number: b"v%d" % number for number in range(100)})
    assert state.root.hex() == "60071e555c57ca4199e3bb238e9b58ab8ba0a8347154d0d21f9301b0adf5008a"


def test_longest_keys_are_stored(state):
    contents = {b"k" * (MAX_KEY_BYTES - 1) + bytes([number]): b"" for number in range(40)}
    commit(state, contents)
    assert_exact_trie(state, contents)


@pytest.mark.parametrize("length", [0, MAX_KEY_BYTES + 1])
def test_key_of_a_bad_length_stops_the_engine(state, length):
    state.set(b"k" * length, b"")
    with pytest.raises(BrokenInvariant, match="bad length"):
        state.stage()


def test_recomputed_root_exposes_a_value_changed_behind_the_trie(state):
    commit(state, {b"a": b"1"})
    state.store.write({Table.STATE: {b"a": b"2"}})
    assert recompute_root(state.store) == naive_root({b"a": b"2"}) != state.root


@pytest.mark.parametrize("damage", [None, b"junk"])
def test_damaged_node_is_reported(state, damage):
    commit(state, {b"k" + bytes([number]): b"" for number in range(40)})
    state.store.write({Table.TRIE: {b"6b0": damage}})
    with pytest.raises(StorageError, match="trie is damaged"):
        state.prove(b"k\0")
    with pytest.raises(StorageError, match="trie is damaged"):
        commit(state, {b"k\0": b"new"})
