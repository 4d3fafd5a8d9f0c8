"""Free ports on the loopback address."""

import random
import socket
from collections.abc import Collection

from blocktimer.primitives.errors import InvalidInput

HOST = "127.0.0.1"

# Below the ports of outgoing connections, one of which could take a node's port while it restarts.
_QUIET_PORTS = range(10_000, 26_000)
_TRIES = 1_000


def free_ports(count: int, taken: Collection[int] = ()) -> range:
    for _ in range(_TRIES):
        first = random.SystemRandom().choice(_QUIET_PORTS)
        if all(port not in taken and _is_free(port) for port in range(first, first + count)):
            return range(first, first + count)
    raise InvalidInput(f"found no {count} free ports in a row; stop other servers on {HOST}")


def require_free(ports: range) -> range:
    for port in ports:
        if not _is_free(port):
            raise InvalidInput(
                f"the APIs need ports {ports[0]} to {ports[-1]}, and {port} is in use or not allowed; "
                "choose another --port"
            )
    return ports


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        return False
    return True
