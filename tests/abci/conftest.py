import pytest

from blocktimer.abci.testnet import CometbftMissing, find_cometbft
from tests.abci.support import Replica


@pytest.fixture
def new_replica(tmp_path):
    made = []

    def make(**options):
        made.append(Replica(tmp_path / f"replica{len(made)}", **options))
        return made[-1]

    yield make
    for one in made:
        one.close()


@pytest.fixture
def replica(new_replica):
    (one := new_replica()).init()
    return one


@pytest.fixture(scope="session")
def cometbft():
    try:
        return find_cometbft()
    except CometbftMissing as missing:
        pytest.skip(str(missing))
