"""The guest against the host's own Python, on random programs."""

import pytest

from blocktimer.vm.sandbox.executor import SandboxExecutor
from tests.vm.fake_host import World
from tests.vm.programs import as_actor
from tests.vm.sandbox.generated import program

SEEDS = range(80)


def on_the_host(source):
    exec(source, namespace := {})
    return namespace["handle_message"](b"").decode()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_gives_what_the_hosts_python_gives(seed):
    source = as_actor(program(seed))
    actor = World(SandboxExecutor()).deploy(source)
    assert actor.output("handle_message", cycles=10**9).decode() == on_the_host(source)
