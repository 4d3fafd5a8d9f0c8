import json
from pathlib import Path

import cbor2
import pytest

from blocktimer import COIN, Chain
from tests.cli.shell import EXAMPLES, HEARTBEAT, named, scenario, write

ALICE = Chain().account("alice")
CALL = 'at = 2, do = "call", actor = "echo"'
TIMEOUT = 'at = 2, do = "set_timeout", actor = "echo", sender = "alice", handler = "note", name = "t"'


@pytest.fixture
def play(blocktimer):
    return lambda *steps, head="blocks = 60": (
        blocktimer("run", scenario(*steps, head=head), "--json", "--full").json
    )


def noted(ran):
    return [(event["height"], bytes.fromhex(event["data"][2:])) for event in named(ran["events"], "Noted")]


@pytest.mark.parametrize(
    ("written", "received"),
    [
        ('"0x12 for ${alice}"', b"0x12 for 0x" + ALICE.hex().encode()),
        ('{ text = "$${alice} $5" }', b"${alice} $5"),
        ('{ hex = "0xFF ${alice}" }', b"\xff" + ALICE),
        ('{ json = { to = "${alice}", n = [1, 0.5] } }', f'{{"to":"0x{ALICE.hex()}","n":[1,0.5]}}'.encode()),
        ("{ json = false }", b"false"),
        ('{ cbor = { to = "${alice}", n = 0 } }', cbor2.dumps({"n": 0, "to": ALICE})),
    ],
)
def test_each_form_of_payload_arrives_as_its_bytes(play, written, received):
    assert noted(play(f'{CALL}, handler = "note", payload = {written}')) == [(2, received)]


def test_steps_run_by_height_and_then_in_the_order_written(play):
    steps = [
        f'at = {at}, do = "call", actor = "echo", handler = "note", payload = "{n}"'
        for n, at in enumerate([9, 3, 9])
    ]
    ran = play(*steps, head="")
    assert noted(ran) == [(3, b"1"), (9, b"0"), (9, b"2")]
    assert ran["height"] == 9


def test_money_moves_exactly_and_addresses_may_be_spelt_any_way(play):
    ran = play(
        f'at = 2, do = "transfer", to = "{ALICE.hex().upper()}", amount = 0.1',
        'at = 2, do = "faucet", to = "alice", amount = "1,000.000000001"',
        f'{CALL}, handler = "echo", value = 2.5',
    )
    assert ran["accounts"]["alice"]["balance"] == 2_000_100_000_001
    assert ran["actors"]["echo"]["balance"] == 1_002_500_000_000


def test_a_timeout_can_be_updated_and_extended(play):
    ran = play(
        f'{TIMEOUT}, due_height = 10, expires_at = 12, payload = "old", gas_limit = 50_000',
        'at = 3, do = "extend_timer", timer = "t", sender = "alice", expires_at = 20',
        'at = 4, do = "extend_timer", timer = "t", by_governance = true, expires_at = 40',
        'at = 5, do = "update_timer", timer = "t", sender = "alice", due_height = 30, '
        'handler = "note", payload = "new"',
    )
    (fire,) = named(ran["events"], "TimerFired")
    assert noted(ran) == [(30, b"new")]
    assert (fire["gas_limit"], fire["fee_payer"]) == (50_000, "0x" + ALICE.hex())
    assert [event["by_governance"] for event in named(ran["events"], "TimerExtended")] == [False, True]


def test_timers_are_cancelled_by_their_name_or_their_actors(play):
    ran = play(
        f"{TIMEOUT}, due_height = 50",
        f'{CALL}, handler = "arm", payload = "40", name = "own"',
        f'{CALL}, handler = "arm", payload = "30"',
        'at = 3, do = "cancel_timer", timer = "t", sender = "bob", fails = "ERR_UNAUTHORIZED"',
        'at = 4, do = "cancel_timer", timer = "echo", by_governance = true',
        'at = 5, do = "cancel_timer", timer = "own", by_governance = true',
        'at = 6, do = "cancel_timer", timer = "t", sender = "alice"',
    )
    due = {event["timer_id"]: event["due_height"] for event in named(ran["events"], "TimerScheduled")}
    assert [due[event["timer_id"]] for event in named(ran["events"], "TimerCancelled")] == [30, 40, 50]
    assert (ran["summary"]["ended"]["cancelled"], ran["summary"]["fires"]) == (3, 0)


