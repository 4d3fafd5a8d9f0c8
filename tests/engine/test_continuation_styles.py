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


AWAIT = '        answer = await runner.http("url")\n'
GUARDED = f"        try:\n    {AWAIT}        except JobFailed:\n            return None\n"
UNCOMPILED = {
    "guarded": (ASKER.replace(AWAIT, GUARDED), "not inside try"),
    "returned": (ASKER.replace("answer = await", "return await"), "a loop or return"),
    "undecorated": (ASKER.replace("    @runner.continuation\n", ""), "Give it @runner.continuation"),
    "raw": (ASKER.replace(AWAIT, GUARDED).replace("@public", "@public(decode='raw')"), "not inside try"),
    "json": (ASKER.replace(AWAIT, GUARDED).replace("@public", "@public(decode='json')"), "not inside try"),
    "the actor's": (ASKER.replace("@runner.continuation", "@actor.continuation()"), "in place of @actor"),
    "no capture": (ASKER.replace(AWAIT, "        url = 'url'\n" + AWAIT), "ctx = capture"),
}
CALLER = """
import cowboy_sdk

def relay(callee):
    pvm_host.call_actor(callee, "ask")

def read(callee):
    try:
        relay(callee)
    except pvm_host.HostError as error:
        return str(error).encode()
"""


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(("source", "remedy"), UNCOMPILED.values(), ids=UNCOMPILED)
def test_what_the_sdk_cannot_compile_names_a_remedy(executor, source, remedy):
    chain = Chain(executor=executor)
    with pytest.raises(Reverted, match=remedy):
        chain.call(chain.deploy(source, gas_limit=5_000_000), "ask")


@pytest.mark.parametrize(("version", "times_told"), [(1, 0), (2, 1)])
def test_no_actor_reads_the_remedy(version, times_told):
    chain, (source, remedy) = Chain(protocol_version=version), UNCOMPILED["the actor's"]
    caller, callee = chain.deploy(CALLER), chain.deploy(source)
    assert remedy.encode() not in chain.call(caller, "read", callee).output
    with pytest.raises(Reverted, match="ACTOR_RUNNER_ADDRESS") as failed:
        chain.call(caller, "relay", callee)
    assert failed.value.receipt.error.count(remedy) == times_told
