import pytest

from blocktimer.vm.executors import executor_named
from tests.vm import fake_host


@pytest.fixture
def world(executor):
    return fake_host.World(executor_named(executor))


@pytest.fixture
def deploy(executor):
    """Each actor gets a world of its own, and its constructor has to succeed."""
    return lambda source, payload=b"": fake_host.deploy(source, payload, executor_named(executor))