@pytest.mark.parametrize("key", ['"ke"', '{ actor = "echo", prefix = { hex = "6b" } }'])
def test_a_watch_fires_when_its_key_changes(play, key):
    ran = play(
        f'at = 2, do = "set_state_watch", actor = "echo", handler = "note", keys = [{key}]',
        'at = 7, do = "call", actor = "echo", handler = "put", payload = "x"',
    )
    assert (noted(ran), ran["summary"]["live"]) == ([(7, b"")], 1)


def test_governance_switches_the_policy_and_keeps_schedules(play):
    message = '{ actor = "echo", handler = "note", arguments = ["${alice}"] }'
    ran = play(
        f'at = 2, do = "add_schedule", schedule = "s", period = 10, stage = "begin", msgs = [{message}]',
        'at = 3, do = "update_config", params = { policy = "auction", security_address = "bob" }, '
        "at_height = 9",
        'at = 4, do = "remove_schedule", schedule = "s", sender = "bob", fails = true',
        'at = 13, do = "update_schedule", schedule = "s", period = 5',
        'at = 25, do = "remove_schedule", schedule = "s", sender = "bob"',
    )
    assert noted(ran) == [(height, json.dumps(["0x" + ALICE.hex()]).encode()) for height in (12, 17, 22)]
    assert (ran["policy"], ran["summary"]["cron_runs"]) == ("auction", 3)


def test_genesis_places_one_actor_and_another_comes_later(blocktimer):
    source = json.dumps(str(HEARTBEAT))
    text = f"""
        blocks = 30
        actors.system = {{ source = {source}, address = "0x08", fund = 50 }}
        actors.late = {{ source = {source}, at = 15 }}
    """
    ran = blocktimer("run", write("plan.toml", text), "--json", "--full").json
    system, late = (ran["actors"][name]["address"] for name in ("system", "late"))
    fires = named(ran["events"], "TimerFired")
    assert system == "0x" + "00" * 19 + "08"
    assert [(fire["height"], fire["actor"]) for fire in fires] == [
        (10, system),
        (20, system),
        (25, late),
        (30, system),
    ]
    assert ran["actors"]["system"]["balance"] == 50 * COIN - 3 * fires[0]["fee"]


def test_the_timeline_pairs_each_step_with_its_own_events(blocktimer):
    path = scenario(
        'at = 2, do = "query", actor = "echo", handler = "echo", payload = "alone"',
        'at = 3, do = "call", actor = "echo", handler = "note", gas_limit = 1, fails = true',
        'at = 3, do = "call", actor = "echo", handler = "note", payload = "kept", sender = "bob"',
    )
    lines = [" ".join(line.split()) for line in blocktimer("run", path).text.splitlines()]
    assert lines[3:5] == ["2 > query echo.echo -> alone", "3 > call echo.note: fails as expected"]
    assert lines[6:8] == ["3 bob > call echo.note", "3 echo emitted Noted kept"]


def test_options_override_the_files_parameters(blocktimer):
    path = scenario(head='params.policy = "aging"')
    assert blocktimer("run", path, "--json").json["policy"] == "aging"
    assert blocktimer("run", path, "--json", "--policy", "auction").json["policy"] == "auction"


