"""A re-arming counter in each style."""

FUNCTIONS = """
def init(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")

def handle_timer(payload):
    count = int.from_bytes(pvm_host.get_state(b"count") or b"", "big") + 1
    pvm_host.set_state(b"count", count.to_bytes(1, "big"))
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")
"""

PLAIN_CLASS = """
class Counter:
    count = 0

    def deploy(self):
        pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")

    def handle_timer(self, payload):
        self.count += 1
        pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")
"""

SDK_CLASS = """
from cowboy_sdk import actor, public, runtime, timer

@actor
class Counter:
    @public
    def init(self, payload):
        runtime.schedule_after(1, "handle_timer")

    @timer
    def handle_timer(self, payload):
        self.storage["count"] = self.storage.get("count", 0) + 1
        runtime.schedule_after(1, "handle_timer")
"""

SDK_WRAPPERS = (
    SDK_CLASS
    + """
def init(payload):
    return Counter().init(payload)

def handle_timer(payload):
    return Counter().handle_timer(payload)
"""
)

COUNTERS = {"functions": FUNCTIONS, "class": PLAIN_CLASS, "sdk": SDK_CLASS, "wrappers": SDK_WRAPPERS}
