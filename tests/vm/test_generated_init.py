"""The `init` that the SDK writes for a class with subscriptions runs at deployment, and never later."""

import pytest

from blocktimer import Chain, Reverted
from blocktimer.vm.actor.syntax.bundle import joined

IMPORTS = "from cowboy_sdk import actor, on_event, on_stream, public\n"
LISTENER = """
@actor
class Listener:
    @on_event(emitter=b"\\x01" * 20, topic="price", gas=50_000)
    def hear(self, payload):
        pass
"""
WRAPPER = "def hear(payload):\n    return Listener().hear(payload)\n"
OWN_INIT = "    @public\n    def init(self, payload):\n        pass\n"
SUBSCRIBERS = {
    "a class": LISTENER,
    "an alias": "listen = on_event\n" + LISTENER.replace("@on_event", "@listen"),
    "a subclass": LISTENER + "@actor\nclass Child(Listener):\n    pass\n",
    "a plain base": LISTENER.replace("@actor", "") + "@actor\nclass Child(Listener):\n    pass\n",
    "beside deploy": LISTENER + OWN_INIT.replace("init", "deploy"),
    "wrappers": LISTENER + WRAPPER,
    "wrappers with an idle init": LISTENER + WRAPPER + "def init(payload):\n    pass\n",
    "wrappers that leave init out": LISTENER + OWN_INIT + WRAPPER,
    "actor as a call": LISTENER.replace("@actor", "") + "Listener = actor(Listener)\n" + WRAPPER,
}
FEED = """
def subscribe(payload):
    pvm_host.set_state(b"count", (pvm_host.get_state(b"count") or b"") + b"+")
"""
STREAMER = """
@actor
class Listener:
    @on_stream({feed!r}, guard={{"field": "sequence", "op": "eq", "value": 1}},
               max_cycles=1000, max_cells=1000, wake_allowance_wei=1)
    def hear(self, payload):
        pass
"""


@pytest.fixture
def chain(executor):
    return Chain(executor=executor)


def code_of_call(chain, actor, handler):
    with pytest.raises(Reverted) as refused:
        chain.call(actor, handler)
    return refused.value.receipt.code


@pytest.mark.parametrize("source", SUBSCRIBERS.values(), ids=SUBSCRIBERS)
def test_a_subscription_to_events_fails_the_deployment(chain, source):
    with pytest.raises(Reverted, match="ERR_UNSUPPORTED"):
        chain.deploy(IMPORTS + source)
    assert chain.actors() == []


def test_so_does_one_in_another_module(chain):
    main = "import app\n" + WRAPPER.replace("Listener", "app.Listener")
    with pytest.raises(Reverted, match="ERR_UNSUPPORTED"):
        chain.deploy(joined({"main.py": main, "app.py": IMPORTS + LISTENER}))


@pytest.mark.parametrize(
    "rest", ["", OWN_INIT, WRAPPER, WRAPPER + WRAPPER.replace("hear", "init")], ids=range(4)
)
def test_a_stream_is_subscribed_to_exactly_once(chain, rest):
    feed = chain.deploy(FEED)
    listener = chain.deploy(IMPORTS + STREAMER.format(feed=feed) + rest, gas_limit=5_000_000)
    assert code_of_call(chain, listener, "init") in ("ERR_NO_SUCH_HANDLER", "ERR_UNAUTHORIZED")
    assert chain.storage(feed, "count") == b"+"


@pytest.mark.parametrize("rest", ["", WRAPPER.replace("Listener", "Deaf")], ids=["class", "wrappers"])
def test_a_subclass_that_overrides_its_subscription_deploys(chain, rest):
    deaf = "@actor\nclass Deaf(Listener):\n    @public\n    def hear(self, payload):\n        pass\n"
    actor = chain.deploy(IMPORTS + LISTENER + deaf + rest)
    chain.call(actor, "hear")
    assert code_of_call(chain, actor, "init") == "ERR_NO_SUCH_HANDLER"


def test_protocol_1_leaves_it_a_handler_until_the_upgrade():
    chain = Chain(protocol_version=1)
    actor = chain.deploy(IMPORTS + LISTENER)
    assert code_of_call(chain, actor, "init") == "ERR_UNSUPPORTED"
    chain.governance.update_config(protocol_version=2, at_height=5)
    chain.advance_to(6)
    assert code_of_call(chain, actor, "init") == "ERR_NO_SUCH_HANDLER"


@pytest.mark.parametrize(
    "source",
    [
        LISTENER.replace("@actor", ""),
        LISTENER.replace("@actor", "") + "@actor\nclass Other:\n" + OWN_INIT,
        STREAMER.format(feed=b"1" * 20).replace("@actor", ""),
        '@on_event(emitter=b"1" * 20, topic="price", gas=50_000)\ndef hear(payload):\n    pass\n',
    ],
    ids=["a class", "beside an actor", "a stream", "a function"],
)
def test_a_listener_that_nothing_would_subscribe_fails_the_deployment(chain, source):
    with pytest.raises(Reverted, match=r"nothing would subscribe hear.*a class with @actor"):
        chain.deploy(IMPORTS + source)
