"""What stops the SDK's own code, and what its large values cost."""

import json
import random
from contextlib import suppress
from textwrap import indent

import pytest
from cowboy_sdk import CodecError, codec, json_codec

from blocktimer import COIN, Chain, Reverted
from blocktimer.rules.versions import PROTOCOL_2
from tests.vm.sdk_calls import SHAPES

PRELUDE = (
    """
import random
from cowboy_sdk import *
from cowboy_sdk import delegation, json_codec, recipes, watchtower_codec
"""
    + SHAPES
)
both_versions = pytest.mark.parametrize("version", [1, 2])


def run(body, version, payload=b"", gas_limit=1_000_000):
    chain = Chain(protocol_version=version)
    actor = chain.deploy(f"{PRELUDE}\ndef go(payload):\n{indent(body, '    ')}")
    try:
        return chain.call(actor, "go", payload, gas_limit=gas_limit)
    except Reverted as failure:
        return failure.receipt


@both_versions
def test_an_amount_where_bytes_belong_fails_the_fire_and_the_chain_goes_on(version):
    chain = Chain(protocol_version=version)
    chain.deploy(
        "from cowboy_sdk import runtime\n"
        "def init(): runtime.schedule_after(4, 'due')\n"
        "def due(): runtime.schedule_after(10, 'due', 5_000 * 10**9)",
        fund=100 * COIN,
    )
    chain.advance(10)
    assert [fire.ok for fire in chain.events("TimerFired")] == [False]


@both_versions
@pytest.mark.parametrize(
    "call",
    [
        "runtime.schedule_timer(9, 2 * 10**9)",
        "storage_guard(2 * 10**9)",
        "watchtower_codec.uint(1, 10**11)",
        "codec.encode(_doubled(list))",
        "json_codec.encode({'rows': _doubled(list)})",
        "send(bytes(20), 1, codec=_doubled(list))",
        "repr(runner.RunnerResult(_doubled(list)))",
        "codec.encode(['x' * 10**6] * 2_000)",
    ],
)
def test_a_value_that_would_fill_the_memory_is_refused_before_it_is_built(call, version):
    assert "OverflowError: the SDK would build a value of over" in run(call, version).error


@pytest.mark.parametrize(
    "call",
    [
        "list(BoundedRange(10**12))",
        "list(BoundedRange(10**12)._iter)",
        "ordered_set(BoundedRange(10**12))",
        "random.randbytes(10**9)",
        "GuardSet(*[8_000_000] * 1_000)",
        "capture().rows = _doubled(list)",
        "runner.RunnerResult(_doubled(list)) == runner.RunnerResult(_doubled(list))",
        "codec.encode(runner.RunnerResult(_doubled(list)))",
        "text = 'x' * 10**6\nfor _ in range(1_000): storage_guard(text)",
    ],
)
def test_a_runaway_ends_as_out_of_gas(call):
    assert run(call, 2).code == "ERR_OUT_OF_GAS"


def test_a_long_division_that_a_caller_asks_for_is_out_of_gas_under_protocol_1_too():
    payload = codec.encode([1 << 4_000_000, 1 << 2_000_000])
    assert (
        run("stop, step = codec.decode(payload)\nrandom.randrange(0, stop, step)", 1, payload).code
        == "ERR_OUT_OF_GAS"
    )


@pytest.mark.parametrize(
    "body",
    [
        "total = 0\nfor number in BoundedRange(30_000): total += number",
        "for _ in range(5_000): Address(bytes(20)).to_hex()",
        "for number in range(5_000): runtime.get_state(codec.encode([number]))",
    ],
)
def test_a_long_loop_through_the_sdk_costs_what_it_did(body):
    first, second = run(body, 1), run(body, 2)
    assert (first.ok, first.cycles_used) == (True, second.cycles_used)


def test_keys_that_are_chosen_to_share_a_hash_pay_for_it():
    def cycles(step):
        payload = codec.encode({2**64 + step * number: 0 for number in range(500)})
        return run("codec.decode(payload)", 2, payload, gas_limit=5_000_000).cycles_used

    assert cycles(2**61 - 1) > 10 * cycles(1)


@both_versions
@pytest.mark.parametrize(
    "call",
    ["json_codec.decode(b'[' * {0} + b']' * {0})", "json_codec.encode([_nested({0}), BlockHeight(1)])"],
)
def test_nesting_gives_up_at_the_same_depth_on_any_stack(call, version):
    def outcomes(stack):
        if stack:
            return outcomes(stack - 1)
        body = "try: {}\nexcept CodecError as error: return str(error).encode()"
        receipts = [run(body.format(call.format(depth)), version) for depth in (500, 1_000, 2_000, 3_500)]
        return [(receipt.code, receipt.output, receipt.cycles_used) for receipt in receipts]

    shallow = outcomes(0)
    assert shallow[0][:2] == ("", b"")
    assert b"maximum recursion depth exceeded" in shallow[1][1] + shallow[2][1]
    assert outcomes(700) == shallow


