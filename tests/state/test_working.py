import pytest

from blocktimer.primitives.errors import BrokenInvariant, StorageError
from blocktimer.state import EMPTY_ROOT, MemoryStore, State, Table
from tests.state.support import commit


def test_inner_scope_is_taken_back_on_any_exception_and_the_outer_is_kept(state):
    def interrupted():
        with state.atomic():
            state.delete(b"outer")
            state.set(b"inner", b"2")
            raise KeyboardInterrupt

    with state.atomic():
        state.set(b"outer", b"1")
        with pytest.raises(KeyboardInterrupt):
            interrupted()
    assert list(state.scan_prefix(b"")) == [(b"outer", b"1")]


def test_writes_that_cancel_out_change_nothing(state):
    root = commit(state, {b"kept": b""}).root
    state.delete(b"kept")
    assert state.changed
    state.set(b"kept", b"")
    state.delete(b"never there")
    assert not state.changed
    assert commit(state, history={b"h": b"1"}).root == root
    assert state.store.get(Table.HISTORY, b"h") == b"1"


def test_staging_changes_nothing(state):
    state.set(b"k", b"v")
    assert state.stage().root != state.root == EMPTY_ROOT
    assert (state.get(b"k"), state.store.get(Table.STATE, b"k")) == (b"v", None)


def test_only_a_net_change_after_staging_stops_the_commit(state):
    staged, mark = state.stage(), state.mark()
    state.set(b"k", b"v")
    with pytest.raises(BrokenInvariant, match="after it was staged"):
        state.commit(staged, {})
    state.revert(mark)
    state.commit(staged, {})
    assert state.root == EMPTY_ROOT


def test_mark_does_not_outlive_its_block(state):
    state.set(b"k", b"v")
    mark = state.mark()
    commit(state)
    with pytest.raises(BrokenInvariant, match="mark"):
        state.revert(mark)


def test_scan_follows_writes_made_while_it_runs(state):
    commit(state, dict.fromkeys([b"a", b"b", b"c", b"e"], b"old"))
    seen = []
    for key, value in state.scan(b"a", b"z"):
        seen.append((key, value))
        state.set(key, b"again")
        state.delete(b"b")
        state.set(b"c", b"new")
        state.set(b"d", b"new")
    assert seen == [(b"a", b"old"), (b"c", b"new"), (b"d", b"new"), (b"e", b"old")]


def test_draining_a_queue_takes_a_few_reads_for_each_key():
    class CountingStore(MemoryStore):
        reads = 0

        def first(self, *arguments):
            self.reads += 1
            return super().first(*arguments)

    state = State(CountingStore())
    commit(state, {b"q%04d" % number: b"" for number in range(2_000)})
    mark = state.mark()
    while head := state.first(b"q", b"r"):
        state.delete(head[0])
    assert state.store.reads < 4 * 2_000
    state.revert(mark)
    assert len(list(state.scan_prefix(b"q"))) == 2_000


def test_damaged_undo_record_is_refused(state):
    with pytest.raises(StorageError, match="undo record"):
        state.apply_undo(b"\x81junk")


def test_closed_state_refuses_reads(state):
    commit(state, {b"k": b"v"})
    assert state.get(b"k") == b"v"
    state.close()
    with pytest.raises(StorageError, match="closed"):
        state.get(b"k")
