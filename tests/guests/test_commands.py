import re
from contextlib import closing
from pathlib import Path

import pytest

from blocktimer import Chain, Genesis
from blocktimer.abci.folder import ReplicaFolder
from blocktimer.vm.sandbox import guests
from tests.cli.shell import HEARTBEAT, scenario, write
from tests.guests.support import counting_chain, guest_file
from tests.node.support import run_node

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
    assert "your cache alone" in blocktimer("guest", "add", "second.guest").text
    assert guests.has(second)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("net", "such as net/node0/blocktimer"),
        ("net/node0", "such as net/node0/blocktimer"),
        ("net/keys", "net/keys is not a chain's data folder; check the path"),
        ("second.guest", "second.guest is not a chain's data folder; check the path"),
        ("nett", "nett does not exist; check the path"),
    ],
)
def test_guest_refuses_a_path_that_is_no_chains(blocktimer, second_file, path, words):
    with closing(ReplicaFolder(Path("net/node0/blocktimer"))):
        Path("net/keys").mkdir()
    Path("second.guest").write_bytes(second_file)
    assert words in blocktimer("guest", "add", path, "second.guest").refusal
    with run_node() as node:
        assert words in blocktimer("guest", "fetch", path, guests.CURRENT, f"--node={node.url}").refusal


def test_no_guest_means_this_releases_also_in_a_folder(blocktimer):
    for _ in range(2):
        options = ["--executor=sandbox", "--set=guest=none", "--data=new", "--blocks=1"]
        assert blocktimer("run", HEARTBEAT, *options).text
    assert guest_of("new") == guests.CURRENT


def test_the_executor_among_the_parameters_is_shown_its_place(blocktimer):
    Path("genesis.json").write_bytes(Genesis(params={"executor": "sandbox"}).to_json())
    for command in (
        ("run", HEARTBEAT, "--set=executor=sandbox"),
        ("run", scenario(ARM, head='[params]\nexecutor = "sandbox"')),
        ("node", "--genesis=genesis.json", "--port=0"),
    ):
        assert "give a new chain --executor NAME, or put executor at the top" in blocktimer(*command).refusal


@pytest.mark.parametrize(("name", "value"), [("guest", "ab" * 32), ("executor", "sandbox")])
def test_the_simulator_says_that_it_is_in_process_only(blocktimer, name, value):
    workload = write("load.toml", f'[params]\n{name} = "{value}"')
    for arguments in (["steady", f"--sweep={name}={value}"], [workload]):
        assert (
            f"only on the in-process executor; leave {name} out" in blocktimer("simulate", *arguments).refusal
        )


def test_run_gives_options_that_deploy_an_actor_which_is_costly_to_compile(blocktimer):
    actor = write("many.py", "".join(f"def f{n}(p):\n    return p + b'{n}'\n" for n in range(1_800)))
    command = ["run", actor, "--executor=sandbox", "--blocks=1", "--data=new"]
    refusal = blocktimer(*command).refusal
    assert "gas_limit" not in refusal
    assert blocktimer(*command, *re.search(r"as in (--set [\w= -]+)", refusal)[1].split()).text


def test_a_node_gives_a_command_that_lifts_the_limit_of_a_transaction(blocktimer):
    actor = write("costly.py", "def init(payload):\n    pvm_host.charge_gas(30_000_000)")
    with run_node(params={"tx_cycles": 20_000_000}) as node:
        at = f"--node={node.url}"
        assert "raise gas_limit" in blocktimer("deploy", actor, at, "--gas-limit=100000").refusal
        remedy = re.search(r"`blocktimer (.*?)`", blocktimer("deploy", actor, at).refusal)[1]
        assert blocktimer(*remedy.split(), at).text
        assert blocktimer("deploy", actor, at).text