@both_versions
def test_the_sdk_reads_no_file_and_prints_nothing(version, tmp_path, capsys):
    answer = tmp_path / "account" / f"0x{'00' * 20}" / "delegations"
    answer.parent.mkdir(parents=True)
    answer.write_text("{}")
    body = f"recipes.show()\ndelegation.get_my_delegations({tmp_path.as_uri()!r}, bytes(20))"
    assert run(body, version).code == "ERR_UNSUPPORTED"
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("name", "real"), [("codec", codec), ("json_codec", json_codec)])
@pytest.mark.parametrize("rows", [1, 40, 200, 2_000])
def test_a_value_pays_for_its_bytes_past_the_free_ones_and_only_under_protocol_2(name, real, rows):
    payload = real.encode([{"id": number, "who": "abc"} for number in range(rows)])
    first, second = (
        run(f"assert {name}.encode({name}.decode(payload)) == payload", version, payload)
        for version in (1, 2)
    )
    assert first.ok
    assert second.cycles_used - first.cycles_used == 2 * PROTOCOL_2.costs.sdk_value(len(payload))


@pytest.mark.parametrize(
    "value", ["[[]] * 1_021", "[BlockHeight(0)] * 1_021", "[_nested(200)] * 5", "bytes(1_021)"]
)
def test_a_value_of_1024_bytes_costs_what_it_did_whatever_its_shape_and_however_often(value):
    body = f"value = {value}\nfor _ in range(40): data = codec.encode(value); codec.decode(data)\nreturn data"
    first, second = run(body, 1), run(body, 2)
    assert 1_000 < len(first.output) <= 1_024
    assert second.cycles_used == first.cycles_used


def test_decoding_pays_before_it_looks_at_the_data():
    assert run("codec.decode(b'\\xff' * 100_000)", 2, gas_limit=100_000).code == "ERR_OUT_OF_GAS"
    assert "CodecError" in run("codec.decode(b'\\xff' * 100_000)", 1, gas_limit=100_000).error


def any_value(chance, depth=3):
    edge = chance.choice([0, 23, 24, 2**8, 2**16, 2**32, 2**64, 2**72]) - chance.randrange(2)
    scalars = [
        None,
        True,
        False,
        edge,
        ~edge,
        chance.random(),
        -0.0,
        1.0,
        "é" * (edge % 31),
        bytes(edge % 300),
    ]
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(
            scalars if chance.random() < 0.98 else ["\ud800", "\U0001f600", float("inf"), (1, 2)]
        )
    items = [any_value(chance, depth - 1) for _ in range(chance.randrange(5))]
    return items if chance.random() < 0.5 else {any_value(chance, 0): item for item in items}


def verdict(function, argument):
    try:
        return repr(function(argument))
    except (CodecError, UnicodeError) as error:
        return f"{type(error).__name__}: {error}"


def test_our_codecs_give_the_sdks_own_results_and_errors():
    chance, cases = random.Random(9), []
    for _ in range(400):
        value = any_value(chance)
        cases += [("codec.encode", value), ("json_codec.encode", value)]
        with suppress(CodecError, UnicodeError):
            damaged = bytearray(data := codec.encode(value))
            damaged[chance.randrange(len(data))] = chance.randrange(256)
            cases += [
                ("codec.decode", one) for one in (data, bytes(damaged), data[: chance.randrange(len(data))])
            ]
    cases += [
        ("codec.decode", b"\x81" * depth + end)
        for depth in (255, 256, 257)
        for end in (b"\0", b"\x80", codec.encode(2**64))
    ]
    chain = Chain(tx_cycles=22_000_000)
    results = []
    for start in range(0, len(cases), 300):
        calls = "".join(f"({name}, {value!a}),\n" for name, value in cases[start : start + 300])
        results += json.loads(chain.query(chain.deploy(VERDICTS.replace("CALLS", calls)), "go"))
    real = {
        "codec.encode": codec.encode,
        "codec.decode": codec.decode,
        "json_codec.encode": json_codec.encode,
    }
    assert results == [verdict(real[name], value) for name, value in cases]


VERDICTS = """
import json
from cowboy_sdk import codec, json_codec, runner

inf = float("inf")

def _verdict(function, argument):
    try:
        value = function(argument)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    # An actor's own repr stops at a depth of 64.
    return runner.extract_text([value])[1:-1]

def go():
    return json.dumps([_verdict(*call) for call in [CALLS]]).encode()
"""
