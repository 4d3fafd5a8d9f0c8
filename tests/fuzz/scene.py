"""The sandboxed chain that each input meets afresh."""

from contextlib import contextmanager
from functools import cache

from blocktimer import Chain

CYCLES = 1_000_000

# It passes its payload to the host as it is: as a question, or as the reply that ends its frame.
FORGER = """
MODULES = __import__("sys").modules

def init(payload):
    pvm_host.set_state(b"key", b"value")
    return pvm_host.schedule_timer(9, b"")

def handle_timer(payload):
    pass

def ask(payload):
    return MODULES["_host"].ask_host(payload)

def end(payload):
    try:
        pvm_host.schedule_timer(0, b"")  # A refusal, for the reply to point at.
    except pvm_host.HostError:
        MODULES["blocktimer.vm.sandbox.guest.entry"].dumps = lambda *_: payload
"""


class Scene:
    def __init__(self):
        self.chain = Chain(executor="sandbox")
        self.actor = self.chain.deploy(FORGER)
        self.chain.advance()
        (self.timer_id,) = (timer.id for timer in self.chain.timers(self.actor))
        self._start = self.chain.snapshot()

    @contextmanager
    def visited(self):
        """Afterwards some blocks run, since whatever an input leaves behind must not stop them."""
        try:
            yield self.chain
            self.chain.advance(3)
        finally:
            self.chain.revert(self._start)


scene = cache(Scene)
