from pathlib import Path

from blocktimer import Chain
from blocktimer.vm.sandbox import guests
from tests.cli.shell import HEARTBEAT, scenario, write
from tests.guests.support import counting_chain, guest_file

ARM = 'at = 2, do = "call", actor = "echo", handler = "arm", payload = "8"'


def guest_of(folder):
    with Chain.open(folder, readonly=True) as chain:
        return chain.params.guest


def test_run_starts_a_sandboxed_chain_and_goes_on_without_being_told(blocktimer):
    whole = blocktimer("run", HEARTBEAT, "--executor=sandbox", "--blocks=30", "--json").json
    assert blocktimer("run", HEARTBEAT, "--executor=sandbox", "--blocks=15", "--data=chain").text
    rest = blocktimer("run", HEARTBEAT, "--blocks=15", "--data=chain", "--json").json
    assert (rest["state_root"], guest_of("chain")) == (whole["state_root"], guests.CURRENT)
    assert (
        "leave 'inprocess' out"
        in blocktimer("run", HEARTBEAT, "--executor=inprocess", "--data=chain").refusal
    )
    with Chain.open("chain", readonly=True) as chain:
        (actor,) = chain.actors()
    assert 'the executor "inprocess"' in blocktimer("profile", actor.hex(), "--data=chain").refusal


def test_a_scenario_names_its_executor_and_the_option_wins(blocktimer):
    plan = scenario(ARM, head='executor = "sandbox"\nblocks = 10')
    assert blocktimer("run", plan, "--data=stated", "--json").json["summary"]["fires"] == 1
    assert blocktimer("run", plan, "--data=told", "--executor=inprocess").text
    assert (guest_of("stated"), guest_of("told")) == (guests.CURRENT, None)
    refusal = blocktimer("run", scenario(ARM, head='executor = "sandbx"')).refusal
    assert "plan.toml" in refusal
    assert "did you mean 'sandbox'?" in refusal


def test_a_scenario_goes_on_in_the_guest_that_its_folder_began_with(blocktimer, second, another_machine):
    plan = scenario(ARM, head='executor = "sandbox"\nblocks = 10')
    assert blocktimer("run", plan, "--data=chain", f"--set=guest={second}", "--blocks=5").text
    another_machine()
    assert blocktimer("run", plan, "--data=chain", "--json").json["summary"]["fires"] == 1


def test_guest_build_names_this_releases_guest(blocktimer):
    built = blocktimer("guest", "build", "--json").json
    assert guests.add(Path(built["file"]).read_bytes()) == built["guest"] == guests.CURRENT
    assert blocktimer("guest", "build").text.splitlines() == [built["guest"], built["file"]]


def test_guest_add_refuses_what_is_no_guest(blocktimer, tmp_path):
    counting_chain(folder := tmp_path / "chain").close()
    for file in (write("notes.txt", "not a guest"), "absent.guest", folder):
        assert str(file) in blocktimer("guest", "add", folder, file).refusal
    assert list((folder / "guests").iterdir()) == [guest_file(folder, guests.CURRENT)]


def test_guest_add_serves_a_node_that_has_no_chain_yet(blocktimer, second, second_file, another_machine):
    another_machine()
    Path("second.guest").write_bytes(second_file)
    assert "your cache alone" in blocktimer("guest", "add", "new", "second.guest").text
    assert (guests.has(second), Path("new").exists()) == (True, False)
