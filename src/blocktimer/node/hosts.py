"""Where a node is."""

import ipaddress

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 4000
DEFAULT_URL = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
