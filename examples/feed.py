"""An oracle that fails when it has no price to give. It is the one in buyer.toml."""

import pvm_host


class Feed:
    def init(self, payload):
        self.latest = int(payload)

    def publish(self, payload):
        """Units for a share. With no payload, the feed is down until the next price."""
        if pvm_host.context()["sender"] != self.deployer:
            raise PermissionError("only the deployer may publish")
        self.latest = int(payload or 0)

    def price(self):
        if self.latest < 1:
            raise RuntimeError("the feed is down")
        return b"%d" % self.latest
