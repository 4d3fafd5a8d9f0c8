import pytest

from blocktimer.state import LmdbStore, MemoryStore, State


@pytest.fixture(params=["memory", "lmdb", "fork"])
def store(request, tmp_path):
    store = MemoryStore() if request.param == "memory" else LmdbStore(tmp_path / "data")
    yield store.fork() if request.param == "fork" else store
    store.close()


@pytest.fixture
def state(store):
    return State(store)
