import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from blocktimer.vm import MAX_CALL_DEPTH, Profile, PythonExecutor
from tests.vm.actors import COUNTERS
from tests.vm.fake_host import World, deploy
from tests.vm.programs import PROGRAMS, as_actor

# These are consensus data. A change to one needs a new fingerprint.
PINNED_CYCLES = {
    "arithmetic": 1830,
    "evaluation order": 822,
    "text": 1670,
    "bytes": 416,
    "comprehensions": 1700,
    "sets": 1201,
    "classes": 891,
    "dataclasses and enums": 10811,
    "control flow": 1526,
    "builtins": 3162,
    "modules": 6161,
}

MEASURE = """
import json
from tests.vm.fake_host import deploy
from tests.vm.programs import PROGRAMS, as_actor
actors = {name: deploy(as_actor(program)) for name, program in PROGRAMS.items()}
print(json.dumps({name: actor.output("handle_message") and actor.cycles for name, actor in actors.items()}))
"""


def run_python(*arguments, **environment):
    root = Path(__file__).parents[2]
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=root, env=os.environ | environment, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", PROGRAMS)
def test_ordinary_python_gives_its_ordinary_result_at_a_pinned_price(name):
    unmetered = {"__name__": "blocktimer_actor"}
    exec(PROGRAMS[name], unmetered)
    actor = deploy(as_actor(PROGRAMS[name]))
    assert actor.output("handle_message").decode() == repr(unmetered["run"]())
    assert actor.cycles == PINNED_CYCLES[name]


@pytest.mark.parametrize("seed", ["1", "2"])
def test_a_fresh_process_with_another_hash_seed_counts_the_same(seed):
    assert run_python("-O", "-c", MEASURE, PYTHONHASHSEED=seed) == PINNED_CYCLES


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_limit_of_exactly_the_price_is_enough_and_one_less_is_not(name):
    actor = deploy(as_actor(PROGRAMS[name]))
    assert actor.call("handle_message", cycles=PINNED_CYCLES[name]).failure is None
    assert actor.call("handle_message", cycles=PINNED_CYCLES[name] - 1).failure.code == "ERR_OUT_OF_GAS"


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_every_runaway_ends_as_a_failed_frame_under_a_memory_cap():
    codes = run_python("-m", "tests.vm.runaways")
    assert len(codes) > 70
    assert {
        body: code for body, code in codes.items() if code not in ("ERR_OUT_OF_GAS", "ERR_HANDLER_RAISED")
    } == {}


@pytest.mark.parametrize("step", ["top + 1", "-top - 1", "top * 2", "top << 1", "2**4096", "int('9' * 1234)"])
def test_integers_stop_at_4096_bits(step):
    source = "def fits(): return (2**4095 - 1) * 2 + 1\ndef top(): fits()\ndef over():\n top = fits()\n "
    actor = deploy(source + step)
    assert actor.call("top").failure is None
    assert actor.call("over").failure.message.startswith("OverflowError: integers stop at 4,096 bits")


def test_comparing_the_result_of_a_formula_pays_for_a_long_list():
    actor = deploy("n = [0] * 5000\ndef build(): n + n\ndef compare(): n + n == n")
    actor.output("build")
    built = actor.cycles
    actor.output("compare")
    assert actor.cycles > built + 10_000


def at_depth(depth, action):
    return action() if depth <= 0 else at_depth(depth - 1, action)


def test_call_depth_does_not_depend_on_the_callers_stack():
    actor = deploy("""
        def _dive(depth):
            try:
                return max([depth + 1], key=_dive) and depth
            except RecursionError:
                pvm_host.set_state(b"depth", bytes([depth]))
                return 0
        def run(): _dive(0)
    """)

    def dive():
        return actor.call("run"), actor.cycles, actor.storage[b"depth"]

    shallow = dive()
    assert (shallow[0].failure, shallow[2]) == (None, bytes([198]))
    assert at_depth(sys.getrecursionlimit() - 150, dive) == shallow


@pytest.mark.parametrize(
    ("expression", "fits", "too_deep"),
    [
        ("copy.deepcopy(node)", 650, 800),
        ("list(node.walk())", 2_700, 3_100),
        ("[].index(items)", 1_900, 3_100),
    ],
)
def test_deep_native_recursion_ends_at_the_same_depth_under_any_limit(expression, fits, too_deep):
    actor = deploy(f"""
        import copy
        class _Node:
            def __init__(self, after): self.after = after
            def walk(self):
                if self.after:
                    yield from self.after.walk()
        def run(payload):
            node = items = None
            for _ in range(int(payload)):
                node, items = _Node(node), [items]
            try: {expression}
            except ValueError: pass
    """)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 5_000)
    try:
        assert actor.call("run", b"%d" % fits).failure is None
        assert actor.call("run", b"%d" % too_deep).failure.code == "ERR_OUT_OF_GAS"
    finally:
        sys.setrecursionlimit(limit)


def test_actors_can_nest_to_the_deepest_call():
    actor = deploy("""
        from cowboy_sdk import actor, call, public
        @actor
        class Relay:
            @public
            def relay(self, left):
                return 1 + call(self.address, "relay", left - 1, 10**6) if left else 0
    """)
    assert actor.output("relay", bytes([0x18, MAX_CALL_DEPTH])) == bytes([0x18, MAX_CALL_DEPTH])


@pytest.mark.parametrize("cycles", [1_000_000, 300])
@pytest.mark.parametrize("name", [*PROGRAMS, *COUNTERS])
def test_profiling_changes_no_count(name, cycles):
    source, handler = (
        (COUNTERS[name], "handle_timer") if name in COUNTERS else (as_actor(PROGRAMS[name]), "handle_message")
    )
    profile = Profile()
    plain, profiled = deploy(source), World(PythonExecutor(profile=profile)).deploy(source)
    assert plain.fire(handler, cycles=cycles).output == profiled.fire(handler, cycles=cycles).output
    entry = profile["actor.py", handler]
    assert plain.cycles == profiled.cycles == entry.total_cycles == entry.cycles_by_line.total()


def test_a_profile_puts_host_calls_on_their_line():
    profile = Profile()
    actor = World(PythonExecutor(profile=profile)).deploy("""
        def _height():
            return 9
        def run(payload):
            for _ in payload:
                pvm_host.schedule_timer(_height(), b"")
    """)
    actor.output("run", b"a")
    actor.output("run", b"abc")
    entry = next(iter(profile))
    assert (entry.handler, entry.runs, entry.worst_cycles) == ("run", 2, actor.cycles)
    assert entry.cycles_by_line.most_common(1) == [(5, 4 * (200 + 25))]
    assert (entry.cycles_by_line[2], entry.text(2)) == (4 * 2, "return 9")
