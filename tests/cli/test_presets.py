"""Presets, through `Chain`, a genesis and the commands."""

import pytest
from msgspec.structs import asdict

from blocktimer import COIN, Chain, Genesis, InvalidInput
from blocktimer.ledger.genesis import parse_genesis, stored_genesis
from blocktimer.primitives.money import format_coins
from blocktimer.rules.params import PRESETS
from tests.cli.shell import HEARTBEAT, scenario

PUBLIC = PRESETS["public"]
OTHER_POLICY = "aging" if PUBLIC["policy"] == "fifo" else "fifo"
IN_GENESIS = Genesis(preset="public")


def filled_in(params):
    return {name: value for name, value in asdict(params).items() if name in PUBLIC}


def params_in(folder):
    with Chain.open(folder, readonly=True) as chain:
        return filled_in(chain.params)


@pytest.mark.parametrize(
    "how",
    [
        {"preset": "public"},
        {"genesis": IN_GENESIS},
        {"genesis": IN_GENESIS, "preset": "public"},
        {"genesis": Genesis(params={"preset": "public"})},
        {"genesis": parse_genesis(b'{"preset": "public"}')},
    ],
)
def test_a_preset_gives_the_chain_that_stating_its_parameters_does(how):
    assert Chain(**how).state_root == Chain(**PUBLIC).state_root != Chain().state_root


@pytest.mark.chain(preset="public", backed_bids=False)
def test_the_fixture_takes_a_preset(chain):
    assert filled_in(chain.params) == {**PUBLIC, "backed_bids": False}


def test_a_stated_parameter_wins_wherever_each_is_given():
    stated = {"policy": OTHER_POLICY, "backed_bids": False}
    for chain in (
        Chain(genesis=IN_GENESIS, **stated),
        Chain(genesis=Genesis(params=stated), preset="public"),
    ):
        assert filled_in(chain.params) == {**PUBLIC, **stated}


def test_spec_is_the_default_and_governance_can_return_to_it(executor):
    chain = Chain(preset="spec", executor=executor)
    assert chain.state_root == Chain(executor=executor).state_root
    first = chain.params

    chain.governance.update_config(preset="public", policy=OTHER_POLICY)
    chain.advance(2)
    assert filled_in(chain.params) == {**PUBLIC, "policy": OTHER_POLICY}
    chain.governance.update_config(preset="spec")
    chain.advance(2)
    assert chain.params == first


def test_protocol_1_takes_spec_and_stores_nothing_of_it():
    named, plain = Chain(preset="spec", protocol_version=1), Chain(protocol_version=1)
    assert named.state_root == plain.state_root
    assert b"preset" not in named._ledger.history.genesis()
    assert Chain(genesis=stored_genesis(plain._ledger.history), preset="spec").state_root == plain.state_root


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"preset": "public", "protocol_version": 1}, "the preset 'public' needs protocol 2.*version=2"),
        ({"preset": "pubilc"}, "unknown preset 'pubilc'; did you mean 'public'"),
        ({"preset": ["public"]}, "unknown preset"),
        ({"genesis": Genesis(preset="")}, "unknown preset ''"),
        ({"genesis": IN_GENESIS, "preset": "spec"}, "'spec' and 'public' are both named"),
        ({"genesis": Genesis(params={"preset": "public"}), "preset": "spec"}, "both named"),
        ({"genesis": Genesis(preset="spec", params={"preset": "public"})}, "both named"),
    ],
)
def test_a_preset_that_cannot_apply_is_refused_and_leaves_no_folder(tmp_path, how, words):
    with pytest.raises(InvalidInput, match=words):
        Chain.open(tmp_path / "chain", **how)
    assert not (tmp_path / "chain").exists()


def test_a_folder_opens_with_its_first_preset_or_the_one_in_force(tmp_path):
    Chain.open(tmp_path, preset="public", policy=OTHER_POLICY).close()
    for again in ({}, {"preset": "public"}, {"genesis": IN_GENESIS}):
        with Chain.open(tmp_path, **again) as chain:
            assert filled_in(chain.params) == {**PUBLIC, "policy": OTHER_POLICY}
    for other in ({"preset": "spec"}, {"genesis": Genesis(preset="spec")}):
        with pytest.raises(InvalidInput, match=r"where the preset 'spec' has .*; leave the preset out"):
            Chain.open(tmp_path, **other)

    with Chain.open(tmp_path) as chain:
        chain.governance.update_config(preset="spec")
        chain.advance(2)
    for preset in PRESETS:
        Chain.open(tmp_path, preset=preset).close()


