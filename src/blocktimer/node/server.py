"""Running an app on a socket. The socket comes first, so that a port in use leaves nothing behind."""

import asyncio
import errno
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from blocktimer.node.core import Core
from blocktimer.node.errors import CannotListen
from blocktimer.node.repeating import repeating
from blocktimer.primitives.checks import whole_number

GRACE_SECONDS = 1
_POLL_SECONDS = 0.02
_HEALTH_SECONDS = 0.25


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free one."""
    whole_number(port, "the port", most=65_535)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            raise CannotListen(
                f"port {port} is in use; stop what uses it, or choose another with --port"
            ) from None
        cause = os.strerror(number) if number > 0 else "no such host"
        raise CannotListen(f"cannot listen on {host}:{port}: {cause}; check --host and --port") from None
    # Connections inherit this. Without it, the second half of each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        """A client that has stopped reading or sending would otherwise keep the process alive."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()


@contextmanager
def serving(app: ASGIApp, core: Core, listener: socket.socket) -> Iterator[str]:
    """Serve from a thread for the length of a `with` block, and give the URL. Leaving it stops the core."""
    config = uvicorn.Config(
        app,
        log_config=None,
        # Else it would believe the X-Forwarded-For of anyone on loopback, or in its environment variable.
        proxy_headers=False,
        lifespan="off",
        ws="none",
        server_header=False,
    )
    server, url = _Server(config), url_of(listener)

    def run() -> None:
        try:
            server.run([listener])
        except BaseException as error:
            core.fail(error)

    def tell_health() -> float:
        if not core.stopping.is_set():  # The log's last line says that, and why.
            core.journal.health(core.health())
        return _HEALTH_SECONDS

    thread = threading.Thread(target=run, name="http", daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            thread.join(_POLL_SECONDS)
        with repeating("health", tell_health):
            yield url
    finally:
        core.stop()
        server.should_exit = True
        thread.join()
        listener.close()


def serve(
    app: ASGIApp, core: Core, listener: socket.socket, on_ready: Callable[[str], object] | None = None
) -> None:
    """Serve until `core.stop()` or, on the main thread, SIGTERM or SIGINT. Raises the core's failure."""
    with noting_signals() as signalled, serving(app, core, listener) as url:
        if on_ready:
            on_ready(url)
        while not signalled and not core.stopping.wait(5 * _POLL_SECONDS):
            pass
    if core.failure is not None:
        raise core.failure


@contextmanager
def noting_signals() -> Iterator[list[int]]:
    """The handler only takes a note, as it may interrupt code that holds a lock."""
    signalled: list[int] = []
    numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda got, _: signalled.append(got)) for number in numbers}
    try:
        yield signalled
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
