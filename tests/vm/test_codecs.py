"""The codecs that are read from a source, against those that the SDK gives the finished class."""

import json

import pytest

from blocktimer.vm.executors import executor_named
from blocktimer.vm.protocol import codec_of, storage_codec_of
from tests.vm.actors import COUNTERS

CLASS = """
import json
import cowboy_sdk
from cowboy_sdk import SELF, actor, callable_by, codec, public, runner, timer
from cowboy_sdk import public as anyone

WIRE = "json"

class Base:
    @public(decode="json")
    def inherited(self, value): pass
    @public
    def overridden(self, value): pass

@actor
class Shop(Base):
    @public
    def init(self, value): pass
    @public(decode="cbor")
    def handle_timer(self, value): pass
    @public
    def bare(self, value): pass
    @cowboy_sdk.public()
    def dotted(self, value): pass
    @anyone
    def renamed(self, value): pass
    @public(decode=None)
    def defaulted(self, value): pass
    @public(decode="raw")
    def raw(self, value): pass
    @public(decode=WIRE)
    def named(self, value): pass
    @timer
    def tick(self, value): pass
    @timer
    @callable_by(SELF)
    def tock(self, value): pass
    @public(decode="json")
    @callable_by(SELF, decode="raw")
    def twice(self, value): pass
    def overridden(self, value): pass
    @public
    def _hidden(self, value): pass
    alias = bare
    @public(decode="json")
    @runner.continuation
    async def outer(self, value):
        await runner.http("https://example.com")
    @runner.continuation
    @public
    async def inner(self, value):
        await runner.http("https://example.com")

    @public(decode="json")
    def ask_the_sdk(self, names):
        return {name: getattr(Shop, name)._call_decode for name in names}
"""

WRAPPERS = """
def _shop(): return Shop()
def _run(name, payload): return getattr(Shop(), name)(payload)
def bare(payload): return Shop().bare(payload)
def other_name(payload): return _shop().named(payload or b"")
def in_steps(payload):
    shop = Shop()
    return shop.bare(payload)
def dispatched(payload): return Shop()._dispatch("named", payload)
def helped(payload): return _run("bare", payload)
def ignoring(payload): return Shop().bare(b"")
def continued(payload): return Shop().inner(payload)
def inner__resume(payload): return Shop().inner__resume(payload)
def dotted(payload): return Shop().dotted(codec.encode(json.loads(payload)))
def renamed(payload):
    payload = codec.encode(json.loads(payload))
    return Shop().renamed(payload)
def either(payload): return Shop().bare(payload) if payload else Shop().named(payload)
def lookalike(payload): return json.bare(payload)
"""


def test_a_class_has_the_codecs_that_the_sdk_gives_it(deploy):
    actor = deploy(CLASS)
    names = [*actor.code.handlers, "init", "_hidden"]
    found = {name: codec_of(actor.code, name) for name in names}
    assert found == json.loads(actor.output("ask_the_sdk", json.dumps(names).encode()))
    assert set(found.values()) == {"raw", "cbor", "json"}


def test_a_wrapper_has_the_codec_of_the_method_that_gets_its_payload_untouched(executor):
    runs_on = executor_named(executor)
    code = runs_on.prepare(CLASS + WRAPPERS)
    expected = {
        **dict.fromkeys(["bare", "in_steps", "helped", "ignoring", "continued"], "cbor"),
        **dict.fromkeys(["other_name", "dispatched"], "json"),
    }
    assert code.codecs == expected
    assert runs_on.restore(runs_on.save(code), CLASS + WRAPPERS, "actor.py").codecs == expected


@pytest.mark.parametrize("style", COUNTERS)
def test_every_style_but_functions_stores_cbor(executor, style):
    code = executor_named(executor).prepare(COUNTERS[style])
    assert storage_codec_of(code) == ("raw" if style == "functions" else "cbor")


def test_code_that_declares_nothing_is_raw():
    assert (codec_of(object(), "add"), storage_codec_of(object())) == ("raw", "raw")
