"""Actors with every codec, and every way to store."""

SHOP = """
from cowboy_sdk import actor, public, runtime

@actor
class Shop:
    @public
    def init(self, payload): pass

    @public
    def add(self, order):
        self.storage["total"] = self.storage.get("total", 0) + order["amount"]
        runtime.emit_event("added", order)
        return {"total": self.storage["total"]}

    @public
    def echo(self, value): return [value]

    @public(decode="json")
    def echo_json(self, value): return [value]

    @public(decode="raw")
    def echo_raw(self, value): return value

    @public
    def bare(self, value): return value

    @public
    def who(self, _): return [runtime.get_sender()]
"""

PLAIN_CLASS = """
class Notes:
    def init(self):
        self.seen, self.by_pair = {1, "a"}, {(1, 2): 0.5}
        pvm_host.set_state(b"note", b"hello")
        pvm_host.set_state(b"\\xff", b"1")
"""

FUNCTIONS = """
def init(payload):
    pvm_host.set_state(b"count", b"10")
    pvm_host.mapping("orders/")["7"] = {"size": 3}

def _make(): return lambda payload: payload * 2
made = _make()
"""
