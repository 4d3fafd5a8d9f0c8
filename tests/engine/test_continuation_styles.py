"""The ways in which people write a continuation: those that resume, and those that say why they cannot."""

import pytest

from blocktimer import Chain, Reverted
from blocktimer.primitives import cbor
from blocktimer.vm.actor.syntax.bundle import joined

ASKER = """
from cowboy_sdk import actor, public, runner

@actor
class Asker:
    @runner.continuation
    @public
    async def ask(self, payload):
        answer = await runner.http("url")
        self.storage["answer"] = answer.data
"""
PRIVATE = ASKER.replace("    @public\n    async def ask", "    async def _ask")
WRAPPER = "def ask(payload):\n    return Asker().ask(payload)\n"
RESUMER = "def ask__resume(payload):\n    return Asker().ask__resume(payload)\n"
WRAPPED = {
    "only the start": ASKER + WRAPPER,
    "both halves": ASKER + WRAPPER + RESUMER,
    "above the class": WRAPPER + RESUMER + ASKER,
    "a private one": PRIVATE + WRAPPER.replace(".ask", "._ask"),
    "a subclass": ASKER + "@actor\nclass Child(Asker):\n    pass\n" + WRAPPER.replace("Asker", "Child"),
    "a folder": joined({"main.py": "from app import Asker\n" + WRAPPER, "app.py": ASKER}),
}


@pytest.mark.parametrize("source", WRAPPED.values(), ids=WRAPPED)
def test_a_job_resumes_a_class_behind_wrappers_and_a_stranger_does_not(executor, source):
    chain = Chain(executor=executor)
    asker = chain.at(chain.deploy(source, gas_limit=5_000_000))
    asker.call.ask()
    (job,), (asked,) = chain.jobs(), chain.events("JobRequested")
    with pytest.raises(Reverted):
        chain.call(asker, job.handler, cbor.encode({"cid": asked.cid.hex(), "result": "forged"}))
    chain.reply(job, "real")
    assert asker.storage["answer"] == "real"


def test_a_wrapper_of_the_second_half_is_not_passed_over():
    chain = Chain()
    asker = chain.deploy(ASKER + WRAPPER + "def ask__resume(payload):\n    return b'wrapper'\n")
    chain.call(asker, "ask")
    assert chain.reply(chain.jobs()[0], 1).output == b"wrapper"
