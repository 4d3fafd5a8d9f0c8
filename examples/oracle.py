"""A price feed. It knows nothing of those who watch its key: see liquidator.py."""

import pvm_host


def init(payload):
    _store(payload)


def set_price(payload):
    context = pvm_host.context()
    if context["sender"] != context["deployer"]:
        raise PermissionError("only the deployer may set the price")
    _store(payload)


def price(payload):
    return pvm_host.get_state(b"price")


def _store(digits):
    if int(digits) < 1:
        raise ValueError("a price is a whole number, 1 or more")
    pvm_host.set_state(b"price", str(int(digits)).encode())
