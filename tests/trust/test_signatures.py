"""Addresses and signatures are those of release 1, which made `signatures.jsonl` with another library."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from blocktimer.ledger.signing import CURVE_ORDER, address_of, has_low_s, is_signed_by_sender, sign, signer_of
from blocktimer.ledger.transactions import Transaction, Transfer, decode_transaction

PINNED = [json.loads(line) for line in Path(__file__).with_name("signatures.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("pinned", [one for one in PINNED if "key" in one], ids=lambda one: one["address"])
def test_a_key_gives_the_pinned_address_and_signature(pinned):
    key, signed = bytes.fromhex(pinned["key"]), decode_transaction(bytes.fromhex(pinned["signed"]))
    assert address_of(key).hex() == pinned["address"]
    assert sign(replace(signed, signature=b""), key) == signed


@pytest.mark.parametrize("pinned", [one for one in PINNED if "case" in one], ids=lambda one: one["case"])
def test_a_signature_gives_the_pinned_signer_or_none(pinned):
    signer = signer_of(bytes.fromhex(pinned["digest"]), bytes.fromhex(pinned["signature"]))
    assert (signer and signer.hex()) == pinned["signer"]


@given(st.integers(1, CURVE_ORDER - 1), st.integers(0, 2**32))
def test_signing_gives_the_low_form_and_its_twin_is_the_senders_too(secret, nonce):
    key = secret.to_bytes(32)
    limits = {"cycle_limit": 5_000, "cell_limit": 0}
    draft = Transaction(
        chain_id=1, sender=address_of(key), nonce=nonce, action=Transfer(bytes(20), 1), **limits
    )
    low = sign(draft, key).signature
    high = low[:32] + (CURVE_ORDER - int.from_bytes(low[32:64])).to_bytes(32) + bytes([low[64] ^ 1])
    assert (has_low_s(low), has_low_s(high)) == (True, False)
    assert is_signed_by_sender(replace(draft, signature=low))
    assert is_signed_by_sender(replace(draft, signature=high))
    assert not is_signed_by_sender(replace(draft, signature=low, nonce=nonce + 1))


def test_low_s_ends_at_half_the_order():
    half = CURVE_ORDER // 2
    assert [has_low_s(bytes(32) + s.to_bytes(32) + b"\0") for s in (half, half + 1)] == [True, False]


@pytest.mark.parametrize("secret", [0, CURVE_ORDER, 2**256 - 1])
def test_a_number_outside_the_curve_is_no_key(secret):
    with pytest.raises(ValueError, match="private key"):
        address_of(secret.to_bytes(32))
