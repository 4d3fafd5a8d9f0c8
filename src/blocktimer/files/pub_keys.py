"""A validator's public key, in each form that CometBFT and this project print it."""

import json
from base64 import b64decode
from contextlib import suppress

from blocktimer.ledger.validators import PUB_KEY_BYTES
from blocktimer.primitives.address import hex_digits
from blocktimer.primitives.errors import InvalidInput

ED25519 = "tendermint/PubKeyEd25519"


def parse_pub_key(value: object) -> bytes:
    """Bytes, base64, hexadecimal, or the object with `type` and `value`, as a dict or as JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = json.loads(value)
        if isinstance(value, dict) and value.get("type") == ED25519:
            value = value.get("value")
        if isinstance(value, str):
            digits = hex_digits(value)
            value = bytes.fromhex(digits) if digits else b64decode(value.strip(), validate=True)
        if isinstance(value, bytes) and len(value) == PUB_KEY_BYTES:
            return value
    # What was given is not shown, as it may be the private key.
    raise InvalidInput(
        f"a validator is named by its Ed25519 public key, of {PUB_KEY_BYTES} bytes, and not by its address; "
        "give what `cometbft show-validator --home HOME` prints, or only the value in that"
    )
