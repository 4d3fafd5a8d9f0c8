"""An oracle that asks a runner for a price, every ten blocks. It needs the Cowboy SDK.

blocktimer run examples/poller.toml
"""

import pvm_host
from cowboy_sdk import actor, public, runner, runtime, timer

INTERVAL = 10


@actor
class Poller:
    @public
    def init(self, url):
        self.storage["url"] = url.decode()
        # A repeat goes on whatever becomes of one poll, so a lost job costs one price and no more.
        pvm_host.set_timer("poll", every=INTERVAL)

    @runner.continuation
    @timer
    async def poll(self, payload):
        # It times out before the next poll, so an old answer can never replace a newer one.
        # If the job fails or times out, the rest does not run.
        answer = await runner.http(self.storage["url"], timeout_blocks=INTERVAL - 1)
        price = answer.data["price"]
        if type(price) is not int or price < 1:
            raise ValueError("a price is a whole number, 1 or more")
        self.storage["price"] = price
        self.storage["updated_at"] = runtime.get_block_height()

    @public
    def price(self, payload):
        return self.storage.get("price")
