import pytest

from tests.node.signing import run_consensus
from tests.node.support import LIVE_GENESIS, run_node


@pytest.fixture(scope="module")
def shared_node():
    with run_node() as running:
        yield running


@pytest.fixture
def node(shared_node):
    """A dev node at height 0, which makes a block for each transaction."""
    mark = shared_node.client.snapshot()
    yield shared_node
    shared_node.client.revert(mark)


@pytest.fixture
def client(node):
    return node.client


@pytest.fixture(scope="module")
def live():
    """A node that is not for development."""
    with run_node(genesis=LIVE_GENESIS, block_seconds=0.01) as running:
        yield running


@pytest.fixture
def consensus():
    with run_consensus() as running:
        yield running
