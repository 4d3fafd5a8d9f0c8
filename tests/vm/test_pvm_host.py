import re

import pytest

from blocktimer import Chain, Reverted
from blocktimer.primitives.errors import BrokenInvariant, StorageError
from blocktimer.primitives.execution import Trigger
from blocktimer.rules.versions import PROTOCOL_2
from tests.vm import fake_host
from tests.vm.fake_host import ALICE, BOB, FakeHost


def run(deploy, expression):
    actor = deploy(f"import enum\nfrom pvm_host import *\ndef run():\n    return repr({expression}).encode()")
    return actor, actor.call("run")


@pytest.mark.parametrize(
    ("expression", "call"),
    [
        ("schedule_timer(9, bytearray(b'p'), retries=2)", ("schedule_timer", 9, b"p", {"retries": 2})),
        (
            "schedule_timer_ex(9, b'', b'me', 20_000, expires_at=50)",
            ("schedule_timer", 9, b"", {"fee_payer": b"me", "gas_limit": 20_000, "expires_at": 50}),
        ),
        ("set_timeout(b't', 9, b'', 5, 0)", ("set_timeout", b"t", 9, b"", {"gas_limit": 5, "bid_fp": 0})),
        (
            "set_state_watch(b't', (b'k', (b'a', b'p')), b'')",
            ("set_state_watch", b"t", [b"k", [b"a", b"p"]], b"", {}),
        ),
        ("update_timer(b'id', payload=b'x')", ("update_timer", b"id", {"payload": b"x"})),
        ("extend_timer(b'id', 99)", ("extend_timer", b"id", 99, {})),
        ("cancel_timer(b'id')", ("cancel_timer", b"id", None, {})),
        ("cancel_timer(b't', b'id')", ("cancel_timer", b"id", b"t", {})),
        ("balance()", ("balance", None, {})),
        ("remove_schedule('rates')", ("remove_schedule", "rates", {})),
        ("send_message(b't', b'hi')", ("send_message", b"t", b"hi", {})),
        ("emit_event('Paid', b'1')", ("emit_event", "Paid", b"1", {})),
    ],
)
def test_calls_reach_the_host_as_plain_values(deploy, expression, call):
    actor, outcome = run(deploy, expression)
    assert (outcome.failure, actor.calls) == (None, [call])


def test_calls_about_jobs_and_tokens_reach_the_host_from_protocol_2(deploy):
    calls = [
        ("submit_job", b"request"),
        ("token_create", b"Gold", b"GLD", 6, 10**30, None, None, b"uri"),
        *((f"token_{verb}", b"id", b"to", 2**127) for verb in ("mint", "transfer", "approve")),
        ("token_burn", b"id", 1),
        ("token_transfer_from", b"id", b"owner", b"to", 1),
        ("token_total_supply", b"id"),
        ("token_balance_of", b"id", b"owner"),
        ("token_allowance", b"id", b"owner", b"spender"),
    ]
    actor = deploy("def run():" + "".join(f"\n    pvm_host.{name}(*{rest!r})" for name, *rest in calls))
    actor.rules = PROTOCOL_2
    actor.output("run")
    assert actor.calls == [(*call, {}) for call in calls]


def test_subclasses_cross_as_exact_types(deploy):
    actor, _ = run(deploy, "transfer_balance(enum.StrEnum('S', 'a').a, enum.IntEnum('I', 'a').a)")
    assert [type(value) for value in actor.calls[0][1:3]] == [str, int]


@pytest.mark.parametrize(
    ("expression", "code", "message"),
    [
        ("set_state(b'k', {})", "ERR_INVALID_PARAM", "not a dict"),
        ("schedule_timer(9.0, b'')", "ERR_UNSUPPORTED_TIMER_TYPE", "not a float"),
        ("emit_event('\\ud800', b'')", "ERR_INVALID_PARAM", "lone surrogate"),
        ("set_timeout(b't', 9, b'', height=3)", "ERR_INVALID_PARAM", "height is not an option"),
        ("schedule_timer_ex(9, b'', None, None, 50)", "ERR_INVALID_PARAM", "by keyword"),
        ("schedule_timer(1, b'')", "ERR_INVALID_PARAM", "InvalidInput: the height has passed"),
        ("intent_deposit(b't', 1)", "ERR_UNSUPPORTED", "no intents"),
        ("call_actor(b'nobody', 'f')", "ERR_TARGET_NOT_FOUND", "no actor there"),
    ],
)
def test_an_uncaught_refusal_keeps_its_code(deploy, expression, code, message):
    actor, outcome = run(deploy, expression)
    assert (outcome.failure.code, actor.calls) == (code, [])
    assert message in outcome.failure.message


def test_a_refusal_can_be_caught(deploy):
    actor = deploy("""
        def run():
            try:
                pvm_host.call_actor(b"nobody", "f")
            except pvm_host.HostError as error:
                return f"{error.code} {error.name} {error.reason}".encode()
    """)
    assert actor.output("run") == b"3 not_found ERR_TARGET_NOT_FOUND"