def test_a_scenario_saved_on_windows_in_another_folder_gives_the_same_run(blocktimer):
    for name in ("liquidator.toml", "liquidator.py", "oracle.py"):
        Path(name).write_text((EXAMPLES / name).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert blocktimer("run", "liquidator.toml").text == blocktimer("run", EXAMPLES / "liquidator.toml").text


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ('do = "cal"', "plan.toml:7: unknown step 'cal'; did you mean 'call'?"),
        (
            'do = "call"\nactor = "echo"\nhandlr = "x"',
            "plan.toml:9: unknown key 'handlr'; did you mean 'handler'?",
        ),
        ('do = "call"\nactor = "echo"', "plan.toml:5: step lacks the key 'handler'"),
        (
            'do = "call"\nactor = "ecko"\nhandler = "x"',
            "plan.toml:5: no account or actor is named 'ecko'; did",
        ),
        ('do = "call"\nactor = "echo"\nhandler = "noet"', "did you mean 'note'?"),
        ('do = "call"\nactor = "echo"\nhandler = "echo"\nfails = true', "should fail, but succeeded"),
        (
            'do = "call"\nactor = "echo"\nhandler = "crash"\nfails = "ERR_OUT_OF_GAS"',
            "but failed with: ERR_HANDLER",
        ),
        (
            'do = "query"\nactor = "echo"\nhandler = "echo"\nreturns = "a"',
            "should return 'a', but returned ''",
        ),
        ('do = "call"\nactor = "echo"\nhandler = "echo"\nname = "t"', "scheduled no timer"),
        ('do = "call"\nactor = "echo"\nhandler = "echo"\npayload = {}', "exactly one of"),
        ('do = "call"\nactor = "echo"\nhandler = "echo"\npayload.json = nan', "cannot hold NaN"),
        ('do = "call"\nactor = "echo"\nhandler = "echo"\npayload.jsn = 1', "did you mean 'json'?"),
        ('do = "cancel_timer"\ntimer = "t"', "no earlier step names a timer"),
        ('do = "cancel_timer"\ntimer = "echo"', "echo has no live timer"),
        ('do = "transfer"\nto = "echo"\namount = -1', "plan.toml:9: amount must be between 0"),
        ('do = "update_config"\nparams.polcy = "aging"', "did you mean 'policy'?"),
        (
            'do = "faucet"\nto = "late"\namount = 1\n[actors.late]\nsource = "echo.py"\nat = 9',
            "not deployed yet",
        ),
        ('do = "faucet"\nto = "echo"\namount = 1\n[actors.cron]\nsource = "echo.py"', "'cron' is built in"),
        (
            'do = "faucet"\nto = "echo"\namount = 1\n[actors.b]\nsource = "b.py"',
            "plan.toml:11: b.py: no such file",
        ),
        (
            'do = "faucet"\nto = "echo"\namount = 1\n[params]\nw_bit = 2',
            "plan.toml:11: unknown parameter 'w_bit'",
        ),
        ("do = call", "not valid TOML: Invalid value (at line 7"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_creates_nothing(blocktimer, step, message):
    scenario()
    write("plan.toml", f'blocks = 20\n[actors.echo]\nsource = "echo.py"\n\n[[step]]\nat = 5\n{step}\n')
    assert message in blocktimer("run", "plan.toml", "--data", "d").refusal
    assert not Path("d").exists()


def test_blocks_must_reach_the_last_step(blocktimer):
    step = f'{CALL}, handler = "echo"'
    assert blocktimer("run", scenario(step, head="blocks = 2")).status == 0
    assert "must reach the last step" in blocktimer("run", scenario(step, head="blocks = 1")).refusal


def test_steps_that_overflow_their_block_are_refused(blocktimer):
    steps = [f'{CALL}, handler = "echo", gas_limit = 22_400_000'] * 2
    assert blocktimer("run", scenario(steps[0])).status == 0
    assert "block 2 is full before this step" in blocktimer("run", scenario(*steps), "--data", "d").refusal
    assert not Path("d").exists()


def test_a_name_may_be_any_text_that_is_not_an_address(blocktimer):
    def run(name):
        return blocktimer("run", scenario(f'{CALL}, handler = "arm", payload = "9", name = "{name}"'))

    assert "timer Zoë's 定时器\\x1b is due at 9" in run("Zoë's 定时器\\u001b").text
    assert "cannot be a name" in run("0x08").refusal
    assert "is taken" in run("echo").refusal
