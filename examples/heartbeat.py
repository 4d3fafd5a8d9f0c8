"""A heartbeat: it wakes every ten blocks, pays for each beat, and stops when its money runs out.

blocktimer run examples/heartbeat.py --blocks 200 --fund 12
"""

import pvm_host

PERIOD = 10


class Heartbeat:
    def init(self, payload):
        self.beats = 0
        self._schedule_next_beat()

    # Only the actor's own timers reach handle_timer, so a stranger cannot start a second loop.
    def handle_timer(self, payload):
        self.beats += 1
        self._schedule_next_beat()

    def count(self, payload):
        return str(self.beats).encode()

    def _schedule_next_beat(self):
        pvm_host.schedule_timer(pvm_host.block_height() + PERIOD, b"")
