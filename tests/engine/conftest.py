import pytest

from blocktimer import Chain
from tests.support import POLICIES, Puppet


@pytest.fixture(params=POLICIES)
def policy(request):
    return request.param


@pytest.fixture
def chain(policy):
    """A chain with default parameters, once under each policy."""
    return Chain(policy=policy)


@pytest.fixture
def puppet(chain):
    return Puppet(chain)
