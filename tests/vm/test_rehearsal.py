"""The builder runs sample actors before it seals the guest. That may change prices, and nothing else."""

from ast import literal_eval

from blocktimer.vm.sandbox.builder import assemble
from blocktimer.vm.sandbox.executor import SandboxExecutor
from blocktimer.vm.sandbox.loaded import LoadedGuest
from tests.vm.actors import SDK_CLASS
from tests.vm.census import CENSUS
from tests.vm.fake_host import deploy


def census(executor):
    actor = deploy(CENSUS, executor=executor)
    actor.output("census", cycles=10**9)
    return {line for _, _, lines, _ in actor.calls for line in literal_eval(lines)}


def cycles_of_a_fire(executor):
    actor = deploy(SDK_CLASS, executor=executor)
    assert actor.fire().failure is None
    return actor.cycles


def test_a_guest_that_never_rehearsed_holds_the_same_values_and_is_only_dearer(monkeypatch):
    rehearsed, fresh = SandboxExecutor(), SandboxExecutor()
    held = census(rehearsed)
    monkeypatch.setattr(assemble, "rehearse", lambda *arguments: None)
    fresh.loaded = LoadedGuest(assemble.build_guest())
    assert "cowboy_sdk.pvm_random._counter = 0" in held
    assert held ^ census(fresh) == set()
    assert cycles_of_a_fire(rehearsed) < cycles_of_a_fire(fresh)
