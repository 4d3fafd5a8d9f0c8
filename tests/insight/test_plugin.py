import pytest

pytest_plugins = ["pytester"]

HEADER = """
import pytest
from blocktimer import COIN, envelope

FRAGILE = '''
def init(payload):
    pvm_host.schedule_timer(5, b"")

def handle_timer(payload):
    pvm_host.schedule_timer(9, b"")
    raise KeyError("price")
'''
"""


@pytest.fixture
def run(pytester):
    def run(tests):
        pytester.makepyfile(HEADER + tests)
        return pytester.runpytest("--strict-markers", "-p", "no:hypothesispytest", "-p", "no:cacheprovider")

    return run


def test_each_test_gets_a_new_chain(run):
    run("""
@pytest.mark.parametrize("turn", [1, 2])
def test_fresh(chain, turn):
    assert (chain.height, chain.actors(), chain.params.policy) == (0, [], "fifo")
    chain.deploy(FRAGILE)
    chain.governance.update_config(policy="aging")
    chain.advance(3)
""").assert_outcomes(passed=2)


def test_the_nearest_marker_wins_and_an_indirect_parameter_beats_it(run):
    run("""
pytestmark = pytest.mark.chain(policy="aging", max_retries=1)

@pytest.mark.chain(policy="auction")
def test_marker(chain):
    assert (chain.params.policy, chain.params.max_retries) == ("auction", 1)

@pytest.mark.parametrize("chain", [{"policy": "fifo"}], indirect=True)
def test_indirect(chain):
    assert (chain.params.policy, chain.params.max_retries) == ("fifo", 1)
""").assert_outcomes(passed=2)


def test_a_bad_marker_is_named_without_a_traceback(run):
    result = run("""
@pytest.mark.chain(polcy="aging")
def test_misspelt(chain): ...

@pytest.mark.chain("aging")
def test_positional(chain): ...
""")
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(
        ["pytest.mark.chain: *did you mean 'policy'?", "pytest.mark.chain: *keywords*"]
    )
    result.stdout.no_fnmatch_line("*params.py*")


def test_a_failed_test_shows_warnings_and_explanations(run):
    result = run("""
@pytest.fixture
def actor(chain):
    return chain.deploy(FRAGILE)

def test_loop(chain, actor):
    chain.advance(20)
    assert chain.timers(actor)

def test_too_early(actor):
    assert False
""")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        [
            "*- blocktimer: chain -*",
            "Height 20, policy fifo.",
            "*block 5: timer * ends its re-arming loop*",
            "It fired at block 5, on time, and failed with ERR_HANDLER_RAISED.",
            '*raise KeyError("price")',
            "What to change:",
            "*- blocktimer: chain -*",
            "*block 1 is open*",
            "It is due at block 5, in 5 blocks.",
        ]
    )


def test_a_passed_test_shows_nothing_and_a_closed_chain_hides_no_failure(run):
    result = run("""
from blocktimer import Chain

def test_passes(chain):
    chain.deploy(FRAGILE)
    chain.advance(20)

@pytest.fixture
def durable(tmp_path):
    return Chain.open(tmp_path / "data")

def test_closed(durable):
    durable.close()
    assert 1 == 2
""")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*assert 1 == 2", "*blocktimer: durable*", "The chain cannot be read*"])
    result.stdout.no_fnmatch_line("*re-arming*")
