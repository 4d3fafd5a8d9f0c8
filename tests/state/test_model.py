"""Random operations on a state and its forks, each compared with a plain dict."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from blocktimer.state import LmdbStore, MemoryStore, State, Table, index, sorted_keys, verify_proof
from tests.state.naive import naive_root
from tests.state.support import EVERYTHING, bounds, commit, keys, runs, updated, values, within


@dataclass
class View:
    state: State
    committed: dict = field(default_factory=dict)
    working: dict = field(default_factory=dict)
    marks: list = field(default_factory=list)
    blocks: list = field(default_factory=list)

    def check(self):
        assert list(self.state.scan(*EVERYTHING)) == sorted(self.working.items())
        assert list(self.state.store.scan(Table.STATE, *EVERYTHING)) == sorted(self.committed.items())
        assert self.state.changed == (self.working != self.committed)
        assert self.state.root == naive_root(self.committed)


class Machine(RuleBasedStateMachine):
    def __init__(self, durable):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.view = View(State(LmdbStore(Path(self.folder.name)) if durable else MemoryStore()))
        self.views = [self.view]

    def teardown(self):
        try:
            for view in self.views:
                view.check()
        finally:
            self.views[0].state.close()
            self.folder.cleanup()

    @rule(batch=runs | st.lists(keys, max_size=3), value=st.none() | values, seal=st.booleans())
    def write(self, batch, value, seal):
        for key in batch:
            self.view.state.set(key, value)
        self.view.working = updated(self.view.working, dict.fromkeys(batch, value))
        if seal:
            self.seal()

    @rule(start=bounds, end=bounds, count=st.integers(1, 40))
    def drain(self, start, end, count):
        for item in within(self.view.working, start, end)[:count]:
            assert self.view.state.first(start, end) == item
            self.view.state.delete(item[0])
            del self.view.working[item[0]]

    @rule(key=keys, start=bounds, end=bounds)
    def read(self, key, start, end):
        state, stored = self.view.state, within(self.view.committed, start, end)
        assert state.get(key) == self.view.working.get(key)
        assert list(state.scan(start, end)) == within(self.view.working, start, end)
        assert list(state.store.scan(Table.STATE, start, end)) == stored
        assert list(state.store.scan(Table.STATE, start, end, reverse=True)) == stored[::-1]
        assert verify_proof(state.root, state.prove(key)) == self.view.committed.get(key)

    @rule()
    def mark(self):
        self.view.marks.append((self.view.state.mark(), dict(self.view.working)))

    @precondition(lambda self: self.view.marks)
    @rule(depth=st.integers(1, 2))
    def revert(self, depth):
        mark, self.view.working = self.view.marks[-depth:][0]
        del self.view.marks[-depth:]
        self.view.state.revert(mark)

    @rule()
    def discard(self):
        self.view.state.discard()
        self.view.working, self.view.marks = dict(self.view.committed), []

    @rule()
    def seal(self):
        view = self.view
        view.blocks.append((commit(view.state).undo, view.committed))
        view.committed, view.marks = dict(view.working), []
        assert view.state.root == naive_root(view.committed)

    @precondition(lambda self: self.view.blocks)
    @rule(count=st.integers(1, 3))
    def roll_back(self, count):
        self.discard()
        for undo, before in reversed(self.view.blocks[-count:]):
            self.view.state.apply_undo(undo)
            self.view.working = dict(before)
        self.seal()

    @rule()
    def fork(self):
        view = self.view
        self.views.append(
            View(view.state.fork(), view.committed, dict(view.working), blocks=list(view.blocks))
        )

    @precondition(lambda self: len(self.views) > 1)
    @rule(number=st.integers(0, 5), close=st.booleans())
    def switch(self, number, close):
        if close and self.view is not self.views[0]:
            self.views = [view for view in self.views if view is not self.view]
            self.view.state.close()
        self.view = self.views[number % len(self.views)]

    @precondition(lambda self: self.view.state.store.durable)
    @rule()
    def reopen(self):
        for view in self.views:
            view.check()
        self.view.state.close()
        self.view.state, self.views = State(LmdbStore(Path(self.folder.name))), [self.view]
        self.discard()


@pytest.mark.parametrize("durable", [False, True], ids=["memory", "lmdb"])
def test_state_behaves_as_a_dict(durable, monkeypatch):
    monkeypatch.setattr(sorted_keys, "CHUNK_KEYS", 4)
    monkeypatch.setattr(index, "MAX_WAITING_KEYS", 50)
    run_state_machine_as_test(
        lambda: Machine(durable),
        settings=settings(
            max_examples=40 if durable else 80,
            stateful_step_count=40,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
