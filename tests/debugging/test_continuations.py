import re

import pytest

from blocktimer import Chain, Reverted
from blocktimer.primitives import cbor
from tests.debugging.actors import ORACLE, line_of, write


def places_of_failure(chain, oracle, mode):
    """Answer its jobs until it fails."""

    def run():
        chain.call(oracle, "fetch", cbor.encode(mode))
        while jobs := chain.jobs(oracle):
            chain.reply(jobs[-1], "an answer", gas_limit=3_000_000)

    with pytest.raises(Reverted) as caught:
        run()
    return [(file, int(line)) for file, line in re.findall(r'File "(.*)", line (\d+)', str(caught.value))]


@pytest.mark.parametrize(
    ("mode", "comments"),
    [
        ("before", ["before"]),
        ("argument", ["first await"]),
        ("between", ["between"]),
        ("nested", ["calls nested", "nested"]),
        ("after", ["after", "ratio"]),
    ],
)
def test_an_error_in_a_continuation_has_its_file_and_line(executor, tmp_path, mode, comments):
    write(tmp_path, {"oracle.py": ORACLE})
    chain = Chain(executor=executor)
    places = places_of_failure(chain, chain.deploy(tmp_path / "oracle.py"), mode)
    assert places == [("oracle.py", line_of(ORACLE, comment)) for comment in comments]


def test_a_continuation_that_runs_out_of_gas_shows_its_loop(executor):
    chain = Chain(executor=executor)
    [(_, line)] = places_of_failure(chain, chain.deploy(ORACLE), "endless")
    assert line in (line_of(ORACLE, "endless"), line_of(ORACLE, "turn"))


def test_a_continuation_in_a_module_has_that_file(executor, tmp_path):
    write(tmp_path, {"feed/main.py": "from parts.oracle import Oracle\n", "feed/parts/oracle.py": ORACLE})
    chain = Chain(executor=executor)
    places = places_of_failure(chain, chain.deploy(tmp_path / "feed"), "between")
    assert places == [("feed/parts/oracle.py", line_of(ORACLE, "between"))]


def test_text_that_looks_like_the_sdks_own_headings_still_compiles():
    headings = "    if _state == 0:\n    elif _state == 1:\n    # --- FSM setup ---"
    source = ORACLE.replace('method="GET"', f'body="""\n{headings}\n        """')
    chain = Chain()
    chain.call(chain.deploy(source), "fetch", cbor.encode("plain"))
    assert "FSM setup" in chain.jobs()[0].kwargs["body"]


READS_ITS_LINE = """
from cowboy_sdk import actor, capture, public, runner

class Spy:
    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        raise ValueError(f"line {traceback.tb_lineno}")

@actor
class Reader:
    @public
    @runner.continuation
    async def go(self, payload):
        ctx = capture()
        with Spy():
            raise KeyError
        ctx.answer = await runner.http("https://example.com")

    @public
    def relay(self, payload):
        try:
            pvm_host.call_actor(pvm_host.self_address(), "go")
        except pvm_host.HostError as error:
            return str(error)
"""


def test_under_protocol_1_an_actor_reads_and_pays_what_it_did():
    chain = Chain(protocol_version=1)
    receipt = chain.call(chain.deploy(READS_ITS_LINE), "relay")
    assert (cbor.decode(receipt.output), receipt.cycles_used) == ("ValueError: line 9", 10_753)
