"""The socket that CometBFT dials. Each of its connections gets a thread, and its answers in order."""

import logging
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from blocktimer.abci.framing import FrameReader, ProtocolError, frame, parse_request
from blocktimer.abci.schema import Answer, Message, Response
from blocktimer.primitives.errors import InvalidInput

_READ_BYTES = 256 * 1024
_log = logging.getLogger(__name__)


class AbciServer(socketserver.ThreadingTCPServer):
    """Any error of `answer` but a `ProtocolError` goes to `on_fault`, and no later request is answered."""

    allow_reuse_address = daemon_threads = True
    block_on_close = False

    def __init__(self, host: str, port: int) -> None:
        self._connections: set[socket.socket] = set()
        self._stopping = False
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), socketserver.BaseRequestHandler)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InvalidInput(
                f"cannot listen for CometBFT on {host}:{port} ({reason}); choose another"
            ) from None
        self.port: int = self.server_address[1]

    def start(
        self, answer: Callable[[str, Message], Answer], on_fault: Callable[[BaseException], object]
    ) -> None:
        self._answer, self._on_fault = answer, on_fault
        threading.Thread(target=self.serve_forever, args=(0.1,), name="abci", daemon=True).start()

    def stop(self) -> None:
        self._stopping = True
        self.shutdown()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        try:
            with suppress(OSError):  # CometBFT has gone. It may start again and dial anew.
                self._converse(request)
        finally:
            self._connections.discard(request)

    def _converse(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader, answers = FrameReader(), bytearray()
        try:
            while data := connection.recv(_READ_BYTES):
                # One write for all that came together, as thousands of rechecks do.
                for message in reader.feed(data):
                    answers += frame(self._respond(*parse_request(message)))
                connection.sendall(answers)
                answers.clear()
        except ProtocolError as error:
            if not self._stopping:
                _log.warning("Closed an ABCI connection: %s", error)
            connection.sendall(answers + frame(Response(exception={"error": str(error)}).SerializeToString()))

    def _respond(self, call: str, request: Message) -> bytes:
        if self._stopping:
            raise ProtocolError("blocktimer is stopping")
        try:
            response = Response(**{call: self._answer(call, request)})
        except ProtocolError:
            raise
        except BaseException as fault:
            if not self._stopping:
                self._stopping = True
                self._on_fault(fault)
            raise ProtocolError(f"blocktimer has stopped: {fault!r}") from None
        getattr(response, call).SetInParent()  # An empty answer still has to say which call it is for.
        encoded: bytes = response.SerializeToString()
        return encoded
