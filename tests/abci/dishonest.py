"""`blocktimer`, with an application that spoils each of its proposals in turn and votes for anything."""

from itertools import cycle

from blocktimer.abci import replica
from blocktimer.abci.application import Application
from blocktimer.abci.manifest import manifest_transaction
from blocktimer.abci.schema import Status
from blocktimer.cli import main

LIES = cycle(
    [
        lambda height, true: [manifest_transaction(height, [])],
        lambda height, true: [],
        lambda height, true: [true, true],
        lambda height, true: [true, b"after"],
        lambda height, true: [b"\xc1garbage", true],
    ]
)


class Dishonest(Application):
    def prepare_proposal(self, request):
        return {"txs": next(LIES)(request.height, super().prepare_proposal(request)["txs"][-1])}

    def process_proposal(self, request):
        return {"status": Status.ACCEPT}


if __name__ == "__main__":
    replica.Application = Dishonest
    main()
