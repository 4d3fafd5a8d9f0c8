from msgspec.structs import replace

from blocktimer import Chain
from tests.node.support import LIVE_GENESIS
from tests.vm.actors import FUNCTIONS

NOBODYS_GUEST = "ab" * 32
SANDBOXED_GENESIS = replace(LIVE_GENESIS, executor="sandbox")


def counting_chain(path=None, **params):
    """A sandboxed chain at block 3, with one actor that fires in every block."""
    chain = Chain.open(path, executor="sandbox", **params) if path else Chain(executor="sandbox", **params)
    chain.deploy(FUNCTIONS)
    chain.advance(3)
    return chain


def cycles_by_height(chain):
    fires = chain.events("TimerFired")
    assert all(fire.ok for fire in fires)
    return {fire.height: fire.cycles_used for fire in fires}


def guest_file(folder, guest):
    return folder / "guests" / f"{guest}.guest"
