from itertools import count

import pytest

from blocktimer.vm.sandbox import guests
from tests.abci.conftest import new_replica
from tests.cli.conftest import blocktimer, command_tree
from tests.vm.sandbox.variants import other_guest

__all__ = ["blocktimer", "command_tree", "new_replica"]


@pytest.fixture(scope="session")
def second_file():
    """A guest that this release cannot build. Its frames cost more."""
    return other_guest(frame_fuel=600_000)


@pytest.fixture(autouse=True)
def another_machine(second_file, tmp_path_factory, monkeypatch):
    """Each test starts on a machine that has only this release's guest. Calling this moves to another."""
    current = guests.find(guests.CURRENT)
    native, numbers, caches = current.parents[1] / "native", count(), tmp_path_factory.mktemp("caches")

    def move():
        (cache := caches / str(next(numbers))).mkdir()
        (cache / "native").symlink_to(native)
        monkeypatch.setenv("BLOCKTIMER_CACHE", str(cache))
        guests.add(current.read_bytes())

    move()
    return move


@pytest.fixture
def second(second_file, another_machine):
    """The hash of the second guest, which this machine has."""
    return guests.add(second_file)
