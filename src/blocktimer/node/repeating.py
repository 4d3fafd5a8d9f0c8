"""A chore that is done again and again, beside the blocks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LEAVING_SECONDS = 1.0


@contextmanager
def repeating(name: str, chore: Callable[[], float]) -> Iterator[None]:
    """From a thread, for the length of a `with` block. The chore returns the seconds until its next turn."""
    leaving = threading.Event()

    def run() -> None:
        while not leaving.wait(chore()):
            pass

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join(_LEAVING_SECONDS)
