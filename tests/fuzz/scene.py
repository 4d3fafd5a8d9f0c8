"""The sandboxed chain that each input meets afresh."""

from contextlib import contextmanager
from functools import cache

from blocktimer import Chain
from blocktimer.devchain.accounts import DEFAULT_SENDER
from tests.fuzz.job_requests import REQUEST

CYCLES = 1_000_000

# It passes its payload to the host as it is: as a question, or as the reply that ends its frame.
FORGER = """
MODULES = __import__("sys").modules

def init(payload):
    pvm_host.set_state(b"key", b"value")
    pvm_host.submit_job(payload)
    token = pvm_host.token_create("Token", "T", 0, 100, 200)
    pvm_host.token_approve(token, pvm_host.self_address(), 50)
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
        self.actor = self.chain.deploy(FORGER, REQUEST)
        (self.actors_token,) = (token.id for token in self.chain.tokens())
        self.senders_token = self.chain.token_create("Token", "T", 0, 100, 200)
        self.chain.token_approve(self.senders_token, DEFAULT_SENDER, 50)
        self.chain.governance.update_config(max_retries=2, at_height=99)
        self.chain.advance()
        (self.job_id,) = (job.id for job in self.chain.jobs())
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
