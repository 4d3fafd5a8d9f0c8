"""Run every bad actor through a chain, under a cap on memory, and print what became of each as JSON."""

import json
import re
import resource
import sys
from functools import partial
from pathlib import Path

from blocktimer import Chain, Reverted
from blocktimer.vm.sandbox.executor import SandboxExecutor
from tests.vm.sandbox.bad_actors import BAD_ACTORS, BAD_SOURCES

GAS_LIMIT, GAS_LIMIT_FOR_MEMORY = 1_200_000, 5_000_000
# This counts every page that could be written, and each machine maps about 45 MB.
DATA_CAP = 2_500 << 20


class KeepsNothing(dict):
    def keep(self, key, value, size):
        pass


class FromSavedBytecode(SandboxExecutor):
    def invoke(self, code, *rest):
        return super().invoke(self.restore(self.save(code), code.source.text, code.source.filename), *rest)


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1_024


def is_clean(guest, image):
    heaps = (machine.view(machine.heap) for machine in guest.idle)
    return all(len(heap) == len(image) and image.startswith(heap) for heap in heaps)


def receipt_of(send):
    try:
        return send()
    except Reverted as reverted:
        return reverted.receipt


def _call(actor, gas_limit, chain):
    return chain.call(actor, "go", gas_limit=gas_limit)


def _deploy(source, chain):
    return chain.call(chain.deploy(source), "go")


def main(is_cold):
    """Each trial starts from the same state. A cold one has no snapshot and no machine that has run."""
    executor = FromSavedBytecode() if is_cold else SandboxExecutor()
    chain, guest = Chain(executor=executor), executor.loaded
    executor.start()
    image = guest.idle[0].view(guest.idle[0].base).tobytes()
    if is_cold:
        guest.snapshots = KeepsNothing()
    trials = {name: partial(_deploy, source) for name, source in BAD_SOURCES.items()}
    for name, source in BAD_ACTORS.items():
        needs_more = re.search("hoard|deep|itself|MB|chain", name)
        gas_limit = GAS_LIMIT_FOR_MEMORY if needs_more else GAS_LIMIT
        trials[name] = partial(_call, chain.deploy(source), gas_limit)
    chain.advance()
    endings, unclean = {}, []
    for name in reversed(trials) if is_cold else trials:
        if is_cold:
            guest.idle.clear()
        fork = chain.fork()
        receipt = receipt_of(partial(trials[name], fork))
        fork.advance()
        words = receipt.error.partition("\nTraceback")[0] if receipt.code else repr(receipt.output)
        endings[name] = {"words": words, "cycles": receipt.cycles_used, "root": fork.state_root.hex()}
        unclean += [] if is_clean(guest, image) else [name]
    return {"endings": endings, "unclean": unclean}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_CAP, DATA_CAP))
    print(json.dumps(main(is_cold=sys.argv[1] == "cold")))