def test_a_public_chain_verifies_and_goes_on_from_an_export(tmp_path):
    chain = Chain(preset="public", policy="auction")
    actor = chain.deploy(HEARTBEAT)
    chain.set_timer(actor, "count", every=3, max_priority_fee_per_cycle=500)
    chain.advance(7)
    chain.export(tmp_path / "export")
    Chain.from_export(tmp_path / "export", tmp_path / "copy").close()

    with Chain.open(tmp_path / "copy", preset="public", policy="auction") as copy:
        for one in (chain, copy):
            one.advance(7)
            one.verify()
        assert copy.state_root == chain.state_root
        assert any(fire.tip for fire in copy.events("TimerFired"))


def test_run_keeps_the_presets_policy_and_refuses_another_preset_later(blocktimer):
    command = ("run", HEARTBEAT, "--blocks", 3, "--data", "chain", "--json")
    assert blocktimer(*command, "--preset", "public").json["policy"] == PUBLIC["policy"]
    assert blocktimer(*command, "--preset", "public").json["height"] == 6
    assert "where the preset 'spec' has" in blocktimer(*command, "--preset", "spec").refusal
    assert params_in("chain") == PUBLIC


@pytest.mark.parametrize(
    ("head", "options", "expected"),
    [
        ('preset = "public"', [], PUBLIC),
        ('[params]\nbacked_bids = false\npreset = "public"', [], {**PUBLIC, "backed_bids": False}),
        ('[params]\nbacked_bids = "No"', ["--preset=public"], {**PUBLIC, "backed_bids": False}),
        ('preset = "public"', ["--set=sweep-expired=False"], {**PUBLIC, "sweep_expired": False}),
        ('preset = "public"', [f"--policy={OTHER_POLICY}"], {**PUBLIC, "policy": OTHER_POLICY}),
        (
            'preset = "public"',
            ["--preset=spec", "--set=backed_bids=on"],
            {**PRESETS["spec"], "backed_bids": True},
        ),
    ],
)
def test_a_scenario_and_the_command_line_give_a_preset_and_parameters(blocktimer, head, options, expected):
    command = ("run", scenario(head=head), "--data", "chain", "--json", *options)
    assert blocktimer(*command).json["height"] == 1
    assert blocktimer(*command, "--blocks", 2).json["height"] == 3
    assert params_in("chain") == expected


def test_a_pruned_scenario_that_governs_its_way_to_a_preset_resumes(blocktimer):
    plan = scenario('do = "update_config", at = 2, params = { preset = "public" }')
    command = ("run", plan, "--data", "chain", "--blocks", 5, "--keep-blocks", 0, "--json")
    assert [blocktimer(*command).json["height"] for _ in range(2)] == [5, 10]
    assert params_in("chain") == PUBLIC


@pytest.mark.parametrize(
    ("head", "options", "words"),
    [
        ('preset = "Public"', [], "plan.toml:3: unknown preset 'Public'; did you mean 'public'?"),
        ('preset = "spec"\n[params]\npreset = "public"', [], "plan.toml:3: the presets 'public' and 'spec'"),
        ("", ["--preset=spec", "--set=preset=public"], "are both named; keep one"),
        ("", ["--set=backed_bids=maybe"], "backed_bids must be true or false, not 'maybe'"),
    ],
)
def test_a_mistake_about_a_preset_is_named(blocktimer, head, options, words):
    assert words in blocktimer("run", scenario(head=head), *options).refusal


def test_profile_counts_at_the_presets_prices(blocktimer):
    spec, public = (
        blocktimer("profile", HEARTBEAT, "--horizon=20", "--json", f"--preset={one}") for one in PRESETS
    )
    assert spec.json != public.json


def test_a_run_tells_held_tips_from_spent_ones(blocktimer):
    timer = 'do = "set_timer", at = 2, actor = "echo", handler = "echo", gas_limit = 100_000'
    plan = scenario(
        f'{timer}, sender = "alice", every = 5, max_priority_fee_per_cycle = 500',
        f'{timer}, sender = "bob", height = 6, max_priority_fee_per_cycle = 2_000',
        'do = "transfer", at = 3, sender = "bob", to = "echo", amount = 999',
        'do = "set_timer", at = 4, actor = "echo", handler = "echo", sender = "bob", height = 90, '
        "max_priority_fee_per_cycle = 7",
        head='preset = "public"\nblocks = 8\n[params]\npolicy = "auction"',
    )
    text = " ".join(blocktimer("run", plan, "--data", "chain").text.split())
    summary = blocktimer("run", plan, "--json").json["summary"]

    assert "backs its tip of 500 units a cycle with 0.05, held from alice" in text
    assert "has no tip, as bob cannot back any of its 7 units a cycle" in text
    assert "forfeited a held tip, as it took a place in the window and did not run; bob paid 0.2" in text
    assert (summary["charges"], summary["tips_held"]) == ({"forfeit": COIN // 5}, COIN // 20)
    assert f"cost {format_coins(summary['fees'] + COIN // 5)} coins in fees and charges" in text
    assert "held 0.05 coins" in text
    listed = blocktimer("timers", "--data", "chain").text.splitlines()
    assert [line.split()[-1] for line in listed] == ["held", "0.05", "0"]
