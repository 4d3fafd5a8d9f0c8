"""A chain is sandboxed from its genesis, and everything that opens it finds that out."""

import json
import re

import pytest

from blocktimer import Chain, Genesis, Incompatible, InvalidInput, Rejected, Reverted
from blocktimer.abci.testnet.layout import choose_executor
from blocktimer.vm import PythonExecutor
from blocktimer.vm.sandbox import guests
from blocktimer.vm.sandbox.builder import assemble
from tests.cli.shell import HEARTBEAT
from tests.guests.support import NOBODYS_GUEST, counting_chain, cycles_by_height, guest_file


def test_a_new_chain_pins_this_releases_guest_in_its_genesis():
    chain = Chain(executor="sandbox")
    stored = json.loads(chain._ledger.history.genesis())
    assert (stored["executor"], stored["params"]["guest"]) == ("sandbox", guests.CURRENT)
    assert chain.params.guest == guests.CURRENT
    assert Chain(genesis=Genesis(executor="sandbox")).state_root == chain.state_root != Chain().state_root


def test_this_releases_guest_is_built_when_the_cache_lacks_it(tmp_path, monkeypatch):
    contents, file = guests.read(guests.CURRENT), guests.find(guests.CURRENT)
    file.unlink()
    monkeypatch.setattr(assemble, "build_guest", lambda: contents)
    Chain.open(tmp_path / "data", executor="sandbox").close()
    assert guest_file(tmp_path / "data", guests.CURRENT).read_bytes() == file.read_bytes()


def test_opening_importing_and_verifying_need_not_be_told(tmp_path):
    with counting_chain(folder := tmp_path / "data") as chain:
        chain.export(export := tmp_path / "export")
    assert guest_file(folder, guests.CURRENT).is_file()
    (unbroken := counting_chain()).advance(3)
    for opened in (
        Chain.open(folder),
        Chain.from_export(export),
        Chain.from_export(export, tmp_path / "new"),
    ):
        with opened:
            opened.advance(3)
            assert opened.verify().state_root == unbroken.state_root


@pytest.mark.parametrize(("made_on", "other"), [("sandbox", "inprocess"), ("inprocess", "sandbox")])
def test_a_folder_opens_on_no_other_executor(tmp_path, made_on, other):
    Chain.open(tmp_path, executor=made_on).close()
    with pytest.raises(Incompatible, match=f"runs on executor '{made_on}', not '{other}'; open it"):
        Chain.open(tmp_path, executor=other)
    with pytest.raises(InvalidInput, match=f"on executor '{made_on}'; leave '{other}' out"):
        Chain.open(tmp_path, genesis=Genesis(executor=other))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"protocol_version": 1}, InvalidInput, "needs protocol 2"),
        ({"sdk_version": "0.2.0"}, InvalidInput, "leave sdk_version out"),
        ({"genesis": Genesis(python_version="3.11")}, InvalidInput, "leave python_version out"),
        ({"guest": NOBODYS_GUEST}, Incompatible, f"blocktimer guest fetch {NOBODYS_GUEST}"),
    ],
)
def test_a_genesis_that_does_not_fit_the_sandbox_leaves_no_folder(tmp_path, options, error, words):
    with pytest.raises(error, match=words):
        Chain.open(tmp_path / "data", executor="sandbox", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("changes", "words"), [({"guest": None}, "executor for life"), ({"sdk_version": "0.2.0"}, "its guest")]
)
def test_governance_cannot_leave_the_sandbox(changes, words):
    with pytest.raises(Reverted, match=words):
        Chain(executor="sandbox").governance.update_config(**changes)


@pytest.mark.parametrize(
    ("installed", "genesis", "chosen"),
    [
        (True, None, "sandbox"),
        (False, None, "inprocess"),
        (True, Genesis(executor="inprocess"), "inprocess"),
        (True, Genesis(python_version="3.11"), "inprocess"),
        (True, Genesis(params={"protocol_version": 1}), "inprocess"),
    ],
)
def test_a_testnet_takes_the_sandbox_wherever_it_can_run(tmp_path, monkeypatch, installed, genesis, chosen):
    monkeypatch.setattr(guests, "is_installed", lambda: installed)
    assert choose_executor(tmp_path, genesis, None) == chosen


def test_only_the_profiler_needs_the_in_process_executor():
    chain = counting_chain()
    (actor,), (timer,) = chain.actors(), chain.timers()
    with pytest.raises(
        Rejected, match=r"'sandbox' cannot say .* for a gas_limit, `explain` a timer"
    ) as caught:
        chain.profile(actor)
    assert caught.value.code == "ERR_UNSUPPORTED"
    assert timer.id.hex()[:8] in str(chain.explain(timer.id))
    assert chain.quote(10).height == 10
    foreseen = [fire.cycles_used for fire in chain.forecast(actor, horizon=2).next_fires]
    chain.advance(2)
    assert foreseen == [cycles_by_height(chain)[height] for height in (4, 5)]


def test_a_profile_says_whose_limit_it_suggests_and_explain_gives_the_sandboxs():
    plain, sandboxed = Chain(), Chain(executor="sandbox")
    profile = plain.profile(plain.deploy(HEARTBEAT), horizon=11)
    assert (profile.executor, plain.executor, sandboxed.executor) == ("inprocess", "inprocess", "sandbox")
    assert re.search(r"Suggested gas_limit: [\d,]+, for the in-process executor only", str(profile))
    sandboxed.deploy(HEARTBEAT)
    sandboxed.advance(11)
    (fire,) = sandboxed.events("TimerFired")
    assert int(re.search(r"gas_limit=([\d_]+)", str(sandboxed.explain(fire.timer_id)))[1]) > fire.cycles_used


@pytest.mark.parametrize(("stated", "asked"), [("sandbox", "inprocess"), ("inprocess", "sandbox")])
def test_nothing_overrides_the_executor_of_a_genesis(blocktimer, tmp_path, stated, asked):
    (file := tmp_path / "genesis.json").write_bytes((genesis := Genesis(executor=stated)).to_json())
    words, data = f"the genesis names the executor '{stated}', not '{asked}'", tmp_path / "new"
    for command in ("node", "testnet"):
        options = [f"--genesis={file}", f"--executor={asked}", f"--data={data}", "--port=0"]
        assert words in blocktimer(command, *options).refusal
    with pytest.raises(InvalidInput, match=words):
        Chain.open(data, genesis=genesis, executor=asked)
    assert not data.exists()
    assert Chain(genesis=genesis, executor=stated).executor == stated


@pytest.mark.parametrize("given", [True, False, 1, b"sandbox", PythonExecutor])
def test_what_is_no_executor_is_refused(tmp_path, given):
    for start in (Chain, Chain().fork, lambda **options: Chain.open(tmp_path / "new", **options)):
        with pytest.raises(InvalidInput, match="executor must be 'inprocess', 'sandbox' or an instance"):
            start(executor=given)
