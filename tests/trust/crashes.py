"""Killing a durable run, and checking what it left."""

import multiprocessing
import signal
import time
from random import Random

from blocktimer import Chain
from tests.trust.busy import GENESIS, WORKER, run_block, run_to

KILLS_PER_FOLDER = 5


def run_until_killed(folder, acknowledgements):
    chain = Chain.open(folder, genesis=GENESIS)
    while True:
        run_block(chain)
        acknowledgements.send(chain.height)


def kill_a_run(folder, random):
    """The heights that the run acknowledged before it died."""
    # A fork starts at once, so an early kill lands in opening or creating the folder, not in imports.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=run_until_killed, args=(folder, sender), daemon=True)
    process.start()
    sender.close()
    heights = []
    try:
        heights += [receiver.recv() for _ in range(random.randrange(4))]
        time.sleep(random.uniform(0, 0.03))
    finally:
        process.kill()
        process.join()
    assert process.exitcode == -signal.SIGKILL
    with receiver:
        try:
            while True:
                heights.append(receiver.recv())
        except EOFError:
            return heights


def crash_and_recover(folder, seed):
    """Kill the same chain several times, and hold it against one that was never stopped."""
    random, unbroken = Random(seed), Chain(genesis=GENESIS)
    for _ in range(KILLS_PER_FOLDER):
        acknowledged = max(kill_a_run(folder, random), default=unbroken.height)
        with Chain.open(folder, genesis=GENESIS) as chain:
            assert acknowledged <= chain.height <= acknowledged + 1
            assert_same_chain(chain, run_to(unbroken, chain.height))
    with Chain.open(folder) as chain:
        assert_same_chain(run_to(chain, chain.height + 10), run_to(unbroken, chain.height))
        assert chain.verify().state_root == unbroken.state_root


def assert_same_chain(chain, unbroken):
    assert chain.state_root == unbroken.state_root
    assert (chain.timers(), chain.balances()) == (unbroken.timers(), unbroken.balances())
    assert chain.events(actor=WORKER) == unbroken.events(actor=WORKER)
    for height in range(chain.height + 1):
        assert chain.block(height) == unbroken.block(height)
