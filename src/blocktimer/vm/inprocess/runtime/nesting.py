"""Python frees a chain of deques or defaultdicts by recursion in C, so a very deep trie would crash the node.

The frame holds on to some of them. That cuts any chain into short pieces, which are freed one at a time.
"""

from typing import Any

from blocktimer.vm.inprocess.frame import running

# A prime, so that a loop that makes several in each turn still has all of its chains cut.
_ONE_IN = 61


class _Held:
    def __init__(self) -> None:
        self.made = 0
        self.containers: list[Any] = []

    def __del__(self) -> None:
        for container in self.containers:
            container.clear()


def note_container(container: Any) -> None:
    frame = running.frame
    if frame.held is None:
        frame.held = _Held()
    frame.held.made += 1
    if frame.held.made % _ONE_IN == 0:
        frame.held.containers.append(container)