def test_context_and_trigger_describe_the_frame(deploy):
    actor, outcome = run(
        deploy, "(trigger(), [context()[name] for name in ('value', 'deployer', 'block_height')])"
    )
    assert outcome.output == repr((None, [5, ALICE, 7])).encode()
    fire = Trigger("STATE_WATCH", b"id", b"delivery", 0, 6, 2, ((ALICE, b"z"), (BOB, b"a")), False)
    seen = eval(actor.output("run", trigger=fire))[0]
    assert (seen["matched_keys"], seen["matched_actors"]) == ([b"a", b"z"], [BOB, ALICE])
    assert (seen["kind"], seen["fire_seq"], seen["due_height"]) == ("STATE_WATCH", 2, 6)


def test_a_traceback_has_only_the_actors_own_lines(deploy):
    failure = (
        deploy("import json\ndef run():\n    _read()\ndef _read():\n    json.loads('')\n").call("run").failure
    )
    assert failure.message.startswith("JSONDecodeError: Expecting value")
    assert failure.traceback.splitlines()[1:] == [
        '  File "actor.py", line 3, in run',
        "    _read()",
        '  File "actor.py", line 5, in _read',
        "    json.loads('')",
    ]


def lines_of(text):
    return re.findall(r'File "(.+)", line (\d+), in (.+)', text)


@pytest.mark.parametrize(
    ("statement", "code"),
    [("1 // 0", "ERR_HANDLER_RAISED"), ("while True: pass", "ERR_OUT_OF_GAS")],
)
def test_a_traceback_leads_through_each_file_of_a_nested_call(executor, tmp_path, statement, code):
    (outer := tmp_path / "outer.py").write_text(
        "def run(target):\n pvm_host.call_actor(target, 'go', b'', 10**5)"
    )
    (inner := tmp_path / "inner.py").write_text(f"def go():\n _work()\ndef _work():\n {statement}")
    chain = Chain(executor=executor)
    with pytest.raises(Reverted) as failure:
        chain.call(chain.deploy(outer), "run", chain.deploy(inner))
    assert (failure.value.receipt.code, lines_of(failure.value.receipt.error)) == (
        code,
        [("outer.py", "2", "run"), ("inner.py", "2", "go"), ("inner.py", "4", "_work")],
    )


@pytest.mark.parametrize("work", ["sum(range(10**9))", "[pvm_host.balance() for _ in range(10**6)]"])
@pytest.mark.parametrize("head", ["class A:", "from cowboy_sdk import *\n@actor\nclass A:\n @public"])
def test_out_of_gas_shows_the_line_that_was_running(deploy, head, work):
    actor = deploy(source := f"{head}\n def run(self, payload):\n  {work}")
    failure = actor.call("run", cycles=100_000).failure
    assert (failure.code, lines_of(failure.traceback)[0]) == (
        "ERR_OUT_OF_GAS",
        ("actor.py", str(len(source.splitlines())), "run"),
    )


def test_a_callee_that_runs_out_of_its_allowance_does_not_stop_the_caller(deploy):
    actor = deploy("""
        def spin():
            while True: pass
        def run():
            try:
                pvm_host.call_actor(pvm_host.self_address(), "spin", b"", 50_000)
            except pvm_host.HostError as error:
                return error.reason.encode()
    """)
    assert actor.output("run") == b"ERR_OUT_OF_GAS"


CATCHERS = [
    "try: {}\n    except BaseException: return b'caught'",
    "try: {}\n    finally: return b'caught'",
    "try: {}\n    except* BaseException: pass",
    "with Swallow(): {}",
]
SWALLOW = "class Swallow:\n    def __enter__(self): pass\n    def __exit__(self, *error): return True\n"


@pytest.mark.parametrize("catcher", CATCHERS)
@pytest.mark.parametrize("fault", [MemoryError, BrokenInvariant, StorageError, KeyboardInterrupt, KeyError])
def test_a_fault_in_the_host_is_never_a_receipt(deploy, catcher, fault):
    class Broken(FakeHost):
        def get_state(self, key):
            raise fault

    actor = deploy(SWALLOW + "def handle_message():\n    " + catcher.format("pvm_host.get_state(b'k')"))
    actor.host_type = Broken
    with pytest.raises(fault):
        actor.call("handle_message")


@pytest.mark.parametrize("catcher", CATCHERS)
def test_the_machine_running_out_of_memory_in_process_is_never_a_receipt(catcher):
    class Exhausting(bytes):
        def __len__(self):
            raise MemoryError

    actor = fake_host.deploy(SWALLOW + "def handle_message(payload):\n    " + catcher.format("len(payload)"))
    with pytest.raises(MemoryError):
        actor.call("handle_message", Exhausting())


@pytest.mark.parametrize("catcher", CATCHERS)
def test_out_of_gas_cannot_be_caught(deploy, catcher):
    body = catcher.format("sum(range(10**9))") + "\n    pvm_host.balance()"
    actor = deploy(SWALLOW + "def handle_message():\n    " + body)
    assert actor.call("handle_message", cycles=50_000).failure.code == "ERR_OUT_OF_GAS"
    assert (actor.cycles, actor.calls) == (50_000, [])


@pytest.mark.parametrize("name", ["MemoryError", "KeyboardInterrupt", "SystemExit", "BaseException"])
def test_an_actor_cannot_stop_the_node_by_raising(world, name):
    assert world.deploy(f"raise {name}").creation.failure.code == "ERR_HANDLER_RAISED"


def test_running_out_of_cells_is_reported_as_such(deploy):
    assert run(deploy, "set_state(b'k', bytes(1_000_001))")[1].failure.code == "ERR_OUT_OF_CELLS"
